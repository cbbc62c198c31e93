"""The database, scratch and the buckets share one small disk, which really fills."""

import random
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from tests.resilience.test_kills import check_files, snapshot
from tests.support.faults import crash, health, held, logged
from tests.support.media import make_clip
from tests.support.receiver import Receiver
from tests.support.service import FINAL, Service, eventually
from tests.support.workloads import CHUNK_SECONDS, Workload, notify, preset, states, topic

MIB = 2**20
IMPATIENT = """
import sys
from reelastic.cli.main import main
from reelastic.scheduler import disk
disk.EVICTION_SECONDS = 1
del sys.argv[0]
main()
"""


@pytest.fixture
def on_small_disk(tmp_path):
    """Starts a service in a mount namespace of its own, where its data folder has 24 MiB."""
    data = tmp_path / "data"
    data.mkdir()
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs unshare and nsenter, to make a small file system")
    script = 'mount -t tmpfs -o size=24m none "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs the right to mount a small file system in a user namespace")
        enter = ("nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials")
        service = Service(tmp_path, wrapper=enter, takeover_seconds=2)
        service.data = Path(f"/proc/{holder.pid}/root{data}")  # the same folder, seen from here

        def start(*wrapper, **settings):
            service.wrapper += wrapper
            service.settings |= settings
            return service.start()

        with closing(service):
            yield start
        print(service.log)


def fill(path):
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while file.write(bytes(MIB)):
            pass


@contextmanager
def full(service):
    fill(filler := service.data / "filler")
    try:
        yield
    finally:
        filler.unlink()


def check_too_large(work, job):
    detail = job["Output"]["StatusDetail"]
    assert detail.startswith("9001 ") and "disk is full" in detail
    assert work.files(job) == []
    eventually(lambda: not (work.service.data / "scratch" / job["Id"]).exists())
    assert health(work.service) == (200, "ok")


@pytest.mark.causes(9001)
def test_a_job_that_does_not_fit_fails_and_the_service_goes_on(on_small_disk):
    service = on_small_disk()
    work, pipeline = Workload(service), service.pipeline()
    talk = service.bucket("in") / "talk.flac"
    make_clip(talk, 200, video=None, audio="flac", sample_rate=8000, layout="mono")
    audio = {"Codec": "pcm", "SampleRate": "48000", "Channels": "2"}  # 38 MB
    output = {"Key": "a.wav", "PresetId": preset(service, "wav", None, audio)}
    with held(service):
        large = service.submit(pipeline, **work.request(Input={"Key": talk.name}, Outputs=[output]))
        others = [service.submit(pipeline, **work.request()) for _ in range(4)]
    check_too_large(work, service.wait(large))
    for job in others:
        work.check(service.wait(job))


@pytest.mark.causes(9001)
def test_a_job_whose_finished_chunks_fill_the_disk_is_evicted(on_small_disk):
    service = on_small_disk(sys.executable, "-c", IMPATIENT, workers=1, chunk_seconds=CHUNK_SECONDS)
    work, pipeline = Workload(service), service.pipeline()
    with held(service):
        large = service.submit(pipeline, **work.request("long"))
        eventually(lambda: logged(service, "Job started"))
        queued = service.submit(service.pipeline(), **work.request())
        (folder := service.data / "scratch" / large / "finished").mkdir(parents=True)
        fill(folder / "chunk")
    check_too_large(work, service.wait(large))
    work.check(service.wait(queued))


def test_a_start_on_a_full_disk_frees_scratch_or_waits_and_jobs_wait_for_room(on_small_disk):
    service = on_small_disk(workers=1)
    work, pipeline = Workload(service), service.pipeline()
    with held(service):
        running, queued = (service.submit(pipeline, **work.request()) for _ in range(2))
        eventually(lambda: logged(service, "Job started"))
        (folder := service.data / "scratch" / running).mkdir(exist_ok=True)
        fill(folder / "piece")
        crash(service)
    with held(service.start()), full(service):
        assert health(service) == (503, "disk full")
        crash(service)
        service.launch()
        eventually(lambda: logged(service, "The disk is full; the start waits until it has room"))
    service.ready()
    work.check(service.wait(running))
    work.check(service.wait(queued))

    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    waiting = service.submit(pipeline, **work.request())
    since = len(service.log)
    fill(filler := service.data / "filler")
    with filler.open("r+b") as file:  # leaves enough for the database, but not for a job
        file.truncate(filler.stat().st_size - MIB)
    service.client.update_pipeline_status(Id=pipeline, Status="Active")
    eventually(lambda: "queued jobs wait until it has room" in service.log[since:])
    assert service.job(waiting)["Status"] == "Submitted"
    filler.unlink()
    work.check(service.wait(waiting))


def test_a_disk_that_fills_at_random_moments_loses_fails_and_harms_nothing(
    on_small_disk, pytestconfig
):
    dice = random.Random(pytestconfig.getoption("kill_seed"))
    with Receiver() as app:
        service = on_small_disk(chunk_seconds=2 * CHUNK_SECONDS, topics={topic("app"): app.url})
        work = Workload(service)
        pipelines = [service.pipeline(Notifications=notify("app")) for _ in range(2)]
        accepted, unfinished, complete = [], [], set()

        def submit():
            request = work.request(dice.choice(["short", "short", "long"]), hls=True)
            accepted.append(service.submit(dice.choice(pipelines), **request))
            unfinished.append(accepted[-1])

        for _ in range(pytestconfig.getoption("fills")):
            for job in map(service.job, unfinished[:]):
                if job["Status"] in FINAL:
                    unfinished.remove(job["Id"])
                    complete |= snapshot(work.outputs / job["OutputKeyPrefix"])
            while len(unfinished) < 4:
                submit()
            time.sleep(dice.uniform(0, 0.8))
            with full(service):
                with suppress(ClientError):  # it is either refused or kept
                    submit()
                time.sleep(dice.uniform(0.1, 0.8))

        jobs = [service.wait(job) for job in accepted]
        check_files(work, jobs)
        assert complete <= snapshot(work.outputs)
        for job in accepted:
            eventually(lambda job=job: states(app, job)[-1:] == ["COMPLETED"], "its notification")
    eventually(lambda: not any((service.data / "scratch").iterdir()), "scratch to be cleared")
    assert health(service) == (200, "ok")
