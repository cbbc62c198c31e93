"""Passes open connections between the server and the processes that serve read links."""

import asyncio
import contextlib
import logging
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from starlette.types import Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reelastic.host import cores
from reelastic.settings import Settings

log = logging.getLogger(__name__)

LONGEST_HEAD = 16 * 1024

_MOST_READERS = 2  # each takes about 35 MiB, and one alone is held to a core
_BUFFER_BYTES = 2**20
_DRAIN_LOOK_SECONDS = 0.01
_MAIN = "from reelastic.http.link_reader import main; main()"


async def writable(connection: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_writer(connection, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_writer(connection)


class Channel:
    """Each datagram is a connection, with the bytes that were read from it and not answered."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        line.setblocking(False)
        for buffer in (socket.SO_SNDBUF, socket.SO_RCVBUF):
            line.setsockopt(socket.SOL_SOCKET, buffer, _BUFFER_BYTES)
        self._turn = asyncio.Lock()

    async def give(self, client: socket.socket, unread: bytes) -> None:
        async with self._turn:
            while True:
                try:
                    socket.send_fds(self._line, [unread], [client.fileno()])
                    return
                except BlockingIOError:
                    await writable(self._line)

    def listen(self, take: Callable[[socket.socket, bytes], None]) -> None:
        def receive() -> None:
            with contextlib.suppress(BlockingIOError):
                unread, descriptors, _, _ = socket.recv_fds(self._line, LONGEST_HEAD, 1)
                for descriptor in descriptors:  # none if this process has too many files open
                    client = socket.socket(fileno=descriptor)
                    client.setblocking(False)
                    take(client, unread)

        asyncio.get_running_loop().add_reader(self._line, receive)


class _Resumed(HttpToolsProtocol):
    unread = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.data_received(self.unread)


class Handover:
    """The server's side. It starts the processes at the first request, and again any that died."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # We keep both ends, so that what waits in the line is there for the next process.
        ours, self._theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._channel = Channel(ours)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._readers = min(cores(), _MOST_READERS)
        self._server: dict[str, Any] = {}
        self._resuming: set[asyncio.Task[Any]] = set()

    async def give(self, send: Send, head: bytes) -> None:
        """Takes the connection of an unanswered request away from uvicorn. `head` restates it."""
        transport = send.__self__.transport  # type: ignore[attr-defined]
        if transport.is_closing():
            return
        protocol = transport.get_protocol()
        if not self._server:
            names = ("config", "server_state", "app_state")
            self._server = {name: getattr(protocol, name) for name in names}
            self._channel.listen(self._resume)
        self._ensure_processes()
        if protocol.pipeline:  # uvicorn has read further requests, which the client must repeat
            head = head[:-2] + b"connection: close\r\n\r\n"
        transport.pause_reading()
        while not transport.is_closing() and transport.get_write_buffer_size():
            await asyncio.sleep(_DRAIN_LOOK_SECONDS)  # the reply before this one
        if transport.is_closing():
            return
        with socket.socket(fileno=socket.dup(transport.get_extra_info("socket").fileno())) as copy:
            transport.abort()
            await self._channel.give(copy, head)

    def _ensure_processes(self) -> None:
        """They share the line, and whichever is free takes the next connection."""
        for process in [each for each in self._processes if each.poll() is not None]:
            log.warning("A process that serves links ended with %d", process.returncode)
            self._processes.remove(process)
        while len(self._processes) < self._readers:
            self._processes.append(self._start_process())

    def _start_process(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN, str(self._theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[self._theirs.fileno()],
            process_group=0,  # Ctrl-C is for the server, and players go on while it drains
        )
        assert process.stdin
        idle_seconds = self._server["config"].timeout_keep_alive
        process.stdin.write(pickle.dumps((self._settings, idle_seconds)))
        return process

    def _resume(self, client: socket.socket, unread: bytes) -> None:
        protocol = _Resumed(**self._server)
        protocol.unread = unread
        loop = asyncio.get_running_loop()
        task = asyncio.create_task(loop.connect_accepted_socket(lambda: protocol, client))
        self._resuming.add(task)
        task.add_done_callback(self._resuming.discard)
