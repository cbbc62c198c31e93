"""The one policy for transient faults: exponential back-off with jitter."""

import itertools
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Backoff:
    """In seconds. Pauses double from `first` to `longest`; trying ends after `timeout`."""

    first: float = 0.1
    longest: float = 5
    timeout: float = 60

    def pause(self, failures: int) -> float:
        """The wait after so many failures in a row. Jitter keeps callers from acting in step."""
        ceiling = min(self.longest, self.first * 2.0 ** min(failures - 1, 64))
        return random.uniform(ceiling / 2, ceiling)

    def run(self, action: Callable[[], T], is_transient: Callable[[Exception], bool]) -> T:
        """Repeats `action` through transient faults; raises any other, or the last, as it is."""
        deadline = None
        failures = itertools.count(1)
        while True:
            try:
                return action()
            except Exception as error:
                # Counted from the first fault, so that a long transfer gets its tries too.
                deadline = deadline or time.monotonic() + self.timeout
                if not is_transient(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(self.pause(next(failures)))
