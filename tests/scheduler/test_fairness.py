"""On one slot, so that the log shows the order of all work."""

from contextlib import contextmanager, suppress

import psutil
from botocore.exceptions import ClientError

from tests.support.faults import held, logged, media_processes, suspended
from tests.support.service import eventually
from tests.support.workloads import CHUNK_SECONDS, Workload, preset, write_silence

URGENT = {"UserMetadata": {"reelastic:priority": "1"}}


@contextmanager
def cancelling(service):
    """Gives a list of jobs to cancel afterwards, which leaves the service idle."""
    jobs = []
    try:
        yield jobs
    finally:
        for job in reversed(jobs):
            with suppress(ClientError):  # it has ended
                service.client.cancel_job(Id=job, Force="true")
        for job in jobs:
            service.wait(job)


def chunk_order(service, jobs):
    """Whose each chunk was. Task 0 is a job's audio."""
    started = logged(service, "Chunk started")
    return [each["job_id"] for each in started if each["job_id"] in jobs and each["task"]]


def test_priority_counts_only_within_a_pipeline(lone):
    service, work = lone.service, lone.work
    busy, other = service.pipeline(), service.pipeline()
    with cancelling(service) as jobs:
        with held(service):
            urgent = [service.submit(busy, **work.request("long", **URGENT)) for _ in range(3)]
            jobs += [*urgent, plain := service.submit(other, **work.request("long"))]
        eventually(lambda: plain in chunk_order(service, jobs))
        assert chunk_order(service, jobs).index(plain) < 25  # of 30; each is the toss of a coin


def test_within_a_pipeline_an_urgent_job_takes_the_chunks_of_one_that_runs(lone):
    service, work, pipeline = lone.service, lone.work, lone.service.pipeline()
    with cancelling(service) as jobs:
        with held(service):
            jobs.append(plain := service.submit(pipeline, **work.request("long")))
            eventually(lambda: logged(service, "Job started", job_id=plain))
            jobs.append(urgent := service.submit(pipeline, **work.request("long", **URGENT)))
        service.wait(urgent)
        order = chunk_order(service, jobs)
    first = order.index(urgent)
    assert first < 5
    assert order[first : first + 10] == [urgent] * 10


def test_a_short_job_passes_many_pipelines_of_long_ones(lone):
    service, work = lone.service, lone.work
    silent = {"Key": "a.mp4", "PresetId": preset(service, "mp4", audio=None)}

    def stitched():
        """So long that none ends during the test."""
        request = work.request("long", Outputs=[silent])
        return {"Inputs": [request.pop("Input")] * 3, **request}

    with cancelling(service) as jobs:
        with held(service):
            for pipeline in [service.pipeline() for _ in range(4)]:
                jobs += [service.submit(pipeline, **stitched()) for _ in range(5)]
        # That is as many as may run at once.
        eventually(lambda: sum(r["job_id"] in jobs for r in logged(service, "Job started")) >= 16)
        short = service.submit(service.pipeline(), **work.request())
        submitted = len(service.records)
        work.check(service.wait(short))
    events = [(each.get("job_id"), each["message"]) for each in service.records]
    waited = events[submitted : events.index((short, "Job started"))]
    assert [message for _, message in waited].count("Chunk started") <= 3
    assert not [
        job for job, message in events[:submitted] if job in jobs and message == "Job ended"
    ]


def test_short_and_chunked_jobs_pass_long_audio_that_fills_every_slot(start_service):
    work = Workload(service := start_service(workers=1, chunk_seconds=CHUNK_SECONDS))
    write_silence(service.bucket("in") / "talk.wav", 4 * 3600)
    output = {"Key": "a.m4a", "PresetId": preset(service, "mp4", video=None)}

    def encoders():
        with suppress(psutil.Error):
            files = {each: each.open_files() for each in media_processes(service)}
            return [each for each in files if any(talk in file.path for file in files[each])]

    request = work.request(Input={"Key": "talk.wav"}, Outputs=[output])
    talk = service.submit(service.pipeline(), **request)
    with suspended(eventually(encoders, "the audio to be encoded")):
        passing = [service.submit(service.pipeline(), **work.request(c)) for c in ("short", "long")]
        for job in passing:
            work.check(service.wait(job))
        assert service.job(talk)["Status"] == "Progressing"


def test_a_stream_of_short_jobs_starves_no_long_one(lone):
    service, work = lone.service, lone.work
    with cancelling(service) as jobs:
        with held(service):
            jobs.append(long := service.submit(service.pipeline(), **work.request("long")))
            eventually(lambda: logged(service, "Job started", job_id=long))
            stream = service.pipeline()
            jobs += [service.submit(stream, **work.request(**URGENT)) for _ in range(30)]
        work.check(service.wait(long))
    events = [(each.get("job_id"), each["message"]) for each in service.records]
    last_chunk = max(n for n, event in enumerate(events) if event == (long, "Chunk started"))
    passed = [job for job, message in events[:last_chunk] if message == "Job started"]
    assert len(set(passed) & set(jobs[1:])) <= 15  # about one for each of its 11 tasks
