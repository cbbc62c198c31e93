"""Notifications that have not been delivered: due, waiting for another try, or given up on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Update, bindparam, func, select

from reelastic.db.tables import outbox
from reelastic.spec.times import now_millis


class Message(NamedTuple):
    id: str
    job_id: str
    queue_id: str
    topic: str
    state: str
    interim: bool  # it is of a job that still ran, so the final one outdates it
    notification: str  # as JSON
    created_at: int
    due_at: int | None  # None once it has been given up on
    receiver: str | None = None  # None until a worker has enqueued its delivery
    attempts: int = 0
    failing_since: int | None = None
    last_error: str | None = None


_TO_A_TOPIC = outbox.c.topic.startswith("arn:")
_MESSAGES = select(*(outbox.c[name] for name in Message._fields))
_OF_JOB = _MESSAGES.where(outbox.c.job_id == bindparam("job_id")).order_by(outbox.c.number)
_NEW = _MESSAGES.where(outbox.c.receiver.is_(None), outbox.c.due_at.is_not(None))
_NEXT_DUE = select(func.min(outbox.c.due_at))


def add(connection: Connection, message: Message) -> None:
    connection.execute(outbox.insert(), message._asdict())


def anything_due(connection: Connection) -> bool:
    due_at = connection.scalar(_NEXT_DUE)
    return due_at is not None and due_at <= now_millis()


def find_new(connection: Connection, job_id: str | None, limit: int) -> list[Message]:
    """Those whose delivery is yet to be enqueued, of one job or of all."""
    query = _NEW if job_id is None else _NEW.where(outbox.c.job_id == job_id)
    rows = connection.execute(query.order_by(outbox.c.number).limit(limit))
    return [Message(*row) for row in rows]


def of_job(connection: Connection, job_id: str) -> list[Message]:
    return [Message(*row) for row in connection.execute(_OF_JOB, {"job_id": job_id})]


def set_receiver(connection: Connection, message: Message) -> None:
    connection.execute(_update(message).values(receiver=message.receiver))


def save_try(connection: Connection, message: Message) -> None:
    names = "due_at", "attempts", "failing_since", "last_error"
    connection.execute(_update(message).values({name: getattr(message, name) for name in names}))


def remove(connection: Connection, messages: Iterable[Message]) -> None:
    for message in messages:
        connection.execute(outbox.delete().filter_by(job_id=message.job_id, id=message.id))


def hurry(connection: Connection) -> None:
    """Makes all that wait for another try due now."""
    now = now_millis()
    connection.execute(
        outbox.update().where(outbox.c.due_at > now).values(due_at=now, receiver=None)
    )


def list_undelivered(
    connection: Connection,
    queue_ids: Collection[str] | None = None,
    limit: int | None = None,
    events: bool = True,
) -> list[Message]:
    """The newest first. `events` are the messages that go by the operator's rules."""
    query = _MESSAGES if queue_ids is None else _MESSAGES.where(outbox.c.queue_id.in_(queue_ids))
    query = query if events else query.where(_TO_A_TOPIC)
    rows = connection.execute(query.order_by(outbox.c.number.desc()).limit(limit))
    return [Message(*row) for row in rows]


def resend(
    connection: Connection,
    ids: Collection[str] | None = None,
    queue_ids: Collection[str] | None = None,
    events: bool = True,
) -> int:
    """Starts the tries of these, or of all, afresh. Their IDs stay the same."""
    update = outbox.update() if events else outbox.update().where(_TO_A_TOPIC)
    if ids is not None:
        update = update.where(outbox.c.id.in_(ids))
    if queue_ids is not None:
        update = update.where(outbox.c.queue_id.in_(queue_ids))
    afresh = update.values(due_at=now_millis(), receiver=None, attempts=0, failing_since=None)
    return connection.execute(afresh).rowcount


def _update(message: Message) -> Update:
    return outbox.update().filter_by(job_id=message.job_id, id=message.id)
