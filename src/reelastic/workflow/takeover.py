"""Finds work that nobody is doing, and has it done."""

import logging
from collections.abc import Callable

from sqlalchemy import Connection

from reelastic.db import chunks, outbox
from reelastic.db.workers import list_workers
from reelastic.workflow.durable import Workflows
from reelastic.workflow.jobs import JobRunner
from reelastic.workflow.ledger import Ledger

log = logging.getLogger(__name__)


class Takeover:
    def __init__(
        self, ledger: Ledger, workflows: Workflows, jobs: JobRunner, on_requeue: Callable[[], None]
    ) -> None:
        self._ledger = ledger
        self._workflows = workflows
        self._jobs = jobs
        self._on_requeue = on_requeue
        self._idle_before: set[str] = set()

    def look(self) -> None:
        if self._ledger.write(_requeue_orphans):
            self._on_requeue()
        # In this order, so that a worker that has just joined is not taken for one that is gone.
        runners = self._workflows.runners()
        members = {member.id for member in self._ledger.read(list_workers)}
        if gone := set(runners.values()) - members:
            log.info("Taking over the jobs of lost workers", extra={"worker_ids": sorted(gone)})
            self._workflows.take_over(gone)
        self._resume_broken_runs(runners)

    def _resume_broken_runs(self, runners: dict[str, str]) -> None:
        """DBOS gives a run up when it cannot record a step, as on a full disk."""
        ours = {job_id for job_id, runner in runners.items() if runner == self._ledger.worker_id}
        idle = ours - set(self._jobs.runs)
        # Seen twice, since a run is also idle for a moment as it starts and as it ends.
        for job_id in idle & self._idle_before:
            self._workflows.resume(job_id)
        self._idle_before = idle - self._idle_before


def _requeue_orphans(connection: Connection) -> int:
    return chunks.requeue_orphans(connection) + outbox.requeue_orphans(connection)
