from uuid import uuid4

import pytest

from tests.console.visitor import signed_in
from tests.support.media import make_clip


@pytest.fixture
def admin(service):
    return signed_in(service)


@pytest.fixture
def pipeline(service):
    return service.pipeline()


@pytest.fixture
def paused(service):
    pipeline_id = service.pipeline()
    service.client.update_pipeline_status(Id=pipeline_id, Status="Paused")
    return pipeline_id


@pytest.fixture(scope="session")
def clip(service):
    """A short video in the shared service's input bucket."""
    path = service.bucket("in") / f"{uuid4().hex}.mp4"
    make_clip(path, 2)
    return path
