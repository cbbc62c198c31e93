"""Jobs. A queue's Submitted jobs start by priority, and then in order of arrival."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace
from sqlalchemy import Connection, Row, bindparam, func, select

from reelastic.db.database import avoid_sorting
from reelastic.db.paging import Window, within
from reelastic.db.queues import change_depth
from reelastic.db.tables import crashes, job_inputs, jobs, outbox
from reelastic.spec.result import JobRecord, JobResult, Progress, Status

_NO_RESULT = JobResult()
_ACCEPTED = ("id", "frontend", "queue_id", "status", "priority", "submitted_at", "request")
_BRIEF = select(
    *(jobs.c[name] for name in (*_ACCEPTED, "started_at", "finished_at", "result", "progress"))
)
_WHOLE = _BRIEF.add_columns(jobs.c.presets, jobs.c.spec, jobs.c.files, jobs.c.scope)
_BY_IDS = _BRIEF.where(jobs.c.id.in_(bindparam("ids", expanding=True)))
_BY_ID = _WHOLE.where(jobs.c.id == bindparam("id"))
_EARLIER = _BRIEF.add_columns(jobs.c.idempotency_digest, jobs.c.request_digest).where(
    jobs.c.idempotency_digest.in_(bindparam("digests", expanding=True))
)
_NEXT = (
    _WHOLE.where(jobs.c.queue_id == bindparam("queue_id"), jobs.c.status == "Submitted")
    .order_by(jobs.c.priority.desc(), jobs.c.number)
    .limit(1)
)
_RUNNING_COUNTS = (
    select(jobs.c.queue_id, func.count())
    .where(jobs.c.status == "Progressing")
    .group_by(jobs.c.queue_id)
)
_INSERT, _INSERT_INPUTS = jobs.insert(), job_inputs.insert()
_RUNNING = jobs.update().where(jobs.c.status == "Progressing")

BATCH = 1000  # so that no other writer waits long


class Entry(NamedTuple):
    """A job with what tells a repeat of its request."""

    job: JobRecord
    idempotency_digest: bytes | None = None
    request_digest: bytes | None = None
    inputs: tuple[str, ...] = ()  # the addresses by which a search finds it


def enqueue(connection: Connection, entries: Sequence[Entry]) -> None:
    """The caller has locked the jobs' queues."""
    if not entries:
        return
    rows = [
        {name: getattr(job, name) for name in (*_ACCEPTED, "presets", "scope")}
        | {"idempotency_digest": idempotency, "request_digest": request}
        for job, idempotency, request, _ in entries
    ]
    connection.execute(_INSERT, rows)
    inputs = [{"job_id": e.job.id, "addresses": _searchable(e)} for e in entries if e.inputs]
    if inputs:
        connection.execute(_INSERT_INPUTS, inputs)
    for queue_id, count in Counter(entry.job.queue_id for entry in entries).items():
        change_depth(connection, queue_id, count)


def find_earlier(connection: Connection, digests: Collection[bytes]) -> dict[bytes, Entry]:
    """The jobs that were made under these idempotency keys."""
    if not digests:
        return {}
    rows = connection.execute(_EARLIER, {"digests": list(digests)})
    return {row[-2]: Entry(_record(row), *row[-2:]) for row in rows}


def release_digest(connection: Connection, job_id: str) -> None:
    """Frees the job's idempotency key for another job."""
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(idempotency_digest=None))


def save_request(connection: Connection, job_id: str, request: str) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(request=request))


def next_job(connection: Connection, queue_id: str) -> JobRecord | None:
    """The job whose turn it is. Lock its queue first; `save_job` takes it off."""
    avoid_sorting(connection)
    row = connection.execute(_NEXT, {"queue_id": queue_id}).first()
    return None if row is None else _whole_record(row)


def running_counts(connection: Connection) -> Counter[str]:
    """Progressing jobs, by queue."""
    return Counter(dict(connection.execute(_RUNNING_COUNTS).all()))


def find_jobs(connection: Connection, ids: Collection[str]) -> dict[str, JobRecord]:
    """Without their presets, specs and files."""
    return {row[0]: _record(row) for row in connection.execute(_BY_IDS, {"ids": list(ids)}).all()}


def find_job(connection: Connection, job_id: str) -> JobRecord | None:
    row = connection.execute(_BY_ID, {"id": job_id}).first()
    return None if row is None else _whole_record(row)


