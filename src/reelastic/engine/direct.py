"""Runs a whole job in this process, with no queue and no record of it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from reelastic.engine.names import UnsharedNames
from reelastic.engine.records import Encoded, Prepared
from reelastic.engine.stages import Engine
from reelastic.model.job import Job
from reelastic.model.order import Order
from reelastic.rules import status


def run_job(
    engine: Engine,
    order: Order,
    workers: int,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Job:
    order = replace(order, job=status.start(order.job, time.time_ns() // 1_000_000))
    try:
        prepared = engine.prepare(order)
        encoded = _encode(engine, prepared, workers, progress)
        return engine.finish(prepared, encoded, UnsharedNames())
    finally:
        engine.clean(order.job.id)


def _encode(
    engine: Engine, prepared: Prepared, workers: int, progress: Callable[[float], None]
) -> list[Encoded]:
    weights = prepared.weights
    done = [0.0] * len(weights)

    def encode(index: int) -> Encoded:
        def report(fraction: float) -> None:
            done[index] = fraction * weights[index]
            progress(sum(done))

        return engine.encode(prepared, index, report)

    encoded: list[Encoded] = []
    threads = ThreadPoolExecutor(max(1, workers))
    try:
        for task in threads.map(encode, range(len(weights))):
            encoded.append(task)
            if task.result.failures and prepared.is_hopeless(encoded):
                break
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        engine.stop(prepared.job.id)
        threads.shutdown()
    return encoded
