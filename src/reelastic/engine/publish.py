"""The publish stage: puts files into their buckets, media first, and nothing of a failed part.

A part is an output or a manifest. One that an earlier run of the job finished is left alone. Only
storage can tell that: the database may have gone back to a time when the job was publishing.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from reelastic.engine.context import AT_ONCE, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.receipts import (
    Published,
    Receipt,
    find_published,
    last_files,
    published_keys,
    seal,
)
from reelastic.engine.uploads import Name, Owner, PendingUpload, Uploads, conflicts
from reelastic.engine.withdrawal import Withdrawal, fenced
from reelastic.spec.failures import Failure, Fault
from reelastic.spec.job import JobSpec
from reelastic.spec.plan import Plan
from reelastic.storage.bucket import Bucket, Upload, each

_FORGOTTEN = (
    "An earlier run of this job wrote it with other content, and may have completed; if it did "
    "not, delete its files and submit the job again."
)
_SAME_STREAM = "That failed another part of this stream, which is replaced only as a whole."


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


@dataclass
class _Group:
    """Files for one bucket that stand or fall together. They stay if any owner completes."""

    owners: tuple[Owner, ...]
    files: list[PendingUpload] = field(default_factory=list)


class Publication:
    """Safe to repeat: an object remembers the job that wrote it."""

    def __init__(self, job: JobContext, plan: Plan | None, reservations: Reservations) -> None:
        self._job, self._plan = job, plan
        self._replacing: set[Name] = set()
        self._withdrawal = Withdrawal(job, reservations.fence, self._replacing)
        self._reservations = reservations
        self._may_run_again = not isinstance(reservations, NoReservations)
        found = find_published(job, plan) if self._may_run_again else {}
        self.keys, self._found = published_keys(found), bool(found)
        self._finished = {o: each for o, each in found.items() if isinstance(each, Published)}
        self._failures = {o: each for o, each in found.items() if isinstance(each, Failure)}
        # Storage did not answer for these, so they may be finished.
        self._unknown = {o for o, each in self._failures.items() if each.kind != Fault.EXISTS}
        self._earlier = reservations.reserve([]) if self._finished else frozenset[Name]()
        self._reopen_interrupted(found.keys() - self._unknown)

        self._groups: list[_Group] = []
        self._sizes: dict[Name, int] = {}
        self._receipts: dict[Owner, Receipt] = {}
        self._last: dict[Name, Owner] = {}  # the file with which each part is complete
        self._kept: set[Name] = set()  # neither written nor removed
        self._settled: Set[Name] = frozenset()  # of an earlier run, and not to be changed
        self._staged: set[Name] = set()
        self._touched: set[Name] = set()

    @property
    def is_finished(self) -> bool:
        return self._finished.keys() >= set(_parts(self._job.spec))

    def publish(
        self,
        uploads: Uploads,
        failures: Mapping[Owner, Failure],
        folder: Path,
        receipt: Callable[[Owner, Mapping[Name, int]], Receipt],
    ) -> dict[Owner, Receipt | Failure]:
        """How each part ended, but for manifests that lack an output.

        Once the names are reserved, only the fence can end it: cancelling would leave it half done.
        """
        uploads = {o: files for o, files in uploads.items() if o not in failures}
        self._take_failures({**failures, **conflicts(uploads)})
        self._groups = _groups({o: f for o, f in uploads.items() if o not in self._failures})
        self._step(lambda group: self._encrypt(group, folder))
        self._keep_finished()
        self._receipts = {o: receipt(o, self._sizes) for o in uploads if self._stands(o)}
        self._step(self._attach_receipts)
        self._earlier = self._reservations.reserve(sorted(self._wanted()))
        spared = self._maybe_finished()
        if spared and not self._may_rewrite():
            self._settled = spared
        self._step(self._inspect)
        self._write()
        self._clean_up(uploads, spared)
        return {
            **self._failures,
            **{owner: each for owner, each in self._receipts.items() if self._stands(owner)},
            **{owner: each.receipt for owner, each in self._finished.items()},
        }

    # What earlier runs left

    def _reopen_interrupted(self, published: Set[Owner]) -> None:
        """Of parts that stand or fall together, none is finished if a crash came between them.

        A missing part does not prove that, since its owner may have moved it.
        """
        spec = self._job.spec
        for parts in [set(_parts(spec))] if spec.atomic else _streams(spec):
            finished = {o: each for o, each in self._finished.items() if o in parts}
            if finished and not parts <= published and self._was_interrupted():
                for owner, part in finished.items():
                    if part.name in self._earlier and (spec.atomic or part.replaced):
                        del self._finished[owner]

    def _was_interrupted(self) -> bool:
        """A run that ends leaves nothing staged."""
        return not self._unknown and self._withdrawal.has_staged(self._earlier)

    def _may_rewrite(self) -> bool:
        """What an earlier run wrote is written again, with other bytes, only after a crash."""
        noted = attempt(self._job.scratch.may_have_crashed, self._job.spec)
        return noted is True or self._was_interrupted()

    def _maybe_finished(self) -> Set[Name]:
        """The files of earlier runs, if one came as far as its last files and so may have ended."""
        own = self._withdrawal.own(self._earlier)
        if not own or self._was_interrupted():
            return frozenset()
        if self._found or any(marks.receipt for marks in own.values()):
            return own.keys()
        names = last_files(self._job.spec, self._plan)
        last = {(bucket, self._job.bucket(bucket).canonical(key)) for _, (bucket, key) in names}
        return own.keys() if self._earlier - last <= own.keys() else frozenset()

    def _take_failures(self, failures: Mapping[Owner, Failure]) -> None:
        """A finished output cannot fail, but a manifest that needs it made again can."""
        for owner, failure in failures.items():
            if owner in self._unknown or owner not in self._failures | self._finished:
                self._failures[owner] = failure
            elif owner in self._finished:
                for manifest in self._manifests_awaiting(owner):
                    self._failures.setdefault(manifest, failure)
        self._spread_failures()

    def _manifests_awaiting(self, owner: Owner) -> list[Owner]:
        manifests = enumerate(self._job.spec.manifests if owner.kind == "output" else ())
        listing = (Owner("manifest", n) for n, each in manifests if owner.number in each.outputs)
        return [manifest for manifest in listing if manifest not in self._finished]

    def _keep_finished(self) -> None:
        """A manifest describes the bytes that were packaged now, so the stored must be the same."""
        if self._finished:  # nothing is made again for a manifest whose name is taken
            self._step(self._inspect, "manifest")
        for group in self._groups:
            owner = group.owners[0]
            waiting = list(filter(self._stands, self._manifests_awaiting(owner)))
            if owner in self._finished and waiting and (failure := attempt(self._compare, group)):
                known = self._finished[owner].name in self._earlier
                if failure.kind == Fault.EXISTS and known and self._may_rewrite():
                    del self._finished[owner]  # a crash came before its manifest
                else:
                    self._failures |= dict.fromkeys(waiting, failure)
        self._spread_failures()
        for owner, part in self._finished.items():
            files = part.receipt.files
            self._kept |= {(f.bucket, self._job.bucket(f.bucket).canonical(f.key)) for f in files}
            if not files:
                self._unknown.add(owner)

    def _compare(self, group: _Group) -> None:
        self._require_same(group, [file for file in group.files if file.artifact.role == "media"])

    def _require_same(self, group: _Group, files: Sequence[PendingUpload]) -> None:
        bucket, uploads = self._bucket(group), [file.upload for file in files]
        for upload, same in zip(uploads, each(bucket.holds, uploads), strict=True):
            if not same:
                raise bucket.error(Fault.EXISTS, upload.key, _FORGOTTEN)

    # Which parts go on

    def _stands(self, owner: Owner) -> bool:
        listed = self._job.spec.manifests[owner.number].outputs if owner.kind == "manifest" else ()
        parts = (owner, *(Owner("output", number) for number in listed))
        return all(part not in self._failures for part in parts)

    def _live(self) -> list[_Group]:
        return [group for group in self._groups if any(map(self._stands, group.owners))]

    def _files(self, group: _Group) -> list[PendingUpload]:
        if self._finished.keys() & group.owners:
            return []
        return [file for file in group.files if file.name not in self._kept]

    def _wanted(self) -> set[Name]:
        return {file.name for group in self._live() for file in self._files(group)}

    def _step(self, action: Callable[[_Group], Failure | None], kind: str = "") -> None:
        groups = [group for group in self._live() if kind in ("", group.owners[0].kind)]
        for group, failure in zip(groups, self._job.each(action, groups, AT_ONCE), strict=True):
            if failure:
                self._take_failures({o: failure for o in group.owners if o not in self._failures})
        self._spread_failures()

    def _spread_failures(self) -> None:
        """To all of an atomic job, and to all of a stream that would be half old and half new."""
        spec = self._job.spec
        if not self._failures:
            return
        replacing = {
            owner
            for group in self._groups
            if any(file.name in self._replacing for file in group.files)
            for owner in group.owners
        }
        for parts in [set(_parts(spec))] if spec.atomic else _streams(spec):
            first = next((each for owner, each in self._failures.items() if owner in parts), None)
            if first and (spec.atomic or parts & replacing):
                for owner in parts - self._finished.keys():
                    failure = first if spec.atomic else first.adding(_SAME_STREAM)
                    self._failures.setdefault(owner, failure)

    def _bucket(self, group: _Group) -> Bucket:
        return self._job.bucket(group.files[0].name[0])

    # Writing

    def _encrypt(self, group: _Group, folder: Path) -> Failure | None:
        def encrypt() -> None:
            for number, file in enumerate(group.files):
                self._job.cancel.check()
                group.files[number] = file = file.encrypted(folder / "encrypted" / uuid4().hex)
                self._sizes[file.name] = file.upload.path.stat().st_size

        return attempt(encrypt)

    def _attach_receipts(self, group: _Group) -> Failure | None:
        def attach(owner: Owner, receipt: Receipt) -> None:
            result = receipt.output or receipt.manifest
            for number, file in enumerate(group.files):
                if result and file.upload.key == result.key:
                    self._last[file.name] = owner
                    sealed = seal(self._job, receipt) if self._may_run_again else ""
                    group.files[number] = replace(file, upload=replace(file.upload, receipt=sealed))

        owner = next(filter(self._stands, group.owners))
        return attempt(attach, owner, self._receipts[owner])

    def _inspect(self, group: _Group) -> Failure | None:
        """Finds what stands under the names, before anything is written."""
        spec, bucket = self._job.spec, self._bucket(group)
        files = self._files(group)

        def is_ours(file: PendingUpload, writer: str | None) -> bool:
            """Where files cannot name their writer, only equal bytes show an earlier run."""
            return writer == spec.id if writer else bucket.holds(file.upload)

        def inspect() -> None:
            present = bucket.present([file.upload.key for file in files])
            forgotten = []
            for file in files:
                if (marks := present.get(file.upload.key)) is None:
                    continue
                if file.name in self._settled or (
                    marks.writer == spec.id and file.name not in self._earlier
                ):
                    forgotten.append(file)  # it may be finished, though no receipt says so
                elif not spec.overwrite:
                    if not (file.name in self._earlier and is_ours(file, marks.writer)):
                        raise bucket.error(Fault.EXISTS, file.upload.key)
                elif marks.writer != spec.id or marks.replaced:
                    self._replacing.add(file.name)
            self._kept.update(file.name for file in forgotten)
            self._require_same(group, forgotten)

        return attempt(inspect)

    def _write(self) -> None:
        """All that can be done without changing what a viewer sees comes first."""

        def turn(file: PendingUpload) -> int:
            if file.name in self._last:
                return 3
            return 2 if file.is_playlist else int(file.name in self._replacing)

        def put(now: int, kind: str = "") -> None:
            self._step(lambda group: self._send(group, lambda f: turn(f) == now, self._put), kind)

        if self._may_run_again and len(self._wanted()) > 1:  # one file appears in one step
            attempt(self._job.scratch.note_publishing, self._job.spec)
        put(0)
        if self._replacing:
            self._step(lambda group: self._send(group, lambda f: turn(f) > 0, self._stage))
            put(1)
        for kind in ("output", "manifest"):
            put(2, kind)
            put(3, kind)

    def _send(
        self,
        group: _Group,
        wanted: Callable[[PendingUpload], bool],
        action: Callable[[Bucket, list[Upload], set[Name]], None],
    ) -> Failure | None:
        for batch in fenced(self._reservations.fence, list(filter(wanted, self._files(group)))):
            uploads, names = [file.upload for file in batch], {file.name for file in batch}
            if failure := attempt(action, self._bucket(group), uploads, names):
                return failure
        return None

    def _stage(self, bucket: Bucket, uploads: list[Upload], names: set[Name]) -> None:
        self._staged.update(names)
        bucket.stage(uploads, self._job.spec.id)

    def _put(self, bucket: Bucket, uploads: list[Upload], names: set[Name]) -> None:
        self._touched.update(names)
        bucket.put(uploads, self._job.spec.id, overwrite=self._job.spec.overwrite)

    def _clean_up(self, uploads: Uploads, spared: Set[Name]) -> None:
        withdrawal = self._withdrawal
        unwanted = (self._touched | self._earlier) - self._wanted() - self._kept
        # The error of an atomic job names all files that stay, also those of finished parts.
        if not (self._job.spec.atomic and self._failures):
            spared &= unwanted
        untouched = withdrawal.own(unwanted - spared - self._touched)
        last = self._last.keys() | {name for name, marks in untouched.items() if marks.receipt}
        left = withdrawal.withdraw(unwanted - spared, uploads, last)
        withdrawal.unstage((self._staged | self._earlier) - left - spared)
        if left or spared:
            self._failures = withdrawal.naming(left, spared, uploads, self._failures)


def _parts(spec: JobSpec) -> list[Owner]:
    outputs = [Owner("output", number) for number in range(len(spec.outputs))]
    return outputs + [Owner("manifest", number) for number in range(len(spec.manifests))]


def _streams(spec: JobSpec) -> list[set[Owner]]:
    """Each manifest with its outputs. Manifests that share an output are one stream."""
    streams: list[set[Owner]] = []
    for number, manifest in enumerate(spec.manifests):
        parts = {Owner("manifest", number), *(Owner("output", n) for n in manifest.outputs)}
        joined = parts.union(*(stream for stream in streams if stream & parts))
        streams = [stream for stream in streams if not stream & parts] + [joined]
    return streams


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
