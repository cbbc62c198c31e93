"""What the installation is doing: its workers, its running jobs and its undelivered messages."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from reelastic.db import jobs, outbox, workers
from reelastic.db.database import DatabaseFull
from reelastic.db.gauges import SILENCE_MILLIS
from reelastic.db.installation import check_writable
from reelastic.db.keys import AccessKey
from reelastic.engine.scratch import Scratch
from reelastic.service.context import Context
from reelastic.service.rights import READ_METRICS, may, require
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
    with context.database.reading() as connection:
        return [Worker(each, _is_alive(each)) for each in workers.list_workers(connection)]


def has_workers(context: Context) -> bool:
    with context.database.reading() as connection:
        return any(map(_is_alive, workers.list_workers(connection)))


def running_counts(context: Context) -> Counter[str]:
    """By pipeline."""
    with context.database.reading() as connection:
        return jobs.running_counts(connection)


def list_undelivered(context: Context, key: AccessKey, limit: int) -> list[outbox.Message]:
    require(key, "ReadJob")
    with context.database.reading() as connection:
        return outbox.list_undelivered(connection, key.pipelines, limit, may(key, _SEE_EVENTS))


def resend(context: Context, key: AccessKey, message_ids: Collection[str] | None) -> None:
    """Without IDs, all those of the key's pipelines."""
    require(key, "UpdatePipelineNotifications")
    with context.database.writing() as connection:
        outbox.resend(connection, message_ids, key.pipelines, may(key, _SEE_EVENTS))


def _is_alive(member: workers.Member) -> bool:
    return member.seen_at > now_millis() - SILENCE_MILLIS
