"""What each stage of one job works with: its buckets, keys, inputs and media processes."""

import contextvars
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, TypeVar

from reelastic.engine.failures import CancelToken, attempt
from reelastic.engine.sandbox.pool import Arguments, Pool
from reelastic.engine.sandbox.process import CallOptions
from reelastic.engine.scratch import Scratch
from reelastic.settings import Settings
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.job import InputSpec, JobSpec
from reelastic.spec.locations import Encryption, Location
from reelastic.spec.sources import BlackFrame, Source
from reelastic.spec.values import find
from reelastic.storage.bucket import Bucket, ObjectInfo
from reelastic.storage.buckets import open_bucket, require_in_scope

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher
    from reelastic.storage.http_source import WebFile
    from reelastic.storage.keys import Keys

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 8  # look-ups in a bucket
# A writer may close a file between appends, so one that does not prove whole must have stood still.
_QUIET_SECONDS = {"whole": 0, "open": 1, "cut": 5}


@dataclass
class JobContext:
    spec: JobSpec
    settings: Settings
    pool: Pool
    scratch: Scratch
    cancel: CancelToken
    buckets: dict[str, Bucket]

    def bucket(self, name: str) -> Bucket:
        if name not in self.buckets:
            self.buckets[name] = open_bucket(self.settings, name, self.spec.role)
        return self.buckets[name]

    @cached_property
    def keys(self) -> "Keys":
        from reelastic.storage.keys import Keys  # slow to load, and most jobs need none

        return Keys(self.settings, self.spec.kms_key, self.spec.role)

    def cipher(self, encryption: Encryption | None) -> "FileCipher | None":
        return self.keys.cipher(encryption) if encryption and encryption.key else None

    @property
    def limits(self) -> Settings:
        """The settings that a media process may know. The others hold secrets."""
        names = [name for name in Settings.__struct_fields__ if name.startswith("max_")]
        return Settings(**{n: getattr(self.settings, n) for n in (*names, "chunk_seconds")})

    def time_limit(self, media_seconds: float) -> float:
        """Far beyond honest work, for what goes on and on without ever standing still."""
        return self.settings.task_stall_seconds * (5 + media_seconds)

    def call(
        self, media_seconds: float, function: Callable[[*Arguments], T], *args: *Arguments
    ) -> T:
        """Runs a call that is not an encode in a media process."""
        with self.pool.short_calls.turn(self.cancel, media_seconds):
            options = CallOptions(self.cancel, self.time_limit(media_seconds))
            return self.pool.call(options, function, *args)

    def each(self, action: Callable[[T], R], items: Sequence[T], width: int = 0) -> list[R]:
        """Maps in threads, by default one for each worker. Their logs still name the job."""
        width = min(width or self.pool.encodes.width, len(items))
        if width < 2:
            return [action(item) for item in items]
        context = contextvars.copy_context()
        with ThreadPoolExecutor(width) as threads:
            return list(threads.map(lambda item: context.copy().run(action, item), items))


class Inputs:
    """The files that a job reads. A folder's are read in place, and others by the range."""

    def __init__(self, job: JobContext, versions: Mapping[str, str] | None = None) -> None:
        self._job = job
        self.versions = dict(versions or {})  # by path: every stage must read the same bytes

    def check_media(self, files: Sequence[Location]) -> list[int]:
        """Returns their sizes."""
        limit = self._job.settings.max_input_bytes
        cause = f"The limit is {limit} bytes (REELASTIC_MAX_INPUT_BYTES)."
        sizes = [found.size for found in self._job.each(self.stat, files, AT_ONCE)]
        for file, size in zip(files, sizes, strict=True):
            if size > limit:
                raise JobError(Fault.INPUT_TOO_LARGE, cause, bucket=file.bucket, key=file.key)
        if (total := sum(sizes)) > limit:
            bucket = files[0].bucket
            raise JobError(
                Fault.INPUTS_TOO_LARGE, cause, count=len(sizes), bucket=bucket, size=total
            )
        self._job.each(self._verify, files)
        return sizes

    def check(self, file: Location, use: Literal["overlay", "artwork", "captions"]) -> Source:
        settings = self._job.settings
        limit = settings.max_caption_bytes if use == "captions" else settings.max_image_bytes
        if (size := self.stat(file).size) > limit:
            where = {"bucket": file.bucket, "key": file.key}
            raise JobError(Fault.FILE_TOO_LARGE, "", use=use, size=size, maximum=limit, **where)
        self._verify(file)
        return self.source(file)

    def stat(self, file: Location) -> ObjectInfo:
        found = self._ask(file, lambda origin: origin.stat(file.key))
        self.versions.setdefault(file.path, found.version)
        return found

    def source(self, file: Location) -> Source:
        """Of a file that has been checked. It is decrypted as it is read, and never stored so."""
        cipher = self._job.cipher(file.encryption)
        return cipher.decrypted(self._stored(file)) if cipher else self._stored(file)

    def media(self, given: InputSpec) -> Source:
        if given.location:
            return self.source(given.location)
        assert given.black
        return BlackFrame(given.black.size)

    def incomplete(self, probed: Sequence[MediaFacts]) -> dict[int, Failure]:
        """After the last read: the outputs, by index, of a file that has changed or still grows."""
        spec = self._job.spec
        files = {file.path: file for file in find(spec, Location) if file.path in self.versions}
        read = zip(spec.inputs, probed, strict=False)
        endings = {each.location.path: facts.ending for each, facts in read if each.location}

        def check(file: Location) -> None:
            quiet_seconds = _QUIET_SECONDS[endings.get(file.path, "whole")]
            version = self.versions[file.path]
            self._ask(file, lambda it: it.require_complete(file.key, version, quiet_seconds))

        found = self._job.each(lambda file: attempt(check, file), list(files.values()), AT_ONCE)
        changed = {path: failure for path, failure in zip(files, found, strict=True) if failure}
        return {
            index: changed[file.path]
            for index, output in enumerate(spec.outputs if changed else ())
            for file in find((output, spec.inputs), Location)
            if file.path in changed
        }

    def _ask(self, file: Location, question: Callable[["Bucket | WebFile"], T]) -> T:
        return self._job.cancel.wait_for(partial(question, self._origin(file)))

    def _origin(self, file: Location) -> "Bucket | WebFile":
        """Every read of every stage passes here, under the settings of its own process."""
        job = self._job
        if file.url is None:
            bucket = job.bucket(file.bucket)
            require_in_scope(job.spec.scope, bucket, file.key, write=False)
            return bucket
        from reelastic.storage.http_source import WebFile  # slow to load

        return WebFile(job.settings, file, job.spec.scope)

    def _stored(self, file: Location) -> Source:
        return self._ask(file, lambda origin: origin.source(file.key, self.versions.get(file.path)))

    def _verify(self, file: Location) -> None:
        if cipher := self._job.cipher(file.encryption):
            self._job.cancel.wait_for(partial(cipher.verify, self._stored(file), file.address))
