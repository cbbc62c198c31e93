"""What the rest of the program knows of a bucket. Every failure is a JobError."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Grant
from reelastic.spec.sources import Source
from reelastic.spec.values import Value

T = TypeVar("T")
R = TypeVar("R")

BLOCK = 2**20
READING, WRITING = Fault.READ_DENIED, Fault.WRITE_DENIED  # for being refused each
CHANGED = (
    "The object was changed, replaced or removed while the job was reading it; submit the job "
    "again once the object is complete."
)
RECEIPT_LENGTH = 1600  # all of an S3 object's metadata must fit in 2 KB
_WRITERS_KEPT = 8
_AT_ONCE = 8


def access(refusal: Fault) -> dict[str, str]:
    """The field by which a storage fault tells whether it met an input or an output."""
    return {"access": "read" if refusal == READING else "write"}


class ObjectInfo(Value, frozen=True):
    size: int
    version: str  # changes when the object does
    modified: int | None = None  # epoch seconds
    content_type: str | None = None


@dataclass(frozen=True)
class Upload:
    """A file to store. A folder bucket may link to it: afterwards, remove it but never edit it."""

    key: str
    path: Path
    content_type: str = "application/octet-stream"
    storage_class: str | None = None  # as S3 names it
    grants: Sequence[Grant] = ()
    encryption_mode: str | None = None  # "s3" and "s3-aws-kms" ask S3 to encrypt
    kms_key: str | None = None  # for "s3-aws-kms"
    kms_context: str | None = None  # likewise; JSON in base64
    secret: bool = False  # encrypted by the server if it can, and stored all the same if not
    canned_acl: str | None = None  # as S3 names it, in place of grants
    receipt: str = ""  # ASCII, at most RECEIPT_LENGTH long, kept in the object's marks


class Marks(Value, frozen=True):
    """What an object records of its origin, outside its content."""

    writer: str | None = None
    receipt: str = ""
    replaced: tuple[str, ...] = ()  # writers of the objects that had this key before, latest first

    def replaced_for(self, writer: str) -> tuple[str, ...]:
        """The `replaced` of the object that `writer` puts in this one's place."""
        if self.writer == writer:
            return self.replaced
        return (self.writer or "unknown", *self.replaced)[:_WRITERS_KEPT]


class Bucket(ABC):
    """Objects remember their `writer`, a job's ID, so a job that runs again knows its own."""

    name: str

    @abstractmethod
    def canonical(self, key: str) -> str:
        """One spelling for all the keys that name the same object."""

    def identity(self, key: str) -> str:
        """The same for every bucket and key that lead to one object."""
        return f"{self.name}/{self.canonical(key)}"

    def leads_into(self, key: str, prefix: str) -> bool:
        """Whether a key that begins with the prefix stays under it. A link may lead elsewhere."""
        return True

    def has_symlink(self, key: str) -> bool:
        """Whether a part of the key is a symbolic link."""
        return False

    @abstractmethod
    def missing_right(self, *, write: bool) -> str | None:
        """A sentence on what must be allowed for reading, or writing too. Stores nothing."""

    @abstractmethod
    def stat(self, key: str) -> ObjectInfo: ...

    @abstractmethod
    def source(self, key: str, version: str | None = None) -> Source:
        """A seekable handle to this one object, for a process that has no credentials.

        Only what is read is fetched. Opening or reading fails once the object is not of `version`.
        """

    def require_complete(self, key: str, version: str, quiet_seconds: float = 0) -> None:
        """After the last read: raises if what was read may be a part of the object only.

        It cannot be where objects appear whole, as in S3. Elsewhere it must have been unchanged
        for `quiet_seconds`, even if no writer has it open.
        """
        return

    @abstractmethod
    def download(self, key: str, target: Path, version: str | None = None) -> None:
        """Copies the object; `target` appears whole or not at all."""

    @abstractmethod
    def marks(self, key: str) -> Marks | None:
        """None where there is no object. Raises for a key that cannot be written."""

    @abstractmethod
    def stage(self, uploads: Sequence[Upload], writer: str) -> None:
        """Prepares to overwrite, and changes no object. `put` or `withdraw`, then `unstage`.

        A folder keeps the old files for `withdraw` to put back. S3, which cannot, takes the new
        content now, so that `put` has little left that can fail.
        """

    @abstractmethod
    def has_staged(self, keys: Sequence[str], writer: str) -> bool:
        """Whether there is anything for `unstage` to free."""

    @abstractmethod
    def unstage(self, keys: Sequence[str], writer: str) -> None:
        """Frees what `stage` set aside for these keys, also in a process that has crashed."""

    @abstractmethod
    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        """Stores the files, each whole and durably, in no particular order.

        Another writer's object is a failure unless `overwrite`. The writer's own is left alone if
        it is the same, so that a watcher sees it appear once. After a failure some may be stored:
        `withdraw` removes them.
        """

    @abstractmethod
    def holds(self, upload: Upload) -> bool:
        """Whether the object under its key has the very bytes of its file."""

    @abstractmethod
    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        """Undoes what `writer` wrote, or began to, and returns the keys that had to stay.

        A replaced object comes back. Where it cannot, the new one stays, or there would be none.
        """

    @abstractmethod
    def delete(self, keys: Sequence[str]) -> None:
        """Removes objects, whoever wrote them; absent ones are no fault."""

    @abstractmethod
    def list_keys(self, prefix: str = "") -> Iterable[str]:
        """Every key under `prefix`, which is empty or ends in a slash."""

    def clear(self, prefix: str) -> None:
        """Removes everything under `prefix`, unfinished uploads too."""
        self.delete(list(self.list_keys(prefix)))

    def region(self) -> str | None:
        """The AWS region that the bucket is in, if any."""
        return None

    def exists(self, key: str) -> bool:
        return self.is_taken(key)

    def is_taken(self, key: str, writer: str | None = None) -> bool:
        """Whether an object is there that `writer` did not write."""
        found = self.marks(key)
        return found is not None and (writer is None or found.writer != writer)

    def present(self, keys: Sequence[str]) -> dict[str, Marks]:
        """Those of the keys that have an object, in their order."""
        found = zip(keys, each(self.marks, keys), strict=True)
        return {key: marks for key, marks in found if marks is not None}

    def error(self, kind: Fault, key: str, cause: str = "", **fields: str) -> JobError:
        return JobError(kind, cause, bucket=self.name, key=key, **fields)

    def require_version(self, key: str, version: str | None) -> ObjectInfo:
        info = self.stat(key)
        if version not in (None, info.version):
            raise self.error(Fault.STORAGE, key, CHANGED, **access(READING))
        return info


def each(action: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Overlaps waits on a disk or a network. Raises the first failure, once nothing is running."""
    if len(items) < 2:
        return [action(item) for item in items]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(action, items))
