"""Counts requests in memory, and adds them to the stored totals every few seconds."""

import asyncio
from collections import Counter

from reelastic.db import metrics
from reelastic.db.database import Database, DatabaseError
from reelastic.http.executors import Executor

_INTERVAL_SECONDS = 5


class RequestCounts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._executor = Executor("counts", threads=1)
        self._counts: Counter[metrics.Series] = Counter()

    def count(
        self, operation: str | None, code: str | None = None, throttled: bool = False
    ) -> None:
        if operation is None:
            return
        self._counts["requests", (operation,)] += 1
        if throttled:
            self._counts["throttles", (operation,)] += 1
        elif code is not None:
            self._counts["errors", (operation, code)] += 1

    async def store(self) -> None:
        """Returns after any earlier call's counts are stored too."""
        counts, self._counts = self._counts, Counter()

        def add() -> None:
            if counts:
                with self._database.writing() as connection:
                    metrics.add(connection, counts)

        try:
            await self._executor.run(add)
        except DatabaseError:
            self._counts += counts  # for the next time

    async def keep_storing(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            await self.store()
