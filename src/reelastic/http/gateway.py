"""Takes a request through routing, signature, throttle and parsing to its operation."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from urllib.parse import unquote

import msgspec

from reelastic.http.authentication import Authenticator
from reelastic.http.boundary import Call, Reply
from reelastic.http.executors import Batcher, Executor
from reelastic.refusals import ApiError, Refusal
from reelastic.service.api import Api, Batched, Request, Route
from reelastic.service.context import Context
from reelastic.settings import Settings

_LARGE_BODY = 32 * 1024  # checking more than this would hold up the event loop
_SDK_TIMEOUT_SECONDS = 60
_VERSION = re.compile(r"/(\d{4}-\d\d-\d\d)/")

Start = Callable[[Request], Awaitable[object]]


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


class Gateway:
    """The APIs share its keys, rates and threads."""

    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        authenticator: Authenticator,
        throttle: Throttle,
        versions: Collection[str],
    ) -> None:
        self._context, self._draining, self._versions = context, draining, versions
        self._authenticator, self._throttle = authenticator, throttle
        self._parsing = Executor("parse", threads=1)
        self._executors = {
            "read": Executor("read", threads=4),
            "write": Executor("write", threads=4),
            "outside": Executor("outside", threads=8, deadline=_SDK_TIMEOUT_SECONDS - 5),
        }

    def handler(self, api: Api) -> Callable[[Call], Awaitable[Reply]]:
        routes: dict[str, list[tuple[re.Pattern[str], Route, Start]]] = defaultdict(list)
        for each in api.routes:
            path = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", each.path) + "/?")
            routes[each.method].append((path, each, self._starter(each)))

        async def handle(call: Call) -> Reply:
            for pattern, route, start in routes.get(call.method, ()):
                if match := pattern.fullmatch(call.path):
                    in_path = {name: unquote(value) for name, value in match.groupdict().items()}
                    return await self._answer(call, api, route, start, in_path)
            version = _VERSION.match(call.path)
            if version and version[1] not in self._versions:
                supported = " or ".join(self._versions)
                raise ApiError(Refusal.WRONG_VERSION, version=version[1], supported=supported)
            raise ApiError(Refusal.UNKNOWN_OPERATION)

        return handle

    def _starter(self, route: Route) -> Start:
        if isinstance(handler := route.handler, Batched):
            return Batcher(route.operation, partial(handler.answer, self._context)).submit
        executor, answer = self._executors[handler.work], handler.answer
        return lambda request: executor.run(partial(answer, self._context, request))

    async def _answer(
        self, call: Call, api: Api, route: Route, start: Start, in_path: dict[str, str]
    ) -> Reply:
        call.operation = route.operation
        if self._draining.is_set():
            raise ApiError(Refusal.UNAVAILABLE)
        key, body = await self._authenticator.signed(call)
        self._throttle.admit(key.id, route)
        parse = partial(route.parse, body, dict(call.query) | in_path)
        members = await self._parsing.run(parse) if len(body) > _LARGE_BODY else parse()
        call.about |= api.about(route.operation, members)
        response = await start(Request(key, members, call.headers))
        call.about |= api.about(route.operation, response)
        return Reply(route.status, msgspec.json.encode(response))
