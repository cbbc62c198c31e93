"""What a worker asks and says about the jobs that it runs."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from reelastic.db.tables import jobs

_STATES = select(jobs.c.id, jobs.c.status, jobs.c.stop_requested).where(
    jobs.c.id.in_(bindparam("ids", expanding=True))
)
_LOCK = select(jobs.c.stop_requested).where(jobs.c.id == bindparam("id")).with_for_update()
_PUBLISH = jobs.update().where(jobs.c.id == bindparam("job_id")).values(publishing=True)


def unfinished(connection: Connection, ids: Collection[str]) -> dict[str, bool]:
    """Those of the jobs that are Progressing, each with whether it has been asked to stop."""
    rows = connection.execute(_STATES, {"ids": list(ids)})
    return {job_id: stop for job_id, status, stop in rows if status == "Progressing"}


def lock_and_ask_stopped(connection: Connection, job_id: str) -> bool:
    """Whether the job has been asked to stop, which cannot change until the transaction ends."""
    return bool(connection.scalar(_LOCK, {"id": job_id}))


def mark_publishing(connection: Connection, job_id: str) -> None:
    """From here on the job cannot be stopped."""
    connection.execute(_PUBLISH, {"job_id": job_id})
