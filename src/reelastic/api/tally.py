"""Counts requests in memory, and adds them to the stored totals every few seconds."""

import asyncio
from collections import Counter

from reelastic.api.lanes import Lane
from reelastic.model.catalogue import Refusal
from reelastic.store import counters
from reelastic.store.database import Database, StoreError

_INTERVAL_SECONDS = 5
_THROTTLES = (Refusal.THROTTLED.code, Refusal.STORE_BUSY.code)


class Tally:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lane = Lane("tally", threads=1)
        self._counts: Counter[counters.Series] = Counter()

    def count(self, operation: str | None, code: str | None = None) -> None:
        if operation is None:
            return
        self._counts["requests", (operation,)] += 1
        if code in _THROTTLES:
            self._counts["throttles", (operation,)] += 1
        elif code is not None:
            self._counts["errors", (operation, code)] += 1

    async def store(self) -> None:
        """Returns after any earlier call's counts are stored too."""
        counts, self._counts = self._counts, Counter()

        def add() -> None:
            if counts:
                with self._database.writing() as connection:
                    counters.add(connection, counts)

        try:
            await self._lane.run(add)
        except StoreError:
            self._counts += counts  # for the next time

    async def keep_storing(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            await self.store()
