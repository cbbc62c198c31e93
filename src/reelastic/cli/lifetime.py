"""What `serve` and `worker` share: starting up, and the ways in which they end."""

import logging
import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NoReturn

from reelastic import logs
from reelastic.settings import SettingError, Settings

if TYPE_CHECKING:
    from reelastic.service.context import Context
    from reelastic.workflow.worker import Worker

log = logging.getLogger(__name__)

Event = Literal["signal", "lost", "failed"]

_DRAIN_LOOK_SECONDS = 0.05
_SETTLE_SECONDS = 0.2  # for replies that are on their way


class Lifetime:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._worker: Worker | None = None
        self.draining = threading.Event()

    def start(self) -> "Context":
        """Opens the database, and starts running jobs unless there are to be no workers."""
        settings = self._settings
        logs.configure(settings.log_level)
        engine = None
        if settings.workers:
            from reelastic.engine.stages import Engine

            # First, so that its processes come up while the slow imports below are made.
            engine = Engine(settings)
            engine.start()
        context = self._open()
        if engine:
            from reelastic.workflow.worker import Worker

            self._worker = Worker(
                settings, context.database, engine, context.sender, lambda: self.report("lost")
            )
            self._worker.start()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.report("signal"))
        return context

    def report(self, event: Event) -> None:
        self._events.put(event)

    def run(self) -> NoReturn:
        event = self._events.get()
        self.draining.set()
        if event == "signal":
            self._drain()
        if self._worker:
            self._worker.leave()
        if event == "lost":
            log.warning("This worker was silent for too long and lost its work; it starts afresh")
            os.execv(sys.executable, sys.orig_argv)
        log.info("Stopped")
        # Threads that wait for the database or for a reply have nothing left to save.
        os._exit(event == "failed")

    def _open(self) -> "Context":
        from reelastic.notify.routes import check_topics
        from reelastic.service.context import Context
        from reelastic.storage.master_key import master_key_fingerprint
        from reelastic.store.database import StoreError, open_database
        from reelastic.store.installation import shared_value

        check_topics(self._settings)
        try:
            database = open_database(self._settings)
        except StoreError as error:
            raise SettingError(f"The database cannot be opened: {error}") from None
        fingerprint = master_key_fingerprint(self._settings)
        if shared_value(database, "master_key", lambda: fingerprint) != fingerprint:
            raise SettingError(
                "REELASTIC_MASTER_KEY: the database was set up with another master key. Set it "
                "to the text of master.key in the data folder of the first machine."
            )
        return Context(self._settings, database, self._wake)

    def _wake(self) -> None:
        if self._worker:
            self._worker.wake()

    def _drain(self) -> None:
        """A second signal ends the wait. What is unfinished by then is resumed, here or elsewhere."""
        seconds = self._settings.drain_seconds
        log.info("Draining for up to %d s; a second signal stops at once", seconds)
        if self._worker:
            self._worker.drain()
        deadline = time.monotonic() + seconds
        time.sleep(_SETTLE_SECONDS)
        while self._worker and self._worker.busy and time.monotonic() < deadline:
            with suppress(queue.Empty):
                self._events.get(timeout=_DRAIN_LOOK_SECONDS)
                return
