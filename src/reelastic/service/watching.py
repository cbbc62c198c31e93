"""Starts one job for each version of each file that arrives.

A file's row and its job are stored in one transaction, so no crash and no second watcher can
leave one without the other.
"""

import dataclasses
import fnmatch
import itertools
import logging
import os
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256
from typing import Protocol

from sqlalchemy import Connection

from reelastic.db import watched
from reelastic.db.database import DatabaseError
from reelastic.db.jobs import Entry
from reelastic.refusals import ApiError, invalid
from reelastic.service.arrivals import Arrival, Arrivals
from reelastic.service.context import Context
from reelastic.spec.failures import JobError
from reelastic.spec.scope import Area

log = logging.getLogger(__name__)

_BATCH = 1000
_SCAN_SECONDS, _SCAN_SECONDS_IF_NOTIFIED = 5, 60
# Scans take at most one part in so many of the time, however large the folder.
_SCAN_SHARE, _SCAN_SHARE_IF_NOTIFIED = 20, 200
_FAULTS = (ApiError, JobError, DatabaseError, OSError)


class Template(Protocol):
    """What a front end makes a file's job from."""

    def submit(self, context: Context, key: str) -> None:
        """Raises ApiError."""

    def output_folders(self, context: Context) -> Collection[Area]: ...


class _Rollback(Exception):
    """Leaves a job unstored."""


