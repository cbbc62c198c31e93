"""The processes that run jobs. One whose row is gone has lost its work to the others."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from reelastic.db.tables import workers
from reelastic.spec.times import now_millis


class Member(NamedTuple):
    id: str
    host: str
    slots: int
    started_at: int
    seen_at: int
    tasks: dict[str, float]  # of chunked jobs, with how far each is
    jobs_running: int = 0  # these three as of its last beat
    jobs_ended: int = 0
    busy: bool = False


_ALL = select(*(workers.c[name] for name in Member._fields)).order_by(workers.c.started_at)
_ONE = select(workers.c.id).where(workers.c.id == bindparam("id"))
_SLOTS = select(func.coalesce(func.sum(workers.c.slots), 0))


def add_worker(connection: Connection, worker_id: str, host: str, slots: int) -> None:
    now = now_millis()
    connection.execute(workers.insert(), Member(worker_id, host, slots, now, now, {})._asdict())


def beat(connection: Connection, worker_id: str, running: int, ended: int) -> bool:
    """False if the worker has been removed."""
    mine = workers.update().where(workers.c.id == worker_id)
    busy = True if running else workers.c.jobs_ended != ended
    news = mine.values(seen_at=now_millis(), jobs_running=running, jobs_ended=ended, busy=busy)
    return connection.execute(news).rowcount == 1


def set_tasks(connection: Connection, worker_id: str, tasks: dict[str, float]) -> None:
    connection.execute(workers.update().where(workers.c.id == worker_id).values(tasks=tasks))


def has_worker(connection: Connection, worker_id: str) -> bool:
    return connection.scalar(_ONE, {"id": worker_id}) is not None


def list_workers(connection: Connection) -> list[Member]:
    return [Member(*row) for row in connection.execute(_ALL)]


def total_slots(connection: Connection) -> int:
    return int(connection.execute(_SLOTS).scalar_one())


def remove_worker(connection: Connection, worker_id: str) -> None:
    connection.execute(workers.delete().where(workers.c.id == worker_id))
