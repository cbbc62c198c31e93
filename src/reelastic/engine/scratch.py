"""Where unfinished work lies: a private folder, and for many machines a place that all reach."""

import logging
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from pathlib import Path

from reelastic.engine.protection import is_encrypted
from reelastic.model.errors import JobError
from reelastic.model.job import Job
from reelastic.settings import Settings
from reelastic.storage.bucket import BLOCK, Bucket
from reelastic.storage.buckets import scratch_bucket
from reelastic.storage.folder import FolderBucket

log = logging.getLogger(__name__)

_JOB_ID = re.compile(r"\d{13}-\w{6}")  # whatever else lies in a chosen folder is not ours


class Scratch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._private = (settings.data / "scratch").absolute()
        place = settings.scratch
        self._in_bucket = bool(place and place.startswith("s3://"))
        self._chosen = Path(place).absolute() if place and not self._in_bucket else self._private
        # With PostgreSQL there may be other machines, and then a chosen folder is common to them.
        self._many_machines = (settings.database_url or "").startswith("postgres")

    def folder(self, job: Job) -> Path:
        """Where this machine works on the job. Only our own user may enter."""
        private = self._many_machines and is_encrypted(job)
        folder = (self._private if private else self._chosen) / job.id
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def new_attempt(self, job: Job) -> Path:
        """A folder within that, which no earlier try and no worker that woke late writes to."""
        attempt = self.folder(job) / secrets.token_hex(8)
        attempt.mkdir()
        return attempt

    def exchange(self, job: Job) -> tuple[Bucket, str] | None:
        """The bucket and prefix by which pieces travel, unless they are read where they lie."""
        if self._bucket:
            bucket, prefix = self._bucket
            return bucket, f"{prefix}{job.id}/"
        if self.folder(job).parent == self._chosen:
            return None
        self._chosen.mkdir(parents=True, exist_ok=True)
        return FolderBucket("scratch", self._chosen), f"{job.id}/"

    def clean(self, job_id: str) -> None:
        for root in {self._private, self._chosen}:
            shutil.rmtree(root / job_id, ignore_errors=True)
        if self._bucket:
            bucket, prefix = self._bucket
            try:
                bucket.clear(f"{prefix}{job_id}/")
            except JobError as error:
                log.warning("Scratch is left for the next sweep: %s", error)

    def sweep(self, unfinished: Callable[[list[str]], Set[str]]) -> None:
        # Listed before asking, so that a job that starts meanwhile is never taken for a dead one.
        found = sorted({name for name in self._names() if _JOB_ID.fullmatch(name)})
        for job_id in set(found) - set(unfinished(found)) if found else ():
            self.clean(job_id)

    def _names(self) -> Iterable[str]:
        for root in {self._private, self._chosen}:
            yield from (folder.name for folder in root.glob("*"))
        if self._bucket:
            bucket, prefix = self._bucket
            try:
                yield from (k.removeprefix(prefix).split("/")[0] for k in bucket.list_keys(prefix))
            except JobError as error:
                log.warning("The scratch bucket cannot be swept: %s", error)

    @cached_property
    def _bucket(self) -> tuple[Bucket, str] | None:
        return scratch_bucket(self._settings)


def checksum(path: Path) -> int | None:
    """None for a file that is gone."""
    total = 0
    try:
        with path.open("rb") as file:
            while block := file.read(BLOCK):
                total = zlib.crc32(block, total)
    except FileNotFoundError:
        return None
    return total
