import pytest

from tests.support.service import Service


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A service with no workers, so that its jobs stay in the queue."""
    service = Service(tmp_path_factory.mktemp("api"), workers=0)
    try:
        yield service.start()
    finally:
        service.close()
