"""What the installation is doing: its workers, its running jobs and its undelivered messages."""

from collections.abc import Collection
from typing import NamedTuple

from reelastic.db import jobs, outbox, running, workers
from reelastic.db.database import DatabaseFull
from reelastic.db.installation import check_writable
from reelastic.db.keys import AccessKey
from reelastic.engine.scratch import Scratch
from reelastic.service.context import Context
from reelastic.service.jobs import Frontend, cancel_queued, change_status
from reelastic.service.lock_files import LockFiles
from reelastic.service.rights import READ_METRICS, may, require
from reelastic.spec.result import JobRecord
from reelastic.spec.times import now_millis

_SEE_EVENTS = "mediaconvert:GetJob"


class Worker(NamedTuple):
    member: workers.Member
    alive: bool


def can_write(context: Context) -> bool:
    """False while a disk that this process needs is full. Raises if the database is away."""
    if not Scratch(context.settings).has_room():
        return False
    try:
        context.database.ping()
        if context.database.was_full:
            check_writable(context.database)
    except DatabaseFull:
        return False
    return True


def list_workers(context: Context, key: AccessKey) -> list[Worker]:
    require(key, READ_METRICS)
    return _workers(context)


def has_workers(context: Context) -> bool:
    return any(each.alive for each in _workers(context))


def stop_job(context: Context, frontend: Frontend, job: JobRecord) -> None:
    """Changes nothing of a job that has ended, or is storing its files."""
    unattended = not has_workers(context)
    with context.database.writing() as connection:
        if cancel_queued(connection, frontend, job):
            return
        # With no worker to heed the request, the job ends here. The next one clears its scratch.
        if jobs.request_stop(connection, job.id) and unattended:
            started = jobs.find_job(connection, job.id)
            assert started
            change_status(connection, frontend, started.cancelled(now_millis()), "Progressing")
    context.wake()


def is_stopping(context: Context, job: JobRecord) -> bool:
    with context.database.reading() as connection:
        return running.unfinished(connection, [job.id]).get(job.id, False)


def list_undelivered(context: Context, key: AccessKey, limit: int) -> list[outbox.Message]:
    require(key, "ReadJob")
    with context.database.reading() as connection:
        return outbox.list_undelivered(connection, key.pipelines, limit, may(key, _SEE_EVENTS))


def resend(context: Context, key: AccessKey, message_ids: Collection[str] | None) -> None:
    """Without IDs, all those of the key's pipelines."""
    require(key, "UpdatePipelineNotifications")
    with context.database.writing() as connection:
        outbox.resend(connection, message_ids, key.pipelines, may(key, _SEE_EVENTS))


def _workers(context: Context) -> list[Worker]:
    """A dead worker's row stays until another removes it, and the last one has no other."""
    with context.database.reading() as connection:
        members = workers.list_workers(connection)
    locks = LockFiles(context.settings.data)
    since = now_millis() - context.settings.takeover_seconds * 1000
    return [Worker(m, m.seen_at > since and not locks.has_died(m.id)) for m in members]
