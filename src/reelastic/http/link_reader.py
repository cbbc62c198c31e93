"""A process that serves read links, so that players take no time from the API's.

It is given each connection that asks for a file, and gives it back at the first request for
anything else. It writes to the socket itself, because ASGI has no `sendfile`.
"""

import asyncio
import contextlib
import functools
import os
import pickle
import resource
import socket
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote

import uvloop
from msgspec.structs import replace

from reelastic import logs
from reelastic.db.database import open_database
from reelastic.http.authentication import Authenticator
from reelastic.http.handover import LONGEST_HEAD, Channel, writable
from reelastic.http.link_access import (
    HEADERS,
    JSON_HEADERS,
    LinkAccess,
    Refused,
    key_in,
    refusal_of,
)
from reelastic.service import link_files
from reelastic.service.context import Context
from reelastic.service.link_files import OpenFile
from reelastic.service.links import ROOT, Link

_VERSIONS = ("HTTP/1.0", "HTTP/1.1")
_BLOCK = 2 * 2**20  # sent before other connections get their turn
_S3_BLOCK = 2**19
_S3_THREADS = 32  # as many as its client keeps connections
_S3_RETRY_SECONDS = 3  # a player has retries of its own
# A cache serves a file for this long after it was replaced, or after the link's key was revoked.
_CACHE_SECONDS = 300
_FRESH_SECONDS = 5  # a program may still be writing a file that has just changed
_MORE = getattr(socket, "MSG_MORE", 0)


def _lines(headers: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items())


_STARTS = {each.value: f"HTTP/1.1 {each} {each.phrase}\r\n{_lines(HEADERS)}" for each in HTTPStatus}


class Request(NamedTuple):
    method: str
    token: str
    file: str
    headers: Mapping[str, str]
    keep_alive: bool


def parse_request(head: bytes) -> Request | None:
    """None unless it reads through a link, and has no body."""
    first, _, rest = head.decode("latin-1").partition("\r\n")
    words = first.split(" ")
    if len(words) != 3 or "\n" in first:
        return None
    method, target, version = words
    if method not in ("GET", "HEAD") or version not in _VERSIONS or not target.startswith(ROOT):
        return None
    if (headers := _parse_headers(rest)) is None:
        return None
    token, _, file = target.partition("?")[0].removeprefix(ROOT).partition("/")
    keep_alive = version == "HTTP/1.1" and "close" not in headers.get("connection", "").lower()
    return Request(method, token, unquote(file), headers, keep_alive)


@functools.lru_cache(maxsize=256)  # a player sends the same with each segment
def _parse_headers(text: str) -> Mapping[str, str] | None:
    lines = text.split("\r\n")[:-2]
    if text.count("\n") != len(lines) + 1:
        return None
    headers = {}
    for line in lines:
        name, _, value = line.partition(":")
        name, value = name.strip().lower(), value.strip()
        if name == "transfer-encoding" or (name == "content-length" and value != "0"):
            return None
        headers[name] = value
    return headers


@functools.lru_cache(maxsize=1024)
def _http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)


def _selection(headers: Mapping[str, str], file: OpenFile, modified: str) -> tuple[int, range]:
    """The status and the bytes to send, as RFC 9110, section 13.2.2, orders the conditions."""
    if (tags := headers.get("if-match", "*")) != "*" and file.etag not in tags:
        return 412, range(0)
    if tags := headers.get("if-none-match", ""):
        if tags == "*" or file.etag in tags:
            return 304, range(0)
    elif headers.get("if-modified-since") == modified:
        return 304, range(0)
    if "range" in headers and headers.get("if-range", modified) in (file.etag, modified):
        part = link_files.byte_range(headers["range"], file.size)
        if part is not None:
            return 206 if part else 416, part
    return 200, range(file.size)


class _Reader:
    def __init__(self, context: Context, channel: Channel) -> None:
        self.settings, self.channel = context.settings, channel
        self.access = LinkAccess(context, Authenticator(context))
        self.buckets = str(context.settings.data / "buckets")
        self.connections: dict[asyncio.Task[None], _Connection] = {}

    def take(self, client: socket.socket, unread: bytes) -> None:
        connection = _Connection(self, client)
        task = asyncio.create_task(connection.serve(unread))
        self.connections[task] = connection
        task.add_done_callback(self.connections.pop)

    async def close_idle(self, seconds: float) -> None:
        """One sweep costs less than a timer for each request."""
        while True:
            await asyncio.sleep(seconds / 10)
            for task, connection in self.connections.items():
                if connection.active_at < time.monotonic() - seconds:
                    task.cancel()


