"""Takes back what a job wrote for parts that failed, and names the files that must stay."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from typing import TypeVar

from reelastic.engine.context import JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.uploads import Name, Owner, Uploads
from reelastic.spec.failures import Failure
from reelastic.storage.bucket import Bucket, Marks

log = logging.getLogger(__name__)

T = TypeVar("T")

_BATCH = 64  # files between two checks that the job is still ours
_MOST_NAMED = 10  # files in one message


def fenced(fence: Callable[[], None], items: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), _BATCH):
        fence()
        yield items[start : start + _BATCH]


class Withdrawal:
    def __init__(self, job: JobContext, fence: Callable[[], None], replacing: Set[Name]) -> None:
        """`replacing` holds the names under which another writer's files are found."""
        self._job, self._fence, self._replacing = job, fence, replacing

    def has_staged(self, names: Set[Name]) -> bool:
        batches = self._batches(names)
        return any(attempt(b.has_staged, keys, self._job.spec.id) is True for b, keys in batches)

    def withdraw(self, names: Set[Name], uploads: Uploads, last: Set[Name]) -> set[Name]:
        """Returns those that stay. `last` are the files with which a part is complete.

        Files that name others go first, and if one must stay, so must those that it names.
        """
        playlists = {f.name for files in uploads.values() for f in files if f.is_playlist}
        left: set[Name] = set()
        for turn in (names & last, (names & playlists) - last, names - playlists - last):
            left |= self.own(turn).keys() if left else self._remove(turn)
        return left

    def unstage(self, names: Set[Name]) -> None:
        for bucket, keys in self._batches(names):
            attempt(bucket.unstage, keys, self._job.spec.id)

    def naming(
        self,
        left: Set[Name],
        spared: Set[Name],
        uploads: Uploads,
        failures: Mapping[Owner, Failure],
    ) -> dict[Owner, Failure]:
        """The failures, each with those of its files that stay."""
        spec, own = self._job.spec, self.own(left | spared)
        log.warning("These files stay as this job wrote them: %s", ", ".join(map("/".join, own)))
        owned = {owner: {file.name for file in files} for owner, files in uploads.items()}
        for owner in (owner for owner in uploads if owner.kind == "manifest"):
            for number in spec.manifests[owner.number].outputs:  # they give its cause
                owned.setdefault(Owner("output", number), set()).update(owned[owner])
        orphans = own.keys() - set[Name]().union(*owned.values())  # of a run that crashed
        named = {}
        for owner, failure in failures.items():
            # The first failure may be all that is reported of an atomic job.
            its = own.keys() if spec.atomic else (owned.get(owner, set()) | orphans) & set(own)
            if earlier := [name for name in its if name in spared]:
                sentence = "An earlier run of this job may have finished these files, so they stay"
                failure = failure.adding(f"{sentence}: {_listed(earlier)}.")
            its -= spared
            if changed := [name for name in its if own[name].replaced]:
                sentence = "These files were already replaced, and could not be put back"
                failure = failure.adding(f"{sentence}: {_listed(changed)}.")
            if new := [name for name in its if not own[name].replaced]:
                sentence = "These new files were written and could not be removed"
                failure = failure.adding(f"{sentence}: {_listed(new)}.")
            named[owner] = failure
        return named

    def own(self, names: Set[Name]) -> dict[Name, Marks]:
        """Those that this job has written, or may have where storage does not say."""
        writer = self._job.spec.id
        own: dict[Name, Marks] = {}
        for bucket, keys in self._batches(names):
            found = attempt(bucket.present, keys)
            if isinstance(found, Failure):
                replaced = {k: ("unknown",) * ((bucket.name, k) in self._replacing) for k in keys}
                found = {key: Marks(writer, replaced=replaced[key]) for key in keys}
            own |= {(bucket.name, k): marks for k, marks in found.items() if marks.writer == writer}
        return own

    def _remove(self, names: Set[Name]) -> set[Name]:
        left: set[Name] = set()
        for bucket, keys in self._batches(names):
            stayed = attempt(bucket.withdraw, keys, self._job.spec.id)
            left |= {(bucket.name, k) for k in (keys if isinstance(stayed, Failure) else stayed)}
        return left

    def _batches(self, names: Set[Name]) -> Iterator[tuple[Bucket, Sequence[str]]]:
        for bucket, objects in groupby(sorted(names), lambda name: name[0]):
            for keys in fenced(self._fence, [key for _, key in objects]):
                if not isinstance(opened := attempt(self._job.bucket, bucket), Failure):
                    yield opened, keys


def _listed(names: Sequence[Name]) -> str:
    keys = sorted(key for _, key in names)
    if len(keys) <= _MOST_NAMED:
        return ", ".join(keys)
    more = f"{len(keys) - _MOST_NAMED} more up to {keys[-1]}, which the log lists"
    return f"{', '.join(keys[:_MOST_NAMED])} and {more}"
