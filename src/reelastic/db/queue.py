"""The queue: a pipeline's Submitted jobs, by priority and then in order of arrival."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from reelastic.db.database import avoid_sorting
from reelastic.db.pipelines import change_depth, lock_queues
from reelastic.db.tables import jobs, pipelines
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.preset import Preset


class Entry(NamedTuple):
    job: Job
    presets: dict[str, Preset]  # copies, so that deleting a preset harms no job
    priority: int = 0
    idempotency_digest: bytes | None = None
    request_digest: bytes | None = None


class Earlier(NamedTuple):
    """A job that was made under the same idempotency key."""

    job: Job
    request_digest: bytes | None


_INSERT = jobs.insert()
_EARLIER = select(jobs.c.idempotency_digest, jobs.c.job, jobs.c.request_digest).where(
    jobs.c.idempotency_digest.in_(bindparam("digests", expanding=True))
)
_NEXT = (
    select(jobs.c.job, jobs.c.presets)
    .where(jobs.c.pipeline_id == bindparam("pipeline_id"), jobs.c.status == "Submitted")
    .order_by(jobs.c.priority.desc(), jobs.c.number)
    .limit(1)
)
_WAITING = select(pipelines.c.id).where(~pipelines.c.paused, pipelines.c.queued > 0).order_by("id")
_RUNNING = (
    select(jobs.c.pipeline_id, func.count())
    .where(jobs.c.status == "Progressing")
    .group_by(jobs.c.pipeline_id)
)


def enqueue(connection: Connection, entries: Sequence[Entry]) -> None:
    """The caller has locked the jobs' pipelines."""
    if not entries:
        return
    rows = [
        entry._asdict()
        | {"id": entry.job.id, "pipeline_id": entry.job.pipeline_id, "status": entry.job.status}
        for entry in entries
    ]
    connection.execute(_INSERT, rows)
    for pipeline_id, count in Counter(entry.job.pipeline_id for entry in entries).items():
        change_depth(connection, pipeline_id, count)


def find_earlier(connection: Connection, digests: Collection[bytes]) -> dict[bytes, Earlier]:
    if not digests:
        return {}
    rows = connection.execute(_EARLIER, {"digests": list(digests)})
    return {digest: Earlier(job, request) for digest, job, request in rows}


def waiting_pipelines(connection: Connection) -> list[str]:
    """The active pipelines that have queued jobs."""
    return list(connection.scalars(_WAITING))


def running_counts(connection: Connection) -> Counter[str]:
    """Progressing jobs, by pipeline."""
    return Counter(dict(connection.execute(_RUNNING).all()))


def next_order(connection: Connection, pipeline_id: str) -> Order | None:
    """Locks the pipeline and gives the job whose turn it is, still Submitted.

    None if the pipeline is paused, empty or gone. `save_job` takes the job off the queue.
    """
    queue = lock_queues(connection, [pipeline_id]).get(pipeline_id)
    if queue is None or queue.pipeline.status == "Paused":
        return None
    avoid_sorting(connection)
    row = connection.execute(_NEXT, {"pipeline_id": pipeline_id}).first()
    return None if row is None else Order(row.job, queue.pipeline, row.presets)
