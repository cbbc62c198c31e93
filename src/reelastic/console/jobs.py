"""A job's page, and stopping a job."""

from contextlib import suppress
from typing import NamedTuple

from starlette.responses import Response

from reelastic.console import links
from reelastic.console.apis import APIS
from reelastic.console.job_view import JobView
from reelastic.console.visit import Visit, redirect
from reelastic.console.wording import explain
from reelastic.db import jobs, queues
from reelastic.db.queues import Queue
from reelastic.frontends.registry import frontends
from reelastic.refusals import ApiError
from reelastic.service import activity
from reelastic.service.files import find_file, within
from reelastic.spec.failures import JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobRecord, StoredFile

_STORAGE_SECONDS = 3  # the page then says that S3 is away, and asks again


class Storage(NamedTuple):
    present: list[StoredFile]
    problem: str | None = None


def show(visit: Visit) -> Response:
    job = visit.job("read_job")
    with visit.context.database.reading() as connection:
        queue = queues.find_queue(connection, job.queue_id)
        successor = jobs.find_successor(connection, job.id)
    api = APIS[job.frontend]
    view = JobView(api, job, job.spec or _foreseen(visit, job, queue), visit.key.scope)
    asked = (each for each in view.playbacks if each.part.name == visit.query("play"))
    playing = next(asked, next(iter(view.playbacks), None))
    shown = [playing.media] if playing else view.files[:1]
    return visit.page(
        "job",
        api=api,
        job=job,
        view=view,
        queue=queue,
        successor=successor,
        playing=playing,
        shared=links.for_players(visit, job, view),
        lifetimes=links.LIFETIMES,
        storage=_look_for(visit, job, shown + view.thumbnails[:1]),
        stopping=job.status == "Progressing" and activity.is_stopping(visit.context, job),
    )


def stop(visit: Visit) -> Response:
    job = visit.job("stop_job")
    activity.stop_job(visit.context, frontends(visit.context.settings)[job.frontend], job)
    return redirect("/jobs", job.id)


def _foreseen(visit: Visit, job: JobRecord, queue: Queue | None) -> JobSpec | None:
    """The spec that a job would get if it started now."""
    with suppress(JobError):
        if queue:
            return frontends(visit.context.settings)[job.frontend].translate(job, queue)
    return None


def _look_for(visit: Visit, job: JobRecord, files: list[StoredFile]) -> Storage:
    settings = visit.context.settings

    def present() -> list[StoredFile]:
        return [file for file in files if find_file(settings, visit.key, job, file)]

    try:
        return Storage(within(settings, _STORAGE_SECONDS, present))
    except (ApiError, JobError) as error:
        return Storage([], explain(error).message)
