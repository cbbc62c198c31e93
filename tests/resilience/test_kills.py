import random
import time
from collections import defaultdict

from tests.support.faults import crash, held, logged, sql
from tests.support.receiver import Receiver
from tests.support.service import FINAL, eventually
from tests.support.workloads import CHUNK_SECONDS, Workload, heard, notify, states, topic

BACKLOG = 6  # unfinished jobs at each start


def test_jobs_accepted_before_a_kill_complete_after_a_restart(start_service):
    # No heartbeat is missed within the test: the restart alone must free the running job.
    service = start_service(workers=1, chunk_seconds=CHUNK_SECONDS, takeover_seconds=3600)
    work, pipeline = Workload(service), service.pipeline()
    with held(service):
        running, queued = (service.submit(pipeline, **work.request(c)) for c in ("long", "short"))
        eventually(lambda: logged(service, "Job started", job_id=running))
        service.kill()
    service.start()
    work.check(service.wait(running))
    work.check(service.wait(queued))


def snapshot(folder):
    """A file that was written twice differs in its inode or its time, if not in its bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: (p.stat().st_ino, p.stat().st_mtime_ns, p.read_bytes()) for p in files}.items()


def test_random_kills_under_load_lose_and_spoil_nothing(start_service, pytestconfig):
    dice = random.Random(pytestconfig.getoption("kill_seed"))
    with Receiver() as app:
        service = start_service(chunk_seconds=2 * CHUNK_SECONDS, topics={topic("app"): app.url})
        work = Workload(service)
        pipelines = [service.pipeline(Notifications=notify("app")) for _ in range(2)]
        accepted, unfinished, seen = [], [], set()
        for _ in range(pytestconfig.getoption("kills")):
            unfinished = [job for job in unfinished if service.job(job)["Status"] not in FINAL]
            while len(unfinished) < BACKLOG:
                request = work.request(dice.choice(["short", "short", "long"]), hls=True)
                for _twin in range(dice.choice([1, 1, 1, 2])):
                    accepted.append(service.submit(dice.choice(pipelines), **request))
                    unfinished.append(accepted[-1])
            time.sleep(dice.uniform(0, 1.2))
            if dice.random() < 0.5:  # chance alone would seldom hit the moments of publishing
                wait_for_a_new_file(work.outputs)
            crash(service)
            seen |= snapshot(work.outputs)
            if dice.random() < 0.1:
                service.launch()
                time.sleep(dice.uniform(0, 1))
                crash(service)
            service.start()

        jobs = [service.wait(job) for job in accepted]
        check_files(work, jobs)
        assert seen <= snapshot(work.outputs)
        eventually(lambda: not sql(service, "SELECT 1 FROM outbox"), "the notifications")
        for job in jobs:
            told = [state for state in states(app, job["Id"]) if state != "WARNING"]
            last = "COMPLETED" if job["Status"] == "Complete" else "ERROR"
            assert told == ["PROGRESSING"] * told.index(last) + [last] * told.count(last)
            assert told[0] == "PROGRESSING"
            assert len(set(heard(app, job["Id"]))) == len(set(states(app, job["Id"])))

    eventually(lambda: not any((service.data / "scratch").iterdir()), "scratch to be cleared")
    for table in ("reservations", "crashes"):
        assert sql(service, f"SELECT * FROM {table}") == []
    assert [record for record in service.records if record["level"] == "error"] == []


def wait_for_a_new_file(outputs, seconds=2):
    folders, deadline = set(outputs.iterdir()), time.monotonic() + seconds
    while time.monotonic() < deadline:
        if any(any(folder.iterdir()) for folder in set(outputs.iterdir()) - folders):
            return
        time.sleep(0.002)


def check_files(work, jobs):
    """Of the jobs that share a prefix, one made all the files there, and the others got 3002."""
    by_prefix = defaultdict(list)
    for job in jobs:
        by_prefix[job["OutputKeyPrefix"]].append(job)
    assert {f"{path.name}/" for path in work.outputs.iterdir()} == by_prefix.keys()
    for twins in by_prefix.values():
        winner, *losers = sorted(twins, key=lambda job: job["Status"])
        work.check(winner)
        details = [output.get("StatusDetail", "") for job in losers for output in job["Outputs"]]
        assert all(detail.startswith("3002 ") for detail in details), losers
