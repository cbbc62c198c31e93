"""One media process, as its parent sees it: calls, limits and death."""

import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from reelastic.engine.failures import CancelToken, out_of_memory
from reelastic.engine.sandbox import child
from reelastic.engine.sandbox.launch import launch
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError, need

_START_SECONDS = 120
TICK = 0.1  # seconds between looks at a busy process


class ProcessMeter:
    """Measures a process. What cannot be measured, as after its end, is zero."""

    def __init__(self, pid: int) -> None:
        import psutil  # loads while the first process starts

        self._unknown = contextlib.suppress(psutil.Error, AttributeError)
        with self._unknown:
            self._process = psutil.Process(pid)

    def memory(self) -> int:
        with self._unknown:
            return int(self._process.memory_info().rss)
        return 0

    def activity(self) -> float:
        """Grows while it reads, writes or reports; where that is not counted, while it runs."""
        with self._unknown:
            counters = self._process.io_counters()
            if moved := counters.read_chars + counters.write_chars:
                return float(moved)
        with self._unknown:
            return float(self._process.cpu_times().user)
        return 0


class Watchdog:
    """Watches one call, and raises 9001 when it passes a limit."""

    def __init__(self, settings: Settings, seconds: float, meter: ProcessMeter) -> None:
        self._settings = settings
        self._seconds = seconds
        self._meter = meter
        self._looked = time.monotonic()
        self._elapsed = self._quiet = self._activity = 0.0

    def look(self) -> None:
        now = time.monotonic()
        if now - self._looked < TICK:
            return
        # A longer gap is ours, not the process's: we were suspended, or kept waiting.
        step = min(now - self._looked, 5 * TICK)
        activity = self._meter.activity()
        self._elapsed += step
        self._quiet = self._quiet + step if activity == self._activity else 0
        self._looked, self._activity = now, activity

        if self._meter.memory() > self._settings.task_memory_bytes:
            raise out_of_memory()
        if self._quiet > self._settings.task_stall_seconds:
            raise JobError(
                Fault.OVER_LIMIT,
                cause=f"Processing the media made no progress for "
                f"{self._settings.task_stall_seconds} seconds; check the input, or raise "
                "REELASTIC_TASK_STALL_SECONDS.",
                reason="timeout",
            )
        if self._elapsed > self._seconds:
            raise JobError(
                Fault.OVER_LIMIT,
                cause=f"Processing the media passed its time limit of {self._seconds:.0f} "
                "seconds; check the input, or raise REELASTIC_TASK_STALL_SECONDS, on which the "
                "limit is based.",
                reason="timeout",
            )


class Crashed(Exception):
    """The process died in the middle of a call."""


@dataclass(frozen=True)
class CallOptions:
    """The parent's part in a call."""

    cancel: CancelToken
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
        self._meter = ProcessMeter(self._popen.pid)
        with contextlib.suppress(EOFError, OSError):  # its first call reports the crash
            if self._connection.poll(_START_SECONDS):
                self.came_up = isinstance(self._connection.recv(), child.Ready)

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    @property
    def memory(self) -> int:
        return self._meter.memory()

    def call(self, call: child.Call, options: CallOptions) -> object:
        """After an exception, `in_call` says whether the process was left in the middle."""
        self.in_call = True
        if not self.came_up:
            raise Crashed("it did not start")
        try:
            self._connection.send(call)
            answer = self._attend(options)
        except (EOFError, ConnectionError):
            raise Crashed(_ending(self.kill())) from None
        self.in_call = False
        return need(answer)

    def _attend(self, options: CallOptions) -> object:
        watchdog = Watchdog(self._settings, options.seconds, self._meter)
        while True:
            options.cancel.check()
            match self._connection.recv() if self._connection.poll(TICK) else None:
                case child.Returned(value):
                    return value
                case child.Progress(fraction):
                    options.progress(fraction)
                case child.Logged(logger, level, text):
                    logging.getLogger(logger).log(level, "%s", text)
            watchdog.look()

    def kill(self) -> int:
        if self._popen.returncode is None:  # until it is reaped, the group's number is its own
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)  # with any program that it runs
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
