"""Says that this worker lives, and removes the workers that have stopped saying so."""

import logging
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

from reelastic.db import workers
from reelastic.db.database import Database, DatabaseError
from reelastic.settings import Settings
from reelastic.workflow.ledger import Abandoned
from reelastic.workflow.presence import Presence

log = logging.getLogger(__name__)

BEATS = 5  # in the silence after which a worker is lost


class Heard(NamedTuple):
    seen_at: int  # by the worker's clock, so it only tells one beat from the next
    since: float  # by ours


class Heartbeat:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        worker_id: str,
        on_lost: Callable[[], None],
        on_removed_other: Callable[[], None],
    ) -> None:
        self._silence = settings.takeover_seconds
        self._database = database
        self._worker_id = worker_id
        self._on_lost = on_lost
        self._on_removed_other = on_removed_other
        self._presence = Presence(settings.data, worker_id)
        self._heard: dict[str, Heard] = {}
        self._last_beat = time.monotonic()
        self._cut_off = False
        with database.writing() as connection:
            workers.add_worker(connection, worker_id, socket.gethostname(), settings.workers)

    def beat(self) -> None:
        try:
            with self._database.writing() as connection:
                alive = workers.beat(connection, self._worker_id)
                members = workers.list_workers(connection)
        except DatabaseError as error:
            if not self._cut_off:
                log.warning("The database cannot be written; work waits for it: %s", error)
            self._cut_off = True
            return
        if not alive:
            self._on_lost()
            raise Abandoned
        now = time.monotonic()
        if self._cut_off:
            log.info("The database is back")
        # Silence counts only while we could listen: what stopped us may have stopped the others.
        if self._cut_off or now - self._last_beat > self._silence / 2:
            self._heard.clear()
        self._cut_off, self._last_beat = False, now
        self._heard = {member.id: self._hear(member, now) for member in members}
        for member in members:
            if member.id != self._worker_id and self._is_dead(member.id, now):
                self.remove(member.id)
                log.warning("A worker is lost", extra={"worker_id": member.id, "host": member.host})
                self._on_removed_other()

    def remove(self, worker_id: str) -> None:
        with self._database.writing() as connection:
            workers.remove_worker(connection, worker_id)
        self._presence.forget(worker_id)

    def _hear(self, member: workers.Member, now: float) -> Heard:
        heard = self._heard.get(member.id)
        return heard if heard and heard.seen_at == member.seen_at else Heard(member.seen_at, now)

    def _is_dead(self, worker_id: str, now: float) -> bool:
        silent = now - self._heard[worker_id].since >= self._silence
        return silent or self._presence.has_died(worker_id)
