"""Finds the files in a folder of a bucket, and tells when each is whole."""

import contextlib
import logging
import os
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from reelastic.settings import Settings
from reelastic.spec.scope import Area
from reelastic.storage.bucket import READING, Bucket
from reelastic.storage.buckets import open_bucket
from reelastic.storage.folder_source import has_writer

log = logging.getLogger(__name__)

# Browsers, FTP clients and the like rename such a file once they have all of it.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".temp", "~")
_SHARES = ("nfs", "cifs", "smb", "fuse.", "9p", "ceph", "lustre", "virtiofs")
_TICK_MILLIS = 250


class Arrival(NamedTuple):
    key: str
    stamp: str  # known without opening the file; it changes with the content, and for less


class Arrivals(ABC):
    """Leaves out files that are empty, hidden, or named as unfinished."""

    notifies = False  # whether `changes` sees every new file

    def __init__(self, settings: Settings, area: Area, role: str | None) -> None:
        self.settings, self.area, self.role = settings, area, role
        self.bucket: Bucket = open_bucket(settings, area.bucket, role)
        self.left_out: tuple[str, ...] = ()  # prefixes

    @abstractmethod
    def scan(self) -> Iterator[Arrival]: ...

    @abstractmethod
    def prefix_of(self, area: Area) -> str | None:
        """What the keys in `area` begin with in our bucket. None if it is in another."""

    def changes(self) -> Iterator[list[Arrival]]:
        """What was noticed since the last time, several times a second."""
        while True:
            yield []
            time.sleep(_TICK_MILLIS / 1000)

    def current(self, file: Arrival) -> Arrival | None:
        """None if it has gone."""
        return file

    def is_whole(self, file: Arrival, settled: bool) -> bool:
        return True

    def version(self, file: Arrival) -> str:
        """It changes only when the file is written."""
        return file.stamp

    def _wanted(self, key: str) -> bool:
        hidden = "/." in "/" + key.removeprefix(self.area.prefix)
        return not (hidden or key.lower().endswith(_UNFINISHED) or key.startswith(self.left_out))


class _InS3(Arrivals):
    def scan(self) -> Iterator[Arrival]:
        from reelastic.storage.s3_api import S3Api
        from reelastic.storage.s3_faults import job_errors

        api = S3Api(self.settings, self.area.bucket, self.role)
        with job_errors(self.area.bucket, self.area.prefix, READING):
            for page in api.pages("list_objects_v2", Prefix=self.area.prefix):
                for item in page.get("Contents", ()):
                    if item["Size"] and self._wanted(item["Key"]):
                        stamp = f"{item['ETag']}-{item['LastModified'].timestamp()}"
                        yield Arrival(item["Key"], stamp)

    def prefix_of(self, area: Area) -> str | None:
        return area.prefix if area.bucket == self.area.bucket else None


class _InFolder(Arrivals):
    def __init__(self, settings: Settings, area: Area, role: str | None) -> None:
        super().__init__(settings, area, role)
        if missing := self.bucket.missing_right(write=False):
            raise self.bucket.error(READING, area.prefix, missing)
        if self.bucket.has_symlink(area.prefix):
            raise self.bucket.error(READING, area.prefix, "Watch the folder that it leads to.")
        self._root = self._real(Area(area.bucket))
        self._unreadable: set[str] = set()  # folders that have been logged
        self._on_share = _is_on_share(self._root + area.prefix)
        self.notifies = not self._on_share  # which tells nothing of other machines' writes

    def _real(self, area: Area) -> str:
        return f"{(self.settings.data / 'buckets' / area.bucket / area.prefix).resolve()}/"

    def prefix_of(self, area: Area) -> str | None:
        real = self._real(area)  # one bucket may be a symbolic link into another
        if self._root.startswith(real):
            return ""
        return real.removeprefix(self._root) if real.startswith(self._root) else None

    def scan(self) -> Iterator[Arrival]:
        return self._walk(self.area.prefix)

    def _walk(self, prefix: str) -> Iterator[Arrival]:
        folders = [prefix]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(self._root + folder) as entries:
                    for entry in entries:
                        key = folder + entry.name
                        if not entry.is_dir(follow_symlinks=False):
                            yield from filter(None, [self._look(key)])
                        elif self._wanted(f"{key}/"):
                            folders.append(f"{key}/")
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                if folder not in self._unreadable:
                    log.warning("A folder cannot be read: %s", error)
                self._unreadable.add(folder)

    def _look(self, key: str) -> Arrival | None:
        if self._wanted(key):
            with contextlib.suppress(OSError):
                found = os.lstat(self._root + key)
                if stat.S_ISREG(found.st_mode) and found.st_size:
                    return Arrival(key, f"{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}")
        return None

    def changes(self) -> Iterator[list[Arrival]]:
        import watchfiles

        try:
            # The whole bucket, since the folder goes when a job that failed leaves it empty.
            for events in watchfiles.watch(
                self._root,
                watch_filter=lambda _, path: path.startswith(self._root + self.area.prefix[:-1]),
                debounce=_TICK_MILLIS,
                rust_timeout=_TICK_MILLIS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                keys = {path.removeprefix(self._root) for _, path in events}
                yield [file for key in keys for file in self._under(key)]
        except (OSError, RuntimeError) as error:  # inotify's limit, or a name that is not UTF-8
            log.warning("Changes go unnoticed, so the folder is scanned instead: %s", error)
        self.notifies = False
        yield from super().changes()

    def _under(self, key: str) -> list[Arrival]:
        """A folder that is moved in brings files for which there are no events."""
        if not f"{key}/".startswith(self.area.prefix) or self.bucket.has_symlink(key):
            return []
        if file := self._look(key):
            return [file]
        return list(self._walk(f"{key}/")) if self._wanted(f"{key}/") else []

    def current(self, file: Arrival) -> Arrival | None:
        return self._look(file.key)

    def is_whole(self, file: Arrival, settled: bool) -> bool:
        # What we store ourselves, such as an upload through a link, appears whole.
        if not settled and not ((marks := self.bucket.marks(file.key)) and marks.writer):
            return False
        with Path(self._root + file.key).open("rb", buffering=0) as opened:
            writing = None if self._on_share else has_writer(opened.fileno())
        return settled if writing is None else not writing

    def version(self, file: Arrival) -> str:
        return self.bucket.stat(file.key).version


def open_arrivals(settings: Settings, area: Area, role: str | None) -> Arrivals:
    return (_InS3 if settings.storage == "s3" else _InFolder)(settings, area, role)


def _is_on_share(folder: str) -> bool:
    mounts = [
        m for m in psutil.disk_partitions(all=True) if Path(folder).is_relative_to(m.mountpoint)
    ]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return bool(nearest and nearest.fstype.startswith(_SHARES))
