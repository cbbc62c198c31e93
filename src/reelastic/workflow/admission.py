"""Which queued job starts next."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Connection

from reelastic.db import jobs, queues
from reelastic.db.workers import total_slots
from reelastic.service.jobs import Frontend, start_next
from reelastic.settings import Settings
from reelastic.workflow.courier import Courier
from reelastic.workflow.durable import Workflows
from reelastic.workflow.ledger import Ledger

log = logging.getLogger(__name__)

# A long job holds no slot while its chunks wait, which is how a short job gets past it. Without
# a bound, a backlog of long jobs would all be started, and could no longer be paused.
RUNNING_PER_SLOT = 4
_REST_SECONDS = 30


class Admission:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        frontends: Mapping[str, Frontend],
        workflows: Workflows,
        courier: Courier,
    ) -> None:
        self._frontends = frontends
        self._settings = settings
        self._ledger = ledger
        self._workflows = workflows
        self._courier = courier
        self._turns = itertools.count(1)
        self._last_turn: Counter[str] = Counter()  # by pipeline
        self._resting_until: dict[str, float] = {}

    def admit(self) -> str | None:
        """Starts a job, if any may start, and gives its ID."""
        for pipeline_id in self._ledger.read(self._in_turn):
            if job_id := self._try(pipeline_id):
                self._last_turn[pipeline_id] = next(self._turns)
                self._workflows.wake()
                return job_id
        return None

    def _try(self, pipeline_id: str) -> str | None:
        """A fault in one pipeline, such as a damaged record, must not stop the others."""
        if time.monotonic() < self._resting_until.get(pipeline_id, 0):
            return None
        try:
            return self._ledger.write(self._start_next, pipeline_id)
        except Exception:
            log.exception("The next job cannot be started", extra={"pipeline_id": pipeline_id})
            self._resting_until[pipeline_id] = time.monotonic() + _REST_SECONDS
            return None

    def _in_turn(self, connection: Connection) -> list[str]:
        """The pipeline with the fewest running jobs first, then the one that waited longest."""
        waiting = queues.waiting_queues(connection)
        if not waiting:
            return []
        running, limit = jobs.running_counts(connection), self._limit(connection)
        allowed = [each for each in waiting if running[each] < limit]
        return sorted(allowed, key=lambda each: (running[each], self._last_turn[each]))

    def _start_next(self, connection: Connection, pipeline_id: str) -> str | None:
        queue = queues.lock_queues(connection, [pipeline_id]).get(pipeline_id)
        # Counted again under the pipeline's lock, since other workers admit too.
        if not queue or jobs.running_counts(connection)[pipeline_id] >= self._limit(connection):
            return None
        if not (job := start_next(connection, self._frontends[queue.frontend], queue)):
            return None
        self._courier.post(connection, job, "started")
        self._workflows.enqueue(connection, job.id)
        return job.id

    def _limit(self, connection: Connection) -> int:
        return min(self._settings.max_running_jobs, RUNNING_PER_SLOT * total_slots(connection))
