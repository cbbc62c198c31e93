"""The tasks of a chunked job: child workflows on queues from which every worker takes.

A DBOS queue has one concurrency for all workers, whatever their slots. So what waits in the queue
is a short `claim`, which a worker asks for when it has a free slot, and which starts the task's
`encode` workflow in that process.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from dbos import DBOS, WorkflowHandle
from msgspec.structs import replace

from reelastic import logs
from reelastic.db import running
from reelastic.engine.engine import Engine
from reelastic.engine.failures import Cancelled, attempt
from reelastic.engine.prepare import Prepared
from reelastic.scheduler import durable
from reelastic.scheduler.crashes import CrashGuard, crashed
from reelastic.scheduler.disk import DiskGuard, encode_failures
from reelastic.scheduler.durable import Abandoned, FencedDatabase, Workflows, typed, unrecorded
from reelastic.settings import Settings
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan, Task
from reelastic.spec.result import JobRecord
from reelastic.spec.tasks import Encoded
from reelastic.spec.values import Value

log = logging.getLogger(__name__)

# Tasks that cannot be cut, such as the audio, have a queue of their own: a long wait behind them
# must not hold back the chunks.
WHOLE, CHUNKS = QUEUES = ("whole tasks", "chunks")

_NEVER = 365 * 86_400  # seconds between the polls that DBOS makes unasked
_CLAIM_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)  # for DBOS to hand a claim over
_PAUSE_SECONDS = 0.25
_EMPTY_SECONDS = 0.4  # for which a queue that was empty is not looked at again
_EPOCH = 1_600_000_000  # keeps priorities within DBOS's 31 bits until 2080
_PRIORITY_SECONDS = 2 * 86_400


class Slots:
    """How much of this worker's room is spoken for. It is the engine that makes tasks wait."""

    def __init__(self, size: int, on_free: Callable[[], None]) -> None:
        self.size = size
        self._on_free = on_free
        self._holders: dict[str, str | None] = {}  # a workflow's ID, and the queue it came from

    @property
    def has_room(self) -> bool:
        return len(self._holders) < self.size

    def serves(self, queue: str) -> bool:
        return queue in list(self._holders.values())

    def take(self, holder: str, queue: str | None = None) -> None:
        self._holders[holder] = queue

    def free(self, holder: str) -> None:
        self._holders.pop(holder, None)
        self._on_free()


class QueuedTask(Value, frozen=True):
    job_id: str
    index: int
    queue: str
    partition: str  # the job's queue; DBOS takes partitions in random order
    priority: int  # within the partition; the lowest goes first
    attempt: int = 0  # grows when its worker is lost

    @property
    def id(self) -> str:
        return f"{self.job_id}/{self.index}/{self.attempt}"


class Outcome(Value, frozen=True, omit_defaults=True):
    """With neither member, the task was queued again as its next attempt."""

    encoded: Encoded | None = None
    failure: Failure | None = None  # the engine could not even be asked


def is_chunk(plan: Plan, task: Task) -> bool:
    """Whether all its work is a part of a stream, so that the length of a chunk bounds it."""
    parts = (span.stop - span.first < plan.video[span.encode].frames for span in task.video)
    return bool(task.video) and not task.audio and all(parts)


