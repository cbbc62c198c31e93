"""Reads a file in a folder bucket. Unlike an S3 object, it can change under its reader."""

import contextlib
import fcntl
import io
import os
import signal
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from reelastic.spec.failures import Failure, JobError
from reelastic.spec.sources import LocalFile
from reelastic.storage.bucket import ObjectInfo

_SAMPLES, _SAMPLE_BYTES = 8, 4096
# How long a file must have been unchanged to count as complete, unless it is known to be closed.
_QUIET_SECONDS_IF_OPEN, _QUIET_SECONDS_IF_UNKNOWN = 5, 1
_POLL_SECONDS = 0.05


def file_info(path: Path) -> ObjectInfo:
    with path.open("rb", buffering=0) as file:
        return _info(file.fileno())


def _info(descriptor: int) -> ObjectInfo:
    """Samples tell files of one size and mtime apart, as `cp -p` or a coarse clock leaves them.

    The ctime would too, but it also moves with a new link, mode or owner.
    """
    found, checksum = os.fstat(descriptor), 0
    span = max(0, found.st_size - _SAMPLE_BYTES)
    for start in sorted({span * number // (_SAMPLES - 1) for number in range(_SAMPLES)}):
        checksum = zlib.crc32(os.pread(descriptor, _SAMPLE_BYTES, start), checksum)
    version = f"{found.st_size}-{found.st_mtime_ns}-{checksum:08x}"
    return ObjectInfo(found.st_size, version, int(found.st_mtime))


@dataclass(frozen=True)
class PinnedFile(LocalFile):
    """Gives the bytes of one version of a file, or fails with `changed`."""

    version: str
    changed: Failure

    def open(self) -> BinaryIO:
        return io.BufferedReader(self._open(), 2**16)

    def require_complete(self, quiet_seconds: float) -> None:
        """Watches a fresh file whose writer may be pausing, and any for `quiet_seconds`."""
        with self._open() as file:
            age = abs(time.time() - os.fstat(file.fileno()).st_mtime)
            written = time.monotonic() - age
            while age < quiet_seconds or (
                age < _QUIET_SECONDS_IF_OPEN and age < _quiet_seconds(file.fileno())
            ):
                time.sleep(_POLL_SECONDS)
                file.check()
                age = time.monotonic() - written
            file.check()

    def _open(self) -> "_CheckedFile":
        try:
            file = _CheckedFile(self)
        except FileNotFoundError:
            raise JobError.of(self.changed) from None
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(file)
            file.check()
            on_failure.pop_all()
        return file


class _CheckedFile(io.FileIO):
    """A write moves the file's times before its bytes, so a check after each read misses none."""

    def __init__(self, pinned: PinnedFile) -> None:
        super().__init__(pinned.path)
        self._pinned = pinned
        self._checked: tuple[int, int, int] | None = None

    def check(self) -> None:
        found = os.fstat(self.fileno())
        state = (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if state != self._checked and _info(self.fileno()).version != self._pinned.version:
            raise JobError.of(self._pinned.changed)
        self._checked = state

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        self.check()
        return count or 0

    def readall(self) -> bytes:
        data = super().readall()
        self.check()
        return data


def _quiet_seconds(descriptor: int) -> float:
    seconds = {True: _QUIET_SECONDS_IF_OPEN, None: _QUIET_SECONDS_IF_UNKNOWN, False: 0}
    return seconds[has_writer(descriptor)]


def has_writer(descriptor: int) -> bool | None:
    """None where it cannot be told. Linux grants a read lease only on a file with no writer."""
    if sys.platform == "linux":
        try:
            # A writer that comes during the lease raises a signal, and SIGIO would end us.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:  # also from a network share, which cannot rule a writer out
            return True
        except OSError:  # another user's file
            return None
        return False
    return None
