import pytest

from tests.support.converting import Api
from tests.support.service import Service


@pytest.fixture(scope="session")
def idle(tmp_path_factory):
    """The API of a service with no workers, so that its jobs stay in their queues."""
    service = Service(tmp_path_factory.mktemp("idle"), workers=0)
    try:
        yield Api(service.start())
    finally:
        service.close()
