"""What a worker asks and says about the jobs that it runs, and the names that they reserve."""

import hashlib
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, select

from reelastic.db.database import lock
from reelastic.db.tables import crashes, jobs, reservations
from reelastic.spec.values import dumps

_STATES = select(jobs.c.id, jobs.c.status, jobs.c.stop_requested).where(
    jobs.c.id.in_(bindparam("ids", expanding=True))
)
_STARTED = select(jobs.c.id).where(jobs.c.status == "Progressing")
_LOCK = select(jobs.c.stop_requested).where(jobs.c.id == bindparam("id")).with_for_update()
_PUBLISH = jobs.update().where(jobs.c.id == bindparam("job_id")).values(publishing=True)

Name = tuple[str, str]  # bucket and key

_BATCH = 10_000  # SQLite takes 32,766 parameters in a statement
_TAKEN = (
    select(reservations.c.job_id)
    .where(reservations.c.digest.in_(bindparam("digests", expanding=True)))
    .limit(1)
)
_HELD = select(reservations.c.name).where(reservations.c.job_id == bindparam("job_id"))
_RELEASE = reservations.delete().where(reservations.c.job_id == bindparam("job_id"))


def unfinished(connection: Connection, ids: Collection[str]) -> dict[str, bool]:
    """Those of the jobs that are Progressing, each with whether it has been asked to stop."""
    rows = connection.execute(_STATES, {"ids": list(ids)})
    return {job_id: stop for job_id, status, stop in rows if status == "Progressing"}


def started_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(_STARTED))


def lock_and_ask_stopped(connection: Connection, job_id: str) -> bool:
    """Whether the job has been asked to stop, which cannot change until the transaction ends."""
    return bool(connection.scalar(_LOCK, {"id": job_id}))


def mark_publishing(connection: Connection, job_id: str) -> None:
    """From here on the job cannot be stopped."""
    connection.execute(_PUBLISH, {"job_id": job_id})


def count_crashes(connection: Connection, job_id: str, task: int | None) -> int:
    return connection.scalar(select(crashes.c.crashes).filter_by(**_work(job_id, task))) or 0


def set_crashes(connection: Connection, job_id: str, task: int | None, count: int) -> None:
    connection.execute(crashes.delete().filter_by(**_work(job_id, task)))
    if count:
        connection.execute(crashes.insert().values(**_work(job_id, task), crashes=count))


def forget_crashes(connection: Connection, job_id: str) -> None:
    """Of a job that has ended, and of all its tasks."""
    connection.execute(crashes.delete().filter_by(job_id=job_id))


def _work(job_id: str, task: int | None) -> dict[str, object]:
    return {"job_id": job_id, "task": -1 if task is None else task}


def reserve(connection: Connection, job_id: str, names: Iterable[Name]) -> set[Name] | None:
    """Takes all the names and gives those that the job held before; None if another holds any.

    All or nothing, so that two jobs that race cannot each win half of their files.
    """
    lock(connection, "reservations")
    held = set(connection.scalars(_HELD, {"job_id": job_id}))
    wanted = {hashlib.sha256(dumps(name)).digest(): name for name in names if name not in held}
    digests = list(wanted)
    for start in range(0, len(digests), _BATCH):
        if connection.scalar(_TAKEN, {"digests": digests[start : start + _BATCH]}):
            return None
    if wanted:
        rows = [{"digest": key, "name": name, "job_id": job_id} for key, name in wanted.items()]
        connection.execute(reservations.insert(), rows)
    return held


def release(connection: Connection, job_id: str) -> None:
    connection.execute(_RELEASE, {"job_id": job_id})
