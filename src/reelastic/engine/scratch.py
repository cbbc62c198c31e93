"""Where unfinished work lies: a private folder, and for many machines a place that all reach."""

import contextlib
import errno
import logging
import os
import re
import secrets
import shutil
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Set
from functools import cached_property, lru_cache
from pathlib import Path

from reelastic.settings import MIB, Settings
from reelastic.spec.failures import JobError
from reelastic.spec.job import JobSpec
from reelastic.storage.bucket import BLOCK, Bucket, Upload
from reelastic.storage.buckets import scratch_bucket
from reelastic.storage.folder import FolderBucket
from reelastic.storage.url_files import sweep_url_files

log = logging.getLogger(__name__)

_JOB_ID = re.compile(r"\d{13}-\w{6}")  # whatever else lies in a chosen folder is not ours
_PUBLISHING = "publishing"  # an empty file in a job's scratch

# Below this, or a sixteenth of a small disk, no job starts. It is also the database's room.
ROOM_BYTES = 64 * MIB
LAST_BYTES = MIB  # below this the database cannot be sure of its next commit

# A user's quota does not show as low space; only allocating finds it. For each folder that was
# suspected: when it was last tried, and the bytes that it then took.
_quota_tries: dict[Path, tuple[float, int]] = {}
_QUOTA_SECONDS = 1  # between tries


class Scratch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        place = settings.scratch or ""
        in_bucket = place.startswith("s3://")
        root = Path(place) if place and not in_bucket else settings.data / "scratch"
        self._root = self._private = root.absolute()
        # With PostgreSQL there may be other machines, and then the folder is common to them all.
        if (settings.database_url or "").startswith("postgres") and not in_bucket:
            name = f"reelastic-{os.getuid()}-{zlib.crc32(bytes(self._root)):08x}"
            self._private = Path(tempfile.gettempdir(), name)

        # The disks that must have room: a worker's scratch, and SQLite's.
        self._disks = {self._root, self._private} if settings.workers else set()
        if settings.database_url is None:
            self._disks.add(settings.data.absolute())

    def create(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        if self._is_read_only():
            raise PermissionError(errno.EACCES, "The scratch folder is read-only", str(self._root))

    def folder(self, job: JobSpec) -> Path:
        """Where this machine works on the job. Only our own user may enter."""
        root = self._root
        if self._peers_use_folders and job.encrypted:
            root = self._private
            root.mkdir(mode=0o700, exist_ok=True)
            if root.lstat().st_uid != os.getuid():
                raise PermissionError(f"{root} belongs to another user")
        (root / job.id).mkdir(mode=0o700, parents=True, exist_ok=True)
        return root / job.id

    def new_attempt(self, job: JobSpec) -> Path:
        """A folder within that, which no earlier try and no worker that woke late writes to."""
        attempt = self.folder(job) / secrets.token_hex(8)
        attempt.mkdir()
        return attempt

    def exchange(self, job: JobSpec) -> tuple[Bucket, str] | None:
        """The bucket and prefix by which pieces travel, unless they are read where they lie."""
        if self._bucket:
            bucket, prefix = self._bucket
            return bucket, f"{prefix}{job.id}/"
        if self.folder(job).parent == self._root:
            return None
        self.create()
        return FolderBucket("scratch", self._root), f"{job.id}/"

    def note_publishing(self, job: JobSpec) -> None:
        """The note goes when the job ends, and a restored database does not bring it back."""
        if self._peers_use_folders:
            return  # it would never be read
        (note := self.folder(job) / _PUBLISHING).touch()
        if exchange := self.exchange(job):
            bucket, prefix = exchange
            bucket.put([Upload(prefix + _PUBLISHING, note)], job.id)

    def may_have_crashed(self, job: JobSpec) -> bool:
        """While publishing. A folder need not be shared, so another machine may have the note."""
        if self._peers_use_folders:
            return True
        if exchange := self.exchange(job):
            bucket, prefix = exchange
            return bucket.exists(prefix + _PUBLISHING)
        return (self.folder(job) / _PUBLISHING).exists()

    def clean(self, job_id: str) -> None:
        for root in {self._private, self._root}:
            shutil.rmtree(root / job_id, ignore_errors=True)
        if self._bucket:
            bucket, prefix = self._bucket
            try:
                bucket.clear(f"{prefix}{job_id}/")
            except JobError as error:
                log.warning("Scratch is left for the next sweep: %s", error)

    def trim(self, job_id: str, keep: Iterable[str]) -> None:
        """Removes the job's attempts, apart from those that hold these paths."""
        needed = {Path(path).parts[0] for path in keep}
        for root in {self._private, self._root}:
            for attempt in (root / job_id).glob("*"):
                if attempt.name not in needed:
                    shutil.rmtree(attempt, ignore_errors=True)

    def has_room(self, wanted: int = ROOM_BYTES) -> bool:
        """A disk that turns read-only has none either, or it would fail every queued job."""
        return not (self._is_read_only() or any(_shortfall(each, wanted) for each in self._disks))

    def _is_read_only(self) -> bool:
        return self._root in self._disks and not os.access(_existing(self._root), os.W_OK)

    def suspect_quota(self) -> None:
        """After a write has found no room. A quota then counts until it leaves enough again."""
        if hasattr(os, "posix_fallocate"):
            roomy = (folder for folder in self._disks if not _shortfall(folder, ROOM_BYTES))
            _quota_tries.update({folder: _try_quota(folder) for folder in roomy})

    def culprit(self) -> str | None:
        """The job with the most scratch on a full disk that would have room without any."""
        for full in filter(lambda folder: _shortfall(folder, ROOM_BYTES), self._disks):
            sizes: Counter[str] = Counter()
            for root in {self._private, self._root}:
                for folder in root.glob("*"):
                    if _JOB_ID.fullmatch(folder.name):
                        sizes[folder.name] += _bytes_on(_existing(full).stat().st_dev, folder)
            if sizes.total() >= _shortfall(full, ROOM_BYTES) > 0:
                return sizes.most_common(1)[0][0]
        return None

    def sweep(self, unfinished: Callable[[list[str]], Set[str]]) -> None:
        sweep_url_files()
        # Listed before asking, so that a job that starts meanwhile is never taken for a dead one.
        found = sorted({name for name in self._names() if _JOB_ID.fullmatch(name)})
        for job_id in set(found) - set(unfinished(found)) if found else ():
            self.clean(job_id)

    def _names(self) -> Iterable[str]:
        for root in {self._private, self._root}:
            yield from (folder.name for folder in root.glob("*"))
        if self._bucket:
            bucket, prefix = self._bucket
            try:
                yield from (k.removeprefix(prefix).split("/")[0] for k in bucket.list_keys(prefix))
            except JobError as error:
                log.warning("The scratch bucket cannot be swept: %s", error)

    @property
    def _peers_use_folders(self) -> bool:
        return self._private != self._root

    @cached_property
    def _bucket(self) -> tuple[Bucket, str] | None:
        return scratch_bucket(self._settings)


def _existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())


