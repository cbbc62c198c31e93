"""Delivers the outbox: at least once, in order for each job and receiver, with back-off.

A workflow makes one try at what a job has due for one receiver. A failure enqueues the next with
a delay, which DBOS stores: a sleep inside the workflow would hold a thread for each message.
"""

import logging
import threading
import zlib
from contextlib import suppress
from urllib.parse import urlsplit

from dbos import DBOS, EnqueueOptions
from sqlalchemy import Connection

from reelastic import logs
from reelastic.db import outbox
from reelastic.db.database import DatabaseError
from reelastic.db.outbox import Message
from reelastic.notify.message import Notification
from reelastic.notify.routes import route_of
from reelastic.notify.sender import Sender, Undelivered
from reelastic.retry import Backoff
from reelastic.scheduler import durable
from reelastic.scheduler.durable import FencedDatabase, Workflows, unrecorded
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.times import now_millis
from reelastic.spec.values import loads

log = logging.getLogger(__name__)

WORKFLOW = "delivery"
QUEUE = "deliveries"

_NOWHERE = "nowhere"
_AT_ONCE = 16  # sends from one pipeline to one receiver
_BATCH = 100
_RECORDING_SECONDS = 0.02  # by then DBOS has recorded a workflow's end, and frees its partition


class Delivery:
    def __init__(
        self, settings: Settings, database: FencedDatabase, workflows: Workflows, sender: Sender
    ) -> None:
        self._settings = settings
        self._database = database
        self._client = workflows.client
        self._sender = sender
        self._backoff = Backoff(first=1, longest=600, timeout=settings.notification_seconds)
        workflows.register(WORKFLOW, self._deliver)
        self._client.register_queue(QUEUE, partition_concurrency=1, polling_interval_sec=5)

    def enqueue_for(self, connection: Connection, job: JobRecord) -> None:
        """Call it in the transaction that posts the job's notifications, and `wake_for` after."""
        if job.spec and job.spec.topics:
            self._enqueue_new(connection, job.id)

    def wake_for(self, job: JobRecord) -> None:
        if job.spec and job.spec.topics:
            self.wake()

    def wake(self) -> None:
        DBOS.wake_queue(QUEUE)

    def look(self) -> None:
        """Enqueues what processes without DBOS have posted or resent, and starts what is due."""
        if self._database.read(outbox.anything_due):
            while self._database.read(outbox.find_new, None, 1):
                self._database.write(self._enqueue_new, None)
            self.wake()

    @property
    def busy(self) -> bool:
        """False while the database is away: the messages keep, and nothing can be sent."""
        with suppress(DatabaseError), self._database.unfenced.reading() as connection:
            return outbox.anything_due(connection)
        return False

    def _enqueue_new(self, connection: Connection, job_id: str | None) -> None:
        latest: dict[tuple[str, str | None], Message] = {}
        for message in outbox.find_new(connection, job_id, _BATCH):
            message = message._replace(receiver=self._receiver(message.topic))
            outbox.set_receiver(connection, message)
            latest[message.job_id, message.receiver] = message
        for message in latest.values():
            self._enqueue(connection, message)

    def _enqueue(self, connection: Connection, message: Message, delay: float = 0) -> None:
        # A partition runs one workflow at a time, which keeps each job's messages in order.
        share = zlib.crc32(message.job_id.encode()) % _AT_ONCE
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "queue_partition_key": f"{message.receiver} {message.queue_id} {share}",
            "priority": 2 if delay else 1,
            "app_version": durable.VERSION,
        }
        if delay:
            options["delay_seconds"] = delay
        enqueue = self._client.enqueue_in_transaction
        unrecorded(enqueue, connection, options, message.job_id, message.receiver, message.due_at)

    def _receiver(self, topic: str) -> str:
        """One application often has a topic and a path for each state, and needs them in order."""
        route = route_of(self._settings, topic)
        if route is None:
            return _NOWHERE
        return urlsplit(route.address).netloc.rpartition("@")[2] if route.kind == "http" else "aws"

    def _deliver(self, job_id: str, receiver: str, due_at: int) -> None:
        now = max(now_millis(), due_at)  # which another machine's clock may have set
        behind: int | None = None  # the next try of an interim message that has failed
        for message in self._database.read(outbox.of_job, job_id):
            if message.receiver != receiver or message.due_at is None:
                continue
            if message.interim and behind:
                if message.due_at != behind:
                    self._database.write(outbox.save_try, message._replace(due_at=behind))
                continue
            next_try = self._try(message) if message.due_at <= now else message.due_at
            if message.interim:
                behind = next_try
        threading.Timer(_RECORDING_SECONDS, self.wake).start()

    def _try(self, message: Message) -> int | None:
        """Gives the time of the next try, if there will be one."""
        with logs.about(job_id=message.job_id, message_id=message.id, topic=message.topic):
            if not (failure := self._send(message)):
                self._database.write(outbox.remove, [message])
                return None
            now = now_millis()
            attempts, since = message.attempts + 1, message.failing_since or now
            again = failure.transient and now - since < self._backoff.timeout * 1000
            outcome = "will be tried again" if again else "is given up on"
            log.warning("A notification %s: %s", outcome, failure, extra={"attempts": attempts})
            pause = self._backoff.pause(attempts)
            message = message._replace(
                attempts=attempts,
                failing_since=since,
                due_at=now + round(pause * 1000) if again else None,
                last_error=str(failure),
            )
            self._database.write(self._store_failure, message, pause)
            return message.due_at

    def _store_failure(self, connection: Connection, message: Message, pause: float) -> None:
        outbox.save_try(connection, message)
        if message.due_at:
            self._enqueue(connection, message, pause)

    def _send(self, message: Message) -> Undelivered | None:
        try:
            notification = loads(message.notification, Notification)
            if notification.final:
                self._drop_outdated(message)
            self._database.fence()
            self._sender.send(notification)
        except Undelivered as failure:
            return failure
        except Exception:
            log.exception("Sending a notification failed unexpectedly")
            return Undelivered("An internal error; the log has the details under the job's ID.")
        return None

    def _drop_outdated(self, final: Message) -> None:
        """Before the try, since a receiver that answers with an error may still have heard it."""
        if (receiver := self._receiver(final.topic)) == _NOWHERE:
            return
        outdated = [
            message
            for message in self._database.read(outbox.of_job, final.job_id)
            if message.interim and self._receiver(message.topic) in (receiver, _NOWHERE)
        ]
        if outdated:
            self._database.write(outbox.remove, outdated)
            log.info("Dropped %d earlier notifications that the final one outdates", len(outdated))
