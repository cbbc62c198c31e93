"""Reading, listing and cancelling jobs."""

from collections.abc import Sequence

from reelastic.db import jobs
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.frontend import (
    NAME,
    ElasticTranscoder,
    job_of,
)
from reelastic.frontends.elastictranscoder.operations.paging import page, window
from reelastic.frontends.elastictranscoder.operations.pipelines import (
    existing_pipeline,
    require_pipeline,
)
from reelastic.frontends.elastictranscoder.rules.jobs import echo
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.pipeline import arn
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.jobs import cancel_queued
from reelastic.service.rights import require, sees
from reelastic.spec.result import JobRecord


def read_job(context: Context, key: AccessKey, request: m.IdRequest) -> m.JobResponse:
    [result] = read_jobs(context, [(key, request)])
    if isinstance(result, ApiError):
        raise result
    return result


def read_jobs(
    context: Context, requests: Sequence[tuple[AccessKey, m.IdRequest]]
) -> list[m.JobResponse | ApiError]:
    """Answers many ReadJob requests with one query."""
    with context.database.reading() as connection:
        found = jobs.find_jobs(connection, {request.id for _, request in requests})
    results: list[m.JobResponse | ApiError] = []
    for key, request in requests:
        try:
            job = _permitted(context, key, "ReadJob", request.id, found.get(request.id))
            results.append(m.JobResponse(job=echo(job_of(job))))
        except ApiError as refusal:
            results.append(refusal)
    return results


def cancel_job(context: Context, key: AccessKey, request: m.CancelJobRequest) -> m.Deleted:
    """With `force`, a running job is asked to stop, and its worker then marks it Canceled."""
    with context.database.writing() as connection:
        job = _permitted(
            context, key, "CancelJob", request.id, jobs.find_job(connection, request.id)
        )
        if cancel_queued(connection, ElasticTranscoder(context.settings), job):
            return m.Deleted()
        if request.force != "true" or not jobs.request_stop(connection, job.id):
            raise context.refusal(Refusal.IN_USE, resource="job", id=job.id)
    context.wake()
    return m.Deleted()


def list_jobs_by_pipeline(
    context: Context, key: AccessKey, request: m.ListJobsByPipelineRequest
) -> m.JobPage:
    return list_jobs(context, key, request, pipeline_id=request.pipeline_id)


def list_jobs_by_status(
    context: Context, key: AccessKey, request: m.ListJobsByStatusRequest
) -> m.JobPage:
    return list_jobs(context, key, request, job_status=request.status)


def list_jobs(
    context: Context,
    key: AccessKey,
    request: m.ListRequest,
    pipeline_id: str | None = None,
    job_status: str | None = None,
) -> m.JobPage:
    """The jobs that the key may see, under either filter, both or none."""
    visible = key.pipelines
    with context.database.reading() as connection:
        if pipeline_id is None:
            require(key, "ListJobsByStatus")
        else:
            require_pipeline(context, key, "ListJobsByPipeline", pipeline_id)
            visible = frozenset([existing_pipeline(context, connection, pipeline_id).id])
        found = jobs.list_jobs(connection, window(request), [NAME], visible, job_status)
    items, token = page([job_of(each) for each in found if each.frontend == NAME])
    return m.JobPage(jobs=[echo(job) for job in items], next_page_token=token)


def _permitted(
    context: Context, key: AccessKey, action: str, job_id: str, job: JobRecord | None
) -> JobRecord:
    require(key, action, arn(context.settings, "job", job_id))
    if not (job and job.frontend == NAME and sees(key, job.queue_id)):
        raise context.refusal(Refusal.JOB_NOT_FOUND, id=job_id)
    return job
