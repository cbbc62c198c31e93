"""Limits the rate of requests that one process takes."""

import time
from collections import defaultdict

from reelastic.refusals import ApiError, Refusal
from reelastic.settings import Settings

# The original's rates and bursts, which held for a whole account.
_AWS_RATES = {"CreateJob": (2, 100), "ReadJob": (4, 50)}


class Bucket:
    def __init__(self, rate: int, burst: int) -> None:
        self._rate, self._burst = rate, burst
        self._tokens = float(burst)
        self._filled = float("-inf")

    def take(self, now: float) -> bool:
        self._tokens = min(self._burst, self._tokens + (now - self._filled) * self._rate)
        self._filled = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class Throttle:
    def __init__(self, settings: Settings) -> None:
        self._by_key: dict[str, Bucket] = defaultdict(
            lambda: Bucket(settings.request_rate, settings.request_burst)
        )
        rates = _AWS_RATES if settings.limits == "aws" else {}
        self._by_operation = {name: Bucket(*rate) for name, rate in rates.items()}

    def admit(self, key_id: str, operation: str) -> None:
        now = time.monotonic()
        shared = self._by_operation.get(operation)
        if not self._by_key[key_id].take(now) or (shared and not shared.take(now)):
            raise ApiError(Refusal.THROTTLED)
