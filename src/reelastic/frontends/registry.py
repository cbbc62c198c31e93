"""The front ends: by the name that a job's row holds, and by the version that starts a path."""

from collections.abc import Callable

from reelastic.frontends.elastictranscoder import frontend as elastictranscoder
from reelastic.frontends.elastictranscoder.wire.operations import API_VERSION
from reelastic.frontends.mediaconvert import frontend as mediaconvert
from reelastic.frontends.mediaconvert import model, names
from reelastic.service.api import Api
from reelastic.service.jobs import Frontend
from reelastic.settings import Settings


def frontends(settings: Settings) -> dict[str, Frontend]:
    return {
        elastictranscoder.NAME: elastictranscoder.ElasticTranscoder(settings),
        names.NAME: mediaconvert.MediaConvert(settings),
    }


def _elastictranscoder() -> Api:
    from reelastic.frontends.elastictranscoder.api import api

    return api()


def _mediaconvert() -> Api:
    from reelastic.frontends.mediaconvert.api import api

    return api()


# The first is loaded at the start and answers all other paths too; the rest at their first request.
APIS: dict[str, Callable[[], Api]] = {
    API_VERSION: _elastictranscoder,
    model.API_VERSION: _mediaconvert,
}
