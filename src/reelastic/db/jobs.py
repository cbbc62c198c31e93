"""Reading and changing jobs. Every change of status goes through `save_job`."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, select

from reelastic.db import counters
from reelastic.db.database import avoid_sorting
from reelastic.db.paging import Window, within
from reelastic.db.pipelines import change_depth
from reelastic.db.tables import jobs
from reelastic.frontends.elastictranscoder.wire.job import Job, Progress
from reelastic.frontends.elastictranscoder.wire.preset import Preset

# In the order of a job's life, so that one which moves on during a listing is not missed.
_STATUSES = ("Submitted", "Progressing", "Complete", "Error", "Canceled")

_JOBS = select(jobs.c.job, jobs.c.progress)
_BY_IDS = _JOBS.where(jobs.c.id.in_(bindparam("ids", expanding=True)))
_RUNNING = jobs.update().where(jobs.c.status == "Progressing")


def find_jobs(connection: Connection, ids: Collection[str]) -> dict[str, Job]:
    rows = connection.execute(_BY_IDS, {"ids": list(ids)}).all()
    return {job.id: _with_progress(job, progress) for job, progress in rows}


def find_job(connection: Connection, job_id: str) -> Job | None:
    return find_jobs(connection, [job_id]).get(job_id)


def find_job_presets(connection: Connection, job_id: str) -> dict[str, Preset]:
    """As they were when the job was made."""
    return connection.scalar(select(jobs.c.presets).where(jobs.c.id == job_id)) or {}


def list_jobs(
    connection: Connection,
    window: Window,
    pipeline_ids: Collection[str] | None = None,
    status: str | None = None,
) -> list[Job]:
    """Merges short walks of an index, so that no filter makes it read more than a few pages."""
    filters: list[dict[str, str]] = [{"status": status}] if status else [{}]
    if pipeline_ids is not None:
        filters = [
            {"status": each_status, "pipeline_id": each}
            for each in pipeline_ids
            for each_status in ([status] if status else _STATUSES)
        ]
    avoid_sorting(connection)
    walked = {job_id for each in filters for job_id in _walk(connection, window, each)}
    ids = sorted(walked, reverse=not window.ascending)[: window.size]
    found = find_jobs(connection, ids)
    return [found[each] for each in ids if each in found]


def save_job(connection: Connection, job: Job, was: str) -> bool:
    """Stores the job if its status is still `was`, and keeps queue depth and metrics in step.

    To take a job out of the queue, lock its pipeline first.
    """
    values: dict[str, object] = {"job": job, "status": job.status}
    if job.timing.finish_time_millis is not None:
        values |= {"finished_at": job.timing.finish_time_millis, "progress": None}
    # The `|| ''` keeps PostgreSQL from seeking the job through the index of the whole queue.
    guarded = jobs.update().where(jobs.c.id == job.id, jobs.c.status.concat("") == was)
    if connection.execute(guarded.values(values)).rowcount == 0:
        return False
    if job.status != was:
        if was == "Submitted":
            change_depth(connection, job.pipeline_id, -1)
        counters.add(connection, counters.of_status_change(job))
    return True


def set_progress(connection: Connection, job_id: str, progress: Progress) -> None:
    connection.execute(_RUNNING.where(jobs.c.id == job_id).values(progress=progress))


def request_stop(connection: Connection, job_id: str) -> bool:
    """Asks whoever runs the job to cancel it. False if it is not running, or all but done."""
    stoppable = _RUNNING.where(jobs.c.id == job_id, ~jobs.c.publishing)
    return connection.execute(stoppable.values(stop_requested=True)).rowcount == 1


def _walk(connection: Connection, window: Window, wanted: dict[str, str]) -> Iterable[str]:
    """The IDs from the index that begins with the `wanted` columns."""
    query = select(jobs.c.id)
    equal = dict(wanted)
    if equal and connection.dialect.name == "postgresql":
        # A range and an order that no other index offers: given a plain equality, PostgreSQL
        # may filter a shorter index, betting that matches are spread evenly. They are not.
        name, value = equal.popitem()
        column = jobs.c[name]
        query = query.where(column >= value, column <= value)
        query = query.order_by(column if window.ascending else column.desc())
    return connection.scalars(within(window, query.filter_by(**equal), jobs.c.id))


def _with_progress(job: Job, progress: Progress | None) -> Job:
    job.progress = (progress or Progress()) if job.status == "Progressing" else None
    return job
