"""The workflow of a job, from Progressing to its end: prepare, encode, finish."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Literal, TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection

from reelastic import logs
from reelastic.db import jobs, running
from reelastic.engine.engine import Engine
from reelastic.engine.failures import Cancelled, attempt
from reelastic.engine.prepare import Prepared
from reelastic.engine.uploads import Name
from reelastic.scheduler import durable
from reelastic.scheduler.crashes import CrashGuard, crashed
from reelastic.scheduler.delivery import Delivery
from reelastic.scheduler.disk import DiskGuard, encode_failures
from reelastic.scheduler.durable import Abandoned, FencedDatabase, Workflows
from reelastic.scheduler.tasks import OpenTasks, Slots, TaskRunner, cancel_tasks, is_chunk
from reelastic.service.jobs import Event, Frontend, change_status, post_notifications
from reelastic.spec.failures import Failure, JobError, need
from reelastic.spec.job import JobSpec
from reelastic.spec.plan import Plan
from reelastic.spec.result import JobRecord, JobResult, Progress
from reelastic.spec.tasks import Encoded
from reelastic.spec.times import now_millis

log = logging.getLogger(__name__)

T = TypeVar("T")

WORKFLOW = "job"

_ENCODING_SHARE = 0.98  # of the progress; the rest is packaging and publishing
# Between looks at what other machines do; this one's work wakes a job at once.
_POLL_SECONDS = 0.25
_POLLS_PER_SECOND = 32  # of all the jobs in a process together
_START_SECONDS = 2


class Pace:
    """Measures from the first sign of work in this run, since an earlier run may have done much."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None  # a time, and the fraction done by then
        self._percent = 0

    def progress(self, encoded: float, now: float) -> Progress:
        done = min(encoded, 1) * _ENCODING_SHARE
        self._percent = max(self._percent, int(done * 100))  # a lost chunk does not turn it back
        if self._first is None or self._first[1] == 0:
            self._first = now, done
        since, done_then = self._first
        if done <= done_then:
            return Progress(percent=self._percent)
        remaining = (now - since) * (1 - done) / (done - done_then)
        return Progress(percent=self._percent, remaining_millis=round(remaining * 1000))


class Run:
    """One run of a job in this process. The monitor stores its progress, so it never waits to."""

    def __init__(
        self,
        job: JobRecord,
        database: FencedDatabase,
        guard: CrashGuard,
        peers: Mapping[str, "Run"],
    ) -> None:
        assert job.spec, "a job gets its spec as it starts"
        self.spec: JobSpec = job.spec
        self.job = job  # gains the detected properties and the generated keys
        self.encoded = 0.0  # the share that is done, less that of queued tasks which still run
        self.open_weights: dict[int, float] = {}  # of those tasks, by index
        self.phase: Literal["probing", "encoding", "publishing"] = "probing"
        self.stopped = False
        self._database = database
        self._guard = guard
        self._peers = peers
        self._pace = Pace()
        self._woken = threading.Event()
        self.stored = job, Progress()
        self.announced_at = time.monotonic()  # its latest "progress" notification

    def report(self, fraction: float) -> None:
        self.encoded = fraction

    def progress(self, fractions: Mapping[int, float]) -> Progress:
        """`fractions` says how far the queued tasks that run have got."""
        partly = sum(self.open_weights.get(n, 0) * part for n, part in fractions.items())
        progress = self._pace.progress(self.encoded + partly, time.monotonic())
        return replace(progress, phase=self.phase)

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopped = True
        self.wake()

    def pause(self) -> None:
        self._woken.wait(max(_POLL_SECONDS, len(self._peers) / _POLLS_PER_SECOND))
        self._woken.clear()
        if self.stopped:
            raise Cancelled

    def wait_for_others(self) -> None:
        self._guard.clear(self.job.id, None)  # a job that only waits kills no worker
        self.pause()

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        """Waits, so the loser of a race finds the winner's files, or none if the winner failed."""
        while (held := self._database.write(self._reserve, names)) is None:
            self.wait_for_others()
        return held

    def fence(self) -> None:
        self._database.fence()

    def _reserve(self, connection: Connection, names: Sequence[Name]) -> set[Name] | None:
        if running.lock_and_ask_stopped(connection, self.job.id):
            raise Cancelled
        held = running.reserve(connection, self.job.id, names)
        if held is not None:
            running.mark_publishing(connection, self.job.id)
        return held


