"""Removing what has been kept long enough."""

from sqlalchemy import Connection, select

from reelastic.db.tables import crashes, jobs, outbox

BATCH = 1000  # so that no other writer waits long


def delete_old_jobs(connection: Connection, before: int) -> int:
    """Deletes one batch of the jobs that ended before then, with their given-up notifications."""
    # An ID starts with its job's creation time, so the index finds the old ones.
    old = select(jobs.c.id).where(
        jobs.c.id < f"{max(before, 0):013}",
        jobs.c.finished_at < before,
    )
    ids = list(connection.scalars(old.limit(BATCH)))
    if ids:
        for table in (outbox, crashes):
            connection.execute(table.delete().where(table.c.job_id.in_(ids)))
        connection.execute(jobs.delete().where(jobs.c.id.in_(ids)))
    return len(ids)
