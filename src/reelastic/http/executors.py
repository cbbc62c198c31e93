"""Blocking work, kept off the event loop, with a bound on how much may wait and for how long."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from reelastic.db.database import DatabaseBusy, DatabaseError, DatabaseUnavailable
from reelastic.db.engines import TIMEOUT_SECONDS

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WAITING = 4096
_LARGEST_BATCH = 256


class Executor:
    """Threads for one kind of work, so that a jam in one kind holds up no other."""

    def __init__(self, name: str, threads: int, deadline: float = 3 * TIMEOUT_SECONDS) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)
        self._deadline = deadline
        self._waiting = 0

    async def run(self, work: Callable[[], Result]) -> Result:
        _check_room(self._waiting)
        since = time.monotonic()

        def in_time() -> Result:
            if late := _too_late(since):
                raise late
            return work()

        self._waiting += 1
        try:
            async with asyncio.timeout(self._deadline):
                return await asyncio.get_running_loop().run_in_executor(self._pool, in_time)
        except TimeoutError:
            raise DatabaseUnavailable(f"No answer in {self._deadline} s") from None
        finally:
            self._waiting -= 1


class _Waiter(NamedTuple, Generic[Item, Result]):
    item: Item
    future: asyncio.Future[Result]
    since: float


class Batcher(Generic[Item, Result]):
    """Whatever arrives during one batch makes the next, and shares its query or its commit.

    `work` gives a result or an exception for each item, and changes nothing if it raises.
    """

    def __init__(
        self, name: str, work: Callable[[list[Item]], Sequence[Result | Exception]]
    ) -> None:
        self._work = work
        self._executor = Executor(name, threads=2)  # a spare, should a dead connection keep one
        self._waiting: deque[_Waiter[Item, Result]] = deque()
        self._runner: asyncio.Task[None] | None = None

    def submit(self, item: Item) -> asyncio.Future[Result]:
        _check_room(len(self._waiting))
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiter(item, future, time.monotonic()))
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        while self._waiting:
            batch: list[_Waiter[Item, Result]] = []
            while self._waiting and len(batch) < _LARGEST_BATCH:
                waiter = self._waiting.popleft()
                if late := _too_late(waiter.since):
                    _settle(waiter.future, late)
                else:
                    batch.append(waiter)
            if batch:
                results = await self._results([waiter.item for waiter in batch])
                for waiter, result in zip(batch, results, strict=True):
                    _settle(waiter.future, result)

    async def _results(self, items: list[Item]) -> Sequence[Result | Exception]:
        try:
            return await self._executor.run(lambda: self._work(items))
        except Exception as error:
            if len(items) == 1 or isinstance(error, DatabaseError):
                return [error] * len(items)
        # One item's fault is not the others'.
        return [(await self._results([item]))[0] for item in items]


def _settle(future: asyncio.Future[Result], result: Result | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(result, Exception):
        future.set_exception(result)
    else:
        future.set_result(result)


def _check_room(waiting: int) -> None:
    if waiting >= _MOST_WAITING:
        raise DatabaseBusy(f"{waiting} requests are waiting for the database")


def _too_late(since: float) -> DatabaseBusy | None:
    if time.monotonic() - since > TIMEOUT_SECONDS:
        return DatabaseBusy(f"The request waited {TIMEOUT_SECONDS} s for its turn")
    return None
