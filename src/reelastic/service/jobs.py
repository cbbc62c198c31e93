"""A job's life as every front end has it: accepted, started, cancelled and ended."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal, Protocol

from sqlalchemy import Connection

from reelastic.db import jobs, metrics, outbox, queues
from reelastic.db.queues import Queue
from reelastic.notify.message import Notification
from reelastic.service.context import Context
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobRecord, JobResult, Status
from reelastic.spec.times import nearest, now_millis
from reelastic.spec.values import dumps

Event = Literal["started", "probed", "progress", "ended"]

_ENDINGS = {"Complete": "jobs_completed", "Error": "jobs_errored", "Canceled": "jobs_canceled"}
_HD_LINES = 720


class Frontend(Protocol):
    """What the core needs of an API. The jobs that it is given are whole."""

    def translate(self, job: JobRecord, queue: Queue) -> JobSpec:
        """Called as the job starts, so that a change to its queue holds until then."""

    def notifications(self, job: JobRecord, event: Event) -> list[Notification]:
        """In the order of sending."""

    def error_number(self, failure: Failure) -> int: ...


class Intake:
    """What a batch of requests needs from the database, read once, and what it will add."""

    def __init__(
        self, connection: Connection, queue_ids: Collection[str], digests: Collection[bytes]
    ) -> None:
        self.connection = connection
        self.queues = queues.lock_queues(connection, queue_ids)
        self.earlier = jobs.find_earlier(connection, digests)  # by idempotency digest
        self.entries: list[jobs.Entry] = []
        self._added: Counter[str] = Counter()

    def depth(self, queue_id: str) -> int:
        return self.queues[queue_id].queued + self._added[queue_id]

    def add(self, entry: jobs.Entry) -> None:
        self.entries.append(entry)
        self._added[entry.job.queue_id] += 1
        if entry.idempotency_digest:
            self.earlier[entry.idempotency_digest] = entry


@contextmanager
def accepting(
    context: Context, queue_ids: Collection[str], digests: Collection[bytes]
) -> Iterator[Intake]:
    """Many requests share one transaction, and so one wait for the disk."""
    with context.database.writing() as connection:
        intake = Intake(connection, queue_ids, digests)
        yield intake
        context.before_commit(connection, intake.entries)
        jobs.enqueue(connection, intake.entries)
    if intake.entries:
        context.wake()


def start_next(connection: Connection, frontend: Frontend, queue: Queue) -> JobRecord | None:
    """Starts the job whose turn it is in a queue that is locked, or ends it if it cannot run."""
    if queue.paused or not (job := jobs.next_job(connection, queue.id)):
        return None
    try:
        job = job.started(frontend.translate(job, queue), now_millis())
    except JobError as error:
        job = job.ended(JobResult.without_spec(error.failure), now_millis())
    return job if change_status(connection, frontend, job, "Submitted") else None


def cancel_queued(connection: Connection, frontend: Frontend, job: JobRecord) -> JobRecord | None:
    """None if the job has left its queue."""
    queues.lock_queues(connection, [job.queue_id])
    job = job.cancelled(now_millis())
    return job if change_status(connection, frontend, job, "Submitted") else None


def change_status(connection: Connection, frontend: Frontend, job: JobRecord, was: Status) -> bool:
    """Stores a new status, with its metrics and notifications, unless another came first."""
    if not jobs.save_job(connection, job, was):
        return False
    metrics.add(connection, _counts(frontend, job))
    post_notifications(connection, frontend, job, "started" if job.finished_at is None else "ended")
    return True


def post_notifications(
    connection: Connection, frontend: Frontend, job: JobRecord, event: Event
) -> None:
    """Any process may post them, and a worker delivers them."""
    for notification in frontend.notifications(job, event):
        now = now_millis()
        message = outbox.Message(
            id=notification.id,
            job_id=job.id,
            queue_id=job.queue_id,
            topic=notification.topic,
            state=notification.state,
            interim=event != "ended",
            notification=dumps(notification).decode(),
            created_at=now,
            due_at=now,
        )
        outbox.add(connection, message)


def _counts(frontend: Frontend, job: JobRecord) -> dict[metrics.Series, float]:
    amounts: dict[metrics.Series, float] = defaultdict(float)

    def count(name: str, amount: float = 1, *labels: str) -> None:
        amounts[name, (job.queue_id, *labels)] += amount

    started = job.started_at or job.submitted_at
    if job.finished_at is None:
        count("jobs_started")
        count("standby_seconds", (started - job.submitted_at) / 1000)
        return amounts
    count(_ENDINGS[job.status])
    made = [
        (o.size, nearest(o.duration * 1000) / 1000) for o in job.result.outputs if not o.failure
    ]
    for size, seconds in made:
        lines = min(size.width, size.height) if size else 0
        kind = "hd" if lines >= _HD_LINES else "sd" if lines else "audio"
        count("outputs", 1, kind)
        count("output_seconds", seconds, kind)
    if made:
        count("transcoded_seconds", max(seconds for _, seconds in made))
        count("transcoding_seconds", (job.finished_at - started) / 1000)
    for number in set(map(frontend.error_number, job.result.failures)):
        count("job_errors", 1, str(number))
    return amounts
