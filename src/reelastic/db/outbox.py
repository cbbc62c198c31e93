"""Notifications that have not been delivered: due, waiting for another try, or given up on."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, or_, select

from reelastic.db.tables import outbox, workers
from reelastic.spec.times import now_millis


class Letter(NamedTuple):
    message_id: str
    job_id: str
    pipeline_id: str
    topic: str
    receiver: str
    state: str
    notification: str  # as JSON
    created_at: int
    due_at: int | None  # None once it has been given up on
    attempts: int = 0
    failing_since: int | None = None
    last_error: str | None = None


_LETTERS = select(*(outbox.c[name] for name in Letter._fields))
_earlier = outbox.alias("earlier")
_HELD_BACK = exists().where(
    _earlier.c.job_id == outbox.c.job_id,
    _earlier.c.receiver == outbox.c.receiver,
    _earlier.c.number < outbox.c.number,
    _earlier.c.due_at.is_not(None),
)
_IS_DUE = outbox.c.due_at <= bindparam("now")
_DUE = (
    _LETTERS.where(_IS_DUE, outbox.c.worker_id.is_(None), ~_HELD_BACK)
    .where(outbox.c.topic.not_in(bindparam("busy", expanding=True)))
    .order_by(outbox.c.due_at)
    .limit(1)
)
_NEXT_DUE = select(func.min(outbox.c.due_at))


def add_letter(connection: Connection, letter: Letter) -> None:
    connection.execute(outbox.insert(), letter._asdict())


def anything_due(connection: Connection) -> bool:
    due_at = connection.scalar(_NEXT_DUE)
    return due_at is not None and due_at <= now_millis()


def next_due(connection: Connection, busy_topics: Collection[str]) -> Letter | None:
    row = connection.execute(_DUE, {"now": now_millis(), "busy": list(busy_topics)}).first()
    return None if row is None else Letter(*row)


def anything_to_send(connection: Connection, worker_id: str) -> bool:
    """Whether this worker is sending a letter, or could be."""
    query = select(exists().where(_IS_DUE, _free_for(worker_id), ~_HELD_BACK))
    return bool(connection.scalar(query, {"now": now_millis()}))


def claim(connection: Connection, letter: Letter, worker_id: str) -> bool:
    """False if another worker came first. Safe to repeat."""
    update = outbox.update().filter_by(**_key(letter), attempts=letter.attempts)
    claimed = update.where(_free_for(worker_id)).values(worker_id=worker_id)
    return connection.execute(claimed).rowcount == 1


def remove_letter(connection: Connection, letter: Letter) -> None:
    connection.execute(outbox.delete().filter_by(**_key(letter)))


def save_failure(connection: Connection, letter: Letter) -> None:
    update = outbox.update().filter_by(**_key(letter))
    connection.execute(update.values(**letter._asdict(), worker_id=None))
    if letter.due_at is not None:
        # Those behind it cannot go sooner, so the search for due ones need not meet them.
        behind = outbox.update().filter_by(job_id=letter.job_id, receiver=letter.receiver)
        sooner = and_(outbox.c.due_at < letter.due_at, outbox.c.worker_id.is_(None))
        connection.execute(behind.where(sooner).values(due_at=letter.due_at))


def hurry(connection: Connection) -> None:
    """Makes all that wait for another try due now."""
    now = now_millis()
    connection.execute(outbox.update().where(outbox.c.due_at > now).values(due_at=now))


def requeue_orphans(connection: Connection) -> int:
    """Frees what workers that are gone were sending."""
    gone = and_(outbox.c.worker_id > "", outbox.c.worker_id.not_in(select(workers.c.id)))
    return connection.execute(outbox.update().where(gone).values(worker_id=None)).rowcount


def list_undelivered(
    connection: Connection, pipeline_ids: Collection[str] | None = None, limit: int | None = None
) -> list[Letter]:
    """Those that have failed at least once, the newest first."""
    query = _LETTERS.where(outbox.c.last_error.is_not(None))
    if pipeline_ids is not None:
        query = query.where(outbox.c.pipeline_id.in_(pipeline_ids))
    rows = connection.execute(query.order_by(outbox.c.number.desc()).limit(limit))
    return [Letter(*row) for row in rows]


def resend(
    connection: Connection,
    message_ids: Collection[str] | None = None,
    pipeline_ids: Collection[str] | None = None,
) -> int:
    """Starts the tries of these, or of all, afresh. Their IDs stay the same."""
    update = outbox.update()
    if message_ids is not None:
        update = update.where(outbox.c.message_id.in_(message_ids))
    if pipeline_ids is not None:
        update = update.where(outbox.c.pipeline_id.in_(pipeline_ids))
    afresh = update.values(due_at=now_millis(), attempts=0, failing_since=None)
    return connection.execute(afresh).rowcount


def _free_for(worker_id: str) -> ColumnElement[bool]:
    return or_(outbox.c.worker_id.is_(None), outbox.c.worker_id == worker_id)


def _key(letter: Letter) -> dict[str, str]:
    return {"job_id": letter.job_id, "message_id": letter.message_id}
