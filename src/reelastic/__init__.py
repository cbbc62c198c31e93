"""Amazon Elastic Transcoder, self-hosted."""

from typing import Any


def client(**arguments: Any) -> Any:
    """A boto3 client for the service. Takes the keyword arguments of `boto3.client`.

    The address and the access key default to those of a server started with the same
    `REELASTIC_*` variables in the same folder. Unless `config` sets `retries`, passing faults are
    retried with exponential back-off for about a minute.
    """
    from reelastic.frontends.elastictranscoder.sdk.client import (
        make_client,  # botocore is slow to import
    )

    return make_client(**arguments)
