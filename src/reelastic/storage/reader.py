"""A seekable file over anything that can give a range of bytes."""

import errno
import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO

Fetch = Callable[[int, int], bytes]  # from a start, at least one byte and at most a length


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
