"""Puts a job's files into their buckets: media first, and nothing of a part that fails."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from reelastic.engine.failures import attempt
from reelastic.engine.names import Name, Names
from reelastic.engine.parcels import Owner, Parcel, Parcels, conflicts
from reelastic.engine.run import Run
from reelastic.spec.failures import Failure
from reelastic.storage.bucket import Bucket, each

log = logging.getLogger(__name__)

T = TypeVar("T")

_BATCH = 64  # files between two checks that the job is still ours
_AT_ONCE = 8


@dataclass
class _Bundle:
    """Files for one bucket that stand or fall together. They stay if any owner completes."""

    owners: tuple[Owner, ...]
    parcels: list[Parcel] = field(default_factory=list)


class Publication:
    def __init__(self, run: Run, parcels: Parcels, folder: Path, names: Names) -> None:
        self._run = run
        self._folder = folder
        self._names = names
        self._overwrite = run.order.options.overwrite
        self._touched: set[Name] = set()
        self._replaced: set[Name] = set()
        self.failures = conflicts(parcels)
        self.sizes: dict[Name, int] = {}
        self._bundles = _bundles({o: p for o, p in parcels.items() if o not in self.failures})

    def publish(self) -> None:
        """Safe to repeat: an object remembers the job that wrote it.

        Once the names are reserved, only the fence can end it: a halt would leave it half done.
        """
        self._step(self._seal)
        earlier = self._names.reserve(sorted(self._wanted()))
        if self._overwrite:
            self._replaced |= earlier  # what stood there before that run can no longer be seen
            self._step(self._note_replaced)
        elif not earlier:  # after a crash, the conditional writes alone tell ours from others'
            self._step(self._require_free)
        self._step(lambda bundle: self._put(bundle, playlists=False))
        self._step(lambda bundle: self._put(bundle, playlists=True), "output")
        self._step(lambda bundle: self._put(bundle, playlists=True), "playlist")
        # A replaced file stays: removing it would leave its user with neither the old nor the new.
        self._withdraw((self._touched | earlier) - self._wanted() - self._replaced)

    def _stands(self, owner: Owner) -> bool:
        if owner.kind == "output":
            return owner not in self.failures
        job = self._run.order.job
        members = job.playlists[owner.number].output_keys
        lost = (job.outputs[o.number].key for o in self.failures if o.kind == "output")
        return owner not in self.failures and not any(key in members for key in lost)

    def _live(self) -> list[_Bundle]:
        return [bundle for bundle in self._bundles if any(map(self._stands, bundle.owners))]

    def _wanted(self) -> set[Name]:
        return {parcel.name for bundle in self._live() for parcel in bundle.parcels}

    def _step(self, action: Callable[[_Bundle], Failure | None], kind: str = "") -> None:
        bundles = [bundle for bundle in self._live() if kind in ("", bundle.owners[0].kind)]
        for bundle, failure in zip(bundles, self._run.each(action, bundles, _AT_ONCE), strict=True):
            if failure:
                self.failures = dict.fromkeys(bundle.owners, failure) | self.failures

    def _bucket(self, bundle: _Bundle) -> Bucket:
        return self._run.bucket(bundle.parcels[0].name[0])

    def _seal(self, bundle: _Bundle) -> Failure | None:
        def seal() -> None:
            for number, parcel in enumerate(bundle.parcels):
                self._run.halt.check()
                target = self._folder / "sealed" / uuid4().hex
                bundle.parcels[number] = parcel = parcel.sealed(target)
                self.sizes[parcel.name] = parcel.upload.path.stat().st_size

        return attempt(seal)

    def _require_free(self, bundle: _Bundle) -> Failure | None:
        keys = [parcel.upload.key for parcel in bundle.parcels]
        return attempt(self._bucket(bundle).require_free, keys, self._run.order.job.id)

    def _note_replaced(self, bundle: _Bundle) -> Failure | None:
        def note(parcel: Parcel) -> None:
            if self._bucket(bundle).exists(parcel.upload.key):
                self._replaced.add(parcel.name)

        outcome = attempt(each, note, bundle.parcels)
        return outcome if isinstance(outcome, Failure) else None

    def _put(self, bundle: _Bundle, playlists: bool) -> Failure | None:
        parcels = [parcel for parcel in bundle.parcels if parcel.is_playlist == playlists]
        put, writer = self._bucket(bundle).put, self._run.order.job.id
        for batch in self._fenced(parcels):
            self._touched.update(parcel.name for parcel in batch)
            uploads = [parcel.upload for parcel in batch]
            if failure := attempt(put, uploads, writer, overwrite=self._overwrite):
                return failure
        return None

    def _withdraw(self, names: Set[Name]) -> None:
        left: set[Name] = set()
        for bucket, group in groupby(sorted(names), lambda name: name[0]):
            withdraw = self._run.bucket(bucket).withdraw
            for keys in self._fenced([key for _, key in group]):
                stayed = attempt(withdraw, keys, self._run.order.job.id)
                left |= {(bucket, key) for key in (keys if isinstance(stayed, Failure) else stayed)}
        if left:
            self._report_left(left)

    def _fenced(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), _BATCH):
            self._names.fence()
            yield items[start : start + _BATCH]

    def _report_left(self, names: Set[Name]) -> None:
        log.warning("%d files could not be removed, among them %s", len(names), min(names))
        note = "Some of its files were written and could not be removed; delete them."
        for bundle in self._bundles:
            if any(parcel.name in names for parcel in bundle.parcels):
                for owner in bundle.owners:
                    if (failure := self.failures.get(owner)) and note not in failure.message:
                        self.failures[owner] = failure.adding(note)


def _bundles(parcels: Parcels) -> list[_Bundle]:
    owners: dict[Name, dict[Owner, None]] = defaultdict(dict)
    unique: dict[Name, Parcel] = {}
    for owner, files in parcels.items():
        for parcel in files:
            owners[parcel.name][owner] = None
            unique.setdefault(parcel.name, parcel)
    bundles: dict[tuple[str, tuple[Owner, ...]], _Bundle] = {}
    for name, parcel in unique.items():
        group = tuple(owners[name])
        bundles.setdefault((name[0], group), _Bundle(group)).parcels.append(parcel)
    return list(bundles.values())
