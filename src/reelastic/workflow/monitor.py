"""Keeps the database and this process's running work in step: progress out, stop requests in."""

import time

from sqlalchemy import Connection

from reelastic.db import chunks, running
from reelastic.db.jobs import save_job, set_progress
from reelastic.engine.engine import Engine
from reelastic.spec.result import JobRecord, Progress
from reelastic.workflow.chunks import ChunkRunner
from reelastic.workflow.jobs import JobRunner
from reelastic.workflow.ledger import Ledger


class Monitor:
    def __init__(
        self, ledger: Ledger, engine: Engine, jobs: JobRunner, chunks: ChunkRunner
    ) -> None:
        self._ledger = ledger
        self._engine = engine
        self._jobs = jobs
        self._chunks = chunks

    def look(self) -> None:
        self._pass_on_stops()
        if fractions := dict(self._chunks.running):
            self._ledger.write(chunks.set_fractions, fractions)
        self._store_progress()

    def _pass_on_stops(self) -> None:
        runs = dict(self._jobs.runs)
        here = {*runs, *self._chunks.plans}
        if not here:
            return
        unfinished = self._ledger.read(running.unfinished, here)
        for job_id in here:
            if unfinished.get(job_id, True):
                self._engine.stop(job_id)
                if run := runs.get(job_id):
                    run.stop()
        busy = {chunk.job_id for chunk in list(self._chunks.running)}
        for job_id in here - unfinished.keys() - busy - runs.keys():
            del self._chunks.plans[job_id]
            self._engine.clean(job_id)  # a stopped chunk may have written after the job's own clean

    def _store_progress(self) -> None:
        runs = dict(self._jobs.runs)
        if not runs:
            return
        spread = self._ledger.read(chunks.fractions_done, runs.keys())
        for job_id, run in runs.items():
            progress = run.pace.progress(spread.get(job_id, run.encoded), time.monotonic())
            if (latest := (run.job, progress)) != run.stored:
                self._ledger.write(_store, *latest, job_changed=latest[0] is not run.stored[0])
                run.stored = latest


def _store(
    connection: Connection, job: JobRecord, progress: Progress, *, job_changed: bool
) -> None:
    if job_changed:
        save_job(connection, job, was="Progressing")
    set_progress(connection, job.id, progress)
