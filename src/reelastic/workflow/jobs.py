"""A job's way from Progressing to its end: prepare, encode, publish."""

import logging
import threading
from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection

from reelastic import logs
from reelastic.db import chunks, reservations, running
from reelastic.db.jobs import find_job
from reelastic.engine.cancellation import Cancelled
from reelastic.engine.engine import Engine
from reelastic.engine.failures import attempt
from reelastic.engine.prepare import Prepared
from reelastic.service.jobs import Frontend, change_status
from reelastic.spec.failures import Failure
from reelastic.spec.result import JobRecord, JobResult
from reelastic.spec.tasks import Encoded
from reelastic.spec.times import now_millis
from reelastic.spec.values import dumps, loads
from reelastic.workflow.chunks import Outcome
from reelastic.workflow.courier import Courier
from reelastic.workflow.durable import step
from reelastic.workflow.ledger import Abandoned, Ledger
from reelastic.workflow.run import Run
from reelastic.workflow.slots import Slots

log = logging.getLogger(__name__)


class JobRunner:
    def __init__(
        self,
        ledger: Ledger,
        engine: Engine,
        slots: Slots,
        frontends: Mapping[str, Frontend],
        courier: Courier,
    ) -> None:
        self._frontends = frontends
        self._ledger = ledger
        self._engine = engine
        self._slots = slots
        self._courier = courier
        self.runs: dict[str, Run] = {}
        self.arrived = threading.Event()

    def run(self, job_id: str) -> None:
        """The workflow. It runs at least once, and ends normally only when the job has ended."""
        if not (job := self._ledger.read(find_job, job_id)):
            return
        run = self.runs[job_id] = Run(job, self._ledger)
        self._slots.take(run)
        self.arrived.set()
        self._courier.wake()
        try:
            with logs.about(job_id=job_id, pipeline_id=job.queue_id):
                if self._ledger.read(running.unfinished, [job_id]):
                    log.info("Job started")
                    self._conclude(run, self._outcome(run))
                self._engine.clean(job_id)
        except Exception:
            log.exception("The job's run broke off, and will be resumed", extra={"job_id": job_id})
            raise Abandoned from None
        finally:
            self.runs.pop(job_id, None)
            self._slots.free(run)

    def wake(self, job_id: str) -> None:
        if run := self.runs.get(job_id):
            run.wake()

    def _outcome(self, run: Run) -> JobRecord:
        try:
            outcome = attempt(self._stages, run)
        except Cancelled:
            if self._ledger.read(running.unfinished, [run.job_id]).get(run.job_id):
                return run.job.cancelled(now_millis())
            raise Abandoned from None  # the service is stopping
        if isinstance(outcome, Failure):
            assert run.job.spec
            outcome = run.job.result.failed(run.job.spec, outcome)
        return run.job.ended(outcome, now_millis())

    def _stages(self, run: Run) -> JobResult:
        spec = run.job.spec
        assert spec
        prepared = step("prepare", Prepared, lambda: self._engine.prepare(spec))
        run.job = replace(run.job, result=prepared.result)
        encoded = step("encode", list[Encoded], lambda: self._encode(prepared, run))
        self._slots.free(run)  # the next job encodes while this one is uploaded
        run.report(1)
        # No step: it is safe to repeat, and its result is stored with the job.
        return self._engine.finish(prepared, encoded, run)

    def _encode(self, prepared: Prepared, run: Run) -> list[Encoded]:
        if len(prepared.weights) > 1:
            return self._spread(prepared, run)
        return [self._engine.encode(prepared, 0, progress=run.report)] if prepared.weights else []

    def _spread(self, prepared: Prepared, run: Run) -> list[Encoded]:
        plan = dumps(prepared).decode()
        self._ledger.write(chunks.add_chunks, run.job_id, plan, prepared.weights)
        self._slots.free(run)  # or a lone slot would wait for chunks that wait for it
        made: dict[int, Encoded] = {}
        while True:
            for task, stored in self._ledger.read(chunks.outcomes, run.job_id, made.keys()).items():
                made[task] = encoded = loads(stored, Outcome).unwrap()
                if encoded.result.failures and prepared.is_hopeless(list(made.values())):
                    return list(made.values())
                self._engine.fetch(prepared, encoded)  # now, while other chunks still run
            if len(made) == len(prepared.weights):
                return [made[task] for task in sorted(made)]
            run.pause()

    def _conclude(self, run: Run, job: JobRecord) -> None:
        job = self._ledger.write(self._store_end, job)
        self._courier.wake()
        number = self._frontends[job.frontend].error_number
        details = [f"{number(each)} {each.id}: {each.message}" for each in job.result.failures]
        details += (each.text for output in job.result.outputs for each in output.warnings)
        log.info("Job ended", extra={"status": job.status, "details": details})
        for other in list(self.runs.values()):
            other.wake()  # it may wait for this job's names

    def _store_end(self, connection: Connection, job: JobRecord) -> JobRecord:
        if running.lock_and_ask_stopped(connection, job.id) and job.status != "Canceled":
            job = job.cancelled(now_millis())  # the caller was told that it would be
        if change_status(connection, self._frontends[job.frontend], job, "Progressing"):
            self._courier.post(connection, job, "ended")
        reservations.release(connection, job.id)
        chunks.remove_chunks(connection, job.id)
        return job
