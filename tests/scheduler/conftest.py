from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.receiver import Receiver
from tests.support.service import Service
from tests.support.workloads import CHUNK_SECONDS, Workload, topic

# Otherwise the order would depend on how long each task takes.
NEVER_OVERDUE = "from reelastic.scheduler import admission; admission._OVERDUE_SECONDS = 3600"


@pytest.fixture(scope="session")
def lone(tmp_path_factory):
    """A service with one slot, which makes the order of its work visible. Leave it idle."""
    with ExitStack() as stack:
        app, other = stack.enter_context(Receiver()), stack.enter_context(Receiver())
        topics = {topic("app"): app.url, topic("app-end"): f"{app.url}/end"}
        service = Service(
            tmp_path_factory.mktemp("lone"),
            prelude=NEVER_OVERDUE,
            workers=1,
            chunk_seconds=CHUNK_SECONDS,
            topics=topics | {topic("other"): other.url},
        )
        stack.enter_context(closing(service)).start()
        yield SimpleNamespace(service=service, work=Workload(service), app=app, other=other)
