"""What `serve` and `worker` share: starting up, and the ways in which they end."""

import itertools
import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import TYPE_CHECKING, NoReturn

from msgspec.structs import replace
from sqlalchemy.exc import DBAPIError

from reelastic import logs
from reelastic.cli.signals import on_signals
from reelastic.db.database import Database, DatabaseError, open_database
from reelastic.db.installation import require_master_key
from reelastic.engine.scratch import LAST_BYTES, Scratch
from reelastic.frontends.registry import frontends
from reelastic.notify.routes import check_topics
from reelastic.outbound import listed_hosts
from reelastic.service.context import Context
from reelastic.settings import SettingError, Settings

if TYPE_CHECKING:
    from reelastic.scheduler.worker import Worker

log = logging.getLogger(__name__)

_DRAIN_LOOK_SECONDS = 0.05
_ROOM_LOOK_SECONDS = 0.5


class Event(Enum):
    """What ends a process."""

    SIGNAL = auto()
    LOST = auto()  # the other workers have taken its work
    FAILED = auto()


@contextmanager
def starting() -> Iterator[None]:
    """A running service waits for its database; one that is starting says what is wrong."""
    try:
        yield
    except DatabaseError as error:
        raise SettingError(f"The database cannot be used: {error}") from None
    except DBAPIError as error:  # from DBOS, or a right that the database's user lacks
        raise SettingError(f"The database cannot be used: {error.orig}") from None


class Lifetime:
    def __init__(self, settings: Settings) -> None:
        logs.configure(settings.log_level)
        check_topics(settings)
        listed_hosts(settings)
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._worker: Worker | None = None
        self.draining = threading.Event()
        self.context = Context(settings, _open(settings), self._wake)
        on_signals(lambda: self.report(Event.SIGNAL))

    def start_worker(self) -> None:
        from reelastic.engine.engine import Engine

        context = self.context
        engine = Engine(context.settings)
        engine.start()  # its processes come up while DBOS is imported

        from reelastic.scheduler.worker import Worker

        self._worker = Worker(
            context.settings,
            context.database,
            engine,
            frontends(context.settings),
            context.sender,
            lambda: self.report(Event.LOST),
        )
        self._worker.start()

    def report(self, event: Event) -> None:
        self._events.put(event)

    def run(self, stop_api: Callable[[], None] = lambda: None) -> NoReturn:
        event = self._events.get()
        self.draining.set()
        if self._worker:
            if event == Event.SIGNAL:
                self._drain(self._worker)
            self._worker.leave()
        stop_api()
        if event == Event.LOST:
            log.warning("This worker was silent for too long and lost its work; it starts afresh")
            os.execv(sys.executable, sys.orig_argv)
        log.info("Stopped")
        # The threads that still wait, for the database or for a reply, have nothing to save.
        os._exit(event == Event.FAILED)

    def _wake(self) -> None:
        if self._worker:
            self._worker.wake()

    def _drain(self, worker: "Worker") -> None:
        """What is unfinished after it is resumed, elsewhere or at the next start."""
        seconds = self.context.settings.drain_seconds
        worker.drain()
        log.info("Draining for up to %d s; a second signal stops at once", seconds)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                self._events.get(timeout=_DRAIN_LOOK_SECONDS)
                return
            if not worker.busy:
                return


def _make_room(settings: Settings) -> None:
    """SQLite cannot start on a full disk. Scratch can go, since a job encodes lost pieces again."""
    scratch = Scratch(replace(settings, workers=0))  # so only the database's disk counts
    for look in itertools.count():
        if scratch.has_room(LAST_BYTES):
            return
        if job_id := scratch.culprit():
            log.warning("The disk is full; removing a job's scratch", extra={"job_id": job_id})
            scratch.clean(job_id)
        elif look == 0:
            log.warning("The disk is full; the start waits until it has room")
        time.sleep(_ROOM_LOOK_SECONDS)


def _open(settings: Settings) -> Database:
    _make_room(settings)
    database = open_database(settings)
    require_master_key(database, settings)
    return database
