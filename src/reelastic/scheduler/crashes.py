"""Ends work that keeps killing its worker, and spares the work that only ran beside it.

Resumed work counts a crash against itself before it runs, and takes that back once it has got
further or its worker stops in order. What was suspected before runs one at a time, after a pause
that grows, so a worker that is killed again and again for other reasons convicts nothing.
"""

import threading
import time
from collections.abc import Callable

from sqlalchemy import Connection

from reelastic.db import running
from reelastic.scheduler.durable import FencedDatabase
from reelastic.spec.failures import Failure, Fault, JobError

PAUSES = (0, 0, 1, 3, 10)  # in seconds, before each further try

Work = tuple[str, int | None]  # a job's ID, and a task's index or None for the job itself


def crashed() -> Failure:
    cause = (
        f"The worker died each of the {len(PAUSES) + 1} times that it ran this job, as it does "
        "when its machine runs out of memory; check the input, or give the worker more memory."
    )
    return JobError(Fault.CRASHED, cause=cause).failure


class CrashGuard:
    def __init__(self, database: FencedDatabase) -> None:
        self._database = database
        self._suspects = threading.Lock()
        self._counted: dict[Work, int] = {}  # with their earlier crashes
        self._waiting: dict[Work, int] = {}

    @property
    def isolating(self) -> bool:
        """Nothing new may start beside a last try."""
        return any(crashes >= len(PAUSES) - 1 for crashes in list(self._counted.values()))

    def enter(self, job_id: str, part: int | None, pause: Callable[[], None]) -> int:
        """Waits for the work's turn, and gives the tries that it has left, with this one."""
        crashes = self._database.read(running.count_crashes, job_id, part)
        if crashes:
            self._await_turn((job_id, part), crashes, pause)
        self._counted[job_id, part] = crashes
        self._database.write(running.set_crashes, job_id, part, crashes + 1)
        return len(PAUSES) - crashes

    def _await_turn(self, work: Work, crashes: int, pause: Callable[[], None]) -> None:
        """The likeliest culprit goes first, or each task of its job would cost as many crashes."""
        resume_at = time.monotonic() + (PAUSES[crashes] if crashes < len(PAUSES) else 0)
        self._waiting[work] = crashes
        try:
            while not (
                time.monotonic() >= resume_at
                and crashes == max(list(self._waiting.values()))
                and self._suspects.acquire(blocking=False)
            ):
                pause()
        finally:
            del self._waiting[work]

    def clear(self, job_id: str, part: int | None) -> None:
        """The work has got further, or has ended without harm."""
        if (crashes := self._counted.pop((job_id, part), None)) is None:
            return
        if crashes:
            self._suspects.release()
        self._database.write(running.set_crashes, job_id, part, 0)

    def leave(self, connection: Connection) -> None:
        """For the transaction in which a worker that was told to stop hands its work over."""
        for job_id, part in list(self._counted):
            running.set_crashes(connection, job_id, part, 0)
