"""The versions of files that `reelastic watch` has dealt with. They outlast their jobs."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from reelastic.db.database import upsert
from reelastic.db.tables import watched_files

_KNOWN = select(watched_files.c.digest).where(
    watched_files.c.digest.in_(bindparam("digests", expanding=True))
)


def known(connection: Connection, digests: Collection[bytes]) -> set[bytes]:
    return set(connection.scalars(_KNOWN, {"digests": list(digests)}))


def claim(connection: Connection, digest: bytes, job_id: str | None = None) -> bool:
    """False if it is there already. Of two transactions that race, one gets True."""
    insert = upsert(connection, watched_files).values(digest=digest, job_id=job_id)
    added = insert.on_conflict_do_nothing().returning(watched_files.c.digest)
    return connection.execute(added).first() is not None


def is_watchers_job(connection: Connection, job_id: str) -> bool:
    query = select(watched_files.c.digest).where(watched_files.c.job_id == job_id)
    return connection.scalar(query.limit(1)) is not None
