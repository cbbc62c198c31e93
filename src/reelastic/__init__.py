"""Amazon Elastic Transcoder, self-hosted."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reelastic.frontends.link_maker import read_link, upload_link

__all__ = ["client", "read_link", "upload_link"]


def client(**arguments: Any) -> Any:
    """A boto3 client for the service. Takes the keyword arguments of `boto3.client`.

    The address and the access key default to those of a server started with the same
    `REELASTIC_*` variables in the same folder. Unless `config` sets `retries`, transient faults are
    retried with exponential back-off for about a minute.
    """
    from reelastic.frontends.elastictranscoder.sdk.client import (
        make_client,  # botocore is slow to import
    )

    return make_client(**arguments)


def __getattr__(name: str) -> Any:
    """Every media process imports this package, and makes no links."""
    if name not in __all__:
        raise AttributeError(f"module 'reelastic' has no attribute '{name}'")
    from reelastic.frontends import link_maker

    return getattr(link_maker, name)
