"""A boto3 client that needs no installed model."""

from typing import Any

import botocore.session
from botocore.config import Config
from botocore.loaders import Loader

from reelastic.frontends.elastictranscoder.sdk.backoff import delay_before_retry
from reelastic.frontends.elastictranscoder.sdk.defaults import default_credentials, default_endpoint
from reelastic.frontends.elastictranscoder.sdk.files import model_files
from reelastic.frontends.elastictranscoder.sdk.model import SERVICE_NAME, Json
from reelastic.settings import load_settings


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
