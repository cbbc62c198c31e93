"""Reading, listing, searching and cancelling jobs."""

import re
from collections.abc import Collection, Sequence

from reelastic.db import jobs
from reelastic.db.keys import AccessKey
from reelastic.db.paging import Window
from reelastic.db.search import search_jobs as search
from reelastic.frontends.mediaconvert.frontend import MediaConvert
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import NAME, name_in, queue_id, queue_name
from reelastic.frontends.mediaconvert.operations.common import (
    BAD_TOKEN,
    PAGE_SIZE,
    conflict,
    not_found,
    require,
)
from reelastic.frontends.mediaconvert.render import job_reply
from reelastic.refusals import ApiError, invalid
from reelastic.service.api import Request, each_alone
from reelastic.service.context import Context
from reelastic.service.jobs import cancel_queued
from reelastic.service.rights import sees
from reelastic.spec.result import JobRecord

_ID = re.compile(r"[0-9]{13}-[0-9a-z]{6}")
_LONGEST_SEARCH = 300


def get_jobs(context: Context, requests: Sequence[Request]) -> list[Document | ApiError]:
    """Answers many GetJob requests with one query."""
    with context.database.reading() as connection:
        found = jobs.find_jobs(connection, set(map(_job_id, requests)))

    def answer(request: Request) -> Document:
        id = _job_id(request)
        job = permitted_job(context, request.key, "GetJob", id, found.get(id))
        return {"job": job_reply(context.settings, request.key, job)}

    return each_alone(answer, requests)


def cancel_job(context: Context, request: Request) -> Document:
    """A running job is asked to stop, and its worker then marks it CANCELED."""
    id = _job_id(request)
    with context.database.writing() as connection:
        job = permitted_job(context, request.key, "CancelJob", id, jobs.find_job(connection, id))
        stopped = cancel_queued(connection, MediaConvert(context.settings), job)
        if not stopped and not jobs.request_stop(connection, id):
            raise conflict(f"The job {id} has ended, or is storing its last files.")
    context.wake()
    return {}


def list_jobs(context: Context, request: Request, operation: str = "ListJobs") -> Document:
    members = request.members
    queue_ids = _visible(context, request, operation)
    size, token = members.get("maxResults", PAGE_SIZE), members.get("nextToken") or None
    if token and not _ID.fullmatch(token):
        raise invalid(BAD_TOKEN)
    # One more than a page, to tell whether another follows.
    window = Window(size + 1, members.get("order") == "ASCENDING", token)
    status, text = members.get("status", "").capitalize(), members.get("inputFile", "")
    if len(text) > _LONGEST_SEARCH:
        raise invalid(f"/inputFile: Should be at most {_LONGEST_SEARCH} characters long")
    with context.database.reading() as connection:
        if text:
            found, token = search(connection, window, text, [NAME], queue_ids, status)
        else:
            found, token = jobs.list_jobs(connection, window, [NAME], queue_ids, status), None
    if len(found) > size:
        token = found[size - 1].id
    replies = [job_reply(context.settings, request.key, job) for job in found[:size]]
    return {"jobs": replies} | ({"nextToken": token} if token else {})


def search_jobs(context: Context, request: Request) -> Document:
    return list_jobs(context, request, "SearchJobs")


def permitted_job(
    context: Context, key: AccessKey, operation: str, id: str, job: JobRecord | None
) -> JobRecord:
    require(context, key, operation, "job", id)
    if not (job and job.frontend == NAME and sees(key, job.queue_id)):
        raise not_found(context, "job", id)
    return job


def _job_id(request: Request) -> str:
    return name_in(request.members["id"], "job")


def _visible(context: Context, request: Request, operation: str) -> Collection[str] | None:
    """The queues to look in; None for all."""
    if given := request.members.get("queue"):
        id = queue_id(given)
        require(context, request.key, operation, "queue", queue_name(id), id)
        return [id]
    require(context, request.key, operation, "queue")
    own = request.key.pipelines
    return None if own is None else [id for id in own if queue_name(id) != id]
