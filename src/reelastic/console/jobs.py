"""The list of jobs, filtered, searched and paged both ways; a job's page; stopping a job."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import NamedTuple, get_args

from starlette.responses import Response

from reelastic.console import links
from reelastic.console.apis import APIS
from reelastic.console.job_view import JobView
from reelastic.console.uploads import plain_name
from reelastic.console.visit import Visit, redirect
from reelastic.console.wording import explain
from reelastic.db import jobs, queues
from reelastic.db.paging import Window
from reelastic.db.queues import Queue
from reelastic.db.search import search_jobs
from reelastic.frontends.registry import frontends
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service import activity
from reelastic.service.files import find_file, within
from reelastic.spec.failures import JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobRecord, Status, StoredFile

_PAGE_SIZE = 50
_LONGEST_SEARCH = 300
_DAY_MILLIS = 86_400_000
_FILTERS = ("q", "pipeline", "from", "to", "order", "status")
_ID = re.compile(r"[0-9]{13}-[0-9a-z]{6}")

_STORAGE_SECONDS = 3  # the page then says that S3 is away, and asks again


class Page(NamedTuple):
    jobs: list[JobRecord]
    before: str | None  # the IDs from which the pages beside it begin
    after: str | None
    unfinished: bool  # the search ran out of time first


def index(visit: Visit) -> Response:
    if "jobs" not in visit.sections:
        visit.require(next(iter(APIS.values())), "list_jobs")
    filters = {name: visit.query(name) for name in _FILTERS}
    if filters["status"] not in (None, *get_args(Status)):
        raise invalid(f"The status must be one of {', '.join(get_args(Status))}.")
    return visit.page("jobs", page=_page(visit), filters=filters, statuses=get_args(Status))


def _page(visit: Visit) -> Page:
    backwards = visit.query("before")
    cursor = backwards or visit.query("after")
    if cursor and not _ID.fullmatch(cursor):
        raise invalid("The address names no page of this list.")
    # An ID begins with its job's time, so dates are a range of IDs.
    start, end = _id_at(visit.query("from"), 0), _id_at(visit.query("to"), _DAY_MILLIS)
    ascending = (visit.query("order") == "oldest") != bool(backwards)
    first, last = (start, end) if ascending else (end, start)
    found, resume = _find(visit, Window(_PAGE_SIZE + 1, ascending, cursor or first, last))
    shown = found[:_PAGE_SIZE]
    onward = shown[-1].id if found[_PAGE_SIZE:] else resume
    back = shown[0].id if cursor and shown else None
    if backwards:
        return Page(shown[::-1], onward, back, bool(resume))
    return Page(shown, back, onward, bool(resume))


def _find(visit: Visit, window: Window) -> tuple[list[JobRecord], str | None]:
    text, status = (visit.query("q") or "").strip()[:_LONGEST_SEARCH], visit.query("status")
    frontends, queue_ids = _visible(visit)
    with visit.context.database.reading() as connection:
        if not text:
            return jobs.list_jobs(connection, window, frontends, queue_ids, status), None
        # An ID, alone or in an ARN or an address, finds its job whatever the other filters say.
        for job in jobs.find_jobs(connection, _ID.findall(text)).values():
            api = APIS[job.frontend]
            if any(visit.can(api, right, job.queue_id) for right in ("list_jobs", "read_job")):
                return [job], None
        is_name = "/" not in text and any(map(str.isalnum, text))
        as_uploaded = plain_name(text) if is_name else ""
        return search_jobs(connection, window, text, frontends, queue_ids, status, as_uploaded)


def _visible(visit: Visit) -> tuple[list[str], Collection[str] | None]:
    """The APIs and the queues to look in; None for all of theirs."""
    whole = [api for api in APIS.values() if visit.can(api, "list_jobs")]
    apis = [api for api in APIS.values() if api in whole or visit.can(api, "list_queue_jobs")]
    names = [api.name for api in apis]
    if wanted := visit.query("pipeline"):
        for api in apis:
            if not visit.can(api, "list_jobs", wanted):
                visit.require(api, "list_queue_jobs", wanted)
            if any(queue.id == wanted for queue in api.queues(visit.context)):
                return names, [wanted]
        raise visit.context.refusal(Refusal.PIPELINE_NOT_FOUND, id=wanted)
    if apis == whole and visit.key.pipelines is None:
        return names, None
    return names, [queue.id for queue in visit.queues.values() if queue.api in apis]


def _id_at(day: str | None, offset: int) -> str | None:
    """What sorts just before the IDs from that time on. Days are UTC's, as on the pages."""
    if day is None:
        return None
    try:
        midnight = datetime.combine(date.fromisoformat(day), time(), UTC)
    except ValueError:
        raise invalid("Give a date as year, month and day, such as 2027-01-31.") from None
    return f"{min(max(int(midnight.timestamp()) * 1000 + offset, 0), 10**13 - 1):013}"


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
