"""Where a server with the same settings listens, and the key that it accepts."""

import os
from configparser import ConfigParser

from reelastic.settings import Settings, credentials_file

# botocore reads the first since it dropped the service; older versions and other SDKs, the second.
ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_ELASTICTRANSCODER", "AWS_ENDPOINT_URL_ELASTIC_TRANSCODER")

_REACHABLE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def default_endpoint(settings: Settings) -> str:
    for variable in ENDPOINT_VARIABLES:
        if url := os.environ.get(variable):
            return url
    host = _REACHABLE.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"


def default_credentials(settings: Settings) -> dict[str, str]:
    """As arguments of a client. Empty leaves the choice to botocore."""
    names = ("aws_access_key_id", "aws_secret_access_key")
    if settings.access_key_id and settings.secret_access_key:
        return dict(zip(names, (settings.access_key_id, settings.secret_access_key), strict=True))
    stored = ConfigParser(interpolation=None)
    if stored.read(credentials_file(settings)):
        return {name: stored["default"][name] for name in names}
    return {}
