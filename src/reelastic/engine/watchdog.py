"""The limits on a media process's memory and time."""

import contextlib
import time

from reelastic.engine.failures import out_of_memory
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError

TICK = 0.1  # seconds between looks at a busy process


class Gauge:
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

    def __init__(self, settings: Settings, seconds: float, gauge: Gauge) -> None:
        self._settings = settings
        self._seconds = seconds
        self._gauge = gauge
        self._looked = time.monotonic()
        self._elapsed = self._quiet = self._activity = 0.0

    def look(self) -> None:
        now = time.monotonic()
        if now - self._looked < TICK:
            return
        # A longer gap is ours, not the process's: we were suspended, or kept waiting.
        step = min(now - self._looked, 5 * TICK)
        activity = self._gauge.activity()
        self._elapsed += step
        self._quiet = self._quiet + step if activity == self._activity else 0
        self._looked, self._activity = now, activity

        if self._gauge.memory() > self._settings.task_memory_bytes:
            raise out_of_memory()
        if self._quiet > self._settings.task_stall_seconds:
            raise JobError(
                Fault.OVER_LIMIT,
                cause=f"Processing the media made no progress for "
                f"{self._settings.task_stall_seconds} seconds; check the input, or raise "
                "REELASTIC_TASK_STALL_SECONDS.",
            )
        if self._elapsed > self._seconds:
            raise JobError(
                Fault.OVER_LIMIT,
                cause=f"Processing the media passed its time limit of {self._seconds:.0f} "
                "seconds; check the input, or raise REELASTIC_TASK_STALL_SECONDS, on which the "
                "limit is based.",
            )