class JobRunner:
    def __init__(
        self,
        database: FencedDatabase,
        workflows: Workflows,
        engine: Engine,
        frontends: Mapping[str, Frontend],
        slots: Slots,
        guard: CrashGuard,
        disk: DiskGuard,
        tasks: TaskRunner,
        delivery: Delivery,
    ) -> None:
        self._database = database
        self._engine = engine
        self._frontends = frontends
        self._slots = slots
        self._guard = guard
        self._disk = disk
        self._tasks = tasks
        self._delivery = delivery
        self._workflow = workflows.register(WORKFLOW, self._run)
        self._began = threading.Event()
        self.runs: dict[str, Run] = {}
        self.ended = 0

    def start(self, job_id: str) -> None:
        """Runs a job that this worker has just admitted, and returns once it holds its slot."""
        self._began.clear()
        durable.start(self._workflow, job_id, job_id, self._database.worker_id)
        self._began.wait(_START_SECONDS)

    def adopt(self, job_id: str) -> None:
        """Runs a Progressing job if it has no workflow, as when its worker died admitting it."""
        durable.start(self._workflow, job_id, job_id, None)

    def announce(self, connection: Connection, job: JobRecord, event: Event) -> None:
        """For the events that are no change of status."""
        post_notifications(connection, self._frontends[job.frontend], job, event)
        self._delivery.enqueue_for(connection, job)

    def _run(self, job_id: str, admitted_by: str | None) -> None:
        """It runs at least once, and ends normally only when the job has ended."""
        resumed = admitted_by != self._database.worker_id
        try:
            job = self._database.read(jobs.find_job, job_id)
            if job and job.status == "Progressing":
                run = self.runs[job_id] = Run(job, self._database, self._guard, self.runs)
                self._slots.take(job_id)
                self._began.set()
                with logs.about(job_id=job_id, pipeline_id=job.queue_id):
                    self._conclude(self._outcome(run, resumed))
                self.ended += 1
                resumed = resumed or bool(run.open_weights)
            else:
                resumed = True
            if resumed:
                cancel_tasks(job_id)
                self._engine.stop(job_id)
            self._engine.clean(job_id)
        finally:
            self.runs.pop(job_id, None)
            self._tasks.waiters.pop(job_id, None)
            self._slots.free(job_id)
            self._guard.clear(job_id, None)

    def _outcome(self, run: Run, resumed: bool) -> JobRecord:
        try:
            result = self._result(run, resumed)
        except Cancelled:
            if self._database.read(running.unfinished, [run.job.id]).get(run.job.id):
                return run.job.cancelled(now_millis())
            raise Abandoned from None  # the service is stopping
        return run.job.ended(result, now_millis())

    def _result(self, run: Run, resumed: bool) -> JobResult:
        tries = 1
        if resumed:
            self._slots.free(run.job.id)
            tries = self._guard.enter(run.job.id, None, run.pause)
            self._slots.take(run.job.id)
        if tries < 0:  # even giving up has killed a worker
            return run.job.result.failed(run.spec, crashed())
        try:
            if tries == 0:
                raise JobError.of(crashed())
            log.info("Job started")
            prepared = self._prepare(run)
            run.phase = "encoding"
            encoded = self._encode(run, prepared)
        except JobError as error:
            prepared, encoded = _failed(run, error.failure), []
        self._slots.free(run.job.id)  # the next job encodes while this one is uploaded
        run.report(1)
        run.phase = "publishing"
        # No step: it is safe to repeat, and its result is stored with the job.
        result = attempt(self._finish, run, prepared, encoded) if encoded else None
        if result is None or isinstance(result, Failure):
            # `finish` is also where a job undoes what an earlier try of it began to publish.
            failed = _failed(run, result) if result else prepared
            result = attempt(self._engine.finish, failed, [], run)
        return run.job.result.failed(run.spec, result) if isinstance(result, Failure) else result

    def _finish(self, run: Run, prepared: Prepared, encoded: list[Encoded]) -> JobResult:
        finish = partial(self._engine.finish, prepared, encoded, run)
        return self._disk.run(
            run.job.id, finish, lambda result: result.failures, run.pause, encoded
        )

    def _step(
        self,
        run: Run,
        name: str,
        kind: type[T],
        stage: Callable[[], T],
        failures: Callable[[T], Iterable[Failure]],
    ) -> T:
        ran = []

        def work() -> T:
            ran.append(True)
            return need(attempt(self._disk.run, run.job.id, stage, failures, run.pause, []))

        result = durable.step(name, kind, work)
        if ran:
            self._guard.clear(run.job.id, None)
        return result

    def _prepare(self, run: Run) -> Prepared:
        prepare = partial(self._engine.prepare, run.spec)
        prepared = self._step(run, "prepare", Prepared, prepare, lambda it: it.failures.values())
        job = replace(run.job, result=prepared.result)
        # The stored result tells that an earlier run has announced it.
        first = any(job.result.inputs) and not run.job.result.inputs
        if first and self._frontends[job.frontend].notifications(job, "probed"):
            self._database.write(self._store_probed, job)
            self._delivery.wake()
        run.job = job
        return prepared

    def _store_probed(self, connection: Connection, job: JobRecord) -> None:
        if jobs.save_job(connection, job, was="Progressing"):
            self.announce(connection, job, "probed")

    def _encode(self, run: Run, prepared: Prepared) -> list[Encoded]:
        if not (plan := prepared.plan):
            return []
        if any(is_chunk(plan, task) for task in plan.tasks):
            return self._encode_queued(run, prepared, plan)
        # It keeps the slot that it was admitted to, and its pieces need not travel.
        encode = partial(self._engine.encode_all, prepared, run.report)
        return self._step(run, "encode", list[Encoded], encode, encode_failures)

    def _encode_queued(self, run: Run, prepared: Prepared, plan: Plan) -> list[Encoded]:
        tasks = self._tasks.tasks_of(run.job, plan)
        run.open_weights = dict(enumerate(prepared.weights))
        self._tasks.plans[run.job.id] = prepared
        self._tasks.waiters[run.job.id] = run.wake
        for task in tasks:
            if run.stopped:
                raise Cancelled
            self._tasks.enqueue(task)
            self._slots.free(run.job.id)
        made: dict[int, Encoded] = {}
        open_tasks = OpenTasks(tasks)
        while True:
            for index, outcome in open_tasks.ended():
                if outcome.failure:
                    raise JobError.of(outcome.failure)
                assert outcome.encoded
                made[index] = outcome.encoded
                run.report(run.encoded + run.open_weights.pop(index))
                if made[index].result.failures and prepared.is_hopeless(list(made.values())):
                    return list(made.values())
                self._engine.fetch(prepared, made[index])  # now, while other chunks still run
            if not open_tasks:
                return [made[index] for index in sorted(made)]
            run.wait_for_others()

    def _conclude(self, job: JobRecord) -> None:
        if not self._disk.has_room():
            self._engine.clean(job.id)  # the database may need that room to store the end
        job = self._database.write(self._store_end, job)
        self._delivery.wake_for(job)
        number = self._frontends[job.frontend].error_number
        details = [f"{number(each)} {each.id}: {each.message}" for each in job.result.failures]
        details += (each.text for output in job.result.outputs for each in output.warnings)
        log.info("Job ended", extra={"status": job.status, "details": details})
        for other in list(self.runs.values()):
            if not other.open_weights:
                other.wake()  # it may wait for this job's names

    def _store_end(self, connection: Connection, job: JobRecord) -> JobRecord:
        if running.lock_and_ask_stopped(connection, job.id) and job.status != "Canceled":
            job = job.cancelled(now_millis())  # the caller was told that it would be
        if change_status(connection, self._frontends[job.frontend], job, "Progressing"):
            self._delivery.enqueue_for(connection, job)
        running.release(connection, job.id)
        running.forget_crashes(connection, job.id)
        return job


def _failed(run: Run, failure: Failure) -> Prepared:
    spec = run.spec.fitted(run.job.result.ladders)
    return Prepared(spec, run.job.result, dict.fromkeys(range(len(spec.outputs)), failure))
