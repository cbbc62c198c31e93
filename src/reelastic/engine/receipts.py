"""How a job that runs again, as after a restored backup, knows what it had published.

The file that a player opens is the last of its output or manifest to be written. It carries a
receipt among its marks: that part's result, files and generated keys, sealed under the master key.
"""

import contextlib
import itertools
import os
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reelastic.engine.context import AT_ONCE, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.uploads import Name, Owner
from reelastic.packaging.names import manifest_keys
from reelastic.spec.failures import Failure, Fault, JobWarning, WarningKind
from reelastic.spec.job import JobSpec
from reelastic.spec.locations import DataKey
from reelastic.spec.plan import Plan
from reelastic.spec.result import InputResult, ManifestResult, OutputResult, StoredFile
from reelastic.spec.values import Value, dumps, loads
from reelastic.storage.bucket import RECEIPT_LENGTH
from reelastic.storage.buckets import require_in_scope

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE = 12
_NUMBER = re.compile(r"([0-9]{1,9})")
_SUPERSEDED = "This job had published it before, and a later job has replaced it since."
_WARNINGS_LOST = JobWarning(
    WarningKind.OTHER, "An earlier run of this job published the output, with more warnings."
)


class Receipt(Value, frozen=True, omit_defaults=True):
    """Of one output or manifest. It outlives releases: a new member needs a default."""

    output: OutputResult | None = None
    manifest: ManifestResult | None = None
    files: tuple[StoredFile, ...] = ()  # none if they did not fit
    keys: tuple[DataKey, ...] = ()
    inputs: tuple[InputResult | None, ...] = ()


class Published(Value, frozen=True):
    receipt: Receipt
    name: Name  # of the file that carries it
    replaced: bool  # whether that took the place of another writer's


def find_published(job: JobContext, plan: Plan | None = None) -> dict[Owner, Published | Failure]:
    """What earlier runs left. A failure is `EXISTS` for a replaced part, or else storage's."""
    writer = job.spec.id

    def look(name: Name) -> Published | None:
        bucket, key = job.bucket(name[0]), name[1]
        require_in_scope(job.spec.scope, bucket, key, write=True)
        marks = bucket.marks(key)
        if marks and writer in marks.replaced and marks.writer != writer:
            raise bucket.error(Fault.EXISTS, key, _SUPERSEDED)
        if marks and marks.writer == writer and (receipt := unseal(job, marks.receipt)):
            return Published(receipt, (name[0], bucket.canonical(key)), bool(marks.replaced))
        return None

    names = dict(last_files(job.spec, plan))
    found = job.each(lambda name: attempt(look, name), list(names.values()), AT_ONCE)
    return {owner: each for owner, each in zip(names, found, strict=True) if each}


def published_keys(found: Mapping[Owner, Published | Failure]) -> dict[str, DataKey]:
    parts = (each for each in found.values() if isinstance(each, Published))
    return {key.name: key for part in parts for key in part.receipt.keys}


def last_files(spec: JobSpec, plan: Plan | None) -> Iterator[tuple[Owner, Name]]:
    planned = {output.index: output.names for output in plan.outputs} if plan else {}
    for index, output in enumerate(spec.outputs):
        names = planned.get(index, output.names)
        with contextlib.suppress(KeyError):  # a name that holds the picture's size needs the plan
            key = names.playlist.format() or names.media_key()
            yield Owner("output", index), (output.destination.bucket, key)
    for index, manifest in enumerate(spec.manifests):
        with contextlib.suppress(KeyError):
            key = manifest_keys(manifest)[-1]
            yield Owner("manifest", index), (manifest.destination.bucket, key)


def seal(job: JobContext, receipt: Receipt) -> str:
    """Whoever may read an object sees its marks, and a wrapped key is not for them."""
    for version in _shorter_versions(receipt):
        plain = zlib.compress(dumps((replace(version, files=()), _runs(version.files))), 9)
        nonce = os.urandom(_NONCE)
        text = b64encode(nonce + _cipher(job).encrypt(nonce, plain, job.spec.id.encode())).decode()
        if len(text) <= RECEIPT_LENGTH:
            return text
    return ""


def unseal(job: JobContext, text: str) -> Receipt | None:
    from cryptography.exceptions import InvalidTag

    try:
        sealed = b64decode(text)
        plain = _cipher(job).decrypt(sealed[:_NONCE], sealed[_NONCE:], job.spec.id.encode())
    except (InvalidTag, ValueError):
        return None
    receipt, runs = loads(zlib.decompress(plain), tuple[Receipt, list[tuple[_Step, int]]])
    return replace(receipt, files=tuple(_files(runs)))


def _cipher(job: JobContext) -> "AESGCM":
    # Slow to load, and `transcode` writes no receipts.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    from reelastic.storage.master_key import derive_key

    return AESGCM(derive_key(job.settings, "receipt"))


def _shorter_versions(receipt: Receipt) -> Iterator[Receipt]:
    """The whole, and then less and less of what matters least."""
    yield receipt
    yield (receipt := replace(receipt, inputs=()))
    if output := receipt.output:
        count = len(output.warnings)
        while count:
            count //= 2
            warnings = (*output.warnings[:count], _WARNINGS_LOST)
            yield (receipt := replace(receipt, output=replace(output, warnings=warnings)))
    yield replace(receipt, files=())


class _Step(Value, frozen=True, array_like=True):
    """A file, by how its key's numbers and its time differ from those of the one before."""

    file: StoredFile
    texts: tuple[str, ...]  # around the numbers
    numbers: tuple[tuple[int, int], ...]  # each one's digits and difference


def _runs(files: Sequence[StoredFile]) -> list[tuple[_Step, int]]:
    """Segments and thumbnails take equal steps, so any number of them takes little room."""

    def steps() -> Iterator[_Step]:
        before, time = list[int](), Fraction(0)
        for file in files:
            parts = _NUMBER.split(file.key)
            pairs = zip(parts[1::2], itertools.chain(before, itertools.repeat(0)), strict=False)
            numbers = tuple((len(digits), int(digits) - last) for digits, last in pairs)
            later = None if file.time is None else file.time - time
            yield _Step(replace(file, key="", time=later), tuple(parts[::2]), numbers)
            before, time = [int(digits) for digits in parts[1::2]], file.time or Fraction(0)

    return [(step, len(list(equal))) for step, equal in itertools.groupby(steps())]


def _files(runs: Sequence[tuple[_Step, int]]) -> Iterator[StoredFile]:
    before, time = list[int](), Fraction(0)
    for step in (step for step, count in runs for _ in range(count)):
        pairs = zip(step.numbers, itertools.chain(before, itertools.repeat(0)), strict=False)
        numbers = [(width, last + difference) for (width, difference), last in pairs]
        digits = [*(f"{number:0{width}}" for width, number in numbers), ""]
        key = "".join(text + number for text, number in zip(step.texts, digits, strict=True))
        now = None if step.file.time is None else time + step.file.time
        yield replace(step.file, key=key, time=now)
        before, time = [number for _, number in numbers], now or Fraction(0)
