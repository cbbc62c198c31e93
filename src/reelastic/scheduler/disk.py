"""What work does about a full disk: it waits for room, unless it has filled the disk itself."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import TypeVar

from reelastic.engine.failures import disk_full, is_disk_full
from reelastic.engine.scratch import LAST_BYTES, Scratch
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.tasks import Encoded

log = logging.getLogger(__name__)

T = TypeVar("T")

TRIES = 3  # that begin with room and use it all up
EVICTION_SECONDS = 15  # for which work may wait on a disk that the scratch of jobs has filled


class DiskGuard:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._last_try = threading.Lock()  # one at a time, so that the innocent get through
        self._waiters: set[object] = set()
        self._stuck_since: float | None = None
        self._had_room = True
        self.evicted: set[str] = set()  # jobs that have lost their scratch, and must fail

    def has_room(self) -> bool:
        return self._scratch.has_room()

    def run(
        self,
        job_id: str,
        stage: Callable[[], T],
        failures: Callable[[T], Iterable[Failure]],
        pause: Callable[[], None],
        keep: Sequence[Encoded] | None,
    ) -> T:
        """Repeats a stage that a full disk has failed. Raises JobError if it never fits.

        `keep` is all that the job needs of its scratch, or None while other stages work there.
        """
        tries = 0
        with ExitStack() as held:
            while job_id not in self.evicted:
                outcome = stage()
                if not (found := list(failures(outcome))):
                    return outcome
                # Not every library names the cause, so any failure on a full disk is suspect.
                full = any(map(is_disk_full, found)) or not self._scratch.has_room(LAST_BYTES)
                if not full and job_id not in self.evicted:
                    return outcome
                held.close()
                if keep is not None:
                    self._scratch.trim(job_id, [path for each in keep for path in each.checksums])
                self._scratch.suspect_quota()
                if (tries := tries + self.has_room()) == TRIES:
                    if keep:  # it is publishing, and the outputs that fitted stand
                        return outcome
                    break
                log.warning("The disk was full; the stage runs again when there is room")
                # Not while publishing, which may wait for the names of a job that waits here.
                alone = tries == TRIES - 1 and not keep
                self._await_room(job_id, pause, held if alone else None)
        raise JobError.of(disk_full().failure)

    def _await_room(self, job_id: str, pause: Callable[[], None], held: ExitStack | None) -> None:
        """With `held`, also for the turn of a last try. It ends early if the job is evicted."""
        self._waiters.add(waiter := object())
        try:
            while job_id not in self.evicted:
                pause()
                if self.has_room() and (held is None or self._last_try.acquire(blocking=False)):
                    if held:
                        held.callback(self._last_try.release)
                    return
        finally:
            self._waiters.discard(waiter)

    def look(self) -> None:
        """Evicts the largest job from a disk on which nothing can go on. It needs no database."""
        if (room := self.has_room()) != self._had_room:
            self._had_room = room
            if room:
                log.info("The disk has room again")
            else:
                log.warning("The disk is full or read-only; queued jobs wait until it has room")
        if room or (not self._waiters and self._scratch.has_room(LAST_BYTES)):
            self._stuck_since = None
            return
        now = time.monotonic()
        self._stuck_since = self._stuck_since or now
        if now - self._stuck_since >= EVICTION_SECONDS:
            self._stuck_since = now
            if job_id := self._scratch.culprit():
                log.warning("The job's scratch has filled the disk", extra={"job_id": job_id})
                self.evicted.add(job_id)
                self._scratch.clean(job_id)


def encode_failures(encoded: Sequence[Encoded]) -> list[Failure]:
    return [failure for task in encoded for failure in task.result.failures.values()]
