"""The list of jobs, a job's page, and stopping and repeating a job."""

from typing import NamedTuple

from starlette.responses import Response

from reelastic.console.showing import reels, stills
from reelastic.console.visit import Visit, redirect
from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS, Entry
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.rules.status import error_code
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.refusals import ApiError, invalid
from reelastic.service import activity, jobs, starting
from reelastic.service.pipelines import require_pipeline
from reelastic.service.products import products
from reelastic.service.submission import create_job

_STATUSES = ("Submitted", "Progressing", "Complete", "Error", "Canceled")


class Trouble(NamedTuple):
    """An error or a warning, told once for all the parts that have it."""

    code: int | None
    entry: Entry | None
    message: str
    parts: list[str]


def index(visit: Visit) -> Response:
    names, status = visit.pipeline_names(), visit.query("status")
    if status not in (None, *_STATUSES):
        raise invalid(f"The status must be one of {', '.join(_STATUSES)}.")
    pipeline_id = visit.query("pipeline")
    if pipeline_id is None and not visit.may("ListJobsByStatus"):
        pipeline_id = next(iter(names), None)
    oldest_first = "true" if visit.query("order") == "oldest" else None
    request = check_request(
        m.ListRequest, {"PageToken": visit.query("after"), "Ascending": oldest_first}
    )
    return visit.page(
        "jobs",
        found=jobs.list_jobs(visit.context, visit.key, request, pipeline_id, status),
        names=names,
        statuses=_STATUSES,
        filters={"pipeline": pipeline_id, "status": status, "order": oldest_first and "oldest"},
    )


def show(visit: Visit) -> Response:
    order = jobs.read_order(visit.context, visit.key, visit.id)
    job, made = order.job, products(order) if order.pipeline.id else []
    playable = reels(made)
    asked = visit.query("play")
    return visit.page(
        "job",
        order=order,
        job=job,
        troubles=_troubles(job),
        made=made,
        reels=playable,
        playing=next((r for r in playable if r.product.key == asked), next(iter(playable), None)),
        stills=stills(visit.context.settings, order),
        unattended=job.status == "Submitted" and not activity.has_workers(visit.context),
    )


def stop(visit: Visit) -> Response:
    jobs.cancel_job(visit.context, visit.key, m.CancelJobRequest(id=visit.id, force="true"))
    return redirect(f"/jobs/{visit.id}", done="stopped")


def repeat_form(visit: Visit) -> Response:
    job = _repeatable(visit)
    return visit.page("again", job=job, prefix=starting.repeat_prefix(job))


def repeat(visit: Visit) -> Response:
    job, prefix = _repeatable(visit), visit.field("prefix")
    try:
        request = starting.repeat_request(job, prefix)
        reply = create_job(visit.context, visit.key, request, visit.invocation_id)
    except ApiError as refusal:
        return visit.page("again", refusal.status, job=job, prefix=prefix, problem=refusal.message)
    return redirect(f"/jobs/{reply.job.id}")


def _repeatable(visit: Visit) -> Job:
    job = jobs.read_job(visit.context, visit.key, m.IdRequest(id=visit.id)).job
    require_pipeline(visit.context, visit.key, "CreateJob", job.pipeline_id)
    return job


def _troubles(job: Job) -> list[Trouble]:
    details = [(output.key, output.status_detail) for output in job.outputs]
    details += [(playlist.name, playlist.status_detail) for playlist in job.playlists]
    found: dict[str, Trouble] = {}
    for name, detail in details:
        if detail:
            code = error_code(detail)
            message = detail.partition(": ")[2] if code else detail
            trouble = Trouble(code, JOB_ERRORS.get(code or 0), message, [])
            found.setdefault(message, trouble).parts.append(name)
    return sorted(found.values(), key=lambda trouble: trouble.code is None)
