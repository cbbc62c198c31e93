"""What the metrics report. The totals are stored, so that every process gives the same."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from reelastic.db.database import upsert
from reelastic.db.tables import counters, outbox, workers
from reelastic.spec.times import now_millis
from reelastic.spec.values import dumps, loads

Series = tuple[str, tuple[str, ...]]  # a name and the values of its labels

# A dead worker's row stays until another removes it, and the last one has no other.
SILENCE_MILLIS = 30_000


def add(connection: Connection, amounts: Mapping[Series, float]) -> None:
    if not amounts:
        return
    insert = upsert(connection, counters)
    statement = insert.on_conflict_do_update(
        index_elements=["name", "labels"], set_={"value": counters.c.value + insert.excluded.value}
    )
    # In one order everywhere, so that two transactions cannot deadlock.
    rows = [
        {"name": name, "labels": dumps(labels).decode(), "value": amount}
        for (name, labels), amount in sorted(amounts.items())
    ]
    connection.execute(statement, rows)


def totals(connection: Connection) -> dict[Series, float]:
    rows = connection.execute(select(counters).order_by("name", "labels"))
    return {(name, loads(labels, tuple[str, ...])): value for name, labels, value in rows}


def forget_queue(connection: Connection, queue_id: str) -> None:
    its_own = counters.c.labels.startswith(f'["{queue_id}"', autoescape=True)
    connection.execute(counters.delete().where(its_own))


class Gauges(NamedTuple):
    workers: int
    pending: int
    undelivered: int


def read_gauges(connection: Connection) -> Gauges:
    alive = select(func.count()).where(workers.c.seen_at > now_millis() - SILENCE_MILLIS)
    messages, pending = connection.execute(select(func.count(), func.count(outbox.c.due_at))).one()
    return Gauges(connection.execute(alive).scalar_one(), pending, messages - pending)
