"""Reads a file on a web server at random, by range requests, and only in one version."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import BinaryIO, NamedTuple

from reelastic import outbound
from reelastic.outbound import Client, Endpoint
from reelastic.retry import Backoff
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Location
from reelastic.spec.scope import Scope
from reelastic.spec.sources import Source
from reelastic.storage.bucket import CHANGED, READING, ObjectInfo
from reelastic.storage.reader import read_ahead
from reelastic.storage.sealed_urls import unseal_url

_HEAD_BYTES = 4096
_CONTENT_RANGE = re.compile(r"bytes[ =]([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd")


class _Version(NamedTuple):
    """What each reply says of the whole file."""

    size: int
    validator: str  # its ETag, or else its date; a server may give neither


class _Reply(NamedTuple):
    data: bytes
    version: _Version
    headers: Mapping[str, str]


class WebFile:
    """It is read as a bucket is, and has one object. Making it checks the host and the scope."""

    def __init__(self, settings: Settings, file: Location, scope: Scope | None) -> None:
        self._endpoint = outbound.allowed(settings, unseal_url(settings, file.url or ""))
        if scope and not scope.covering(file.bucket, file.key, write=False):
            raise JobError(READING, scope.refusal(write=False), bucket=file.bucket, key=file.key)
        self._backoff = Backoff(timeout=settings.retry_seconds)

    def stat(self, key: str) -> ObjectInfo:
        return self._look(None)[0]

    def source(self, key: str, version: str | None = None) -> Source:
        return _Pinned(self._endpoint, self._look(version)[1], self._backoff)

    def require_complete(self, key: str, version: str, quiet_seconds: float = 0) -> None:
        self._look(version)

    def _look(self, wanted: str | None) -> tuple[ObjectInfo, _Version]:
        """By GET, since a signed URL holds for one method."""
        with self._endpoint.connect() as client:
            head = self._backoff.run(
                lambda: _get(self._endpoint, client, 0, _HEAD_BYTES), outbound.is_transient
            )
        size, validator = head.version
        if not (version := head.headers.get("ETag", "")).startswith('"'):
            # Only a strong ETag promises the same bytes, so the first ones stand in for it.
            version = f"{size}-{zlib.crc32(head.data + validator.encode()):08x}"
        if wanted not in (None, version):
            raise self._endpoint.error(Fault.HTTP_TRANSFER, CHANGED)
        date = parsedate_tz(head.headers.get("Last-Modified"))
        kind = head.headers.get("Content-Type")
        return ObjectInfo(size, version, date and mktime_tz(date), kind), head.version


@dataclass(frozen=True)
class _Pinned:
    endpoint: Endpoint
    version: _Version
    backoff: Backoff

    def open(self) -> BinaryIO:
        client = self.endpoint.connect()

        def attempt(start: int, length: int) -> bytes:
            # Each reply is compared, as many servers ignore If-Match and none takes a weak ETag.
            reply = _get(self.endpoint, client, start, length)
            if reply.version != self.version:
                raise self.endpoint.error(Fault.HTTP_TRANSFER, CHANGED)
            return reply.data

        def get(start: int, length: int) -> bytes:
            data = b""
            while len(data) < length:  # a server may give less than it is asked for
                rest = partial(attempt, start + len(data), length - len(data))
                data += self.backoff.run(rest, outbound.is_transient)
            return data

        return read_ahead(self.version.size, get, client.close)


def _get(endpoint: Endpoint, client: Client, start: int, length: int) -> _Reply:
    """At least one byte, unless the file ends before `start`."""
    asked = {"Range": f"bytes={start}-{start + length - 1}", "Accept-Encoding": "identity"}
    with client.request("GET", asked, also=(416,)) as reply:
        if reply.status == 416:
            return _Reply(b"", _Version(0, ""), {})
        headers = reply.headers
        if (coding := headers.get("Content-Encoding", "").lower()) in _COMPRESSIONS:
            cause = f"The server sends it only compressed with {coding}; store it uncompressed."
            raise endpoint.error(Fault.HTTP_OTHER, cause)
        if not (found := _extent(reply.status, headers, start, length)):
            cause = "Serve the file with support for the Range header, or put it in a bucket."
            raise endpoint.error(Fault.HTTP_NO_RANGES, cause)
        count, size = found
        if len(data := reply.read(count + 1)) != count:
            raise client.broken_off()
        validator = headers.get("ETag", "").removeprefix("W/") or headers.get("Last-Modified", "")
        return _Reply(data, _Version(size, validator), headers)


def _extent(
    status: int, headers: Mapping[str, str], start: int, length: int
) -> tuple[int, int] | None:
    """The lengths of the reply's body and of the file. None unless the body begins the range."""
    if status == 206 and (match := _CONTENT_RANGE.fullmatch(headers.get("Content-Range", ""))):
        first, last, size = map(int, match.groups())
        fits = first == start and first <= last < min(size, start + length)
        return (last + 1 - first, size) if fits else None
    # A range that covers the whole file may be answered as if there were none.
    whole = headers.get("Content-Length", "")
    if status == 200 and start == 0 and whole.isdecimal() and int(whole) <= length:
        return int(whole), int(whole)
    return None
