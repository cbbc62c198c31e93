"""The one error boundary: every reply gets its request ID here, and every failure its code."""

import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from reelastic.db.database import DatabaseBusy, DatabaseError, DatabaseFull, DatabaseUnavailable
from reelastic.db.tables import DamagedRecord
from reelastic.http.call import Call
from reelastic.http.request_counts import RequestCounts
from reelastic.refusals import ApiError, ErrorReply, Refusal

log = logging.getLogger(__name__)

_FAULTS: dict[type[Exception], Refusal] = {
    DatabaseBusy: Refusal.DATABASE_BUSY,
    DatabaseUnavailable: Refusal.UNAVAILABLE,
    DatabaseFull: Refusal.WRITE_FAILED,
    DamagedRecord: Refusal.BAD_RECORD,
}
_THROTTLES = (Refusal.THROTTLED, Refusal.DATABASE_BUSY)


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
