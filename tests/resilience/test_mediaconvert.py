"""MediaConvert's jobs outlive kills, and move between machines, as the first API's do."""

import random
import time
from contextlib import closing

from tests.support import media
from tests.support.converting import Api
from tests.support.faults import crash, held, logged, sql
from tests.support.mediaconvert import aac, file_group, h264, job_settings, output
from tests.support.receiver import Receiver
from tests.support.service import Service, eventually
from tests.support.workloads import CHUNK_SECONDS, LONG_SECONDS, RATE, SHORT_SECONDS, SIZE, Workload

SECONDS = {"short": SHORT_SECONDS, "long": LONG_SECONDS}


def settings(clip, folder):
    """A file and a stream. Their names hold the job's start time, which a rerun must keep."""
    parts = {"videoDescription": h264(*SIZE), "audioDescriptions": [aac(sampleRate=22050)]}
    hls = {"destination": f"s3://out/{folder}/$dt$", "segmentLength": 2, "minSegmentLength": 0}
    stream = {
        "outputGroupSettings": {"type": "HLS_GROUP_SETTINGS", "hlsGroupSettings": hls},
        "outputs": [output("M3U8", nameModifier="_1", **parts)],
    }
    return job_settings(
        f"{clip}.mp4", file_group(output(**parts), destination=hls["destination"]), stream
    )


def check(api, job_id, clip, folder):
    job = api.wait(job_id)
    assert job["Status"] == "COMPLETE", job.get("ErrorMessage")
    [file] = (api.outputs / folder).glob("*.mp4")
    assert len(list(file.parent.iterdir())) == 3 + -(-SECONDS[clip] // 2)
    for path in (file, file.with_suffix(".m3u8")):
        assert media.decode(path).numbers == list(range(SECONDS[clip] * RATE))


def test_random_kills_lose_no_job_and_no_event(start_service, pytestconfig):
    dice, accepted = random.Random(pytestconfig.getoption("kill_seed")), []
    with Receiver() as app:
        rules = {"app": {"target": app.url, "status": ["COMPLETE", "ERROR"]}}
        service = start_service(chunk_seconds=2 * CHUNK_SECONDS, event_rules=rules)
        Workload(service)
        for _ in range(pytestconfig.getoption("kills") // 2):
            api = Api(service)
            for clip in ("long", "short"):
                folder = str(len(accepted))
                accepted.append((api.submit(settings(clip, folder)), clip, folder))
            eventually(lambda: logged(service, "Job started", job_id=accepted[-2][0]))
            time.sleep(dice.uniform(0, 1))
            crash(service)
            service.start()
        api = Api(service)
        for each in accepted:
            check(api, *each)
        eventually(lambda: not sql(service, "SELECT 1 FROM outbox"), "the events")
    told = {(e["id"], e["detail"]["jobId"], e["detail"]["status"]) for _, _, e in app.requests}
    assert sorted(each[1:] for each in told) == [(job, "COMPLETE") for job, _, _ in accepted]


def test_another_machine_finishes_a_lost_worker_s_job(start_service, postgres_url, tmp_path):
    shared = {"database_url": postgres_url, "master_key": "the same on every machine"}
    shared |= {"takeover_seconds": 1, "chunk_seconds": CHUNK_SECONDS, "scratch": tmp_path / "work"}
    api = Api(start_service(workers=0, **shared))
    Workload(api.service)

    def worker(name):
        machine = Service(tmp_path / name, command="worker", workers=1, **shared)
        machine.data.mkdir()
        (machine.data / "buckets").symlink_to(api.inputs.parent)
        return closing(machine)

    with worker("lost") as lost, worker("other") as other:
        with held(lost.start()):
            job = api.submit(settings("long", "moved"))
            eventually(lambda: logged(lost, "Job started", job_id=job))
            lost.kill()
        other.start()
        check(api, job, "long", "moved")
