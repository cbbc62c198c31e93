"""A seekable file over anything that can give a range of bytes."""

import errno
import io
import os
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

Fetch = Callable[[int, int], bytes]  # from a start, at least one byte and at most a length

_BLOCK = 2**19
_MOST_AHEAD = 8
_MOST_KEPT = 32


class RangeReader(io.RawIOBase):
    def __init__(self, size: int, fetch: Fetch, release: Callable[[], None]) -> None:
        self._size = size
        self._fetch = fetch
        self._release = release
        self._position = 0

    @classmethod
    def open(cls, size: int, fetch: Fetch, release: Callable[[], None]) -> BinaryIO:
        return io.BufferedReader(cls(size, fetch, release), 2**16)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._position)
        if length <= 0:
            return 0
        data = self._fetch(self._position, length)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._release()
        super().close()


def read_ahead(size: int, get: Fetch, release: Callable[[], None]) -> BinaryIO:
    """A file across a network. `get` gives all that it is asked for, and runs in many threads."""
    blocks = _Blocks(size, get)

    def close() -> None:
        blocks.close()
        release()

    return RangeReader.open(size, blocks.fetch, close)


class _Blocks:
    """Fetches further ahead the longer reading goes straight on, so transfer overlaps decoding."""

    def __init__(self, size: int, get: Fetch) -> None:
        self._size, self._get = size, get
        self._pool = ThreadPoolExecutor(_MOST_AHEAD)
        self._kept: OrderedDict[int, Future[bytes]] = OrderedDict()
        self._last = 0
        self._run = 0

    def fetch(self, start: int, length: int) -> bytes:
        index, skip = divmod(start, _BLOCK)
        if index != self._last:
            self._run = self._run + 1 if index == self._last + 1 else 0
            self._last = index
        for wanted in range(index, index + 1 + min(self._run // 2, _MOST_AHEAD)):
            if (left := self._size - wanted * _BLOCK) > 0 and wanted not in self._kept:
                block = self._pool.submit(self._get, wanted * _BLOCK, min(left, _BLOCK))
                self._kept[wanted] = block
        self._kept.move_to_end(index)
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return self._kept[index].result()[skip : skip + length]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
