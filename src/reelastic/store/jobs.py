"""Reading and changing jobs. Every change of status goes through `save_job`."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from reelastic.model.job import Job, Progress
from reelastic.store import counters
from reelastic.store.paging import Window, within
from reelastic.store.pipelines import change_depth
from reelastic.store.tables import jobs

_JOBS = select(jobs.c.job, jobs.c.progress)
_BY_IDS = _JOBS.where(jobs.c.id.in_(bindparam("ids", expanding=True)))
_RUNNING = jobs.update().where(jobs.c.status == "Progressing")


def find_jobs(connection: Connection, ids: Collection[str]) -> dict[str, Job]:
    rows = connection.execute(_BY_IDS, {"ids": list(ids)}).all()
    return {job.id: _with_progress(job, progress) for job, progress in rows}


def find_job(connection: Connection, job_id: str) -> Job | None:
    return find_jobs(connection, [job_id]).get(job_id)


def list_jobs(
    connection: Connection,
    window: Window,
    pipeline_ids: Collection[str] | None = None,
    status: str | None = None,
) -> list[Job]:
    matching = select(jobs.c.id)
    if status is not None:
        matching = matching.where(jobs.c.status == status)
    # One short walk of an index for each pipeline, where IN would sort all their jobs.
    queries = (
        [matching]
        if pipeline_ids is None
        else [matching.where(jobs.c.pipeline_id == each) for each in pipeline_ids]
    )
    ids = [
        each for query in queries for each in connection.scalars(within(window, query, jobs.c.id))
    ]
    ids = sorted(ids, reverse=not window.ascending)[: window.size]
    found = find_jobs(connection, ids)
    return [found[each] for each in ids if each in found]


def save_job(connection: Connection, job: Job, was: str) -> bool:
    """Stores the job if its status is still `was`, and keeps queue depth and metrics in step.

    To take a job out of the queue, lock its pipeline first.
    """
    values: dict[str, object] = {"job": job, "status": job.status}
    if job.timing.finish_time_millis is not None:
        values |= {"finished_at": job.timing.finish_time_millis, "progress": None}
    guarded = jobs.update().where(jobs.c.id == job.id, jobs.c.status == was)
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


def jobs_to_stop(connection: Connection) -> set[str]:
    query = select(jobs.c.id).where(jobs.c.status == "Progressing", jobs.c.stop_requested)
    return set(connection.scalars(query))


def _with_progress(job: Job, progress: Progress | None) -> Job:
    job.progress = (progress or Progress()) if job.status == "Progressing" else None
    return job
