import pytest

from tests.support.faults import held, logged, sql
from tests.support.service import eventually


def set_status(service, pipeline, status):
    service.client.update_pipeline_status(Id=pipeline, Status=status)


def starting_order(service, jobs):
    for job in jobs:
        assert service.wait(job)["Status"] == "Complete"
    return [each["job_id"] for each in logged(service, "Job started") if each["job_id"] in jobs]


def test_jobs_start_by_priority_and_then_in_order_of_arrival(lone):
    service, work = lone.service, lone.work
    pipeline = service.pipeline()
    set_status(service, pipeline, "Paused")
    jobs = [
        service.submit(pipeline, **work.request(UserMetadata={"reelastic:priority": priority}))
        for priority in ("0", "-1", "5", "0", "5")
    ]
    set_status(service, pipeline, "Active")
    assert starting_order(service, jobs) == [jobs[n] for n in (2, 4, 0, 3, 1)]


def test_a_paused_pipeline_waits_and_its_jobs_use_it_as_it_is_when_they_start(lone):
    service, work = lone.service, lone.work
    paused = service.pipeline(InputBucket="nowhere")
    set_status(service, paused, "Paused")
    waiting = service.submit(paused, **work.request())
    work.check(service.run(service.pipeline(), **work.request()))
    assert service.job(waiting)["Status"] == "Submitted"

    service.client.update_pipeline(Id=paused, InputBucket="in")
    set_status(service, paused, "Active")
    work.check(service.wait(waiting))


def test_only_as_many_jobs_start_as_there_are_slots_and_pipelines_take_turns(lone):
    service, work = lone.service, lone.work
    busy, quiet = service.pipeline(), service.pipeline()
    with held(service):
        backlog = [service.submit(busy, **work.request()) for _ in range(4)]
        service.wait(backlog[0], lambda job: job["Status"] == "Progressing")
        late = service.submit(quiet, **work.request())
        service.client.cancel_job(Id=backlog[3])
        assert [service.job(job)["Status"] for job in backlog[1:3]] == ["Submitted"] * 2
    assert starting_order(service, [*backlog[:3], late]) == [backlog[0], late, *backlog[1:3]]
    assert not logged(service, "Job started", job_id=backlog[3])


def test_a_short_job_passes_a_long_one_on_a_single_slot_and_no_frame_is_lost(lone):
    service, work = lone.service, lone.work
    pipeline = service.pipeline()
    with held(service):
        long = service.submit(pipeline, **work.request("long", hls=True))
        short = service.submit(pipeline, **work.request())
    work.check(service.wait(long))
    work.check(service.wait(short))

    events = [(each.get("job_id"), each["message"]) for each in service.records]
    before = events[: events.index((short, "Job started"))]
    assert events.count((long, "Chunk started")) > 10
    assert before.count((long, "Chunk started")) <= 2


def test_a_damaged_job_holds_up_no_other_pipeline(lone):
    service, work = lone.service, lone.work
    spoilt = service.pipeline()
    set_status(service, spoilt, "Paused")
    job = service.submit(spoilt, **work.request())
    sql(service, "UPDATE jobs SET presets = '{' WHERE id = ?", job)
    set_status(service, spoilt, "Active")
    eventually(lambda: logged(service, "The next job cannot be started", pipeline_id=spoilt))
    work.check(service.run(service.pipeline(), **work.request()))
    service.client.cancel_job(Id=job)


@pytest.mark.causes(3002)
def test_of_two_identical_jobs_that_race_exactly_one_completes(lone):
    service, work = lone.service, lone.work
    pipeline, request = service.pipeline(), work.request("long", hls=True)
    with held(service):
        racers = [service.submit(pipeline, **request) for _ in range(2)]
    winner, loser = sorted(map(service.wait, racers), key=lambda job: job["Status"])
    work.check(winner)
    assert [output["StatusDetail"][:5] for output in loser["Outputs"]] == ["3002 "] * 2
    eventually(lambda: not any((service.data / "scratch").iterdir()), "scratch to be cleared")
