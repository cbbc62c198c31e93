"""The object names that jobs are publishing. A name is held until its job ends."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from reelastic.db.database import lock
from reelastic.db.tables import reservations
from reelastic.spec.values import dumps

Name = tuple[str, str]  # bucket and key

_BATCH = 10_000  # SQLite takes 32,766 parameters in a statement
_TAKEN = (
    select(reservations.c.job_id)
    .where(reservations.c.digest.in_(bindparam("digests", expanding=True)))
    .limit(1)
)
_HELD = select(reservations.c.name).where(reservations.c.job_id == bindparam("job_id"))
_RELEASE = reservations.delete().where(reservations.c.job_id == bindparam("job_id"))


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
