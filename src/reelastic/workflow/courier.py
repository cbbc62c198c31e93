"""Delivers the outbox: at least once, in order for each job and receiver, with back-off."""

import logging
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from sqlalchemy import Connection

from reelastic import logs
from reelastic.db import outbox
from reelastic.db.database import DatabaseError
from reelastic.db.outbox import Letter
from reelastic.notify.message import Notification
from reelastic.notify.routes import route_of
from reelastic.notify.sender import Sender, Undelivered
from reelastic.retry import Backoff
from reelastic.service.jobs import Event, Frontend
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.times import now_millis
from reelastic.spec.values import dumps, loads
from reelastic.workflow.ledger import Abandoned, Ledger
from reelastic.workflow.loop import Loop

log = logging.getLogger(__name__)

SENDS_PER_TOPIC = 8  # at once; each has a thread, so an endpoint that hangs holds up no other
LOOK_SECONDS = 0.5


class Courier:
    def __init__(
        self, settings: Settings, ledger: Ledger, frontends: Mapping[str, Frontend], sender: Sender
    ) -> None:
        self._frontends = frontends
        self._settings = settings
        self._ledger = ledger
        self._sender = sender
        self._backoff = Backoff(first=1, longest=600, timeout=settings.notification_seconds)
        self._loop = Loop("outbox", LOOK_SECONDS, self._send_due)
        self._sending: set[Letter] = set()

    def post(self, connection: Connection, job: JobRecord, event: Event) -> None:
        """Call it in the transaction that stores the job's new status, and `wake` after that."""
        for notification in self._frontends[job.frontend].notifications(job, event):
            now = now_millis()
            letter = Letter(
                message_id=notification.id,
                job_id=job.id,
                pipeline_id=job.queue_id,
                topic=notification.topic,
                receiver=self._receiver(notification.topic),
                state=notification.state,
                notification=dumps(notification).decode(),
                created_at=now,
                due_at=now,
            )
            outbox.add_letter(connection, letter)

    def start(self) -> None:
        self._ledger.write(outbox.hurry)  # a restart is often the remedy for what failed
        self._loop.start()

    def wake(self) -> None:
        self._loop.wake()

    @property
    def busy(self) -> bool:
        """False while the database is away: the letters keep, and nothing can be sent."""
        with suppress(DatabaseError), self._ledger.database.reading() as connection:
            return outbox.anything_to_send(connection, self._ledger.worker_id)
        return False

    def _receiver(self, topic: str) -> str:
        """One application often has a topic and a path for each state, and needs them in order."""
        route = route_of(self._settings, topic)
        if route is None:
            return "nowhere"
        return urlsplit(route.address).netloc.rpartition("@")[2] if route.kind == "http" else "aws"

    def _send_due(self) -> None:
        while self._ledger.read(outbox.anything_due):
            load = Counter(letter.topic for letter in list(self._sending))
            full = [topic for topic, count in load.items() if count >= SENDS_PER_TOPIC]
            letter = self._ledger.read(outbox.next_due, full)
            if letter is None:
                break
            if self._ledger.write(outbox.claim, letter, self._ledger.worker_id):
                self._sending.add(letter)
                threading.Thread(target=self._deliver, args=[letter], daemon=True).start()

    def _deliver(self, letter: Letter) -> None:
        subject = logs.about(job_id=letter.job_id, message_id=letter.message_id, topic=letter.topic)
        with subject, suppress(Abandoned):
            if failure := self._try(letter):
                self._ledger.write(outbox.save_failure, self._after(letter, failure))
            else:
                self._ledger.write(outbox.remove_letter, letter)
        self._sending.discard(letter)
        self._loop.wake()

    def _try(self, letter: Letter) -> Undelivered | None:
        try:
            self._sender.send(loads(letter.notification, Notification))
        except Undelivered as failure:
            return failure
        except Exception:
            log.exception("Sending a notification failed unexpectedly")
            return Undelivered("An internal error; the log has the details under the job's ID.")
        return None

    def _after(self, letter: Letter, failure: Undelivered) -> Letter:
        now = now_millis()
        attempts, since = letter.attempts + 1, letter.failing_since or now
        again = failure.transient and now - since < self._backoff.timeout * 1000
        outcome = "will be tried again" if again else "is given up on"
        log.warning("A notification %s: %s", outcome, failure, extra={"attempts": attempts})
        return letter._replace(
            attempts=attempts,
            failing_since=since,
            due_at=now + round(self._backoff.pause(attempts) * 1000) if again else None,
            last_error=str(failure),
        )
