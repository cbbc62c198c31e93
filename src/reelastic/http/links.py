"""What is under /links/: uploads are taken here, and reads go to a process of their own."""

import asyncio
import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from reelastic.http.authentication import Authenticator
from reelastic.http.handover import LONGEST_HEAD, Handover
from reelastic.http.link_access import (
    HEADERS,
    JSON_HEADERS,
    LinkAccess,
    Refused,
    key_in,
    refusal_of,
)
from reelastic.http.link_reader import parse_request
from reelastic.refusals import Refusal
from reelastic.service.context import Context
from reelastic.service.files import interactive_bucket
from reelastic.service.link_files import content_type
from reelastic.service.links import ROOT, Link
from reelastic.service.uploads import IncomingFile, largest_upload
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.bucket import BLOCK, Bucket, Upload
from reelastic.storage.buckets import open_bucket

log = logging.getLogger(__name__)

T = TypeVar("T")

_METHODS = "GET, HEAD, PUT, OPTIONS"
_PREFLIGHT = {
    "Access-Control-Allow-Methods": _METHODS,
    "Access-Control-Allow-Headers": "*",
    "Access-Control-Max-Age": "7200",
}
_OF_READING = (b"if-", b"range", b"connection", b"content-length", b"transfer-encoding")
_STALL_SECONDS = 120
_THREADS = 16


class Links:
    def __init__(
        self, context: Context, draining: threading.Event, authenticator: Authenticator
    ) -> None:
        self._settings, self._draining = context.settings, draining
        self._access = LinkAccess(context, authenticator)
        self._threads = ThreadPoolExecutor(_THREADS, "uploads")
        self._handover: Handover | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            match scope["method"]:
                case "GET" | "HEAD":
                    await self._hand_over(scope, receive, send)
                    return
                case "PUT":
                    response = await self._upload(Request(scope, receive))
                case "OPTIONS":
                    response = Response(None, 204, _PREFLIGHT)
                case _:
                    raise Refused(405, "Read with GET. Upload with PUT, the file being the body.")
        except ClientDisconnect:
            return
        except (Exception, asyncio.CancelledError) as error:
            refusal = refusal_of(error)
            response = Response(refusal.body, refusal.status, JSON_HEADERS | {"Allow": _METHODS})
        response.headers.update(HEADERS)
        await response(scope, receive, send)

    async def _hand_over(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, version = scope["method"].encode(), scope["http_version"].encode()
        lines = [b"%s %s HTTP/%s" % (method, scope["raw_path"], version), b"host: reelastic"]
        lines += [b": ".join(pair) for pair in scope["headers"] if pair[0].startswith(_OF_READING)]
        head = b"\r\n".join([*lines, b"", b""])
        if len(head) > LONGEST_HEAD // 2 or not (request := parse_request(head)):
            raise Refused(400, "The request is too long, has a body, or is malformed.")
        if not self._handover:  # a stray request must not cost the readers' memory
            await self._access.admit(request.token, "read")
        self._handover = self._handover or Handover(self._settings)
        await self._handover.give(send, head)
        while (await receive())["type"] != "http.disconnect":
            pass  # uvicorn would log a request that ends unanswered

    async def _upload(self, request: Request) -> Response:
        if self._draining.is_set():
            raise Refused(503, Refusal.UNAVAILABLE.message)
        token, _, file = request.scope["path"].removeprefix(ROOT).partition("/")
        link = await self._access.admit(token, "upload")
        key, announced = key_in(link, file), int(request.headers.get("content-length", 0))
        if request.headers.get("content-type", "").startswith("multipart/form-data"):
            raise Refused(400, "Send the file itself as the body, not a form.")
        limit = min(link.max_bytes or 0, largest_upload(self._settings))
        _check_size(announced, limit)
        await self._run(lambda: self._check_target(link, announced))  # before the wait
        with closing(await self._run(lambda: IncomingFile(self._settings, announced))) as incoming:
            size = await self._receive(request, incoming, limit)
            await self._access.admit(token, "upload", begun=True)
            await self._run(lambda: self._store(link, incoming))
        about = {"access_key": link.access_key, "bucket": link.bucket, "key": key, "size": size}
        log.info("Uploaded through a link", extra=about)
        return JSONResponse({"bucket": link.bucket, "key": key, "size": size}, 201, JSON_HEADERS)

    async def _receive(self, request: Request, incoming: IncomingFile, limit: int) -> int:
        size, written = 0, 0
        blocks: list[bytes] = []
        body = request.stream()
        try:
            while block := await asyncio.wait_for(anext(body), _STALL_SECONDS):
                size += len(block)
                _check_size(size, limit)
                blocks.append(block)
                if size - written >= BLOCK:
                    await self._run(lambda: incoming.write(blocks))
                    blocks.clear()
                    written = size
        except TimeoutError:
            raise Refused(408, f"Nothing of the file came for {_STALL_SECONDS} s.") from None
        if not size:
            raise Refused(400, "The file is empty.")
        await self._run(lambda: incoming.write(blocks))
        return size

    def _check_target(self, link: Link, size: int) -> None:
        bucket = interactive_bucket(self._settings, link.bucket, link.role)
        _require_direct(bucket, link.path)
        taken = bucket.exists(link.path) and not link.overwrite
        # One of the same size may be this very file, sent again because a reply was lost.
        if taken and size and size != bucket.stat(link.path).size:
            raise bucket.error(Fault.EXISTS, link.path)

    def _store(self, link: Link, incoming: IncomingFile) -> None:
        bucket = open_bucket(self._settings, link.bucket, link.role)
        _require_direct(bucket, link.path)
        upload = Upload(link.path, incoming.path, content_type(link.path))
        try:
            bucket.put([upload], f"upload-{secrets.token_hex(6)}", overwrite=link.overwrite)
        except JobError as error:
            if error.failure.kind != Fault.EXISTS or not bucket.holds(upload):
                raise

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refused(413, f"The file is larger than {limit} bytes.")


def _require_direct(bucket: Bucket, key: str) -> None:
    if bucket.has_symlink(key):
        raise Refused(403, "A link does not follow symbolic links.")
