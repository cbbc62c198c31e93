import asyncio
import threading

import pytest

from reelastic.db.database import DatabaseBusy, DatabaseUnavailable
from reelastic.http.executors import Batcher, Executor


def test_what_arrives_together_is_one_batch_and_a_fault_stays_with_its_item():
    batches = []

    def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def submit(*numbers):
        batcher = Batcher("test", invert)
        return await asyncio.gather(*map(batcher.submit, numbers), return_exceptions=True)

    assert asyncio.run(submit(1, 2, 4)) == [1, 0.5, 0.25]
    assert batches == [[1, 2, 4]]
    first, fault, last = asyncio.run(submit(1, 0, 4))
    assert (first, type(fault), last) == (1, ZeroDivisionError, 0.25)


def test_a_flood_is_refused_rather_than_kept():
    async def flood():
        batcher = Batcher("test", list)
        for number in range(100_000):
            batcher.submit(number)

    with pytest.raises(DatabaseBusy):
        asyncio.run(flood())


def test_work_that_hangs_is_given_up_on():
    released = threading.Event()
    with pytest.raises(DatabaseUnavailable):
        asyncio.run(Executor("test", threads=1, deadline=0.01).run(released.wait))
    released.set()
