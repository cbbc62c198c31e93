"""The part of a process that runs jobs: its pieces, joined, started and drained."""

import logging
import uuid
from collections.abc import Callable, Mapping
from functools import partial

from reelastic.db.database import Database, DatabaseError
from reelastic.engine.engine import Engine
from reelastic.notify.sender import Sender
from reelastic.service.jobs import Frontend
from reelastic.settings import Settings
from reelastic.workflow.admission import Admission
from reelastic.workflow.chunks import ChunkRunner
from reelastic.workflow.courier import Courier
from reelastic.workflow.dispatch import Dispatcher
from reelastic.workflow.durable import Workflows
from reelastic.workflow.heartbeat import BEATS, Heartbeat
from reelastic.workflow.housekeeping import keep_house
from reelastic.workflow.jobs import JobRunner
from reelastic.workflow.ledger import Ledger
from reelastic.workflow.loop import Loop
from reelastic.workflow.monitor import Monitor
from reelastic.workflow.slots import Slots
from reelastic.workflow.takeover import Takeover

log = logging.getLogger(__name__)

# Seconds between looks at the database. What happens in this process needs no look.
DISPATCH_SECONDS = 0.5
MONITOR_SECONDS = 0.5
HOUSEKEEPING_SECONDS = 60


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
        self._engine = engine
        ledger = Ledger(database, self.id)
        slots = Slots(settings.workers, on_free=self.wake)
        self._workflows = Workflows(database, self.id)
        self._courier = Courier(settings, ledger, frontends, sender)
        self._jobs = JobRunner(ledger, engine, slots, frontends, self._courier)
        self._chunks = ChunkRunner(ledger, engine, slots, on_end=self._jobs.wake)
        admission = Admission(settings, ledger, frontends, self._workflows, self._courier)
        self._dispatcher = Dispatcher(slots, admission, self._workflows, self._jobs, self._chunks)
        monitor = Monitor(ledger, engine, self._jobs, self._chunks)
        takeover = Takeover(ledger, self._workflows, self._jobs, self.wake)

        beat_seconds = settings.takeover_seconds / BEATS
        self._dispatch = Loop("dispatch", DISPATCH_SECONDS, self._dispatcher.fill)
        self._monitor = Loop("monitor", MONITOR_SECONDS, monitor.look)
        self._takeover = Loop("takeover", beat_seconds, takeover.look)
        self._heartbeat = Heartbeat(settings, database, self.id, on_lost, self._takeover.wake)
        self._beating = Loop("heartbeat", beat_seconds, self._heartbeat.beat)
        housework = partial(keep_house, settings, ledger, engine, self._workflows)
        self._housekeeping = Loop("housekeeping", HOUSEKEEPING_SECONDS, housework)

    def start(self) -> None:
        self._beating.start()
        self._workflows.launch(self._jobs.run)
        self._courier.start()
        for loop in (self._takeover, self._dispatch, self._monitor, self._housekeeping):
            loop.start()
        log.info("Worker started", extra={"worker_id": self.id})

    def wake(self) -> None:
        """There may be work to start."""
        self._dispatch.wake()

    def drain(self) -> None:
        """Starts no more jobs, and no chunks but those of its own jobs."""
        self._dispatcher.draining = True

    @property
    def busy(self) -> bool:
        return bool(self._jobs.runs or self._chunks.running or self._courier.busy)

    def leave(self) -> None:
        """Stops what still runs, and lets the others, or the next start, take it over at once."""
        self._engine.close()
        try:
            self._heartbeat.remove(self.id)
        except DatabaseError as error:
            log.warning("The others will take this worker's jobs once they miss it: %s", error)
