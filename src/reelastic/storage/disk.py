"""Local files that appear whole, and what to tell users when a disk fails."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

_CAUSES = {
    errno.ENOSPC: "The disk is full; free some space and submit the job again.",
    errno.EDQUOT: "The disk quota is used up; free some space and submit the job again.",
    errno.ENAMETOOLONG: "A part of the key is too long for a file name (255 bytes on most disks).",
    errno.EFBIG: "The file is larger than the file system allows.",
}


def disk_cause(error: OSError) -> str:
    """A sentence with no path in it."""
    number = error.errno or errno.EIO
    return _CAUSES.get(number, f"The disk reported: {os.strerror(number)}.")


@contextlib.contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` if all goes well. Not for use in a bucket."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{uuid4().hex}.part")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
