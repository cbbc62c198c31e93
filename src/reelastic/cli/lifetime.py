"""What `serve` and `worker` share: starting up, and the ways in which they end."""

import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal, NoReturn

from sqlalchemy.exc import DBAPIError

from reelastic import logs
from reelastic.db.database import Database, DatabaseError, open_database
from reelastic.db.installation import shared_value
from reelastic.frontends.registry import frontends
from reelastic.notify.routes import check_topics
from reelastic.service.context import Context
from reelastic.settings import SettingError, Settings
from reelastic.storage.master_key import master_key_fingerprint

if TYPE_CHECKING:
    from reelastic.workflow.worker import Worker

log = logging.getLogger(__name__)

Event = Literal["signal", "lost", "failed"]

_DRAIN_LOOK_SECONDS = 0.05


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
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._worker: Worker | None = None
        self.draining = threading.Event()
        self.context = Context(settings, _open(settings), self._wake)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.report("signal"))

    def start_worker(self) -> None:
        from reelastic.engine.engine import Engine

        context = self.context
        engine = Engine(context.settings)
        engine.start()  # its processes come up while DBOS is imported

        from reelastic.workflow.worker import Worker

        self._worker = Worker(
            context.settings,
            context.database,
            engine,
            frontends(context.settings),
            context.sender,
            lambda: self.report("lost"),
        )
        self._worker.start()

    def report(self, event: Event) -> None:
        self._events.put(event)

    def run(self, stop_api: Callable[[], None] = lambda: None) -> NoReturn:
        event = self._events.get()
        self.draining.set()
        if self._worker:
            if event == "signal":
                self._drain(self._worker)
            self._worker.leave()
        stop_api()
        if event == "lost":
            log.warning("This worker was silent for too long and lost its work; it starts afresh")
            os.execv(sys.executable, sys.orig_argv)
        log.info("Stopped")
        # The threads that still wait, for the database or for a reply, have nothing to save.
        os._exit(event == "failed")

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


def _open(settings: Settings) -> Database:
    database = open_database(settings)
    fingerprint = master_key_fingerprint(settings)
    if shared_value(database, "master_key", lambda: fingerprint) != fingerprint:
        raise SettingError(
            "REELASTIC_MASTER_KEY: the database was set up with another master key. Set it to "
            "the text of master.key in the data folder of the first machine."
        )
    return database
