"""Runs chunks of any worker's jobs.

They are queued in a table of ours: a DBOS queue has one concurrency for all machines.
"""

import itertools
import logging
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from reelastic import logs
from reelastic.db import chunks
from reelastic.db.chunks import Backlog, Chunk
from reelastic.engine.cancellation import Cancelled
from reelastic.engine.engine import Engine
from reelastic.engine.failures import attempt
from reelastic.engine.prepare import Prepared
from reelastic.spec.failures import Failure, need
from reelastic.spec.tasks import Encoded, TaskResult
from reelastic.spec.values import Value, dumps, loads
from reelastic.workflow.ledger import Abandoned, Ledger
from reelastic.workflow.slots import Slots

log = logging.getLogger(__name__)


class Outcome(Value, frozen=True):
    """What is stored of a chunk. `failure` is for when the engine could not even be asked."""

    encoded: Encoded = Encoded(TaskResult())
    failure: Failure | None = None

    def unwrap(self) -> Encoded:
        return need(self.failure or self.encoded)


class ChunkRunner:
    def __init__(
        self, ledger: Ledger, engine: Engine, slots: Slots, on_end: Callable[[str], None]
    ) -> None:
        self._ledger = ledger
        self._engine = engine
        self._slots = slots
        self._on_end = on_end
        # In turn, so that a short job passes a long one, and the long one still moves.
        self._preferences = itertools.cycle([_nearest_its_end, _oldest])
        self.running: dict[Chunk, float] = {}  # how far each is
        self.plans: dict[str, Prepared] = {}  # of the jobs that have had a chunk here

    def start_next(self, only: Collection[str] | None = None) -> bool:
        """Starts a chunk, if one waits; with `only`, of one of those jobs."""
        while chunk := self._ledger.read(self._choose, only):
            if self._ledger.write(chunks.claim, chunk, self._ledger.worker_id):
                self.running[chunk] = 0
                self._slots.take(chunk)
                threading.Thread(target=self._run, args=[chunk], daemon=True).start()
                return True
        return False

    def _choose(self, connection: Connection, only: Collection[str] | None) -> Chunk | None:
        jobs = [job for job in chunks.backlogs(connection) if only is None or job.job_id in only]
        if not jobs:
            return None
        return chunks.next_chunk(connection, min(jobs, key=next(self._preferences)).job_id)

    def _run(self, chunk: Chunk) -> None:
        try:
            with logs.about(job_id=chunk.job_id), suppress(Cancelled, Abandoned):
                log.info("Chunk started", extra={"task": chunk.task})
                made = attempt(self._encode, chunk)
                outcome = Outcome(failure=made) if isinstance(made, Failure) else Outcome(made)
                self._ledger.write(chunks.set_outcome, chunk, dumps(outcome).decode())
                log.info("Chunk ended", extra={"task": chunk.task})
        finally:
            del self.running[chunk]
            self._on_end(chunk.job_id)
            self._slots.free(chunk)

    def _encode(self, chunk: Chunk) -> Encoded:
        def report(fraction: float) -> None:
            self.running[chunk] = fraction

        prepared = self.plans.get(chunk.job_id)
        if prepared is None:
            stored = self._ledger.read(chunks.find_plan, chunk.job_id)
            if stored is None:  # the job was stopped just now
                raise Cancelled
            prepared = self.plans[chunk.job_id] = loads(stored, Prepared)
        # The next chunk encodes while this one is uploaded.
        free = partial(self._slots.free, chunk)
        return self._engine.encode(prepared, chunk.task, progress=report, before_upload=free)


def _nearest_its_end(job: Backlog) -> tuple[int, ...]:
    return -job.priority, job.waiting, job.arrival


def _oldest(job: Backlog) -> tuple[int, ...]:
    return -job.priority, job.arrival
