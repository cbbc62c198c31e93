import pytest

from tests.support.faults import crash, held, logged, sql
from tests.support.service import FINAL, eventually
from tests.support.workloads import Workload

# The input `fatal.mp4` kills the worker, as a lack of memory would.
KILLED_BY_INPUT = """
import os, signal
from reelastic.engine.engine import Engine
from reelastic.scheduler import crashes

def encode(self, prepared, *arguments, real=Engine.encode):
    if "fatal" in prepared.spec.inputs[0].location.path:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(self, prepared, *arguments)

Engine.encode, crashes.PAUSES = encode, (0, 0.1)
"""
# No job gets anywhere, and none has to pause first.
STUCK = """
import threading
from reelastic.engine.engine import Engine
from reelastic.scheduler import crashes

Engine.prepare, crashes.PAUSES = lambda *_: threading.Event().wait(), (0,) * len(crashes.PAUSES)
"""


@pytest.mark.parametrize("chunk_seconds", [10, 60], ids=["in chunks", "whole"])
def test_a_job_that_keeps_killing_its_worker_fails_and_those_beside_it_complete(
    start_service, chunk_seconds
):
    service = start_service(prelude=KILLED_BY_INPUT, chunk_seconds=chunk_seconds)
    work, pipeline = Workload(service), service.pipeline()
    (service.bucket("in") / "fatal.mp4").hardlink_to(service.bucket("in") / "long.mp4")
    with held(service):
        innocent, fatal = (service.submit(pipeline, **work.request(c)) for c in ("long", "fatal"))

    def ended():
        if service.process.poll() is not None:
            assert len(logged(service, "Worker started")) < 9
            service.launch()
        return all(status in FINAL for (status,) in sql(service, "SELECT status FROM jobs"))

    eventually(ended, "the jobs")
    # A chunk that began as its job ended may yet kill this one, but no later one.
    service.close()
    work.check(service.start().job(innocent))
    detail = service.job(fatal)["Output"]["StatusDetail"]
    assert detail.startswith("9000 ") and "The worker died each of the 3 times" in detail


def test_an_orderly_stop_counts_against_no_job(start_service):
    service = start_service(prelude=STUCK, workers=1, drain_seconds=0)
    job = service.submit(service.pipeline(), **Workload(service).request())
    eventually(lambda: logged(service, "Job started"))
    crash(service)
    sql(service, "INSERT INTO crashes VALUES (?, -1, 3)", job)
    service.start()
    eventually(lambda: len(logged(service, "Job started")) == 2)
    assert sql(service, "SELECT crashes FROM crashes") == [(4,)]
    assert service.stop() == 0
    assert sql(service, "SELECT crashes FROM crashes") == []
