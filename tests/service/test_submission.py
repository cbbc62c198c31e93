from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pytest

from reelastic.db import running
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.operations.jobs import cancel_job, list_jobs, read_job
from reelastic.frontends.elastictranscoder.operations.pipelines import (
    delete_pipeline,
    update_pipeline_status,
)
from reelastic.frontends.elastictranscoder.operations.submission import Submission, create_jobs
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.refusals import ApiError
from tests.support.installation import ADMIN, add_job, add_pipeline, job_request, start_next


def limited(context, **limits):
    return replace(context, settings=msgspec.structs.replace(context.settings, **limits))


def outcomes(context, *submissions):
    results = create_jobs(context, submissions)
    return [
        error_reply(each).code if isinstance(each, ApiError) else each.job.id for each in results
    ]


def test_each_job_of_a_batch_is_judged_by_itself(context):
    pipeline = add_pipeline(context)
    good = Submission(ADMIN, job_request(pipeline))
    no_pipeline = Submission(ADMIN, job_request("1111111111111-abcdef"))
    no_preset = Submission(ADMIN, job_request(pipeline, preset_id="1111111111111-abcdef"))
    first, *missing, second, over = outcomes(
        limited(context, max_queued_jobs=2), good, no_pipeline, no_preset, good, good
    )
    assert missing == ["ResourceNotFoundException"] * 2
    assert over == "LimitExceededException"
    assert [job.id for job in list_jobs(context, ADMIN, m.ListRequest()).jobs] == [second, first]


def test_jobs_of_one_millisecond_are_listed_in_order_of_arrival(context):
    ids = outcomes(context, *[Submission(ADMIN, job_request(add_pipeline(context)))] * 50)
    listed = list_jobs(context, ADMIN, m.ListRequest(ascending="true"))
    assert [job.id for job in listed.jobs] == ids
    assert listed.next_page_token is None


def test_a_repeat_gets_the_first_job_even_when_the_queue_is_full(context):
    context = limited(context, max_queued_jobs=1)
    pipeline = add_pipeline(context)
    metadata = {"reelastic:idempotency-key": "order-1", "a": "b"}
    first = Submission(ADMIN, job_request(pipeline, UserMetadata=metadata), "call-1")
    reordered = dict(reversed(metadata.items()))
    again = Submission(ADMIN, job_request(pipeline, UserMetadata=reordered), "call-2")
    other = Submission(ADMIN, job_request(pipeline, UserMetadata=metadata | {"a": "c"}))
    job_id, *rest = outcomes(context, first, again, other)
    assert rest == outcomes(context, again, other) == [job_id, "ConditionalCheckFailedException"]


def test_racing_repeats_make_one_job(context):
    submission = Submission(ADMIN, job_request(add_pipeline(context)), "call-1")
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: outcomes(context, submission)[0], range(12)))
    assert ids == {job.id for job in list_jobs(context, ADMIN, m.ListRequest()).jobs}
    assert len(ids) == 1


def test_an_idempotency_key_holds_in_its_own_pipeline_for_every_access_key(context):
    def submission(key_id, pipeline):
        request = job_request(pipeline, UserMetadata={"reelastic:idempotency-key": "order-1"})
        return Submission(AccessKey(key_id, "", pipelines=frozenset([pipeline])), request)

    one, other = add_pipeline(context), add_pipeline(context)
    ids = outcomes(context, submission("a", one), submission("b", other))
    assert [read_job(context, ADMIN, m.IdRequest(id=id)).job.pipeline_id for id in ids] == [
        one,
        other,
    ]
    assert outcomes(context, submission("c", one), submission("d", other)) == ids


def test_racing_callers_cannot_pass_a_quota(context):
    context = limited(context, max_pipelines=3)
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(add_pipeline, context) for _ in range(12)]
    assert [each.exception() is None for each in tries].count(True) == 3


def test_only_force_stops_a_running_job_and_not_once_it_publishes(context):
    pipeline = add_pipeline(context)
    encoding, publishing = add_job(context, pipeline), add_job(context, pipeline)
    start_next(context, pipeline)
    start_next(context, pipeline)
    with context.database.writing() as connection:
        running.mark_publishing(connection, publishing)
    for job_id, force in (encoding, None), (encoding, "false"), (publishing, "true"):
        with pytest.raises(ApiError, match="The job was already in use"):
            cancel_job(context, ADMIN, m.CancelJobRequest(id=job_id, force=force))
    cancel_job(context, ADMIN, m.CancelJobRequest(id=encoding, force="true"))
    with context.database.reading() as connection:
        assert running.unfinished(connection, [encoding, publishing]) == {
            encoding: True,
            publishing: False,
        }
    assert read_job(context, ADMIN, m.IdRequest(id=encoding)).job.status == "Progressing"
    with pytest.raises(ApiError, match="contains active jobs"):
        delete_pipeline(context, ADMIN, m.IdRequest(id=pipeline))


def test_the_worker_is_woken_once_there_is_something_for_it_to_see(context):
    seen = []

    def look():
        with context.database.reading() as connection:
            listed = list_jobs(context, ADMIN, m.ListRequest()).jobs
            stopping = running.unfinished(connection, [job.id for job in listed])
            seen.append((len(listed), sum(stopping.values())))

    waking = replace(context, wake=look)
    pipeline = add_pipeline(waking)
    job_id = add_job(waking, pipeline)
    update_pipeline_status(
        waking, ADMIN, m.UpdatePipelineStatusRequest(id=pipeline, status="Active")
    )
    start_next(context, pipeline)
    cancel_job(waking, ADMIN, m.CancelJobRequest(id=job_id, force="true"))
    assert seen == [(1, 0), (1, 0), (1, 1)]
