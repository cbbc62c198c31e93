"""What a worker starts next: a queued job, a whole task or a chunk."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from sqlalchemy import Connection

from reelastic.db import jobs, queues
from reelastic.db.workers import total_slots
from reelastic.scheduler.crashes import CrashGuard
from reelastic.scheduler.delivery import Delivery
from reelastic.scheduler.disk import DiskGuard
from reelastic.scheduler.durable import FencedDatabase
from reelastic.scheduler.jobs import JobRunner
from reelastic.scheduler.tasks import QUEUES, Slots, TaskRunner
from reelastic.service.jobs import Frontend, start_next
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord

log = logging.getLogger(__name__)

# A chunked job holds no slot while its tasks wait, which is how a short job gets past it. Without
# a bound, a backlog of long jobs would all be started, and could no longer be paused.
RUNNING_PER_SLOT = 4
# Each running job has a thread and scratch space. Past this, only idle queues start one.
_JOBS_PER_SLOT = 16
# Work that has waited so long was not wanted by any idle worker either.
_OVERDUE_SECONDS = 0.9
_REST_SECONDS = 30


class Admission:
    """Takes jobs from the job table. A queue is a pipeline, or what another API has for one."""

    def __init__(
        self,
        settings: Settings,
        database: FencedDatabase,
        frontends: Mapping[str, Frontend],
        runner: JobRunner,
        delivery: Delivery,
    ) -> None:
        self._settings = settings
        self._database = database
        self._frontends = frontends
        self._runner = runner
        self._delivery = delivery
        self._turns = itertools.count(1)
        self._last_turn: Counter[str] = Counter()  # by queue
        self._resting_until: dict[str, float] = {}

    def admit_next(self) -> bool:
        crowded = len(self._runner.runs) >= _JOBS_PER_SLOT * self._settings.workers
        return any(self.admit(queue_id, crowded) for queue_id in self.in_turn(crowded))

    def in_turn(self, only_idle: bool) -> list[str]:
        """The queue with the fewest running jobs first, then the one that has waited longest."""

        def read(connection: Connection) -> list[str]:
            if not (waiting := queues.waiting_queues(connection)):
                return []
            running, limit = jobs.running_counts(connection), self._limit(connection, only_idle)
            allowed = [id for id, own in waiting.items() if running[id] < min(limit, own or limit)]
            return sorted(allowed, key=lambda each: (running[each], self._last_turn[each]))

        return self._database.read(read)

    def admit(self, queue_id: str, only_idle: bool) -> bool:
        """A fault in one queue, such as a damaged record, must not stop the others."""
        if time.monotonic() < self._resting_until.get(queue_id, 0):
            return False
        try:
            job = self._database.write(self._start_next, queue_id, only_idle)
        except Exception:
            log.exception("The next job cannot be started", extra={"pipeline_id": queue_id})
            self._resting_until[queue_id] = time.monotonic() + _REST_SECONDS
            return False
        if job and job.status == "Progressing":
            self._last_turn[queue_id] = next(self._turns)
            self._runner.start(job.id)
            self._delivery.wake_for(job)
        return job is not None

    def _start_next(
        self, connection: Connection, queue_id: str, only_idle: bool
    ) -> JobRecord | None:
        queue = queues.lock_queues(connection, [queue_id]).get(queue_id)
        if not queue:
            return None
        limit = self._limit(connection, only_idle)
        # Counted again under the queue's lock, since other workers admit too.
        if jobs.running_counts(connection)[queue_id] >= min(limit, queue.max_running or limit):
            return None
        if job := start_next(connection, self._frontends[queue.frontend], queue):
            self._delivery.enqueue_for(connection, job)
        return job

    def _limit(self, connection: Connection, only_idle: bool) -> int:
        if only_idle:
            return 1
        return min(self._settings.max_running_jobs, RUNNING_PER_SLOT * total_slots(connection))


class Dispatcher:
    """Gives free slots to new jobs and to each queue of tasks in turn, so that none starves."""

    def __init__(
        self,
        slots: Slots,
        admission: Admission,
        tasks: TaskRunner,
        guard: CrashGuard,
        disk: DiskGuard,
    ) -> None:
        self._slots = slots
        self._admission = admission
        self._tasks = tasks
        self._guard = guard
        self._disk = disk
        self._sources: list[Callable[[], bool]] = [self._admit]
        self._sources += (partial(self._claim, queue) for queue in QUEUES)
        self._waiting_since: dict[str, float] = {}  # by queue, of jobs or of tasks
        self.draining = False

    def fill(self) -> None:
        while self._slots.has_room and not self._guard.isolating:
            self._waiting_since.clear()
            if not (served := next((source for source in self._sources if source()), None)):
                return
            self._sources.remove(served)
            self._sources.append(served)
        if not self._guard.isolating:
            self._start_overdue()

    @property
    def _is_open(self) -> bool:
        return not self.draining and self._disk.has_room()

    def _admit(self) -> bool:
        return self._is_open and self._admission.admit_next()

    def _claim(self, queue: str) -> bool:
        """A worker that drains, or whose disk is full, goes on only for its own jobs' sake."""
        wanted = bool(self._tasks.waiters) or self._is_open
        return wanted and self._tasks.start_next(queue)

    def _start_overdue(self) -> None:
        """Long tasks may fill every slot, and only a job that was probed is known to be short.

        So what has nothing running starts all the same. The engine then lets a task that is far
        shorter than those in the slots run beside them, and gives any other the next free slot.
        """
        idle = self._admission.in_turn(only_idle=True) if self._is_open else []
        waiting = [*idle, *filter(self._tasks.has_waiting, QUEUES)]
        now = time.monotonic()
        self._waiting_since = {each: self._waiting_since.get(each, now) for each in waiting}
        for queue, since in list(self._waiting_since.items()):
            if now - since < _OVERDUE_SECONDS or self._slots.has_room:
                continue
            if queue not in QUEUES:
                self._admission.admit(queue, only_idle=True)
                del self._waiting_since[queue]
            elif not self._slots.serves(queue):
                self._claim(queue)