class TaskRunner:
    def __init__(
        self,
        settings: Settings,
        database: FencedDatabase,
        workflows: Workflows,
        engine: Engine,
        slots: Slots,
        guard: CrashGuard,
        disk: DiskGuard,
        wake_dispatcher: Callable[[], None],
    ) -> None:
        self._settings = settings
        self._database = database
        self._engine = engine
        self._slots = slots
        self._guard = guard
        self._disk = disk
        self._wake_dispatcher = wake_dispatcher
        self._claimed = threading.Event()
        self._empty_until: dict[str, float] = {}
        self.running: dict[str, float] = {}  # how far each is, by its ID
        self.plans: dict[str, Prepared] = {}  # of the jobs that have had a task here
        self.waiters: dict[str, Callable[[], None]] = {}  # wake the jobs that run here
        workflows.register("claim", self._claim)
        self._encode_workflow = workflows.register("encode", self._encode)
        for queue in QUEUES:
            workflows.client.register_queue(
                queue,
                worker_concurrency=1,
                partition_worker_concurrency=1,
                polling_interval_sec=_NEVER,
            )

    def tasks_of(self, job: JobRecord, plan: Plan) -> list[QueuedTask]:
        """The heaviest first, so that the workers end together.

        In a pipeline, a job is due when it would end if it were encoded in real time. So equal
        jobs go in order, a short one passes a long one, and the long one's turn still comes.
        """
        due = (job.started_at or 0) // 1000 + len(plan.tasks) * self._settings.chunk_seconds
        priority = min(max(1, due - _EPOCH - job.priority * _PRIORITY_SECONDS), 2**31 - 1)
        order = sorted(enumerate(plan.tasks), key=lambda each: -each[1].weight)
        return [
            QueuedTask(job.id, n, CHUNKS if is_chunk(plan, task) else WHOLE, job.queue_id, priority)
            for n, task in order
        ]

    def enqueue(self, task: QueuedTask) -> None:
        """As a child of the workflow that calls it."""
        DBOS.enqueue_workflow_with_options(
            {
                "workflow_name": "claim",
                "workflow_id": f"{task.id}/claim",
                "queue_name": task.queue,
                "queue_partition_key": task.partition,
                "priority": task.priority,
                "app_version": durable.VERSION,
            },
            task,
        )
        self._empty_until.pop(task.queue, None)
        self._wake_dispatcher()

    def has_waiting(self, queue: str) -> bool:
        if time.monotonic() < self._empty_until.get(queue, 0):
            return False
        # Before the look, so that an enqueue during it is not missed.
        self._empty_until[queue] = time.monotonic() + _EMPTY_SECONDS
        if not durable.find_ids(queue_name=queue, status="ENQUEUED", limit=1):
            return False
        self._empty_until.pop(queue, None)
        return True

    def start_next(self, queue: str) -> bool:
        """Starts a task of this queue here, if one waits."""
        self._claimed.clear()
        if not self.has_waiting(queue):
            return False
        for seconds in _CLAIM_WAITS:
            DBOS.wake_queue(queue)
            if self._claimed.wait(seconds):
                return True
            if seconds >= 0.1 and not self.has_waiting(queue):
                break  # another worker came first
        return self._claimed.is_set()

    def _claim(self, stored: object) -> None:
        task = typed(stored, QueuedTask)
        self._slots.take(task.id, task.queue)
        self._claimed.set()
        try:
            handle = durable.start(self._encode_workflow, task.id, task, self._database.worker_id)
        except BaseException:
            self._slots.free(task.id)
            raise
        threading.Thread(target=self._await, args=[task, handle], daemon=True).start()

    def _await(self, task: QueuedTask, handle: WorkflowHandle[Outcome]) -> None:
        """Only the handle tells when DBOS has recorded the outcome."""
        try:
            with suppress(Abandoned, Exception):  # it is resumed, or its job has ended
                if typed(handle.get_result(), Outcome) != Outcome():
                    log.info("Chunk ended", extra={"job_id": task.job_id, "task": task.index})
        finally:
            self._slots.free(task.id)
            if wake := self.waiters.get(task.job_id):
                wake()

    def _encode(self, stored: object, claimed_by: str) -> Outcome:
        task = typed(stored, QueuedTask)
        if claimed_by != self._database.worker_id:
            # DBOS gives all of a lost worker's tasks to one successor, which may have no room. So
            # it is queued again, at the front.
            self.enqueue(replace(task, attempt=task.attempt + 1, priority=1))
            return Outcome()
        self.running[task.id], pause = 0, partial(self._pause, task)
        try:
            with logs.about(job_id=task.job_id):
                self._require_wanted(task)
                if task.attempt:
                    if self._guard.enter(task.job_id, task.index, pause) <= 0:
                        return Outcome(failure=crashed())
                    self._require_wanted(task)  # the task whose turn it was may have ended the job
                log.info("Chunk started", extra={"task": task.index})
                made = attempt(self._run, task, self._prepared(task.job_id))
                return Outcome(failure=made) if isinstance(made, Failure) else Outcome(made)
        except Cancelled:
            raise Abandoned from None
        finally:
            del self.running[task.id]
            self._guard.clear(task.job_id, task.index)

    def _require_wanted(self, task: QueuedTask) -> None:
        if self._database.read(running.unfinished, [task.job_id]).get(task.job_id, True):
            raise Cancelled

    def _pause(self, task: QueuedTask) -> None:
        time.sleep(_PAUSE_SECONDS)
        self._require_wanted(task)

    def _prepared(self, job_id: str) -> Prepared:
        """The plan is stored once, as the first step of its job."""
        if not (prepared := self.plans.get(job_id)):
            [first] = unrecorded(DBOS.list_workflow_steps, job_id, limit=1)
            prepared = self.plans[job_id] = typed(first["output"], Prepared)
        return prepared

    def _run(self, task: QueuedTask, prepared: Prepared) -> Encoded:
        def report(fraction: float) -> None:
            self.running[task.id] = fraction

        def encode() -> list[Encoded]:
            # The next task encodes while this one is uploaded.
            free = partial(self._slots.free, task.id)
            return [self._engine.encode(prepared, task.index, report, free)]

        pause = partial(self._pause, task)
        return self._disk.run(task.job_id, encode, encode_failures, pause, keep=None)[0]


class OpenTasks:
    """A job's queued tasks whose outcomes it has not yet seen."""

    def __init__(self, tasks: list[QueuedTask]) -> None:
        self._open = {task.index: task for task in tasks}

    def __bool__(self) -> bool:
        return bool(self._open)

    def ended(self) -> Iterator[tuple[int, Outcome]]:
        """Tasks start in order, so a look at the first ones finds what has ended."""
        while first := {task.id: task for task in islice(self._open.values(), durable.BATCH)}:
            found = durable.find_workflows(
                workflow_ids=list(first), status="SUCCESS", load_output=True
            )
            for workflow in found:
                task, outcome = first[workflow.workflow_id], typed(workflow.output, Outcome)
                if outcome == Outcome():
                    self._open[task.index] = replace(task, attempt=task.attempt + 1)
                else:
                    del self._open[task.index]
                    yield task.index, outcome
            if all(task.id in first for task in islice(self._open.values(), durable.BATCH)):
                return


def await_recovered(worker_id: str) -> None:
    """Until the tasks that a starting worker has taken over are back in their queues."""
    for seconds in _CLAIM_WAITS:
        if not (
            durable.find_ids(name="encode", status="ENQUEUED", limit=1)
            or durable.find_ids(name="encode", status="PENDING", executor_id=worker_id, limit=1)
        ):
            return
        time.sleep(seconds)


def cancel_tasks(job_id: str) -> None:
    """Takes them off the queues. Those that run are stopped by their workers' monitors."""
    while ids := durable.find_ids(
        workflow_id_prefix=f"{job_id}/", status=["ENQUEUED", "PENDING"], limit=durable.BATCH
    ):
        unrecorded(DBOS.cancel_workflows, ids)


def job_and_index(task_id: str) -> tuple[str, int]:
    job_id, index, _ = task_id.rsplit("/", 2)
    return job_id, int(index)
