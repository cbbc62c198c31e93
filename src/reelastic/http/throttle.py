"""Limits the rate of requests that one process takes."""

import time
from collections import defaultdict

from reelastic.refusals import ApiError, Refusal
from reelastic.service.api import Route
from reelastic.settings import Settings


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
        self._as_aws = settings.limits == "aws"
        self._by_operation: dict[str, Bucket] = {}

    def admit(self, key_id: str, route: Route | None = None) -> None:
        now, shared = time.monotonic(), None
        if self._as_aws and route and route.aws_rate:
            shared = self._by_operation.setdefault(route.operation, Bucket(*route.aws_rate))
        if not self._by_key[key_id].take(now) or (shared and not shared.take(now)):
            raise ApiError(Refusal.THROTTLED)