class _Connection:
    def __init__(self, reader: _Reader, client: socket.socket) -> None:
        self._reader, self._client = reader, client
        self._loop = asyncio.get_running_loop()
        self._replying = False
        self._waiter: asyncio.Future[None] | None = None
        self.active_at = time.monotonic()

    async def serve(self, unread: bytes) -> None:
        with self._client, contextlib.suppress(ConnectionError, TimeoutError):
            try:
                if unread := await self._serve_reads(unread):
                    self._stop_watching()
                    await self._reader.channel.give(self._client, unread)
            finally:
                self._stop_watching()

    async def _serve_reads(self, unread: bytes) -> bytes:
        """Gives the start of a request for something else, or nothing if the connection is done."""
        while True:
            while (end := unread.find(b"\r\n\r\n") + 4) < 4 and len(unread) < LONGEST_HEAD:
                await self._readable()
                try:
                    if not (more := self._client.recv(LONGEST_HEAD - len(unread))):
                        return b""
                except BlockingIOError:
                    continue
                unread += more
            if not (request := parse_request(unread[:end])):
                return unread
            unread, self._replying, self.active_at = unread[end:], False, time.monotonic()
            try:
                await self._answer(request)
            except (ConnectionError, TimeoutError):
                raise
            except Exception as error:
                refusal = refusal_of(error)
                if self._replying:  # only a body that is cut short can tell of it now
                    return b""
                await self._refuse(request, refusal)
            if not request.keep_alive:
                return b""

    def _readable(self) -> asyncio.Future[None]:
        """The socket stays watched between requests, which `sock_recv` would set up each time."""
        if self._waiter is None:
            self._loop.add_reader(self._client, self._wake)
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
        else:  # more came during a reply, and must wait
            self._stop_watching()

    def _stop_watching(self) -> None:
        if self._waiter:
            self._loop.remove_reader(self._client)
            self._waiter = None

    async def _answer(self, request: Request) -> None:
        link = await self._reader.access.admit(request.token, "read")
        key = key_in(link, request.file)
        if link_files.is_hls_key(key) and not link.hls_keys:
            raise Refused(403, "The link was made without hlsKeys, so it gives no stream's key.")
        in_s3 = self._reader.settings.storage == "s3"
        if in_s3:
            # Most requests are for a whole segment, which takes one call.
            plain = not any(name.startswith(("if-", "range")) for name in request.headers)
            file = await self._from_s3(link, key, body=plain and request.method == "GET")
        else:
            file = link_files.open_in_folder(self._reader.buckets, link.bucket, key)
        try:
            modified = _http_date(int(file.modified))
            status, span = _selection(request.headers, file, modified)
            sending = bool(span) and request.method == "GET"
            if in_s3 and sending and (file.content is None or status == 206):
                link_files.close(file)
                part = {"Range": f"bytes={span.start}-{span[-1]}", "IfMatch": file.etag}
                file = file._replace(content=(await self._from_s3(link, key, True, **part)).content)
            headers = _file_headers(link, key, file, status, span, in_s3)
            await self._start(request, status, f"{headers}Last-Modified: {modified}\r\n", sending)
            if sending:
                await self._send_body(request, file, span, in_s3)
        finally:
            link_files.close(file)

    async def _from_s3(self, link: Link, key: str, body: bool, **request: str) -> OpenFile:
        return await asyncio.to_thread(
            link_files.open_in_s3, self._reader.settings, link, key, body=body, **request
        )

    async def _send_body(self, request: Request, file: OpenFile, span: range, in_s3: bool) -> None:
        position = span.start
        while True:
            left = span.stop - position
            if in_s3:
                block = await asyncio.to_thread(file.content.read, _S3_BLOCK)
                await self._loop.sock_sendall(self._client, block)
                sent = len(block)
            else:
                try:
                    socket_number = self._client.fileno()
                    sent = os.sendfile(socket_number, file.content, position, min(left, _BLOCK))
                except BlockingIOError:
                    await writable(self._client)
                    continue
            if sent == left:
                return
            if not sent:
                raise ConnectionAbortedError("The file has shrunk")
            position, self.active_at = position + sent, time.monotonic()
            await asyncio.sleep(0)
            await self._reader.access.admit(request.token, "read", begun=True)

    async def _refuse(self, request: Request, refusal: Refused) -> None:
        body, sending = refusal.body, request.method == "GET"
        headers = _lines(JSON_HEADERS | {"Content-Length": str(len(body))})
        await self._start(request, refusal.status, headers, sending)
        if sending:
            await self._loop.sock_sendall(self._client, body)

    async def _start(self, request: Request, status: int, headers: str, more: bool) -> None:
        self._replying = True
        closing = "" if request.keep_alive else "Connection: close\r\n"
        date = _http_date(int(time.time()))
        head = f"{_STARTS[status]}Date: {date}\r\n{headers}{closing}\r\n".encode()
        try:
            sent = self._client.send(head, _MORE if more else 0)  # in one packet with the body
        except BlockingIOError:
            sent = 0
        if sent < len(head):
            await self._loop.sock_sendall(self._client, head[sent:])


def _file_headers(
    link: Link, key: str, file: OpenFile, status: int, span: range, in_s3: bool
) -> str:
    now = time.time()
    fresh = not in_s3 and abs(now - file.modified) < _FRESH_SECONDS
    if fresh or status >= 400 or link_files.is_hls_key(key):
        caching = "no-store"
    else:
        caching = f"public, max-age={max(0, min(link.expires - int(now) - 1, _CACHE_SECONDS))}"
    headers = f"ETag: {file.etag}\r\nCache-Control: {caching}\r\nAccept-Ranges: bytes\r\n"
    if status == 304:
        return headers
    kind = link_files.content_type(key)
    headers += f"Content-Type: {kind}\r\nContent-Length: {len(span)}\r\n"
    if kind == link_files.OPAQUE or kind.endswith("+xml"):  # a browser would render XML
        headers += "Content-Disposition: attachment\r\n"
    if status in (206, 416):
        part = f"{span.start}-{span[-1]}" if span else "*"
        headers += f"Content-Range: bytes {part}/{file.size}\r\n"
    return headers


async def _run(context: Context, line: socket.socket, idle_seconds: float) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_S3_THREADS))
    loop.add_reader(sys.stdin.fileno(), os._exit, 0)  # it closes when the server ends
    channel = Channel(line)
    reader = _Reader(context, channel)
    channel.listen(reader.take)
    await reader.close_idle(idle_seconds)


def main() -> None:
    settings, idle_seconds = pickle.load(sys.stdin.buffer)
    settings = replace(settings, retry_seconds=min(settings.retry_seconds, _S3_RETRY_SECONDS))
    logs.configure(settings.log_level)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # each player takes two descriptors
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    context = Context(settings, open_database(settings))
    uvloop.run(_run(context, socket.socket(fileno=int(sys.argv[1])), idle_seconds))
