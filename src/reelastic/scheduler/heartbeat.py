"""Which workers live, and the takeover of work that nobody is doing."""

import logging
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

from dbos import DBOS
from sqlalchemy import Connection

from reelastic.db import running, workers
from reelastic.db.database import Database, DatabaseError
from reelastic.scheduler import durable
from reelastic.scheduler.durable import Abandoned, FencedDatabase, Workflows
from reelastic.scheduler.jobs import WORKFLOW
from reelastic.scheduler.tasks import QUEUES
from reelastic.service.lock_files import LockFiles
from reelastic.settings import Settings

log = logging.getLogger(__name__)

BEATS = 5  # in the silence after which a worker is lost


class Heard(NamedTuple):
    seen_at: int  # by the worker's clock, so it only tells one beat from the next
    since: float  # by ours


class Heartbeat:
    """Says that this worker lives, and removes the workers that have stopped saying so."""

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
        self._locks = LockFiles(settings.data)
        self._locks.hold(worker_id)
        self._heard: dict[str, Heard] = {}
        self._last_beat = time.monotonic()
        self._cut_off = False
        with database.writing() as connection:
            workers.add_worker(connection, worker_id, socket.gethostname(), settings.workers)

    def beat(self, running: int, ended: int) -> None:
        """With the jobs that it runs, and those that it has ended since it started."""
        try:
            with self._database.writing() as connection:
                alive = workers.beat(connection, self._worker_id, running, ended)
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

    def remove(self, worker_id: str, also: Callable[[Connection], None] = lambda _: None) -> None:
        with self._database.writing() as connection:
            also(connection)
            workers.remove_worker(connection, worker_id)
        self._locks.forget(worker_id)

    def _hear(self, member: workers.Member, now: float) -> Heard:
        heard = self._heard.get(member.id)
        return heard if heard and heard.seen_at == member.seen_at else Heard(member.seen_at, now)

    def _is_dead(self, worker_id: str, now: float) -> bool:
        silent = now - self._heard[worker_id].since >= self._silence
        return silent or self._locks.has_died(worker_id)


class Takeover:
    """Finds work that nobody is doing, and has it done."""

    def __init__(
        self, database: FencedDatabase, workflows: Workflows, adopt: Callable[[str], None]
    ) -> None:
        self._database = database
        self._workflows = workflows
        self._adopt = adopt
        # Both states also occur for a moment as work starts or ends, so they must be seen twice.
        self._idle: set[str] = set()
        self._unowned: set[str] | None = None

    def look(self) -> None:
        # In this order, so that a job or a worker that has just started is not taken for lost.
        started = self._database.read(running.started_ids)
        owners = {
            each.workflow_id: each.executor_id or ""
            for each in durable.find_workflows(status="PENDING")
        }
        members = {member.id for member in self._database.read(workers.list_workers)}
        if gone := sorted(set(owners.values()) - members):
            log.info("Taking over the work of lost workers", extra={"worker_ids": gone})
            DBOS.recover_workflows(gone)
            self._wake_queues(gone)

        unowned = started - owners.keys()
        if unowned:
            unowned -= set(durable.find_ids(status="ENQUEUED", name=WORKFLOW))
        for job_id in sorted(unowned if self._unowned is None else unowned & self._unowned):
            self._adopt(job_id)
        self._unowned = unowned

        # DBOS gives a workflow up when it cannot record a step, as on a full disk.
        ours = {each for each, owner in owners.items() if owner == self._database.worker_id}
        idle = ours - self._workflows.running
        if broken := list(idle & self._idle)[: durable.BATCH]:
            DBOS.resume_workflows(broken)
            self._wake_queues([self._database.worker_id])
        self._idle = idle - set(broken)

    def _wake_queues(self, owners: list[str]) -> None:
        """Tasks are left to the dispatcher, which knows when there is a slot."""
        waiting = durable.find_workflows(status="ENQUEUED", executor_id=owners)
        for queue in {each.queue_name for each in waiting if each.queue_name} - set(QUEUES):
            DBOS.wake_queue(queue)
