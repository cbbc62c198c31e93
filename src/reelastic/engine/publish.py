"""The publish stage: puts files into their buckets, media first, and nothing of a failed part."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from reelastic.engine.context import JobContext
from reelastic.engine.failures import attempt
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.locations import COUNTER_MODES, Destination
from reelastic.spec.tasks import Artifact
from reelastic.storage.bucket import Bucket, Upload, each

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher

log = logging.getLogger(__name__)

T = TypeVar("T")

_BATCH = 64  # files between two checks that the job is still ours
_AT_ONCE = 8


Name = tuple[str, str]  # bucket and canonical key


class Reservations(Protocol):
    """One run of one job. Whatever a method raises ends the stage, with nothing more touched."""

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        """Waits until no other unfinished job holds any of them, and takes them all.

        Returns the names that earlier runs of this job took, and so may have written.
        """

    def fence(self) -> None:
        """Raises if the job has passed to another worker. Called before each batch of writes."""


class NoReservations:
    """For a job that is never resumed. Conditional writes alone guard against other writers."""

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        return frozenset()

    def fence(self) -> None:
        """Nobody can take the job over."""


class Owner(NamedTuple):
    """The part of a job that a file belongs to, and that fails with it."""

    kind: Literal["output", "manifest"]
    number: int  # its index in the job


@dataclass(frozen=True)
class PendingUpload:
    """A file on its way to a bucket."""

    name: Name
    artifact: Artifact
    upload: Upload
    cipher: "FileCipher | None"  # where it is ours to encrypt

    @property
    def is_playlist(self) -> bool:
        """It names other files, so it appears after them."""
        return self.artifact.role in ("playlist", "manifest")

    def is_same_file(self, other: "PendingUpload") -> bool:
        respelt = replace(self.upload, key=other.upload.key)
        return (respelt, self.cipher) == (other.upload, other.cipher)

    def encrypted(self, target: Path) -> "PendingUpload":
        """With its file encrypted into `target`, if it has a cipher."""
        if not self.cipher:
            return self
        self.cipher.encrypt(self.upload.path, target)
        return replace(self, upload=replace(self.upload, path=target))


Uploads = Mapping[Owner, Sequence[PendingUpload]]


def pending_upload(
    job: JobContext, destination: Destination, artifact: Artifact, folder: Path
) -> PendingUpload:
    # Players must be able to read playlists and keys.
    clear = artifact.role in ("playlist", "manifest", "key")
    encryption = None if clear else destination.encryption
    mode = encryption.mode if encryption else None
    upload = Upload(
        artifact.key,
        folder / artifact.path,
        artifact.content_type,
        storage_class=destination.storage_class,
        grants=destination.grants,
        encryption_mode=mode,
        kms_key=job.spec.kms_key if mode == "s3-aws-kms" else None,
        secret=artifact.role == "key",
    )
    name = (destination.bucket, job.bucket(destination.bucket).canonical(artifact.key))
    return PendingUpload(name, artifact, upload, job.cipher(encryption))


def conflicts(uploads: Uploads) -> dict[Owner, Failure]:
    """The owners whose files cannot all be written, for reasons that lie within the job."""
    clashes = _clashes(uploads)
    rest = {owner: files for owner, files in uploads.items() if owner not in clashes}
    return clashes | _reused_key_streams(rest)


def _clashes(uploads: Uploads) -> dict[Owner, Failure]:
    """The first to want a name has it. Those who want it for the very same file share it."""
    claimed: dict[Name, tuple[Owner, PendingUpload]] = {}
    failures = {}
    for owner, files in uploads.items():
        own: dict[Name, tuple[Owner, PendingUpload]] = {}
        for file in files:
            first, other = claimed.get(file.name) or own.setdefault(file.name, (owner, file))
            if not file.is_same_file(other):
                cause = (
                    f"Another file of this job, from {first.kind} {first.number + 1}, has the "
                    "same name; give each its own key or pattern."
                )
                error = JobError(Fault.EXISTS, cause, bucket=file.name[0], key=file.upload.key)
                failures[owner] = error.failure
                break
        else:
            claimed |= own
    return failures


def _reused_key_streams(uploads: Uploads) -> dict[Owner, Failure]:
    """In CTR and GCM, two files under one key and IV give each other's plain text away."""
    users: dict[tuple[bytes, bytes], list[tuple[Owner, PendingUpload]]] = defaultdict(list)
    for owner, files in uploads.items():
        for file in files:
            if (cipher := file.cipher) and cipher.mode in COUNTER_MODES:
                users[cipher.key, cipher.iv].append((owner, file))
    failures: dict[Owner, Failure] = {}
    for uses in users.values():
        first, *others = {file.name: file.upload.key for _, file in uses}.values()
        if others:
            cause = (
                f"One key and initialization vector would encrypt both {first} and {others[0]}, "
                "which in aes-ctr and aes-gcm gives their contents away; use aes-cbc-pkcs7, or "
                "HLS content protection."
            )
            failures |= dict.fromkeys(
                (owner for owner, _ in uses), JobError(Fault.INVALID, cause).failure
            )
    return failures


@dataclass
class _Group:
    """Files for one bucket that stand or fall together. They stay if any owner completes."""

    owners: tuple[Owner, ...]
    files: list[PendingUpload] = field(default_factory=list)


