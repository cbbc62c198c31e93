"""The part of a process that runs jobs: its loops, joined, started and drained."""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping

from dbos import DBOS
from msgspec.structs import replace
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from reelastic.db import jobs, outbox, running, workers
from reelastic.db.database import Database, DatabaseError
from reelastic.engine.engine import Engine
from reelastic.notify.sender import Sender
from reelastic.scheduler import delivery, durable
from reelastic.scheduler.admission import Admission, Dispatcher
from reelastic.scheduler.crashes import CrashGuard
from reelastic.scheduler.disk import DiskGuard
from reelastic.scheduler.durable import Abandoned, FencedDatabase, Workflows, unrecorded
from reelastic.scheduler.heartbeat import BEATS, Heartbeat, Takeover
from reelastic.scheduler.jobs import WORKFLOW, JobRunner, Run
from reelastic.scheduler.tasks import Slots, TaskRunner, await_recovered, job_and_index
from reelastic.service.jobs import Frontend
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord, Progress
from reelastic.spec.times import now_millis

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5  # between looks at the database; what happens in this process needs no look
DISK_SECONDS = 1
SWEEP_SECONDS = 60

_HOUSEKEEPING = "housekeeping"
_DAY_MILLIS = 86_400_000


class Worker:
    """`on_lost` is called if the others took this worker for dead; it can do no more work then."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        engine: Engine,
        frontends: Mapping[str, Frontend],
        sender: Sender,
        on_lost: Callable[[], None],
    ) -> None:
        self.id = uuid.uuid4().hex
        self._settings = settings
        self._engine = engine
        self._database = fenced = FencedDatabase(database, self.id)
        self._workflows = workflows = Workflows(database, self.id)
        self._guard = guard = CrashGuard(fenced)
        self._disk = disk = DiskGuard(engine.scratch)
        slots = Slots(settings.workers, on_free=self.wake)
        self._delivery = delivery.Delivery(settings, fenced, workflows, sender)
        self._tasks = tasks = TaskRunner(
            settings, fenced, workflows, engine, slots, guard, disk, self.wake
        )
        self._jobs = JobRunner(
            fenced, workflows, engine, frontends, slots, guard, disk, tasks, self._delivery
        )
        admission = Admission(settings, fenced, frontends, self._jobs, self._delivery)
        self._dispatcher = Dispatcher(slots, admission, tasks, guard, disk)
        self._housekeeping = workflows.register(_HOUSEKEEPING, self._keep_house)
        monitor = Monitor(fenced, engine, self._jobs, tasks)

        beat_seconds = settings.takeover_seconds / BEATS
        self._takeover = Takeover(fenced, workflows, self._jobs.adopt)
        takeover = Loop("takeover", beat_seconds, self._takeover.look)
        self._heartbeat = Heartbeat(settings, database, self.id, on_lost, takeover.wake)
        self._beating = Loop("heartbeat", beat_seconds, self._beat)
        self._dispatching = Loop("dispatch", LOOK_SECONDS, self._dispatcher.fill)
        self._loops = [
            takeover,
            self._dispatching,
            Loop("outbox", LOOK_SECONDS, self._delivery.look),
            Loop("monitor", LOOK_SECONDS, monitor.look),
            Loop("disk", DISK_SECONDS, disk.look),
            Loop("sweep", SWEEP_SECONDS, self._sweep),  # no schedule: each machine has its disk
        ]

    def start(self) -> None:
        self._beat()  # it finds the worker that died here before
        self._beating.start()
        self._workflows.launch()
        self._takeover.look()
        await_recovered(self.id)  # what was interrupted goes before new work
        self._database.write(outbox.hurry)  # a restart is often the remedy for what failed
        for loop in self._loops:
            loop.start()
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": _HOUSEKEEPING,
                    "workflow_fn": self._housekeeping,
                    "schedule": "* * * * *",
                }
            ]
        )
        DBOS.trigger_schedule(_HOUSEKEEPING)
        log.info("Worker started", extra={"worker_id": self.id})

    def wake(self) -> None:
        """There may be work to start."""
        self._dispatching.wake()

    def drain(self) -> None:
        """Starts no more jobs, and tasks only while its own jobs wait for some."""
        self._dispatcher.draining = True

    @property
    def busy(self) -> bool:
        return bool(self._jobs.runs or self._tasks.running or self._delivery.busy)

    def leave(self) -> None:
        """Stops what still runs, and lets the others, or the next start, take it over at once."""
        try:
            self._heartbeat.remove(self.id, also=self._guard.leave)
        except DatabaseError as error:
            log.warning("The others will take this worker's jobs once they miss it: %s", error)
        self._engine.close()

    def _beat(self) -> None:
        self._heartbeat.beat(len(self._jobs.runs), self._jobs.ended)

    def _sweep(self) -> None:
        self._engine.sweep(lambda ids: set(self._database.read(running.unfinished, ids)))
        if evicted := set(self._disk.evicted):
            self._disk.evicted -= evicted - set(self._database.read(running.unfinished, evicted))

    def _keep_house(self, scheduled_at: object, context: object) -> None:
        """Deletes the records of ended workflows, and the jobs that have been kept long enough."""
        names = [WORKFLOW, delivery.WORKFLOW, _HOUSEKEEPING]
        while ended := durable.find_ids(name=names, status="SUCCESS", limit=durable.BATCH):
            # In batches, since a day's video has more tasks than a statement has parameters.
            while tasks := durable.find_ids(parent_workflow_id=ended, limit=durable.BATCH):
                unrecorded(DBOS.delete_workflows, tasks, delete_children=True)
            unrecorded(DBOS.delete_workflows, ended)
        before = now_millis() - self._settings.retention_days * _DAY_MILLIS
        while self._database.write(jobs.delete_old_jobs, before) == jobs.BATCH:
            pass


class Monitor:
    """Keeps the database and this process's work in step: progress out, stop requests in."""

    def __init__(
        self, database: FencedDatabase, engine: Engine, runner: JobRunner, tasks: TaskRunner
    ) -> None:
        self._database = database
        self._engine = engine
        self._runner = runner
        self._tasks = tasks
        self._stored_tasks: dict[str, float] = {}

    def look(self) -> None:
        runs, tasks = dict(self._runner.runs), dict(self._tasks.running)
        self._pass_on_stops(runs, {job_and_index(task)[0] for task in tasks})
        if tasks != self._stored_tasks:
            self._database.write(workers.set_tasks, self._database.worker_id, tasks)
            self._stored_tasks = tasks
        fractions: dict[str, dict[int, float]] = defaultdict(dict)
        if any(run.open_weights for run in runs.values()):
            for member in self._database.read(workers.list_workers):
                for task, fraction in member.tasks.items():
                    job_id, index = job_and_index(task)
                    fractions[job_id][index] = fraction
        for job_id, run in runs.items():
            self._store_progress(run, run.progress(fractions[job_id]))

    def _pass_on_stops(self, runs: Mapping[str, Run], encoding: set[str]) -> None:
        if not (here := {*runs, *self._tasks.plans}):
            return
        unfinished = self._database.read(running.unfinished, here)
        for job_id in here:
            if unfinished.get(job_id, True):
                self._engine.stop(job_id)
                if run := runs.get(job_id):
                    run.stop()
        for job_id in here - unfinished.keys() - encoding - runs.keys():
            del self._tasks.plans[job_id]
            self._engine.clean(job_id)  # a stopped task may have written after the job's own clean

    def _store_progress(self, run: Run, progress: Progress) -> None:
        job, interval, now = run.job, run.spec.progress_seconds, time.monotonic()
        announce = interval is not None and now - run.announced_at >= interval
        if announce or (job, progress) != run.stored:
            self._database.write(self._store, job, job is not run.stored[0], progress, announce)
            run.stored = job, progress
        if announce:
            run.announced_at = now

    def _store(
        self, connection: Connection, job: JobRecord, changed: bool, now: Progress, announce: bool
    ) -> None:
        if changed:
            jobs.save_job(connection, job, was="Progressing")
        if jobs.set_progress(connection, job.id, now) and announce:
            self._runner.announce(connection, replace(job, progress=now), "progress")


class Loop:
    """Runs `turn` at the start, when woken, and `seconds` after its last end, faults or not."""

    def __init__(self, name: str, seconds: float, turn: Callable[[], None]) -> None:
        self._name = name
        self._seconds = seconds
        self._turn = turn
        self._woken = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            try:
                self._turn()
            except Abandoned:
                return
            except (DatabaseError, OperationalError) as error:  # the heartbeat reports an outage
                log.debug("The %s loop cannot use the database: %s", self._name, error)
            except Exception:
                log.exception("The %s loop failed, and goes on", self._name)
            self._woken.wait(self._seconds)
