"""The files that a job reads: their limits, and handles to their plain bytes."""

from collections.abc import Mapping, Sequence

from reelastic.engine.run import Run
from reelastic.frontends.elastictranscoder.wire.job import (
    Artwork,
    CaptionSource,
    JobInput,
    JobWatermark,
)
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.storage.bucket import Bucket, ObjectInfo

SideFile = JobWatermark | Artwork | CaptionSource
File = JobInput | SideFile

AT_ONCE = 8  # look-ups in a bucket


def key_of(file: File) -> str:
    return file.key if isinstance(file, JobInput | CaptionSource) else file.input_key


class Inputs:
    """Nothing is copied: a folder's files are read in place, and S3's by the range."""

    def __init__(self, run: Run, versions: Mapping[str, str] | None = None) -> None:
        self._run = run
        self.versions = dict(versions or {})  # by key: every stage must read the same bytes

    def check_media(self, inputs: Sequence[JobInput]) -> list[int]:
        """Returns their sizes. 3001, 4002, 4022, and 4016 to 4018."""
        limit = self._run.settings.max_input_bytes
        cause = f"The limit is {limit} bytes (REELASTIC_MAX_INPUT_BYTES)."
        sizes = [found.size for found in self._run.each(self._stat, inputs, AT_ONCE)]
        for file, size in zip(inputs, sizes, strict=True):
            if size > limit:
                raise self._bucket.error(Fault.INPUT_TOO_LARGE, file.key, cause)
        if sum(sizes) > limit:
            raise JobError(
                Fault.INPUTS_TOO_LARGE,
                cause,
                count=len(sizes),
                bucket=self._bucket.name,
                size=sum(sizes),
            )
        self._run.each(self._verify, inputs)
        return sizes

    def check(self, file: SideFile) -> Source:
        """3001, 4005, and 4016 to 4018."""
        settings = self._run.settings
        field, limit = {
            JobWatermark: ("Watermarks", settings.max_image_bytes),
            Artwork: ("Artwork", settings.max_image_bytes),
            CaptionSource: ("CaptionSources", settings.max_caption_bytes),
        }[type(file)]
        if (size := self._stat(file).size) > limit:
            where = {"bucket": self._bucket.name, "key": key_of(file)}
            raise JobError(Fault.FILE_TOO_LARGE, "", field=field, size=size, maximum=limit, **where)
        self._verify(file)
        return self.source(file)

    def source(self, file: File) -> Source:
        """Of a file that has been checked. It is decrypted as it is read, and never stored so."""
        cipher = self._run.cipher(file.encryption)
        return cipher.decrypted(self._stored(file)) if cipher else self._stored(file)

    @property
    def _bucket(self) -> Bucket:
        return self._run.bucket(self._run.order.pipeline.input_bucket)

    def _stat(self, file: File) -> ObjectInfo:
        found = self._bucket.stat(key_of(file))
        self.versions.setdefault(key_of(file), found.version)
        return found

    def _stored(self, file: File) -> Source:
        return self._bucket.source(key_of(file), self.versions.get(key_of(file)))

    def _verify(self, file: File) -> None:
        if cipher := self._run.cipher(file.encryption):
            cipher.verify(self._stored(file), f"{self._bucket.name}/{key_of(file)}")
