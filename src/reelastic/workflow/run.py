"""One run of a job in this process, and its hold on the names that it publishes."""

import threading
from collections.abc import Sequence, Set

from sqlalchemy import Connection

from reelastic.db import reservations, running
from reelastic.engine.cancellation import Cancelled
from reelastic.engine.publish import Name
from reelastic.spec.result import JobRecord, Progress
from reelastic.workflow.ledger import Ledger
from reelastic.workflow.progress import Pace

_LOOK_AGAIN_SECONDS = 0.25  # for what other machines do; this one's work wakes the run at once


class Run:
    """The job's thread writes here and the monitor stores it, so no job waits for that."""

    def __init__(self, job: JobRecord, ledger: Ledger) -> None:
        self.job_id = job.id
        self.job = job  # gains the detected properties and the generated keys
        self._ledger = ledger
        self.encoded = 0.0  # the fraction, for a job of one task
        self.pace = Pace()
        self.stored = job, Progress()
        self.stopped = False
        self._woken = threading.Event()

    def report(self, fraction: float) -> None:
        self.encoded = fraction

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopped = True
        self.wake()

    def pause(self) -> None:
        """Between two looks at something that other work will change."""
        self._woken.wait(_LOOK_AGAIN_SECONDS)
        self._woken.clear()
        if self.stopped:
            raise Cancelled

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        """Waits, so the loser of a race finds the winner's files, or none if the winner failed."""
        while (held := self._ledger.write(self._reserve, names)) is None:
            self.pause()
        return held

    def fence(self) -> None:
        self._ledger.fence()

    def _reserve(self, connection: Connection, names: Sequence[Name]) -> set[Name] | None:
        if running.lock_and_ask_stopped(connection, self.job_id):
            raise Cancelled
        held = reservations.reserve(connection, self.job_id, names)
        if held is not None:
            running.mark_publishing(connection, self.job_id)
        return held
