"""What the metrics report of the installation as a whole."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from reelastic.db.tables import outbox, workers
from reelastic.spec.times import now_millis

# A dead worker's row stays until another removes it, and the last one has no other.
SILENCE_MILLIS = 30_000


class Gauges(NamedTuple):
    workers: int
    pending: int
    undelivered: int


def read_gauges(connection: Connection) -> Gauges:
    alive = select(func.count()).where(workers.c.seen_at > now_millis() - SILENCE_MILLIS)
    messages, pending = connection.execute(select(func.count(), func.count(outbox.c.due_at))).one()
    return Gauges(connection.execute(alive).scalar_one(), pending, messages - pending)
