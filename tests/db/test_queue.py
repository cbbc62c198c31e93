from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import product

import pytest
from sqlalchemy import event

from reelastic.db import jobs, metrics, queues
from reelastic.db.database import open_database
from reelastic.db.paging import Window
from reelastic.frontends.elastictranscoder.frontend import NAME, ElasticTranscoder, presets_of
from reelastic.frontends.elastictranscoder.operations.jobs import cancel_job
from reelastic.frontends.elastictranscoder.operations.pipelines import update_pipeline_status
from reelastic.frontends.elastictranscoder.operations.presets import create_preset, delete_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.refusals import ApiError
from reelastic.service.context import Context
from reelastic.service.jobs import change_status
from reelastic.settings import Settings
from reelastic.spec.facts import Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.result import OutputResult, Progress
from reelastic.spec.times import now_millis
from tests.support.installation import ADMIN, PRESET, add_job, add_pipeline, start_next


def depths(context):
    with context.database.reading() as connection:
        return [each.queued for each in queues.all_queues(connection)]


def test_jobs_start_by_priority_and_then_by_arrival(context):
    pipeline = add_pipeline(context)
    ids = [
        add_job(context, pipeline, UserMetadata={"reelastic:priority": priority})
        for priority in ("0", "-1", "5", "0", "5")
    ]
    assert depths(context) == [5]
    assert [start_next(context, pipeline).id for _ in ids] == [ids[i] for i in (2, 4, 0, 3, 1)]
    assert start_next(context, pipeline) is None
    assert depths(context) == [0]


def test_a_paused_pipeline_takes_jobs_and_starts_none(context):
    paused, active, _empty = (add_pipeline(context) for _ in range(3))
    request = m.UpdatePipelineStatusRequest(id=paused, status="Paused")
    update_pipeline_status(context, ADMIN, request)
    add_job(context, paused)
    add_job(context, active)
    assert start_next(context, paused) is None
    with context.database.reading() as connection:
        assert queues.waiting_queues(connection) == {active: None}


def test_a_job_keeps_a_preset_that_is_deleted(context):
    pipeline = add_pipeline(context)
    preset = create_preset(context, ADMIN, check_request(m.CreatePresetRequest, PRESET)).preset
    add_job(context, pipeline, preset_id=preset.id)
    delete_preset(context, ADMIN, m.IdRequest(id=preset.id))
    assert presets_of(start_next(context, pipeline)) == {preset.id: preset}


def test_in_a_race_each_job_is_started_or_cancelled_once(context):
    pipeline = add_pipeline(context)
    ids = [add_job(context, pipeline) for _ in range(20)]

    def cancel(job_id):
        try:
            cancel_job(context, ADMIN, m.CancelJobRequest(id=job_id))
        except ApiError:
            return None
        return job_id

    def start():
        job = start_next(context, pipeline)
        return job and job.id

    with ThreadPoolExecutor(4) as pool:
        races = [race for each in ids for race in (pool.submit(start), pool.submit(cancel, each))]
    assert sorted(filter(None, (race.result() for race in races))) == ids
    assert depths(context) == [0]


def test_a_job_shows_progress_while_it_runs_and_its_end_counts_once(context):
    pipeline = add_pipeline(context)
    job_id = add_job(
        context,
        pipeline,
        Output=None,
        Outputs=[{"Key": key, "PresetId": "1351620000001-000010"} for key in ("a.mp4", "b.mp4")],
    )
    start_next(context, pipeline)
    with context.database.writing() as connection:
        jobs.set_progress(connection, job_id, Progress(percent=40))
        job = jobs.find_job(connection, job_id)
        assert job.progress.percent == 40

        made = OutputResult(size=Size(1280, 720), duration=Fraction(5, 2))
        failure = JobError(Fault.EXISTS, bucket="out", key="b.mp4").failure
        ended = job.ended(job.result.concluded(job.spec, [made, failure], {}), now_millis())
        frontend = ElasticTranscoder(context.settings)
        assert change_status(connection, frontend, ended, "Progressing")
        assert not change_status(connection, frontend, ended, "Progressing")
        assert jobs.find_job(connection, job_id).progress is None
        totals = metrics.totals(connection)
    assert totals["jobs_errored", (pipeline,)] == 1
    assert totals["job_errors", (pipeline, "3002")] == 1
    assert totals["output_seconds", (pipeline, "hd")] == 2.5


@pytest.mark.parametrize(
    "ask",
    [
        jobs.next_job,
        lambda connection, _: jobs.running_counts(connection),
        lambda connection, _: jobs.find_earlier(connection, [b"digest"]),
        lambda connection, _: jobs.list_jobs(connection, Window(2), [NAME]),
        lambda connection, _: jobs.list_jobs(connection, Window(2), [NAME], status="Error"),
        lambda connection, each: jobs.list_jobs(connection, Window(2, True, "0"), [NAME], [each]),
        lambda connection, each: jobs.list_jobs(connection, Window(2), [NAME], [each], "Error"),
    ],
)
def test_a_query_does_no_more_work_on_a_longer_queue(tmp_path, ask):
    """Counts the instructions that SQLite executes, which no machine's load can change."""
    settings = Settings(data=tmp_path)
    context = Context(settings, open_database(settings))
    pipeline = add_pipeline(context)
    steps = []

    @event.listens_for(context.database.engine, "checkout")
    def count_steps(driver_connection, *_):
        driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    def work_after(more_jobs):
        for _ in range(more_jobs):
            add_job(context, pipeline)
        with context.database.reading() as connection:
            steps.clear()
            ask(connection, pipeline)
        return len(steps)

    short = work_after(3)
    assert 0 < work_after(40) <= short + 10


@pytest.mark.parametrize("ascending", [True, False])
def test_every_filter_pages_through_exactly_its_jobs(context, ascending):
    first, second, third = (add_pipeline(context) for _ in range(3))
    ids = [add_job(context, pipeline) for pipeline in (first, second, third) * 4]
    for job_id in ids[3:5]:
        cancel_job(context, ADMIN, m.CancelJobRequest(id=job_id))
    start_next(context, first)
    with context.database.reading() as connection:
        everything = sorted(jobs.find_jobs(connection, ids).items(), reverse=not ascending)
        for among, wanted in product([None, [first], [first, third]], [None, "Submitted", "Error"]):
            listed, window = [], Window(2, ascending)
            while page := jobs.list_jobs(connection, window, [NAME], among, wanted):
                listed += page
                window = window._replace(after=page[-1].id)
            assert listed == [
                job
                for _, job in everything
                if wanted in (None, job.status) and (not among or job.queue_id in among)
            ]