def _shortfall(folder: Path, wanted: int) -> int:
    """How many bytes its disk lacks. One that cannot be asked says so when it is written to."""
    with contextlib.suppress(OSError):
        total, _, free = shutil.disk_usage(_existing(folder))
        return max(0, min(wanted, total // 16) - min(free, _quota_left(folder)))
    return 0


def _quota_left(folder: Path) -> int:
    """Up to ROOM_BYTES."""
    if not (tried := _quota_tries.get(folder)):
        return ROOM_BYTES
    if tried[1] < ROOM_BYTES and time.monotonic() - tried[0] >= _QUOTA_SECONDS:
        _quota_tries[folder] = tried = _try_quota(folder)
    return tried[1]


def _try_quota(folder: Path) -> tuple[float, int]:
    taken = 0
    try:
        enough = min(ROOM_BYTES, shutil.disk_usage(_existing(folder)).total // 16)
        with tempfile.TemporaryFile(dir=_existing(folder)) as file:
            while taken < enough:
                os.posix_fallocate(file.fileno(), taken, MIB)
                taken += MIB
    except OSError as error:
        if error.errno == errno.EDQUOT:
            return time.monotonic(), taken
    return time.monotonic(), ROOM_BYTES


def _bytes_on(device: int, folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # a stage has just removed it
                found = Path(parent, name).stat()
                # A second link is a published file, which stays.
                total += found.st_size if found.st_dev == device and found.st_nlink == 1 else 0
    return total


def checksum(path: Path) -> int | None:
    """None for a file that is gone."""
    try:
        stat = path.stat()
        return _crc(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))
    except FileNotFoundError:
        return None


@lru_cache(1024)
def _crc(path: Path, version: object) -> int:
    """A process reads an unchanged file once. What a crash spoils, the next process finds."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            total = zlib.crc32(block, total)
    return total
