"""A bucket that is a folder: a key is a path in it."""

import contextlib
import errno
import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from reelastic.retry import Backoff
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.sources import LocalFile, Source
from reelastic.storage.bucket import CHANGED, READING, WRITING, Bucket, ObjectInfo, Upload, each
from reelastic.storage.disk import disk_cause, whole_file
from reelastic.storage.placing import place, sync_folder, writer_of

_LEAVES = "A key may not hold `..` or follow a link out of its bucket."
_CLASH = "In a folder bucket one name cannot be both a file and a folder; choose another key."
_DENIED = "The user that the service runs as lacks permission on the file or its folder."
_PASSING = {errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ETIMEDOUT}  # on network shares


def _info(found: os.stat_result) -> ObjectInfo:
    return ObjectInfo(found.st_size, f"{found.st_size}-{found.st_mtime_ns}")


def _same_bytes(one: Path, other: Path) -> bool:
    return one.samefile(other) or filecmp.cmp(one, other, shallow=False)


@dataclass(frozen=True)
class _PinnedFile(LocalFile):
    """Refuses to open once it is another file, so that no job mixes two."""

    info: ObjectInfo
    changed: Failure

    def open(self) -> BinaryIO:
        with contextlib.suppress(FileNotFoundError):
            file = super().open()
            if _info(os.fstat(file.fileno())) == self.info:
                return file
            file.close()
        raise JobError.of(self.changed)


