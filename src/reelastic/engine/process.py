"""One media process, as its parent sees it: calls, limits and death."""

import contextlib
import logging
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from reelastic.engine import messages
from reelastic.engine.failures import need
from reelastic.engine.halting import Halt
from reelastic.engine.launching import launch
from reelastic.engine.watchdog import TICK, Gauge, Watchdog
from reelastic.settings import Settings

_START_SECONDS = 120


class Crashed(Exception):
    """The process died in the middle of a call."""


@dataclass(frozen=True)
class Errand:
    """The parent's part in a call."""

    halt: Halt
    seconds: float  # the time limit
    progress: Callable[[float], None] = lambda fraction: None


class Process:
    def __init__(self, settings: Settings, niceness: int) -> None:
        self._settings = settings
        self.came_up = False
        self.in_call = False
        self._popen, line = launch()
        self._connection = Connection(line.detach())
        with contextlib.suppress(ProcessLookupError):
            priority = os.getpriority(os.PRIO_PROCESS, 0) + niceness
            os.setpriority(os.PRIO_PROCESS, self._popen.pid, priority)

    def wait_until_up(self) -> None:
        self._gauge = Gauge(self._popen.pid)
        with contextlib.suppress(EOFError, OSError):  # its first call reports the crash
            if self._connection.poll(_START_SECONDS):
                self.came_up = isinstance(self._connection.recv(), messages.Ready)

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    @property
    def memory(self) -> int:
        return self._gauge.memory()

    def call(self, call: messages.Call, errand: Errand) -> object:
        """After an exception, `in_call` says whether the process was left in the middle."""
        self.in_call = True
        if not self.came_up:
            raise Crashed("it did not start")
        try:
            self._connection.send(call)
            answer = self._attend(errand)
        except (EOFError, ConnectionError):
            raise Crashed(_ending(self.kill())) from None
        self.in_call = False
        return need(answer)

    def _attend(self, errand: Errand) -> object:
        watchdog = Watchdog(self._settings, errand.seconds, self._gauge)
        while True:
            errand.halt.check()
            match self._connection.recv() if self._connection.poll(TICK) else None:
                case messages.Returned(value):
                    return value
                case messages.Progress(fraction):
                    errand.progress(fraction)
                case messages.Logged(logger, level, text):
                    logging.getLogger(logger).log(level, "%s", text)
            watchdog.look()

    def kill(self) -> int:
        self._popen.kill()
        return self._popen.wait()

    def close(self) -> None:
        self.kill()
        self._connection.close()
        if self._popen.stdin:
            self._popen.stdin.close()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "it was killed, as the system does when memory runs out"
    return f"signal {-status}" if status < 0 else f"exit status {status}"
