import json

import pytest

from tests.support.faults import held, logged, sql, taken
from tests.support.service import eventually
from tests.support.workloads import SIZE


def encoded(job):
    return job.get("Progress", {}).get("Percent", 0) > 90


@pytest.mark.parametrize("clip", ["short", "long"])
def test_a_job_shows_its_progress_and_waits_for_a_name_that_another_holds(lone, clip):
    service, work = lone.service, lone.work
    request = work.request(clip)
    with taken(service, request["OutputKeyPrefix"] + "a.mp4"):
        job = service.wait(service.submit(service.pipeline(), **request), encoded)
        detected = job["Input"]["DetectedProperties"]
        assert (detected["Width"], detected["Height"]) == SIZE
        assert work.files(job) == []
        query = "SELECT output FROM operation_outputs WHERE workflow_uuid = ? AND function_name = ?"
        [(recorded,)] = sql(service, query, job["Id"], "prepare")
        assert json.loads(recorded)["spec"]["id"] == job["Id"]  # later releases can read it
        dump = sql(service, "SELECT inputs FROM workflow_input")
        dump += sql(service, "SELECT output FROM workflow_output")
        dump += sql(
            service, "SELECT output FROM operation_outputs WHERE function_name != 'prepare'"
        )
        assert not [each for (each,) in dump if '"timelines"' in (each or "")]  # one plan, not many
    job = service.wait(job["Id"])
    work.check(job)  # the other job wrote nothing, so there is no 3002
    assert "Progress" not in job


def check_canceled(lone, job_id):
    job = lone.service.wait(job_id)
    assert [job["Status"], *(output["Status"] for output in job["Outputs"])] == ["Canceled"] * 3
    assert job["Timing"]["FinishTimeMillis"] >= job["Timing"]["StartTimeMillis"]
    eventually(lambda: not (lone.service.data / "scratch" / job_id).exists(), "scratch to go")
    assert lone.work.files(job) == []
    query = "SELECT 1 FROM workflow_status WHERE workflow_uuid LIKE ? AND completed_at IS NULL"
    eventually(lambda: not sql(lone.service, query, f"{job_id}%"), "its tasks to be cancelled")


def test_a_forced_cancel_ends_a_job_whose_media_process_hangs(lone):
    service, work = lone.service, lone.work
    pipeline = service.pipeline()
    with held(service):
        job = service.submit(pipeline, **work.request("long", hls=True))
        eventually(lambda: logged(service, "Job started", job_id=job))
        service.client.cancel_job(Id=job, Force="true")
        check_canceled(lone, job)
    work.check(service.run(pipeline, **work.request()))


def test_a_forced_cancel_among_the_chunks_or_just_before_publishing_leaves_nothing(lone):
    service, work = lone.service, lone.work
    for far_enough in (lambda job: logged(service, "Chunk ended", job_id=job["Id"]), encoded):
        request = work.request("long", hls=True)
        with taken(service, request["OutputKeyPrefix"] + "all.m3u8"):
            job = service.wait(service.submit(service.pipeline(), **request), far_enough)["Id"]
            service.client.cancel_job(Id=job, Force="true")
        check_canceled(lone, job)