class FolderBucket(Bucket):
    def __init__(self, name: str, folder: Path, backoff: Backoff | None = None) -> None:
        self.name = name
        self._root = Path(os.path.realpath(folder))  # the bucket itself may be a link
        self._backoff = backoff or Backoff()
        self._unmarked: dict[tuple[Path, ObjectInfo], str] = {}  # where files keep no writer

    def canonical(self, key: str) -> str:
        return "/".join(part for part in key.split("/") if part not in ("", "."))

    def missing_right(self, *, write: bool) -> str | None:
        with self._faults("", READING):
            rights = os.R_OK | os.X_OK | (os.W_OK if write else 0)
            return None if os.access(self._path("", READING), rights) else _DENIED

    def stat(self, key: str) -> ObjectInfo:
        with self._faults(key, READING):
            return _info(self._file(key).stat())

    def _file(self, key: str) -> Path:
        with self._faults(key, READING):
            path = self._path(key, READING)
            if not stat.S_ISREG(path.stat().st_mode):
                raise self.error(
                    Fault.NOT_FOUND, key, "The key names a folder or a device, not a file."
                )
            path.open("rb").close()
            return path

    def source(self, key: str, version: str | None = None) -> Source:
        info = self.require_version(key, version)
        return _PinnedFile(self._file(key), info, self.error(Fault.STORAGE, key, CHANGED).failure)

    def download(self, key: str, target: Path, version: str | None = None) -> None:
        self.require_version(key, version)
        path = self._file(key)
        with self._faults(key, READING), whole_file(target) as partial:
            shutil.copyfile(path, partial)

    def is_taken(self, key: str, writer: str | None = None) -> bool:
        with self._faults(key, WRITING):
            path = self._target(key)
            try:
                path.lstat()
            except FileNotFoundError:
                return False
            return writer is None or self._writer_of(path) != writer

    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        # Syncs that wait together share one commit of the file system's journal.
        targets = each(lambda upload: self._put(upload, writer, overwrite), uploads)
        folders = {folder for target in targets for folder in self._folders_above(target)}
        with self._faults(uploads[0].key if uploads else "", WRITING):
            each(sync_folder, [*folders, self._root])

    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        stayed = []
        for key in keys:
            with contextlib.suppress(JobError, OSError):  # nothing is stored under a bad key
                if self._writer_of(self._target(key)) == writer:
                    stayed.append(key)
                    self.delete([key])
                    stayed.pop()
        return stayed

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with self._faults(key, WRITING):
                target = self._target(key)
                target.unlink(missing_ok=True)
            self._prune(target)

    def list_keys(self, prefix: str = "") -> Iterator[str]:
        for folder, _, names in os.walk(self._path(prefix, READING)):
            for name in names:
                yield Path(folder, name).relative_to(self._root).as_posix()

    def _put(self, upload: Upload, writer: str, overwrite: bool) -> Path:
        if upload.encryption_mode in ("s3", "s3-aws-kms"):
            raise self.error(
                Fault.STORAGE, upload.key, "A folder bucket has no server-side encryption."
            )

        def attempt() -> Path:
            target = self._target(upload.key)
            target.parent.mkdir(parents=True, exist_ok=True)
            owner = self._writer_of(target)
            if owner == writer and _same_bytes(upload.path, target):
                return target
            try:
                replace = overwrite or owner == writer
                place(upload.path, target, writer, replace=replace, outside=self._root.parent)
            except FileExistsError:
                # Where files cannot name their writer, only equal bytes show an earlier try.
                unmarked = owner is None and writer_of(upload.path) is None
                if not (unmarked and _same_bytes(upload.path, target)):
                    raise self.error(Fault.EXISTS, upload.key) from None
            except OSError:
                self._prune(target)
                raise
            return target

        def is_transient(error: Exception) -> bool:
            # The first two: another job pruned a folder while it was still empty.
            if isinstance(error, FileNotFoundError):
                return upload.path.exists()
            if isinstance(error, FileExistsError):
                return not Path(error.filename).exists() or Path(error.filename).is_dir()
            return isinstance(error, OSError) and error.errno in _PASSING

        with self._faults(upload.key, WRITING):
            target = self._backoff.run(attempt, is_transient)
            if writer_of(target) is None:
                self._unmarked[target, _info(target.stat())] = writer
            return target

    def _writer_of(self, path: Path) -> str | None:
        with contextlib.suppress(FileNotFoundError):
            return writer_of(path) or self._unmarked.get((path, _info(path.lstat())))
        return None

    def _prune(self, target: Path) -> None:
        with contextlib.suppress(OSError):  # stops at the first folder that holds something
            for folder in self._folders_above(target):
                folder.rmdir()

    def _folders_above(self, path: Path) -> Sequence[Path]:
        return path.parents[: len(path.parts) - len(self._root.parts) - 1]

    def _path(self, key: str, refusal: Fault) -> Path:
        if not self._root.is_dir():
            raise self.error(
                Fault.NO_BUCKET, key, "Create a folder of that name among the buckets."
            )
        if "\0" in key:
            raise self.error(
                Fault.STORAGE, key, "A key in a folder bucket cannot hold a NUL character."
            )
        path = Path(os.path.realpath(self._root / self.canonical(key)))
        if ".." in key.split("/") or not path.is_relative_to(self._root):
            raise self.error(refusal, key, _LEAVES)
        return path

    def _target(self, key: str) -> Path:
        """Like `_path`, but a link of that very name is an object, not a way to another."""
        if self._path(key, WRITING).is_dir() or key.endswith("/"):
            raise self.error(Fault.STORAGE, key, _CLASH)
        folder, _, name = self.canonical(key).rpartition("/")
        longest = os.pathconf(self._root, "PC_NAME_MAX")
        if any(len(os.fsencode(part)) > longest for part in key.split("/")):
            raise OSError(errno.ENAMETOOLONG, "")
        return self._path(folder, WRITING) / name

    @contextlib.contextmanager
    def _faults(self, key: str, refusal: Fault) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, PermissionError):
                raise self.error(refusal, key, _DENIED) from error
            if error.errno == errno.EROFS:
                raise self.error(WRITING, key, "The file system is read-only.") from error
            if refusal == READING and error.errno in (errno.ENOENT, errno.ENOTDIR):
                raise self.error(Fault.NOT_FOUND, key) from error
            clash = error.errno in (errno.ENOTDIR, errno.EISDIR, errno.EEXIST)
            raise self.error(Fault.STORAGE, key, _CLASH if clash else disk_cause(error)) from error
