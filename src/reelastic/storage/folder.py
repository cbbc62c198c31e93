"""A bucket that is a folder: a key is a path in it."""

import contextlib
import errno
import filecmp
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from reelastic.retry import Backoff
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.storage.bucket import (
    CHANGED,
    READING,
    WRITING,
    Bucket,
    Marks,
    ObjectInfo,
    Upload,
    access,
    each,
)
from reelastic.storage.disk import disk_cause, whole_file
from reelastic.storage.folder_source import PinnedFile, file_info
from reelastic.storage.placing import OldFile, marks_of, place, stamp, sync_folder, writer_of

MARKS_FOLDER = ".reelastic~marks"  # beside the buckets

_LEAVES = "A key may not hold `..` or follow a link out of its bucket."
_CLASH = "In a folder bucket one name cannot be both a file and a folder; choose another key."
UNUSABLE_KEY = (_CLASH, disk_cause(OSError(errno.ENAMETOOLONG, "")))  # causes that no retry mends
_DENIED = "The user that the service runs as lacks permission on the file or its folder."
_TRANSIENT = {errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ETIMEDOUT}  # on network shares


def _same_bytes(one: Path, other: Path) -> bool:
    return one.samefile(other) or filecmp.cmp(one, other, shallow=False)


class FolderBucket(Bucket):
    def __init__(self, name: str, folder: Path, backoff: Backoff | None = None) -> None:
        self.name = name
        self._root = Path(os.path.realpath(folder))  # the bucket itself may be a link
        self._backoff = backoff or Backoff()
        self._unmarked: dict[tuple[Path, str], Marks] = {}  # where files keep no marks

    def canonical(self, key: str) -> str:
        return "/".join(part for part in key.split("/") if part not in ("", "."))

    def identity(self, key: str) -> str:
        return key if "\0" in key else os.path.realpath(self._root / self.canonical(key))

    def leads_into(self, key: str, prefix: str) -> bool:
        if "\0" in key:
            return False
        # A write replaces the last part, link or not, in whatever folder the others lead to.
        path, within = self._root / self.canonical(key), os.path.realpath(self._root / prefix)
        return all(Path(os.path.realpath(p)).is_relative_to(within) for p in (path, path.parent))

    def has_symlink(self, key: str) -> bool:
        path = self._root / self.canonical(key)
        return Path(os.path.realpath(path)) != path

    def missing_right(self, *, write: bool) -> str | None:
        with self._faults("", READING):
            rights = os.R_OK | os.X_OK | (os.W_OK if write else 0)
            return None if os.access(self._path("", READING), rights) else _DENIED

    def stat(self, key: str) -> ObjectInfo:
        with self._faults(key, READING):
            return file_info(self._file(key))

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
        return self._pinned(key, info.version)

    def require_complete(self, key: str, version: str, quiet_seconds: float = 0) -> None:
        with self._faults(key, READING):
            self._pinned(key, version).require_complete(quiet_seconds)

    def _pinned(self, key: str, version: str) -> PinnedFile:
        changed = self.error(Fault.STORAGE, key, CHANGED, **access(READING)).failure
        return PinnedFile(self._path(key, READING), version, changed)

    def download(self, key: str, target: Path, version: str | None = None) -> None:
        info = self.require_version(key, version)
        path = self._file(key)
        with self._faults(key, READING), whole_file(target) as partial:
            shutil.copyfile(path, partial)
            self.require_version(key, info.version)

    def marks(self, key: str) -> Marks | None:
        with self._faults(key, WRITING):
            return self._marks_of(self._target(key))

    def holds(self, upload: Upload) -> bool:
        with self._faults(upload.key, READING):
            return _same_bytes(upload.path, self._target(upload.key))

    def stage(self, uploads: Sequence[Upload], writer: str) -> None:
        folders = set()
        for upload in uploads:
            with self._faults(upload.key, WRITING):
                target = self._target(upload.key)
                found = self._marks_of(target)
                if found is not None and found.writer != writer:
                    folders.add(self._old_file(target, writer).keep())
        with self._faults(uploads[0].key if uploads else "", WRITING):
            each(sync_folder, list(folders))

    def has_staged(self, keys: Sequence[str], writer: str) -> bool:
        for key in keys:
            with contextlib.suppress(JobError, OSError):
                if self._old_file(self._target(key), writer).kept():
                    return True
        return False

    def unstage(self, keys: Sequence[str], writer: str) -> None:
        for key in keys:
            with contextlib.suppress(JobError, OSError):
                self._old_file(self._target(key), writer).discard()

    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        # Syncs that wait together share one commit of the file system's journal.
        targets = each(lambda upload: self._put(upload, writer, overwrite), uploads)
        folders = {folder for target in targets for folder in self._folders_above(target)}
        with self._faults(uploads[0].key if uploads else "", WRITING):
            each(sync_folder, [*folders, self._root])

    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        stayed, folders = [], set()
        for key in keys:
            with contextlib.suppress(JobError, OSError):  # nothing is stored under a bad key
                target = self._target(key)
                found = self._marks_of(target) or Marks()
                if found.writer in (writer, None):
                    stayed.append(key)
                    if self._old_file(target, writer).restore():
                        folders.add(target.parent)
                    elif found.replaced:
                        continue
                    elif found.writer:
                        self.delete([key])
                    stayed.pop()
        with contextlib.suppress(OSError):
            each(sync_folder, list(folders))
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
            found = self._marks_of(target)
            owner = found.writer if found else None
            if owner == writer and _same_bytes(upload.path, target):
                return target
            marks = Marks(writer, upload.receipt, found.replaced_for(writer) if found else ())
            try:
                replace = overwrite or owner == writer
                place(upload.path, target, marks, replace=replace, outside=self._root.parent)
            except FileExistsError:
                # Where files cannot name their writer, only equal bytes show an earlier try.
                unmarked = owner is None and writer_of(upload.path) is None
                if not (unmarked and _same_bytes(upload.path, target)):
                    raise self.error(Fault.EXISTS, upload.key) from None
            except OSError:
                self._prune(target)
                raise
            if writer_of(target) is None:
                self._note_marks(target, marks)
            return target

        def is_transient(error: Exception) -> bool:
            # The first two: another job pruned a folder while it was still empty.
            if isinstance(error, FileNotFoundError):
                return upload.path.exists()
            if isinstance(error, FileExistsError):
                return not Path(error.filename).exists() or Path(error.filename).is_dir()
            return isinstance(error, OSError) and error.errno in _TRANSIENT

        with self._faults(upload.key, WRITING):
            return self._backoff.run(attempt, is_transient)

    def _old_file(self, target: Path, writer: str) -> OldFile:
        return OldFile(target, writer, self._root.parent)

    def _marks_of(self, path: Path) -> Marks | None:
        try:
            noted = self._unmarked.get((path, stamp(path)))
        except FileNotFoundError:
            return None
        if (marks := noted or marks_of(path)).writer:
            return marks
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._marks_file(path).read_bytes(), type=Marks)
        return marks

    def _note_marks(self, path: Path, marks: Marks) -> None:
        """For a file system without extended attributes. Only a receipt is worth a file."""
        self._unmarked[path, stamp(path)] = marks
        if marks.receipt:
            with contextlib.suppress(PermissionError), whole_file(self._marks_file(path)) as draft:
                draft.write_bytes(msgspec.json.encode(marks))

    def _marks_file(self, path: Path) -> Path:
        name = bytes(path.relative_to(self._root.parent)) + stamp(path).encode()
        return self._root.parent / MARKS_FOLDER / hashlib.sha256(name).hexdigest()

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
            cause = _CLASH if clash else disk_cause(error)
            raise self.error(Fault.STORAGE, key, cause, **access(refusal)) from error