def list_jobs(
    connection: Connection,
    window: Window,
    frontends: Collection[str],
    queue_ids: Collection[str] | None = None,
    status: str | None = None,
) -> list[JobRecord]:
    """The jobs of these queues, or without any, of all those of the front ends.

    Merges short walks of an index, so that no filter makes it read more than a few pages.
    """
    column, values = ("frontend", frontends) if queue_ids is None else ("queue_id", queue_ids)
    # In the order of a job's life, so that one which moves on during a listing is not missed.
    statuses = [status] if status else get_args(Status)
    filters = [{"status": each, column: value} for value in values for each in statuses]
    avoid_sorting(connection)
    walked = {job_id for each in filters for job_id in _walk(connection, window, each)}
    ids = sorted(walked, reverse=not window.ascending)[: window.size]
    found = find_jobs(connection, ids)
    return [found[each] for each in ids if each in found]


def save_job(connection: Connection, job: JobRecord, was: Status) -> bool:
    """Stores the job if its status is still `was`, and keeps its queue's depth in step."""
    values: dict[str, object] = {"status": job.status, "result": replace(job.result, files=())}
    if was == "Submitted":
        values |= {"started_at": job.started_at, "spec": job.spec}
    if job.finished_at is not None:
        values |= {"finished_at": job.finished_at, "progress": None, "files": job.result.files}
        if job.result.ladders:
            values["spec"] = job.spec  # with their rungs
    # The `|| ''` keeps PostgreSQL from seeking the job through the index of the whole queue.
    guarded = jobs.update().where(jobs.c.id == job.id, jobs.c.status.concat("") == was)
    if connection.execute(guarded.values(values)).rowcount == 0:
        return False
    if was == "Submitted" and job.status != was:
        change_depth(connection, job.queue_id, -1)
    return True


def set_progress(connection: Connection, job_id: str, progress: Progress) -> bool:
    """False if the job has ended."""
    update = _RUNNING.where(jobs.c.id == job_id).values(progress=progress)
    return connection.execute(update).rowcount == 1


def set_successor(connection: Connection, job_id: str, successor_id: str) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(successor_id=successor_id))


def find_successor(connection: Connection, job_id: str) -> JobRecord | None:
    successor_id = connection.scalar(select(jobs.c.successor_id).where(jobs.c.id == job_id))
    return find_jobs(connection, [successor_id]).get(successor_id) if successor_id else None


def request_stop(connection: Connection, job_id: str) -> bool:
    """Asks whoever runs the job to cancel it. False if it is not running, or all but done."""
    stoppable = _RUNNING.where(jobs.c.id == job_id, ~jobs.c.publishing)
    return connection.execute(stoppable.values(stop_requested=True)).rowcount == 1


def _searchable(entry: Entry) -> str:
    return "\n".join(entry.inputs).replace("\0", "")  # PostgreSQL cannot store a NUL


def _walk(connection: Connection, window: Window, wanted: dict[str, str]) -> Iterable[str]:
    """The IDs from the index that begins with the `wanted` columns."""
    query = select(jobs.c.id)
    equal = dict(wanted)
    if connection.dialect.name == "postgresql":
        # A range and an order that no other index offers: given a plain equality, PostgreSQL
        # may filter a shorter index, betting that matches are spread evenly. They are not.
        name, value = equal.popitem()
        column = jobs.c[name]
        query = query.where(column >= value, column <= value)
        query = query.order_by(column if window.ascending else column.desc())
    return connection.scalars(within(window, query.filter_by(**equal), jobs.c.id))


def _record(row: Row[*tuple[Any, ...]]) -> JobRecord:
    id, frontend, queue_id, status, priority, submitted_at, request = row[:7]
    started_at, finished_at, result, progress = row[7:11]
    return JobRecord(
        id=id,
        frontend=frontend,
        queue_id=queue_id,
        status=status,
        priority=priority,
        submitted_at=submitted_at,
        started_at=started_at,
        finished_at=finished_at,
        request=request,
        result=result or _NO_RESULT,
        progress=(progress or Progress()) if status == "Progressing" else None,
    )


def _whole_record(row: Row[*tuple[Any, ...]]) -> JobRecord:
    job = _record(row)
    result = replace(job.result, files=row.files or ())
    return replace(job, presets=row.presets, spec=row.spec, scope=row.scope, result=result)


def delete_old_jobs(connection: Connection, before: int) -> int:
    """Deletes one batch of the jobs that ended before then, with their given-up notifications."""
    # An ID starts with its job's creation time, so the index finds the old ones.
    old = select(jobs.c.id).where(
        jobs.c.id < f"{max(before, 0):013}",
        jobs.c.finished_at < before,
    )
    ids = list(connection.scalars(old.limit(BATCH)))
    if ids:
        for table in (outbox, crashes):
            connection.execute(table.delete().where(table.c.job_id.in_(ids)))
        connection.execute(jobs.delete().where(jobs.c.id.in_(ids)))
    return len(ids)