class Publication:
    def __init__(
        self, job: JobContext, uploads: Uploads, folder: Path, reservations: Reservations
    ) -> None:
        self._job = job
        self._folder = folder
        self._reservations = reservations
        self._overwrite = job.spec.overwrite
        self._touched: set[Name] = set()
        self._replaced: set[Name] = set()
        self.failures = conflicts(uploads)
        self.sizes: dict[Name, int] = {}
        self._groups = _groups({o: p for o, p in uploads.items() if o not in self.failures})

    def publish(self) -> None:
        """Safe to repeat: an object remembers the job that wrote it.

        Once the names are reserved, only the fence can end it: cancelling would leave it half done.
        """
        self._step(self._encrypt)
        earlier = self._reservations.reserve(sorted(self._wanted()))
        if self._overwrite:
            self._replaced |= earlier  # what stood there before that run can no longer be seen
            self._step(self._note_replaced)
        elif not earlier:  # after a crash, the conditional writes alone tell ours from others'
            self._step(self._require_free)
        self._step(lambda group: self._put(group, playlists=False))
        self._step(lambda group: self._put(group, playlists=True), "output")
        self._step(lambda group: self._put(group, playlists=True), "manifest")
        # A replaced file stays: removing it would leave its user with neither the old nor the new.
        self._withdraw((self._touched | earlier) - self._wanted() - self._replaced)

    def stands(self, owner: Owner) -> bool:
        if owner.kind == "output":
            return owner not in self.failures
        listed = self._job.spec.manifests[owner.number].outputs
        return all(o not in self.failures for o in (owner, *(Owner("output", n) for n in listed)))

    def _live(self) -> list[_Group]:
        return [group for group in self._groups if any(map(self.stands, group.owners))]

    def _wanted(self) -> set[Name]:
        return {file.name for group in self._live() for file in group.files}

    def _step(self, action: Callable[[_Group], Failure | None], kind: str = "") -> None:
        groups = [group for group in self._live() if kind in ("", group.owners[0].kind)]
        for group, failure in zip(groups, self._job.each(action, groups, _AT_ONCE), strict=True):
            if failure:
                self.failures = dict.fromkeys(group.owners, failure) | self.failures

    def _bucket(self, group: _Group) -> Bucket:
        return self._job.bucket(group.files[0].name[0])

    def _encrypt(self, group: _Group) -> Failure | None:
        def encrypt() -> None:
            for number, file in enumerate(group.files):
                self._job.cancel.check()
                target = self._folder / "encrypted" / uuid4().hex
                group.files[number] = file = file.encrypted(target)
                self.sizes[file.name] = file.upload.path.stat().st_size

        return attempt(encrypt)

    def _require_free(self, group: _Group) -> Failure | None:
        keys = [file.upload.key for file in group.files]
        return attempt(self._bucket(group).require_free, keys, self._job.spec.id)

    def _note_replaced(self, group: _Group) -> Failure | None:
        def note(file: PendingUpload) -> None:
            if self._bucket(group).exists(file.upload.key):
                self._replaced.add(file.name)

        outcome = attempt(each, note, group.files)
        return outcome if isinstance(outcome, Failure) else None

    def _put(self, group: _Group, playlists: bool) -> Failure | None:
        files = [file for file in group.files if file.is_playlist == playlists]
        put, writer = self._bucket(group).put, self._job.spec.id
        for batch in self._fenced(files):
            self._touched.update(file.name for file in batch)
            uploads = [file.upload for file in batch]
            if failure := attempt(put, uploads, writer, overwrite=self._overwrite):
                return failure
        return None

    def _withdraw(self, names: Set[Name]) -> None:
        left: set[Name] = set()
        for bucket, objects in groupby(sorted(names), lambda name: name[0]):
            withdraw = self._job.bucket(bucket).withdraw
            for keys in self._fenced([key for _, key in objects]):
                stayed = attempt(withdraw, keys, self._job.spec.id)
                left |= {(bucket, key) for key in (keys if isinstance(stayed, Failure) else stayed)}
        if left:
            self._report_left(left)

    def _fenced(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), _BATCH):
            self._reservations.fence()
            yield items[start : start + _BATCH]

    def _report_left(self, names: Set[Name]) -> None:
        log.warning("%d files could not be removed, among them %s", len(names), min(names))
        note = "Some of its files were written and could not be removed; delete them."
        for group in self._groups:
            if any(file.name in names for file in group.files):
                for owner in group.owners:
                    if (failure := self.failures.get(owner)) and note not in failure.message:
                        self.failures[owner] = failure.adding(note)


def _groups(uploads: Uploads) -> list[_Group]:
    owners: dict[Name, dict[Owner, None]] = defaultdict(dict)
    unique: dict[Name, PendingUpload] = {}
    for owner, files in uploads.items():
        for file in files:
            owners[file.name][owner] = None
            unique.setdefault(file.name, file)
    groups: dict[tuple[str, tuple[Owner, ...]], _Group] = {}
    for name, file in unique.items():
        shared = tuple(owners[name])
        groups.setdefault((name[0], shared), _Group(shared)).files.append(file)
    return list(groups.values())
