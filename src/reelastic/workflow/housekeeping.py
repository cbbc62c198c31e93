"""Clears away old jobs, the records of ended workflows, and scratch files that no job needs."""

from collections.abc import Collection

from reelastic.db import retention, running
from reelastic.engine.engine import Engine
from reelastic.settings import Settings
from reelastic.spec.times import now_millis
from reelastic.workflow.durable import Workflows
from reelastic.workflow.ledger import Ledger

_DAY_MILLIS = 86_400_000


def keep_house(settings: Settings, ledger: Ledger, engine: Engine, workflows: Workflows) -> None:
    def unfinished(job_ids: Collection[str]) -> set[str]:
        return set(ledger.read(running.unfinished, job_ids))

    try:
        engine.sweep(unfinished)  # first, since it may free the disk that the database needs
    finally:
        workflows.delete_ended()
        before = now_millis() - settings.retention_days * _DAY_MILLIS
        while ledger.write(retention.delete_old_jobs, before) == retention.BATCH:
            pass
