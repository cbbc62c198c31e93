"""Takes a file from a browser or a program into a bucket, whole or not at all."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from reelastic.refusals import ApiError, Refusal
from reelastic.settings import Settings
from reelastic.storage.disk import disk_cause

_SPARE_BYTES = 256 * 2**20  # the database may be on the same disk
_LOOK_BYTES = 8 * 2**20
_ABANDONED_SECONDS = 24 * 3600


class NoRoom(ApiError):
    def __init__(self) -> None:
        super().__init__(Refusal.INVALID, "The server's disk has no room for this file.")


def largest_upload(settings: Settings) -> int:
    return min(settings.max_upload_bytes, settings.max_input_bytes)


class IncomingFile:
    """A body on its way to `Bucket.put`, in a file that no bucket shows. Close it afterwards."""

    def __init__(self, settings: Settings, size: int) -> None:
        """`size` is 0 where it is not known."""
        self._folder = settings.data / "incoming"
        self._unchecked = 0
        with _disk_faults():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._sweep()
            self._require_room(size)
            descriptor, name = tempfile.mkstemp(dir=self._folder)
        self._file, self.path = os.fdopen(descriptor, "wb"), Path(name)

    def write(self, blocks: Iterable[bytes]) -> None:
        with _disk_faults():
            for block in blocks:
                # Uploads that began together were each promised the same room.
                self._unchecked += len(block)
                if self._unchecked >= _LOOK_BYTES:
                    self._require_room(len(block))
                    self._unchecked = 0
                self._file.write(block)
            self._file.flush()

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # `write` has reported it
            self._file.close()

    def _require_room(self, size: int) -> None:
        if shutil.disk_usage(self._folder).free < size + _SPARE_BYTES:
            raise NoRoom

    def _sweep(self) -> None:
        for left in self._folder.iterdir():  # by a process that was killed
            with contextlib.suppress(FileNotFoundError):
                if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    left.unlink()


@contextlib.contextmanager
def _disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ApiError(Refusal.WRITE_FAILED, disk_cause(error)) from error
