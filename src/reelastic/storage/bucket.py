"""What the rest of the program knows of a bucket. Every failure is a JobError, 2000 to 3006."""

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
CHANGED = "The object was replaced or removed while the job was reading it; submit the job again."
_AT_ONCE = 8


class ObjectInfo(Value, frozen=True):
    size: int
    version: str  # changes when the object does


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
    secret: bool = False  # encrypted by the server if it can, and stored all the same if not


class Bucket(ABC):
    """Objects remember their `writer`, a job's ID, so a job that runs again knows its own."""

    name: str

    @abstractmethod
    def canonical(self, key: str) -> str:
        """One spelling for all the keys that name the same object."""

    @abstractmethod
    def missing_right(self, *, write: bool) -> str | None:
        """A sentence on what must be allowed for reading, or writing too. Stores nothing."""

    @abstractmethod
    def stat(self, key: str) -> ObjectInfo: ...

    @abstractmethod
    def source(self, key: str, version: str | None = None) -> Source:
        """A seekable handle to this one object, for a process that has no credentials.

        Only what is read is fetched. Raises 3000 if the object is no longer of `version`.
        """

    @abstractmethod
    def download(self, key: str, target: Path, version: str | None = None) -> None:
        """Copies the object; `target` appears whole or not at all."""

    @abstractmethod
    def is_taken(self, key: str, writer: str | None = None) -> bool:
        """Whether an object is there that `writer` did not write. Raises for an unusable key."""

    @abstractmethod
    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        """Stores the files, each whole and durably, in no particular order.

        Another writer's object is 3002 unless `overwrite`. The writer's own is left alone if it is
        the same, so that a watcher sees it appear once. After a failure some may be stored:
        `withdraw` removes them.
        """

    @abstractmethod
    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        """Removes what `writer` wrote, or began to, and returns the keys that had to stay."""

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

    def require_free(self, keys: Sequence[str], writer: str) -> None:
        """Raises 3002 for the first key that is taken."""
        taken = each(lambda key: self.is_taken(key, writer), keys)
        if any(taken):
            raise self.error(Fault.EXISTS, keys[taken.index(True)])

    def error(self, kind: Fault, key: str, cause: str = "") -> JobError:
        return JobError(kind, cause, bucket=self.name, key=key)

    def require_version(self, key: str, version: str | None) -> ObjectInfo:
        info = self.stat(key)
        if version not in (None, info.version):
            raise self.error(Fault.STORAGE, key, CHANGED)
        return info


def each(action: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Overlaps waits on a disk or a network. Raises the first failure, once nothing is running."""
    if len(items) < 2:
        return [action(item) for item in items]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(action, items))
