from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.receiver import Receiver
from tests.support.service import Service
from tests.support.workloads import CHUNK_SECONDS, Workload, topic


@pytest.fixture(scope="session")
def lone(tmp_path_factory):
    """A service with one slot, which makes the order of its work visible. Leave it idle."""
    with ExitStack() as stack:
        app, other = stack.enter_context(Receiver()), stack.enter_context(Receiver())
        topics = {topic("app"): app.url, topic("app-end"): f"{app.url}/end"}
        service = Service(
            tmp_path_factory.mktemp("lone"),
            workers=1,
            chunk_seconds=CHUNK_SECONDS,
            topics=topics | {topic("other"): other.url},
        )
        stack.enter_context(closing(service)).start()
        yield SimpleNamespace(service=service, work=Workload(service), app=app, other=other)
