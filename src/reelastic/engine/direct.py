"""Runs a whole job in this process, with no queue and no record of it."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from reelastic.engine.names import UnsharedNames
from reelastic.engine.records import Encoded, Prepared
from reelastic.engine.stages import Engine
from reelastic.frontends.elastictranscoder.rules import status
from reelastic.frontends.elastictranscoder.rules.capabilities import capabilities_of
from reelastic.frontends.elastictranscoder.rules.ids import new_id
from reelastic.frontends.elastictranscoder.rules.jobs import new_job
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.messages import CreateJobRequest
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.settings import Settings
from reelastic.spec.times import now_millis


def accept(
    fields: Mapping[str, object],
    pipeline: Pipeline,
    presets: Mapping[str, Preset],
    settings: Settings,
) -> Order:
    """Puts a CreateJob request through the API's rules, and starts its job. Raises ApiError."""
    request = check_request(CreateJobRequest, {**fields, "PipelineId": pipeline.id})
    now = now_millis()
    job = new_job(request, pipeline, presets, capabilities_of(settings), new_id(now), now, settings)
    return Order(status.start(job, now), pipeline, dict(presets))


def run_job(
    engine: Engine,
    order: Order,
    workers: int,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Job:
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
