"""Queues: pipelines too. Whoever changes what waits in one locks it first, and then its jobs."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from reelastic.db.paging import Window, within
from reelastic.db.tables import queues


class Queue(NamedTuple):
    id: str
    frontend: str
    paused: bool
    document: str
    queued: int = 0  # its Submitted jobs
    max_running: int | None = None  # a limit of its own, below the installation's


_QUEUES = select(*(queues.c[name] for name in Queue._fields))
_BY_IDS = _QUEUES.where(queues.c.id.in_(bindparam("ids", expanding=True))).order_by(queues.c.id)
_LOCK = _BY_IDS.with_for_update()
_WAITING = (
    select(queues.c.id, queues.c.max_running)
    .where(~queues.c.paused, queues.c.queued > 0)
    .order_by("id")
)
_CHANGE_DEPTH = (
    queues.update()
    .where(queues.c.id == bindparam("queue_id"))
    .values(queued=queues.c.queued + bindparam("change"))
)


def insert_queue(connection: Connection, queue: Queue) -> None:
    connection.execute(queues.insert(), queue._asdict())


def save_queue(connection: Connection, queue: Queue) -> None:
    update = queues.update().where(queues.c.id == queue.id)
    changed = {name: getattr(queue, name) for name in ("paused", "document", "max_running")}
    connection.execute(update.values(changed))


def delete_queue(connection: Connection, queue_id: str) -> None:
    connection.execute(queues.delete().where(queues.c.id == queue_id))


def find_queue(connection: Connection, queue_id: str) -> Queue | None:
    row = connection.execute(_BY_IDS, {"ids": [queue_id]}).first()
    return None if row is None else Queue(*row)


def lock_queues(connection: Connection, ids: Collection[str]) -> dict[str, Queue]:
    """Locks those of the queues that exist, until the transaction ends."""
    return {row.id: Queue(*row) for row in connection.execute(_LOCK, {"ids": list(ids)})}


def all_queues(connection: Connection) -> list[Queue]:
    return [Queue(*row) for row in connection.execute(_QUEUES.order_by(queues.c.id))]


def waiting_queues(connection: Connection) -> dict[str, int | None]:
    """Those that are not paused and have queued jobs, each with its `max_running`."""
    return dict(connection.execute(_WAITING).all())


def change_depth(connection: Connection, queue_id: str, change: int) -> None:
    connection.execute(_CHANGE_DEPTH, {"queue_id": queue_id, "change": change})


def count_queues(connection: Connection, frontend: str) -> int:
    return connection.execute(
        select(func.count()).where(queues.c.frontend == frontend)
    ).scalar_one()


def list_queues(
    connection: Connection, frontend: str, window: Window, ids: Collection[str] | None = None
) -> list[Queue]:
    query = _QUEUES.where(queues.c.frontend == frontend)
    if ids is not None:
        query = query.where(queues.c.id.in_(ids))
    return [Queue(*row) for row in connection.execute(within(window, query, queues.c.id))]
