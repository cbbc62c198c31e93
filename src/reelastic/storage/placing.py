"""Names, marks and restores files in a folder bucket, in steps that a crash cannot split."""

import contextlib
import errno
import hashlib
import os
import shutil
import threading
from pathlib import Path
from typing import BinaryIO

from reelastic.storage.bucket import BLOCK, Marks

_ATTRIBUTE = "user.reelastic."
# How file systems say that they have no hard links, or none to that other place.
_CANNOT_LINK = {errno.EXDEV, errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EMLINK}
_LINKING = threading.Lock()

_UMASK = os.umask(0o077)  # setting it is the only way to read it
os.umask(_UMASK)


def writer_of(path: Path) -> str | None:
    """None also where the system keeps no extended attributes."""
    return _attribute(path, "writer") or None


def marks_of(path: Path) -> Marks:
    replaced = tuple(_attribute(path, "replaced").split())
    return Marks(writer_of(path), _attribute(path, "receipt"), replaced)


def _attribute(path: Path, name: str) -> str:
    with contextlib.suppress(OSError, AttributeError):
        return os.getxattr(path, _ATTRIBUTE + name, follow_symlinks=False).decode()
    return ""


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def place(source: Path, target: Path, marks: Marks, *, replace: bool, outside: Path) -> None:
    """Raises FileExistsError unless `replace`. The caller syncs the target's folder.

    Replacing takes a rename, and so a temporary name: beside the source, or else in `outside`.
    """
    with source.open("rb") as file:
        # A file that has a second name is another object already, and must not become two.
        if os.fstat(file.fileno()).st_nlink == 1:
            _mark_and_sync(file, marks)
            with _LINKING:
                alone = os.fstat(file.fileno()).st_nlink == 1
                if alone and _link(source, target, source.parent if replace else None):
                    return
        if not _place_unnamed_copy(file, target, marks, outside if replace else None):
            _place_named_copy(file, target, marks, replace)


class OldFile:
    """The file that `writer` is about to replace, under a second name until all is decided.

    That name is in `outside` if a link can reach there, and else beside the file.
    """

    def __init__(self, target: Path, writer: str, outside: Path) -> None:
        digest = hashlib.sha256(writer.encode() + bytes(target)).hexdigest()[:32]
        self._target = target
        self._names = [folder / f".reelastic~old~{digest}" for folder in (outside, target.parent)]

    def kept(self) -> Path | None:
        return next(filter(os.path.lexists, self._names), None)

    def keep(self) -> Path:
        """Returns the folder to sync. What an earlier try kept is the older file, and stays."""
        if kept := self.kept():
            return kept.parent
        for name in self._names:
            with contextlib.suppress(OSError):
                os.link(self._target, name, follow_symlinks=False)
                return name.parent
        draft = _temporary_name(self._target.parent, self._target)
        try:
            shutil.copy2(self._target, draft, follow_symlinks=False)
            if not draft.is_symlink():
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
            return draft.replace(self._names[-1]).parent
        finally:
            draft.unlink(missing_ok=True)

    def restore(self) -> bool:
        """False if none was kept. A rename takes no room, so it works on a full disk."""
        if not (kept := self.kept()):
            return False
        if not os.path.lexists(self._target) or _identity(kept) != _identity(self._target):
            kept.replace(self._target)
        self.discard()
        return True

    def discard(self) -> None:
        for name in filter(os.path.lexists, self._names):
            name.unlink()


def _identity(path: Path) -> tuple[str, str | None]:
    return stamp(path), writer_of(path)


def stamp(path: Path) -> str:
    """Tells the files that have had one name apart, where they carry no marks."""
    found = path.lstat()
    return f"{found.st_size}-{found.st_mtime_ns}"


def _mark_and_sync(file: BinaryIO, marks: Marks) -> None:
    file.flush()
    with contextlib.suppress(OSError):  # some file systems have no modes
        os.fchmod(file.fileno(), 0o666 & ~_UMASK)
    values = {
        "writer": marks.writer,
        "receipt": marks.receipt,
        "replaced": " ".join(marks.replaced),
    }
    try:
        for name, value in values.items():
            if value and hasattr(os, "setxattr"):
                os.setxattr(file.fileno(), _ATTRIBUTE + name, value.encode())
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # any other: it keeps no attributes
            raise
    os.fsync(file.fileno())


def _temporary_name(folder: Path, target: Path, writer: str = "") -> Path:
    """The same at each try, so that a job that runs again clears what a crash left."""
    digest = hashlib.sha256(writer.encode() + bytes(target)).hexdigest()[:32]
    name = folder / f".reelastic~{digest}"
    name.unlink(missing_ok=True)
    return name


def _link(source: Path, target: Path, via: Path | None, source_folder: int | None = None) -> bool:
    """Links, or with `via` links there and renames. False where the file system cannot."""
    name = _temporary_name(via, target) if via else target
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


def _place_unnamed_copy(file: BinaryIO, target: Path, marks: Marks, via: Path | None) -> bool:
    try:
        descriptor = os.open(target.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (OSError, AttributeError):
        return False
    with os.fdopen(descriptor, "wb") as copy:
        shutil.copyfileobj(file, copy, BLOCK)
        _mark_and_sync(copy, marks)
        if via and not (
            via.stat().st_dev == os.fstat(descriptor).st_dev and os.access(via, os.W_OK)
        ):
            via = target.parent
        # Any folder descriptor makes Python call linkat, which follows the link in /proc.
        return _link(Path(f"/proc/self/fd/{descriptor}"), target, via, descriptor)


def _place_named_copy(file: BinaryIO, target: Path, marks: Marks, replace: bool) -> None:
    """The last resort, for network shares and the like, which have no unnamed files."""
    # Uploads reserve no names, so another writer may be copying to the same target.
    name = _temporary_name(target.parent, target, marks.writer or "")
    try:
        with name.open("xb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy, BLOCK)
            _mark_and_sync(copy, marks)
        if replace or not _link(name, target, None):
            if not replace and os.path.lexists(target):
                raise FileExistsError
            name.replace(target)
    finally:
        name.unlink(missing_ok=True)
