"""Makes links for programs and the command line. It calls no server and opens no database."""

import os
from pathlib import Path

from reelastic.frontends.elastictranscoder.sdk.defaults import default_credentials, default_endpoint
from reelastic.service.links import DEFAULT_SECONDS, Link, expiry, link_url
from reelastic.settings import KEY_ID_PREFIX, Settings, load_settings


def read_link(
    bucket: str,
    path: str,
    file: str = "",
    *,
    expires_in: float = DEFAULT_SECONDS,
    hls_keys: bool = False,
    role: str | None = None,
    endpoint_url: str | None = None,
    aws_access_key_id: str | None = None,
    aws_secret_access_key: str | None = None,
    data: Path | None = None,
) -> str:
    """A URL that reads one file, or all of a folder if `path` ends in a slash. Raises ValueError.

    `file` is the one to open in that folder. The address and the access key default to those of a
    server with the same `REELASTIC_*` variables, whose data folder is `data`.
    """
    settings = load_settings(data=data)
    key_id, secret = _access_key(settings, aws_access_key_id, aws_secret_access_key)
    link = Link(
        allow="read",
        access_key=key_id,
        bucket=bucket,
        path=path,
        expires=expiry(expires_in),
        role=_role(settings, role),
        hls_keys=hls_keys,
    )
    return link_url(endpoint_url or _endpoint(settings), link, secret, file)


def upload_link(
    bucket: str,
    path: str,
    *,
    max_bytes: int,
    expires_in: float = DEFAULT_SECONDS,
    overwrite: bool = False,
    role: str | None = None,
    endpoint_url: str | None = None,
    aws_access_key_id: str | None = None,
    aws_secret_access_key: str | None = None,
    data: Path | None = None,
) -> str:
    """A URL that takes one file by PUT. Its defaults are those of `read_link`."""
    settings = load_settings(data=data)
    key_id, secret = _access_key(settings, aws_access_key_id, aws_secret_access_key)
    link = Link(
        allow="upload",
        access_key=key_id,
        bucket=bucket,
        path=path,
        expires=expiry(expires_in),
        role=_role(settings, role),
        max_bytes=int(max_bytes),
        overwrite=overwrite,
    )
    return link_url(endpoint_url or _endpoint(settings), link, secret)


def _endpoint(settings: Settings) -> str:
    return settings.public_url or default_endpoint(settings)


def _role(settings: Settings, role: str | None) -> str | None:
    if settings.storage == "s3" and settings.assume_role and not role:
        raise ValueError("A link to S3 needs the role that reaches the bucket")
    return role


def _access_key(settings: Settings, key_id: str | None, secret: str | None) -> tuple[str, str]:
    names = ("aws_access_key_id", "aws_secret_access_key")
    if not (key_id or secret):
        key_id, secret = (os.environ.get(name.upper(), "") for name in names)
        # Unless `keys create` made it, that key may be for S3.
        if not key_id.startswith(KEY_ID_PREFIX) and (own := default_credentials(settings)):
            key_id, secret = (own[name] for name in names)
    if not (key_id and secret):
        raise ValueError(
            "No access key was found. Name the server's data folder, or set "
            "REELASTIC_ACCESS_KEY_ID and REELASTIC_SECRET_ACCESS_KEY"
        )
    return key_id, secret
