"""Several processes, each with a data folder of its own, that share only the servers."""

import itertools
import shutil
from contextlib import ExitStack, closing, suppress
from fractions import Fraction

import numpy as np
import psutil
import pytest
from botocore.exceptions import ClientError

from tests.support import media
from tests.support.faults import held, logged, suspended
from tests.support.service import FINAL, Service, eventually
from tests.support.workloads import SIZE, VIDEO, Workload, preset

SHARED = {"master_key": "the same on every machine", "takeover_seconds": 4}
FRAMES = 600  # five minutes at 2 a second
CHUNKS = 10
SOUND = {"audio": "pcm_s16le", "sample_rate": 8000, "layout": "mono"}


@pytest.fixture
def machines(tmp_path):
    """Starts processes all at once, so that they race to set up the database."""
    folders = (tmp_path / str(n) for n in itertools.count())
    with ExitStack() as stack:

        def start(*each, **shared):
            services = [
                stack.enter_context(closing(Service(next(folders), **SHARED | shared | own)))
                for own in each
            ]
            for service in services:
                stack.callback(lambda service=service: print(service.log))
                service.launch()
            return [service.ready() for service in services]

        yield start


API, WORKER = {"workers": 0}, {"command": "worker", "workers": 1}


def who_logged(workers, message, **fields):
    return eventually(lambda: [w for w in workers if logged(w, message, **fields)], message)[0]


def variable_rate(path, rate):
    """Every third frame stays twice as long. Gives the number that shows at each tick."""
    ticks = [tick for tick in range(FRAMES) if tick % 4 != 2]
    times = [Fraction(tick, rate) for tick in ticks]
    media.make_clip(path, FRAMES / rate, size=SIZE, rate=rate, times=times, **SOUND)
    return np.searchsorted(ticks, range(FRAMES), side="right") - 1


def open_gop(path, rate):
    options = {"preset": "veryfast", "x264-params": "open-gop=1:keyint=23:bframes=3:b-adapt=0"}
    media.make_clip(path, FRAMES / rate, size=SIZE, rate=rate, options=options, **SOUND)
    return np.arange(FRAMES)


def every_format(api, rate):
    video = VIDEO | {"FrameRate": "auto", "KeyframesMaxDist": "20"}
    vp8 = video | {"Codec": "vp8", "CodecOptions": {"Profile": "0"}}
    segmented = {"SegmentDuration": str(60 // rate)}
    return {
        "Outputs": [
            {"Key": "a.mp4", "PresetId": preset(api, "mp4", video)},
            {"Key": "hls", "PresetId": preset(api, "ts", video), **segmented},
            {"Key": "dash.mp4", "PresetId": preset(api, "fmp4", video, None), **segmented},
            {"Key": "a.webm", "PresetId": preset(api, "webm", vp8, None)},
        ],
        "Playlists": [
            {"Name": "all", "Format": "HLSv3", "OutputKeys": ["hls"]},
            {"Name": "dash", "Format": "MPEG-DASH", "OutputKeys": ["dash.mp4"]},
        ],
    }


# A variable rate below 10 would be taken for a slide show, so that clip is the shorter.
@pytest.mark.parametrize(("source", "rate"), [(variable_rate, 10), (open_gop, 2)])
def test_a_long_job_survives_a_lost_worker_and_a_database_restart(
    machines, postgres, ceph, tmp_path, source, rate
):
    inputs, outputs, scratch = ceph.bucket(), ceph.bucket(), ceph.bucket()
    api, *workers = machines(
        API,
        WORKER,
        WORKER,
        database_url=postgres.new_database(),
        storage="s3",
        scratch=f"s3://{scratch}",
        env=ceph.env,
        chunk_seconds=FRAMES // rate // CHUNKS,
    )
    numbers = source(tmp_path / "in.mov", rate)
    ceph.write(inputs, "in.mov", (tmp_path / "in.mov").read_bytes())
    pipeline = api.pipeline(Role=ceph.role(), InputBucket=inputs, OutputBucket=outputs)

    with held(workers[0]) as thaw_first, held(workers[1]) as thaw_second:
        job = api.submit(pipeline, Input={"Key": "in.mov"}, **every_format(api, rate))
        leader = who_logged(workers, "Job started")
        [helper] = set(workers) - {leader}
        thaw = {workers[0]: thaw_first, workers[1]: thaw_second}
        # The helper hangs in its first chunk, so the job cannot end before the faults.
        thaw[leader]()
        eventually(lambda: logged(leader, "Chunk started"), interval=0.005)
        with held(leader):  # or a fast machine might leave the helper nothing
            eventually(lambda: logged(helper, "Chunk started"))
        eventually(lambda: logged(leader, "Chunk ended"))
        lost, survivor = (leader, helper) if source is open_gop else (helper, leader)
        lost.kill()
        postgres.restart()

    job = eventually(lambda: ended(api, job), "the job")
    assert job["Status"] == "Complete", job
    kept, made_later = tasks(lost, "Chunk ended"), tasks(survivor, "Chunk started")
    assert len({*tasks(lost, "Chunk started"), *made_later}) >= CHUNKS
    assert not set(kept) & set(made_later)  # the crash cost only what was unfinished

    for key in ceph.keys(outputs):
        (tmp_path / key).write_bytes(ceph.read(outputs, key))
    for name in ("a.mp4", "all.m3u8", "dash.mp4", "a.webm"):
        decoded = media.decode(tmp_path / name)
        assert decoded.numbers == list(numbers)
        assert np.allclose(np.diff(decoded.times), 1 / rate, atol=0.002)
        if decoded.sound is not None:
            check_unbroken_tone(decoded, FRAMES // rate)
    eventually(lambda: not ceph.keys(scratch), "the scratch bucket to be cleared")
    assert not ceph.open_uploads(outputs)


def ended(api, job_id):
    with suppress(ClientError):  # the API may not have reached the database again yet
        job = api.job(job_id)
        return job["Status"] in FINAL and job


def tasks(worker, message):
    return [record["task"] for record in logged(worker, message)]


def check_unbroken_tone(decoded, seconds):
    assert decoded.sound_seconds == pytest.approx(seconds, abs=0.3)
    inside = decoded.sound[0, decoded.sample_rate : (seconds - 1) * decoded.sample_rate]
    assert np.abs(inside).reshape(-1, decoded.sample_rate // 50).max(axis=1).min() > 0.2


def test_a_worker_that_wakes_up_late_publishes_nothing_and_starts_afresh(
    machines, postgres_url, tmp_path
):
    # No two workers are awake at once, so none can be taken for lost by mistake.
    shared = {"database_url": postgres_url, "takeover_seconds": 2}
    api, sleeper = machines(API, WORKER, **shared)
    (sleeper.data / "buckets").symlink_to(api.bucket("in").parent)
    work, pipeline = Workload(api), api.pipeline()
    with ExitStack() as asleep, held(sleeper) as thaw:
        job = api.submit(pipeline, **work.request(hls=True))
        eventually(lambda: logged(sleeper, "Job started"))
        asleep.enter_context(suspended([psutil.Process(sleeper.process.pid)]))
        thaw()

        [other] = machines(WORKER | {"data": api.data}, **shared)
        work.check(job := api.wait(job))
        other.close()
        shutil.rmtree(work.outputs / job["OutputKeyPrefix"])  # its user has taken the files away

    eventually(lambda: len(logged(sleeper, "Worker started")) == 2, "a fresh start")
    work.check(api.run(pipeline, **work.request()))
    assert work.files(job) == []
    assert api.job(job["Id"]) == job
