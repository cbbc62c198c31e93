"""Gives a finished file its name in a folder bucket, in one step that a crash cannot split."""

import contextlib
import errno
import hashlib
import os
import shutil
import threading
from pathlib import Path
from typing import BinaryIO

from reelastic.storage.bucket import BLOCK

_WRITER = "user.reelastic.writer"
# How file systems say that they have no hard links, or none to that other place.
_CANNOT_LINK = {errno.EXDEV, errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EMLINK}
_LINKING = threading.Lock()

_UMASK = os.umask(0o077)  # setting it is the only way to read it
os.umask(_UMASK)


def writer_of(path: Path) -> str | None:
    """None also where the system keeps no extended attributes."""
    with contextlib.suppress(OSError, AttributeError):
        return os.getxattr(path, _WRITER, follow_symlinks=False).decode()
    return None


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def place(source: Path, target: Path, writer: str, *, replace: bool, outside: Path) -> None:
    """Raises FileExistsError unless `replace`. The caller syncs the target's folder.

    Replacing takes a rename, and so a passing name: beside the source, or else in `outside`.
    """
    with source.open("rb") as file:
        # A file that has a second name is another object already, and must not become two.
        if os.fstat(file.fileno()).st_nlink == 1:
            _seal(file, writer)
            with _LINKING:
                alone = os.fstat(file.fileno()).st_nlink == 1
                if alone and _link(source, target, source.parent if replace else None):
                    return
        if not _place_unnamed_copy(file, target, writer, outside if replace else None):
            _place_named_copy(file, target, writer, replace)


def _seal(file: BinaryIO, writer: str) -> None:
    file.flush()
    with contextlib.suppress(OSError):  # some file systems have no modes
        os.fchmod(file.fileno(), 0o666 & ~_UMASK)
    with contextlib.suppress(OSError, AttributeError):
        os.setxattr(file.fileno(), _WRITER, writer.encode())
    os.fsync(file.fileno())


def _passing_name(folder: Path, target: Path) -> Path:
    """The same at each try, so that a job that runs again clears what a crash left."""
    name = folder / f".reelastic~{hashlib.sha256(bytes(target)).hexdigest()[:32]}"
    name.unlink(missing_ok=True)
    return name


def _link(source: Path, target: Path, via: Path | None, source_folder: int | None = None) -> bool:
    """Links, or with `via` links there and renames. False where the file system cannot."""
    name = _passing_name(via, target) if via else target
    try:
        os.link(source, name, src_dir_fd=source_folder)
        if via:
            name.replace(target)
    except OSError as error:
        if via:
            name.unlink(missing_ok=True)
        if error.errno not in _CANNOT_LINK:
            raise
        return False
    return True


def _place_unnamed_copy(file: BinaryIO, target: Path, writer: str, via: Path | None) -> bool:
    try:
        descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (OSError, AttributeError):
        return False
    with os.fdopen(descriptor, "wb") as copy:
        shutil.copyfileobj(file, copy, BLOCK)
        _seal(copy, writer)
        if via and not (
            via.stat().st_dev == os.fstat(descriptor).st_dev and os.access(via, os.W_OK)
        ):
            via = target.parent
        # Any folder descriptor makes Python call linkat, which follows the link in /proc.
        return _link(Path(f"/proc/self/fd/{descriptor}"), target, via, descriptor)


def _place_named_copy(file: BinaryIO, target: Path, writer: str, replace: bool) -> None:
    """The last resort, for network shares and the like, which have no unnamed files."""
    name = _passing_name(target.parent, target)
    try:
        with name.open("xb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy, BLOCK)
            _seal(copy, writer)
        if replace or not _link(name, target, None):
            if not replace and os.path.lexists(target):
                raise FileExistsError
            name.replace(target)
    finally:
        name.unlink(missing_ok=True)
