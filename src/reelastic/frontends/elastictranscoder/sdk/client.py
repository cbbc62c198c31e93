"""A boto3 client for the service, which retries transient faults with back-off."""

import random
import time
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import ConnectionError, HTTPClientError, SSLError
from botocore.loaders import Loader

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.sdk.defaults import default_credentials, default_endpoint
from reelastic.frontends.elastictranscoder.sdk.files import model_files
from reelastic.frontends.elastictranscoder.sdk.model import SERVICE_NAME, Json
from reelastic.settings import load_settings

# Ten doublings from 50 ms, stretched a little by jitter, come to about a minute.
_FIRST_DELAY = 0.05
_RETRIES = 10
_JITTER = (1.0, 1.3)
_PATIENCE = 60  # ends it sooner where the tries themselves are slow


def delay_before_retry(
    attempts: int,
    response: tuple[Any, dict[str, Any]] | None,
    caught_exception: Exception | None,
    request_dict: dict[str, Any],
    **_: object,
) -> float | None:
    """Handles botocore's `needs-retry` event: seconds to sleep, or None to stop."""
    if not _may_pass(response, caught_exception):
        return None
    first_failure = request_dict["context"].setdefault("first_failure", time.monotonic())
    if attempts > _RETRIES or time.monotonic() - first_failure > _PATIENCE:
        return None
    return _FIRST_DELAY * 2.0 ** (attempts - 1) * random.uniform(*_JITTER)


def _may_pass(response: tuple[Any, dict[str, Any]] | None, exception: Exception | None) -> bool:
    if response is None:  # the server may be restarting; a bad certificate will stay bad
        unreachable = isinstance(exception, ConnectionError | HTTPClientError)
        return unreachable and not isinstance(exception, SSLError)
    http, parsed = response
    known = API_ERRORS.get(parsed.get("Error", {}).get("Code"))
    return known.retry if known else http.status_code >= 500  # from a proxy, say


class _ModelLoader(Loader):  # type: ignore[misc]
    def __init__(self, files: dict[str, Json]) -> None:
        super().__init__()
        self._files = files

    def load_service_model(
        self, service_name: str, type_name: str, api_version: str | None = None
    ) -> Any:
        if service_name == SERVICE_NAME and type_name in self._files:
            return self._files[type_name]
        return super().load_service_model(service_name, type_name, api_version)


def make_client(*, config: Config | None = None, **arguments: Any) -> Any:
    settings = load_settings()
    defaults = {"endpoint_url": default_endpoint(settings), "region_name": settings.region}
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if "aws_access_key_id" not in arguments:
        defaults |= default_credentials(settings)
    arguments = defaults | arguments

    session = botocore.session.get_session()
    session.register_component("data_loader", _ModelLoader(model_files(arguments["endpoint_url"])))
    if config and config.retries:
        return session.create_client(SERVICE_NAME, config=config, **arguments)
    # botocore's own policy gives up within seconds, and retries a full quota.
    config = (config or Config()).merge(Config(retries={"total_max_attempts": 1}))
    client = session.create_client(SERVICE_NAME, config=config, **arguments)
    client.meta.events.register("needs-retry", delay_before_retry)
    return client
