"""The chunk queue: the tasks of long jobs, which any worker with a free slot takes."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, or_, select

from reelastic.db.database import upsert
from reelastic.db.tables import chunks, jobs, plans, workers


class Chunk(NamedTuple):
    job_id: str
    task: int


class Backlog(NamedTuple):
    """A job that has chunks waiting."""

    job_id: str
    priority: int
    arrival: int
    waiting: int


_WAITS = chunks.c.worker_id.is_(None)
_OPEN = chunks.c.outcome.is_(None)
_BACKLOGS = (
    select(jobs.c.id, jobs.c.priority, jobs.c.number, func.count())
    .join_from(chunks, jobs, jobs.c.id == chunks.c.job_id)
    .where(_WAITS, ~jobs.c.stop_requested)
    .group_by(jobs.c.id, jobs.c.priority, jobs.c.number)
)
# The heaviest first, so that the workers end together.
_NEXT = (
    select(chunks.c.task)
    .where(_WAITS, chunks.c.job_id == bindparam("job_id"))
    .order_by(chunks.c.weight.desc(), chunks.c.task)
    .limit(1)
)


def add_chunks(
    connection: Connection, job_id: str, prepared: str, weights: Sequence[float]
) -> None:
    """What an earlier run of the job added stays as it is."""
    plan = {"job_id": job_id, "prepared": prepared}
    connection.execute(upsert(connection, plans).on_conflict_do_nothing(), plan)
    rows = [{"job_id": job_id, "task": n, "weight": weight} for n, weight in enumerate(weights)]
    connection.execute(upsert(connection, chunks).on_conflict_do_nothing(), rows)


def find_plan(connection: Connection, job_id: str) -> str | None:
    plan: str | None = connection.scalar(select(plans.c.prepared).where(plans.c.job_id == job_id))
    return plan


def backlogs(connection: Connection) -> list[Backlog]:
    return [Backlog(*row) for row in connection.execute(_BACKLOGS)]


def next_chunk(connection: Connection, job_id: str) -> Chunk | None:
    task = connection.scalar(_NEXT, {"job_id": job_id})
    return None if task is None else Chunk(job_id, task)


def claim(connection: Connection, chunk: Chunk, worker_id: str) -> bool:
    """Safe to repeat, for when the answer to a commit is lost."""
    free = or_(_WAITS, chunks.c.worker_id == worker_id)
    update = chunks.update().filter_by(**chunk._asdict()).where(free, _OPEN)
    return connection.execute(update.values(worker_id=worker_id)).rowcount == 1


def set_fractions(connection: Connection, fractions: Mapping[Chunk, float]) -> None:
    for chunk, fraction in sorted(fractions.items()):
        update = chunks.update().filter_by(**chunk._asdict()).where(_OPEN)
        connection.execute(update.values(fraction=fraction))


def set_outcome(connection: Connection, chunk: Chunk, outcome: str) -> None:
    update = chunks.update().filter_by(**chunk._asdict()).where(_OPEN)
    connection.execute(update.values(outcome=outcome, fraction=1))


def fractions_done(connection: Connection, job_ids: Collection[str]) -> dict[str, float]:
    query = select(chunks.c.job_id, func.sum(chunks.c.weight * chunks.c.fraction))
    rows = connection.execute(query.where(chunks.c.job_id.in_(job_ids)).group_by(chunks.c.job_id))
    return dict(rows.all())


def count_by_worker(connection: Connection) -> dict[str | None, int]:
    """The unfinished chunks that each worker has, and under None those that wait."""
    query = select(chunks.c.worker_id, func.count()).where(_OPEN).group_by(chunks.c.worker_id)
    return dict(connection.execute(query).all())


def outcomes(connection: Connection, job_id: str, known: Set[int]) -> dict[int, str]:
    """Of the tasks that have ended, apart from the known ones."""
    ended = select(chunks.c.task).where(chunks.c.job_id == job_id, ~_OPEN)
    if not (new := set(connection.scalars(ended)) - known):
        return {}
    rows = connection.execute(ended.add_columns(chunks.c.outcome).where(chunks.c.task.in_(new)))
    return dict(rows.all())


def requeue_orphans(connection: Connection) -> int:
    """Puts back the unfinished chunks of workers that are gone."""
    orphaned = chunks.update().where(
        ~_WAITS, _OPEN, chunks.c.worker_id.not_in(select(workers.c.id))
    )
    return connection.execute(orphaned.values(worker_id=None, fraction=0)).rowcount


def remove_chunks(connection: Connection, job_id: str) -> None:
    connection.execute(chunks.delete().where(chunks.c.job_id == job_id))
    connection.execute(plans.delete().where(plans.c.job_id == job_id))
