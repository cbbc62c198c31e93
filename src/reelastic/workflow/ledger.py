"""The database as running work uses it: through any outage, and only while the work is ours."""

import math
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from reelastic.db.database import Database, DatabaseError
from reelastic.db.workers import has_worker
from reelastic.retry import Backoff

P = ParamSpec("P")
T = TypeVar("T")
Query = Callable[Concatenate[Connection, P], T]

_FOR_EVER = Backoff(longest=2, timeout=math.inf)


class Abandoned(BaseException):
    """The work is left as it is, for a later run.

    Not an Exception, so that neither the engine nor DBOS records it as the job's outcome.
    """


class Ledger:
    def __init__(self, database: Database, worker_id: str) -> None:
        self.database = database
        self.worker_id = worker_id

    def read(self, query: Query[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with self.database.reading() as connection:
                return query(connection, *args, **kwargs)

        return _FOR_EVER.run(attempt, _is_transient)

    def write(self, change: Query[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction. It may be repeated after it has committed, if the answer was lost."""

        def attempt() -> T:
            with self.database.writing() as connection:
                self._fence(connection)
                return change(connection, *args, **kwargs)

        return _FOR_EVER.run(attempt, _is_transient)

    def fence(self) -> None:
        """Raises if this worker was taken for dead. Its row goes before any of its work does."""
        self.read(self._fence)

    def _fence(self, connection: Connection) -> None:
        if not has_worker(connection, self.worker_id):
            raise Abandoned


def _is_transient(error: Exception) -> bool:
    return isinstance(error, DatabaseError)
