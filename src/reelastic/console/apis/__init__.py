"""Each API as the console sees it. The pages themselves know only the core's jobs and queues."""

from reelastic.console.apis.base import Api
from reelastic.console.apis.elastictranscoder import ElasticTranscoderApi
from reelastic.console.apis.mediaconvert import MediaConvertApi

# By the name that the rows of jobs and queues hold.
APIS: dict[str, Api] = {api.name: api for api in (ElasticTranscoderApi(), MediaConvertApi())}
