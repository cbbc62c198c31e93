"""Sends signed requests over many connections, cheaply enough that the server is the limit."""

import asyncio
import json
import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import uvloop

from benchmarks.usage import RunFailed
from tests.support.wire import sign


class Load(NamedTuple):
    requests: int
    rate: float
    p99_millis: float


def signed_request(url: str, method: str, body: object = None) -> bytes:
    parts = urlsplit(url)
    data = b"" if body is None else json.dumps(body).encode()
    headers = sign(url, method, data) | {"Host": parts.netloc, "Content-Length": str(len(data))}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {parts.path} HTTP/1.1\r\n{head}\r\n".encode() + data


def run_load(url: str, requests: Iterator[bytes], connections: int, seconds: float) -> Load:
    """Each connection sends its next request once it has the last one's reply."""
    address = urlsplit(url)
    waits: list[float] = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (sent := time.perf_counter()) < started + seconds:
            writer.write(next(requests))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if not head.startswith(b"http/1.1 2"):
                raise RunFailed(f"A request was refused: {body.decode()}")
            waits.append(time.perf_counter() - sent)
        writer.close()

    async def clients() -> None:
        await asyncio.gather(*(client() for _ in range(connections)))

    started = time.perf_counter()
    uvloop.run(clients())
    rate = len(waits) / (time.perf_counter() - started)
    return Load(len(waits), rate, statistics.quantiles(waits, n=100)[-1] * 1000)
