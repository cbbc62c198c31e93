import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.causes import (  # noqa: F401
    pytest_configure,
    pytest_itemcollected,
    pytest_runtest_call,
)
from tests.support.servers import (  # noqa: F401
    ceph,
    moto,
    postgres,
    postgres_server_url,
    postgres_url,
    reach,
)
from tests.support.service import Service

# No test may use the developer's settings or credentials, or reach AWS.
for name in [name for name in os.environ if name.startswith(("AWS_", "REELASTIC_", "DBOS_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:0",  # nothing can listen there
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)
# Or each process that a test starts would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
Service.forked = True

# The same examples in every run, however slow the machine.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
# It would also draw constants from whichever of our modules the earlier tests have imported.
providers.is_local_module_file = lambda _: False


def pytest_collection_finish():
    gc.freeze()  # spares each later collection a walk through all that was imported


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=4, help="kill -9s in the run under load")
    parser.addoption("--fills", type=int, default=4, help="full disks in the run under load")
    parser.addoption("--kill-seed", type=int, default=1, help="seed of those runs")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared by many tests: use pipelines and keys of your own, and do not stop it."""
    shared = Service(tmp_path_factory.mktemp("service"))
    try:
        yield shared.start()
    finally:
        shared.close()


@pytest.fixture
def start_service(tmp_path_factory):
    """Starts services, with the arguments of `Service`, that end with the test."""
    started = []

    def start(**arguments):
        started.append(Service(tmp_path_factory.mktemp("service"), **arguments))
        return started[-1].start()

    yield start
    for each in started:
        each.close()
        print(each.log)  # pytest shows it if the test failed
