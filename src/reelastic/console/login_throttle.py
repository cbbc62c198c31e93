"""Slows down guessing at sign-in."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

_FREE_TRIES = 5
_FIRST_WAIT, _LONGEST_WAIT = 15, 900  # seconds
_MOST_REMEMBERED = 10_000


class LoginThrottle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tries: OrderedDict[Hashable, tuple[int, float]] = OrderedDict()

    def wait(self, who: Hashable, now: float) -> float:
        """Seconds until a try is allowed. With none, this counts as a failure until `forgive`."""
        with self._lock:
            count, allowed_at = self._tries.get(who, (0, now))
            if now < allowed_at:
                return allowed_at - now
            beyond = count + 1 - _FREE_TRIES
            pause = min(_FIRST_WAIT * 2**beyond, _LONGEST_WAIT) if beyond >= 0 else 0
            self._tries[who] = count + 1, now + pause
            self._tries.move_to_end(who)
            if len(self._tries) > _MOST_REMEMBERED:
                self._tries.popitem(last=False)
            return 0

    def forgive(self, who: Hashable) -> None:
        with self._lock:
            self._tries.pop(who, None)
