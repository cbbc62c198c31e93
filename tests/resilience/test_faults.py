import resource
import sys
from contextlib import closing, contextmanager

import psutil
import pytest
from botocore.exceptions import ClientError

from tests.support.faults import health, held, logged, media_processes, signal_all, sql
from tests.support.service import FINAL, Service, eventually
from tests.support.workloads import CHUNK_SECONDS, Workload, preset, write_silence

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    settings = {"workers": 1, "chunk_seconds": CHUNK_SECONDS, "takeover_seconds": 2}
    with closing(Service(folder, **settings)) as service:
        yield Workload(service.start())


@pytest.fixture
def work(shared):
    """Whatever a test does to the service, it runs the next job."""
    yield shared
    shared.check(shared.service.run(shared.service.pipeline(), **shared.request()))


@contextmanager
def no_file_grows_past(size, targets):
    """To a process this is a full disk, and it takes no privileges to arrange."""
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal_all(targets, lambda process: process.rlimit(resource.RLIMIT_FSIZE, (size, hard)))
    try:
        yield
    finally:
        signal_all(targets, lambda process: process.rlimit(resource.RLIMIT_FSIZE, (hard, hard)))


def check_failed(work, job, code, words):
    assert job["Status"] == "Error"
    detail = job["Output"]["StatusDetail"]
    assert detail.startswith(f"{code} ") and words in detail
    assert str(work.service.folder) not in detail
    assert work.files(job) == []


def test_a_job_outlives_a_killed_media_process(work):
    service = work.service
    job = service.submit(service.pipeline(), **work.request("long"))
    eventually(lambda: logged(service, "Chunk started", job_id=job))
    signal_all(media_processes(service), psutil.Process.kill)
    work.check(service.wait(job))


@pytest.mark.causes(9000)
def test_a_media_process_that_dies_on_every_try_fails_its_job(work):
    service = work.service
    with held(service):
        job = service.submit(service.pipeline(), **work.request("long"))

    def ended():
        signal_all(media_processes(service), psutil.Process.kill)
        return service.job(job)["Status"] in FINAL

    eventually(ended, interval=0.01)
    check_failed(work, service.job(job), 9000, "3 tries")


@pytest.mark.causes(9999)
def test_an_unexpected_exception_fails_its_job_and_is_logged_under_its_id(work):
    service, scratch = work.service, work.service.data / "scratch"
    pipeline = service.pipeline()
    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    job = service.submit(pipeline, **work.request())
    scratch.mkdir(exist_ok=True)
    (scratch / job).write_text("a file where the job's folder belongs")
    service.client.update_pipeline_status(Id=pipeline, Status="Active")
    check_failed(work, service.wait(job), 9999, "log")
    assert any("exception" in each and each.get("job_id") == job for each in service.records)


@linux_only
def test_a_running_job_waits_out_a_full_database_disk(work):
    service = work.service
    # From here the journal only grows, and it soon outgrows the log, which must stay writable.
    eventually(lambda: sql(service, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)
    journal, limit = service.data / "reelastic.db-wal", len(service.log) + 100_000
    while journal.stat().st_size < limit:
        service.pipeline()
    pipeline, main = service.pipeline(), psutil.Process(service.process.pid)
    with held(service) as thaw:
        job = service.submit(pipeline, **work.request())
        eventually(lambda: logged(service, "Job started", job_id=job))
        with no_file_grows_past(limit, [main]):
            thaw()
            eventually(lambda: "cannot be recorded" in service.log, "the run to break off")
            with pytest.raises(ClientError) as refusal:
                service.submit(pipeline, **work.request())
            assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] == 500
            assert service.job(job)["Status"] == "Progressing"
            assert health(service) == (503, "disk full")
    assert health(service) == (200, "ok")
    work.check(service.wait(job))


@pytest.mark.causes(9001)
def test_a_media_process_that_passes_its_memory_limit_is_ended(start_service):
    service = start_service(workers=1, task_memory_bytes=2**20)
    work = Workload(service)
    talk = service.bucket("in") / "talk.wav"  # long enough to be looked at while it is encoded
    write_silence(talk, 4 * 3600)
    output = {"Key": "a.m4a", "PresetId": preset(service, "mp4", video=None)}
    job = service.run(
        service.pipeline(), **work.request(Input={"Key": talk.name}, Outputs=[output])
    )
    check_failed(work, job, 9001, "REELASTIC_TASK_MEMORY_BYTES")