class Watcher:
    def __init__(
        self,
        context: Context,
        name: str,
        arrivals: Arrivals,
        template: Template,
        patterns: Sequence[str] = (),
        settle_seconds: float = 5,
    ) -> None:
        """Watchers of one `name` share their record. Raises ApiError if no job could start."""
        self._context = dataclasses.replace(context, before_commit=self._record)
        self._name, self._arrivals, self._template = name, arrivals, template
        self._patterns = [pattern.lower() for pattern in patterns]
        self._settle_seconds = settle_seconds
        self._waiting: dict[str, tuple[Arrival, float]] = {}  # with when it was first seen so
        self._claim: tuple[bytes, bytes] | None = None
        self._job_id = ""
        self._source, self._folders = "", list[str]()  # that file, and where its outputs go
        self.failed: dict[str, str] = {}  # why, by key
        self._leave_out_outputs()
        self._try_template()

    def run(self, stop: threading.Event) -> None:
        due, notified = 0.0, self._arrivals.notifies
        for changed in self._arrivals.changes():
            started = time.monotonic()
            # If the notices have just failed, some were lost.
            scanning = started >= due or notified != self._arrivals.notifies
            notified = self._arrivals.notifies
            try:
                self._notice(self._arrivals.scan() if scanning else changed)
            except _FAULTS as error:
                log.warning("The look for new files failed, and will be repeated: %s", error)
                due = time.monotonic() + _SCAN_SECONDS
            else:
                if scanning:
                    due = time.monotonic() + self._pause(time.monotonic() - started)
            self._start_whole(stop)
            if stop.is_set():
                return

    def run_once(self, stop: threading.Event) -> None:
        """Files that are still being written after the time to settle are left for the next run."""
        self._notice(self._arrivals.scan())
        self._start_whole(stop)
        if self._waiting and not stop.wait(self._settle_seconds):
            self._start_whole(stop)
            for key in self._waiting:
                log.info("Still being written, and left for the next run", extra={"key": key})

    def skip_existing(self) -> int:
        self._notice(self._arrivals.scan())
        for batch in _batches(file for file, _ in self._waiting.values()):
            digests = [digest for file in batch for digest in self._digests(file)]
            with self._context.database.writing() as connection:
                for digest in digests:
                    watched.claim(connection, digest)
        return len(self._waiting)

    def _leave_out_outputs(self) -> None:
        arrivals = self._arrivals
        for folder in self._template.output_folders(self._context):
            if (prefix := arrivals.prefix_of(folder)) is None:
                continue
            if arrivals.area.prefix.startswith(prefix):
                raise invalid(
                    f"The outputs go to {folder}, so they could not be told from new files in "
                    f"{arrivals.area}. Give them a folder of their own with --destination."
                )
            arrivals.left_out += (prefix,)

    def _try_template(self) -> None:
        try:
            self._template.submit(self._context, f"{self._arrivals.area.prefix}example.mp4")
        except _Rollback:
            return

    def _pause(self, scan_seconds: float) -> float:
        if self._arrivals.notifies:
            return max(_SCAN_SECONDS_IF_NOTIFIED, scan_seconds * _SCAN_SHARE_IF_NOTIFIED)
        return max(_SCAN_SECONDS, scan_seconds * _SCAN_SHARE)

    def _notice(self, files: Iterable[Arrival]) -> None:
        for batch in _batches(filter(self._is_included, files)):
            by_digest = {self._digest(file.key, file.stamp): file for file in batch}
            with self._context.database.reading() as connection:
                known = watched.known(connection, by_digest)
            for digest, file in by_digest.items():
                if digest not in known and self._waiting.get(file.key, (None,))[0] != file:
                    self._waiting[file.key] = file, time.monotonic()

    def _is_included(self, file: Arrival) -> bool:
        name = file.key.rpartition("/")[2].lower()
        return not self._patterns or any(fnmatch.fnmatchcase(name, p) for p in self._patterns)

    def _start_whole(self, stop: threading.Event) -> None:
        for key, (file, since) in list(self._waiting.items()):
            if stop.is_set():
                return
            try:
                settled = time.monotonic() - since >= self._settle_seconds
                current = self._arrivals.current(file)
                if current and current != file:
                    self._waiting[key] = current, time.monotonic()
                    continue
                if current and not (self._arrivals.is_whole(file, settled) and self._start(file)):
                    continue
                self.failed.pop(key, None)
            except _FAULTS as error:  # the next scan brings the file back
                if self.failed.get(key) != str(error):
                    log.warning("No job could be started: %s", error, extra={"key": key})
                self.failed[key] = str(error)
            del self._waiting[key]

    def _start(self, file: Arrival) -> bool:
        """False if the file has changed meanwhile."""
        if not _is_utf8(file.key):
            raise invalid("The file's name is not UTF-8; rename it.")
        self._claim = self._digests(file)
        if self._arrivals.current(file) != file:
            return False
        try:
            if self._is_output(file):
                log.info("Passed over the output of a watcher's job", extra={"key": file.key})
                raise _Rollback
            area, parents = self._arrivals.area, self._template.output_folders(self._context)
            self._source = f"{area.bucket}/{file.key}"
            self._folders = [f"{each}{file.key.removeprefix(area.prefix)}/" for each in parents]
            self._template.submit(self._context, file.key)
        except _Rollback:
            with self._context.database.writing() as connection:
                watched.claim(connection, self._claim[1])  # so that scans pass over it
        else:
            log.info("Job submitted", extra={"key": file.key, "job_id": self._job_id})
        return True

    def _is_output(self, file: Arrival) -> bool:
        """Of another watcher, or an earlier destination: two could feed each other for ever."""
        marks = self._arrivals.bucket.marks(file.key)
        if not (marks and marks.writer):
            return False
        with self._context.database.reading() as connection:
            return watched.is_watchers_job(connection, marks.writer)

    def _record(self, connection: Connection, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if not (self._claim and watched.claim(connection, self._claim[0], entry.job.id)):
                raise _Rollback
            watched.claim(connection, self._claim[1])
            for folder in self._folders:
                self._claim_folder(connection, folder)
            self._job_id = entry.job.id

    def _claim_folder(self, connection: Connection, folder: str) -> None:
        """Watchers of two folders may share a destination, and their files a name."""
        first_time = watched.claim(connection, _digest(folder, self._source))
        if first_time and not watched.claim(connection, _digest(folder)):
            raise invalid(
                f"{folder} is for the outputs of a file in another watched folder. Rename this "
                "one, or give each watcher its own --destination."
            )

    def _digests(self, file: Arrival) -> tuple[bytes, bytes]:
        """Of its version, which decides, and of its stamp, which spares a scan from opening it."""
        version = self._arrivals.version(file)
        return self._digest(file.key, version), self._digest(file.key, file.stamp)

    def _digest(self, key: str, version: str) -> bytes:
        return _digest(self._name, self._arrivals.area.bucket, key, version)


def _digest(*parts: str) -> bytes:
    return sha256(os.fsencode("\0".join(parts))).digest()[:16]


def _is_utf8(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _batches(files: Iterable[Arrival]) -> Iterable[list[Arrival]]:
    remaining = iter(files)
    return iter(lambda: list(itertools.islice(remaining, _BATCH)), [])
