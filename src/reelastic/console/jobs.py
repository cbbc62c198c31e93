"""The list of jobs, a job's page, and stopping and repeating a job."""

from typing import NamedTuple

from msgspec.structs import replace
from starlette.responses import Response

from reelastic.console import starting
from reelastic.console.showing import Stills, playbacks, renditions, stills
from reelastic.console.visit import Visit, redirect
from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.errors import (
    JOB_ERRORS,
    Entry,
    error_message,
    error_number,
)
from reelastic.frontends.elastictranscoder.operations import jobs
from reelastic.frontends.elastictranscoder.operations.pipelines import require_pipeline
from reelastic.frontends.elastictranscoder.operations.submission import create_job
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.warnings import warning_message
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.refusals import ApiError, invalid
from reelastic.service import activity
from reelastic.spec.result import JobRecord, JobResult
from reelastic.spec.scope import overlap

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
    record, resolved = jobs.read_whole(visit.context, visit.key, visit.id)
    job, made = resolved.job, renditions(record) if resolved.pipeline.id else []
    playable = playbacks(record, made)
    asked = visit.query("play")
    return visit.page(
        "job",
        resolved=resolved,
        job=job,
        troubles=_troubles(job, record.result),
        made=made,
        playbacks=playable,
        playing=next((r for r in playable if r.rendition.key == asked), next(iter(playable), None)),
        stills=stills(visit.context.settings, visit.key, record) if made else Stills(),
        unattended=job.status == "Submitted" and not activity.has_workers(visit.context),
    )


def stop(visit: Visit) -> Response:
    jobs.cancel_job(visit.context, visit.key, m.CancelJobRequest(id=visit.id, force="true"))
    return redirect(f"/jobs/{visit.id}", done="stopped")


def repeat_form(visit: Visit) -> Response:
    job, record = _repeatable(visit)
    return visit.page("again", job=job, prefix=starting.repeat_prefix(job, record.result))


def repeat(visit: Visit) -> Response:
    (job, record), prefix = _repeatable(visit), visit.field("prefix")
    # Its maker chose the files, so it gains nothing by being run again with a wider key.
    key = replace(visit.key, scope=overlap(visit.key.scope, record.scope))
    try:
        request = starting.repeat_request(job, prefix)
        reply = create_job(visit.context, key, request, visit.invocation_id)
    except ApiError as refusal:
        return visit.page(
            "again", error_reply(refusal).status, job=job, prefix=prefix, problem=refusal.message
        )
    return redirect(f"/jobs/{reply.job.id}")


def _repeatable(visit: Visit) -> tuple[Job, JobRecord]:
    record, resolved = jobs.read_whole(visit.context, visit.key, visit.id)
    require_pipeline(visit.context, visit.key, "CreateJob", record.queue_id)
    return resolved.job, record


def _troubles(job: Job, result: JobResult) -> list[Trouble]:
    found: dict[str, Trouble] = {}

    def note(name: str, message: str, code: int | None = None) -> None:
        trouble = Trouble(code, JOB_ERRORS.get(code or 0), message, [])
        found.setdefault(message, trouble).parts.append(name)

    for output, made in zip(job.outputs, result.outputs, strict=False):
        if made.failure:
            note(output.key, error_message(made.failure), error_number(made.failure))
        for warning in made.warnings:
            note(output.key, warning_message(warning))
    for playlist, manifest in zip(job.playlists, result.manifests, strict=False):
        if manifest.failure:
            note(playlist.name, error_message(manifest.failure), error_number(manifest.failure))
    return list(found.values())
