"""The boundary of every request: it gets its ID here, is counted, and any failure gets its code."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import parse_qsl
from uuid import uuid4

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from reelastic.db import metrics
from reelastic.db.database import (
    Database,
    DatabaseBusy,
    DatabaseError,
    DatabaseFull,
    DatabaseUnavailable,
)
from reelastic.db.tables import DamagedRecord
from reelastic.http.executors import Executor
from reelastic.refusals import ApiError, ErrorReply, Refusal

_STORING_SECONDS = 5


log = logging.getLogger(__name__)

_FAULTS: dict[type[Exception], Refusal] = {
    DatabaseBusy: Refusal.DATABASE_BUSY,
    DatabaseUnavailable: Refusal.UNAVAILABLE,
    DatabaseFull: Refusal.WRITE_FAILED,
    DamagedRecord: Refusal.BAD_RECORD,
}
_THROTTLES = (Refusal.THROTTLED, Refusal.DATABASE_BUSY)


class RequestCounts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._executor = Executor("counts", threads=1)
        self._counts: Counter[metrics.Series] = Counter()

    def count(
        self, operation: str | None, code: str | None = None, throttled: bool = False
    ) -> None:
        if operation is None:
            return
        self._counts["requests", (operation,)] += 1
        if throttled:
            self._counts["throttles", (operation,)] += 1
        elif code is not None:
            self._counts["errors", (operation, code)] += 1

    async def store(self) -> None:
        """Returns after any earlier call's counts are stored too."""
        counts, self._counts = self._counts, Counter()

        def add() -> None:
            if counts:
                with self._database.writing() as connection:
                    metrics.add(connection, counts)

        try:
            await self._executor.run(add)
        except DatabaseError:
            self._counts += counts  # for the next time

    async def keep_storing(self) -> None:
        while True:
            await asyncio.sleep(_STORING_SECONDS)
            await self.store()


class Call:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.id = str(uuid4())
        self.method: str = scope["method"]
        # Still escaped: that is how it was signed, and an escaped slash is part of an ID.
        self.path: str = scope["raw_path"].decode("latin-1")
        query: str = scope["query_string"].decode("latin-1")
        self.query = parse_qsl(query, keep_blank_values=True) if query else []
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value
        self.operation: str | None = None
        self.about: dict[str, str] = {}  # for the log
        self._receive = receive

    async def body(self, maximum: int) -> bytes:
        if int(self.headers.get("content-length", 0)) > maximum:
            raise ApiError(Refusal.TOO_LARGE, maximum=maximum)
        body = bytearray()
        while True:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            if len(body) > maximum:
                raise ApiError(Refusal.TOO_LARGE, maximum=maximum)
            if not message.get("more_body"):
                return bytes(body)


class _Cased(bytes):
    """A header's name that uvicorn leaves as it is: some older SDKs look it up by its case."""

    def lower(self) -> bytes:
        return self


_REQUEST_ID, _ERROR_TYPE = _Cased(b"x-amzn-RequestId"), _Cased(b"x-amzn-ErrorType")


class Reply(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"
    headers: tuple[tuple[bytes, bytes], ...] = ()


def refusal_for(error: Exception) -> ApiError:
    """What the caller is told. Of a fault, that is its kind and nothing more."""
    if isinstance(error, ApiError):
        return error
    cause = (
        "The database's disk is full or cannot be written to."
        if isinstance(error, DatabaseFull)
        else ""
    )
    return ApiError(_FAULTS.get(type(error), Refusal.UNEXPECTED), cause)


class Boundary:
    """Makes an ASGI application of a handler."""

    def __init__(
        self,
        handler: Callable[[Call], Awaitable[Reply]],
        counts: RequestCounts,
        error_reply: Callable[[ApiError], ErrorReply],
    ) -> None:
        self._handler = handler
        self._counts = counts
        self._error_reply = error_reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call(scope, receive)
        try:
            reply = await self._handler(call)
            self._counts.count(call.operation)
            _log(logging.DEBUG if call.method == "GET" else logging.INFO, call, "Answered")
        except ClientDisconnect:
            return
        except Exception as error:
            reply = self._refuse(call, error)
        headers = [
            (_REQUEST_ID, call.id.encode()),
            (b"Content-Type", reply.content_type.encode()),
            (b"Content-Length", b"%d" % len(reply.body)),
            *reply.headers,
        ]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})

    def _refuse(self, call: Call, error: Exception) -> Reply:
        refusal = refusal_for(error)
        status, code, body = self._error_reply(refusal)
        self._counts.count(call.operation, code, refusal.refusal in _THROTTLES)
        call.about["code"] = code
        if error is refusal:
            # Its message may quote the request, keys and all.
            _log(logging.INFO, call, "Refused")
        elif isinstance(error, DatabaseError):
            _log(logging.WARNING, call, f"The database failed: {error}")
        else:
            _log(logging.ERROR, call, "Failed", error)
        return Reply(status, msgspec.json.encode(body), headers=((_ERROR_TYPE, code.encode()),))


def _log(level: int, call: Call, message: str, error: Exception | None = None) -> None:
    if log.isEnabledFor(level):
        extra = {"request_id": call.id, "operation": call.operation, **call.about}
        log.log(level, message, extra=extra, exc_info=error)
