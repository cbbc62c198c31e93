import os
import signal

import pytest
from botocore.exceptions import ClientError

from tests.support.faults import held, logged, processes, signal_another_thread, sql
from tests.support.receiver import Receiver
from tests.support.service import PATIENCE, eventually
from tests.support.workloads import CHUNK_SECONDS, Workload, notify, states, topic

DAY = 86_400_000


def draining(service, since=0):
    return "Draining" in service.log[since:]


@pytest.mark.causes("ServiceUnavailableException")
def test_sigterm_lets_running_jobs_end_and_a_second_signal_leaves_them_for_later(start_service):
    with Receiver() as app:
        service = start_service(
            workers=1,
            chunk_seconds=CHUNK_SECONDS,
            drain_seconds=PATIENCE,
            topics={topic("app"): app.url},
        )
        work, pipeline = Workload(service), service.pipeline(Notifications=notify("app"))
        with held(service):
            running = service.submit(pipeline, **work.request("long"))
            queued = service.submit(pipeline, **work.request())
            eventually(lambda: logged(service, "Job started", job_id=running))
            service.process.terminate()
            eventually(lambda: draining(service))
            with pytest.raises(ClientError, match="ServiceUnavailable"):
                service.submit(pipeline, **work.request())
        assert service.process.wait(PATIENCE) == 0
        assert states(app, running) == ["PROGRESSING", "COMPLETED"]
        assert not logged(service, "Job started", job_id=queued)
        assert processes(service) == []

        since = len(service.log)
        service.start()
        work.check(service.job(running))
        work.check(service.wait(queued))
        with held(service):
            cut_short = service.submit(pipeline, **work.request())
            eventually(lambda: logged(service, "Job started", job_id=cut_short))
            service.process.send_signal(signal.SIGINT)
            eventually(lambda: draining(service, since))
            service.process.send_signal(signal.SIGINT)
            assert service.process.wait(PATIENCE) == 0
        assert sql(service, "SELECT * FROM workers") == []
        work.check(service.start().wait(cut_short))


def test_sigterm_is_heard_when_it_reaches_another_thread_than_the_main_one(start_service):
    service = start_service(workers=0)
    service.pipeline()  # by now the main thread only waits
    signal_another_thread(service.process.pid, signal.SIGTERM)
    assert service.process.wait(PATIENCE) == 0


def test_a_start_clears_old_jobs_workflow_records_and_stray_scratch(start_service, tmp_path):
    service = start_service(
        workers=1, retention_days=30, chunk_seconds=10, env={"TMPDIR": tmp_path}
    )
    work, pipeline = Workload(service), service.pipeline(Notifications=notify("unknown"))
    old, slow, new = (service.run(pipeline, **work.request("missing"))["Id"] for _ in range(3))
    work.check(service.run(service.pipeline(), **work.request("long")))
    eventually(lambda: not sql(service, "SELECT 1 FROM workflow_status WHERE status != 'SUCCESS'"))
    assert service.stop() == 0

    def aged(job, days):
        return f"{int(job[:13]) - days * DAY}{job[13:]}"

    sql(service, "UPDATE jobs SET finished_at = finished_at - ? WHERE id = ?", 31 * DAY, old)
    for job in (old, slow):  # the second was submitted as long ago, but ended just now
        sql(service, "UPDATE jobs SET id = ? WHERE id = ?", aged(job, 31), job)
        sql(service, "UPDATE outbox SET job_id = ? WHERE job_id = ?", aged(job, 31), job)
    stray = service.data / "scratch" / new
    stray.mkdir(parents=True)
    expired, in_use = tmp_path / "reelastic-url-a", tmp_path / "reelastic-url-b"
    expired.mkdir()
    in_use.mkdir()
    os.utime(expired, (0, 0))

    service.start()
    kept = [(aged(slow, 31),), (new,)]
    failed = "SELECT id FROM jobs WHERE status = 'Error' ORDER BY id"
    eventually(lambda: sql(service, failed) == kept, "old jobs to go")
    assert sql(service, "SELECT DISTINCT job_id FROM outbox ORDER BY job_id") == kept
    assert sql(service, "SELECT * FROM operation_outputs") == []
    assert sql(service, "SELECT DISTINCT name FROM workflow_status") == [("housekeeping",)]
    eventually(lambda: not (stray.exists() or expired.exists()), "the sweep")
    assert in_use.exists()
