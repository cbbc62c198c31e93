"""How the service behaves when idle, in the console, with long inputs and with more workers."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.cases import GENERIC_360P, LADDER, Case
from benchmarks.compare import Contest
from benchmarks.figures import Figure
from benchmarks.footage import Footage
from benchmarks.ours import Pipeline, default_service, logged_end
from benchmarks.results import OURS, PEER
from benchmarks.usage import RunFailed, Usage, cpu_seconds
from benchmarks.verdicts import MEAN_VMAF_LOSS, SIZE_GAIN, SSIM_LOSS
from tests.console.visitor import signed_in
from tests.support.service import eventually

_SETTLE_SECONDS, _IDLE_SECONDS = 3, 5


def idle(work: Path) -> Iterator[Figure]:
    with closing(default_service(work)) as service:
        started = time.perf_counter()
        service.start()
        yield Figure("Time until ready", time.perf_counter() - started, "s", at_most=2)
        service.pipeline()
        time.sleep(_SETTLE_SECONDS)
        before = cpu_seconds([service.process.pid])
        time.sleep(_IDLE_SECONDS)
        share = (cpu_seconds([service.process.pid]) - before) / _IDLE_SECONDS
        yield Figure("Idle CPU", 100 * share, "% of a core", at_most=2)


def console(footage: Footage, work: Path) -> Iterator[Figure]:
    """What someone waits for who drops a phone's clip on the page, and asks for a stream."""
    footage.make(clip := footage.upload(8))
    with closing(default_service(work)) as service:
        pipeline, visitor = service.start().pipeline(), signed_in(service)
        started = time.time()
        key = visitor.upload(pipeline, clip.name, clip.read_bytes()).json()["key"]
        reply = visitor.post("/jobs/new", pipeline=pipeline, key=key, recipe="hls")
        if not reply.ok:
            raise RunFailed(f"The console answered {reply.status_code}.")
        seconds = eventually(lambda: logged_end(service), "the job", 0.25) - started
        yield Figure("Console: an 8 s phone clip, from upload to stream", seconds, "s")


def _alone(
    footage: Footage, case: Case, work: Path, worker_cores: list[int] | None = None
) -> Usage:
    """The job on a new service, whose memory owes nothing to earlier jobs."""
    footage.make(*case.inputs)
    with ExitStack() as stack:
        settings = {"workers": 0} if worker_cores else {}
        service = stack.enter_context(closing(default_service(work, **settings))).start()
        workers = [
            default_service(
                work / f"worker-{core}",
                command="worker",
                wrapper=("taskset", "--cpu-list", str(core)),
                data=service.data,
                workers=1,
            )
            for core in worker_cores or ()
        ]
        for worker in workers:
            stack.enter_context(closing(worker)).start()
        pipeline = Pipeline(service, workers)
        time.sleep(_SETTLE_SECONDS)
        return pipeline.run(case, pipeline.presets(case), work / "out")[0]


def _small(footage: Footage, seconds: int) -> Case:
    return Case(group="Growth", inputs=(footage.excerpt(seconds),), presets=(GENERIC_360P,))


def longer_input(footage: Footage, work: Path) -> Iterator[Figure]:
    short, long = (
        _alone(footage, _small(footage, seconds), work / str(seconds)) for seconds in (60, 600)
    )
    yield Figure("Ten minutes to Generic 360p", long.seconds, "s")
    yield Figure("Ten minutes against one: time", long.seconds / short.seconds, "x", at_most=10.5)
    memory = long.memory_bytes / short.memory_bytes
    yield Figure("Ten minutes against one: memory", memory, "x", at_most=1.2)


def ladder_memory(footage: Footage, work: Path) -> Iterator[Figure]:
    case = Case(
        group="Memory", inputs=(footage.resized(10, 1080),), presets=LADDER, playlist="HLSv3"
    )
    megabytes = _alone(footage, case, work).memory_bytes / 1e6
    yield Figure("Ladder from 1080p: memory of the whole service", megabytes, "MB", at_most=600)


def two_workers(footage: Footage, work: Path) -> Iterator[Figure]:
    case, cores = _small(footage, 240), sorted(os.sched_getaffinity(0))
    one, two = (_alone(footage, case, work / str(count), cores[:count]) for count in (1, 2))
    yield Figure("Two one-core workers against one", one.seconds / two.seconds, "x", at_least=1.8)


def joins(footage: Footage, work: Path, ffmpeg: str) -> Iterator[Figure]:
    """What encoding in chunks costs, against the same job in one piece."""
    case, runs = _small(footage, 180), []
    footage.make(*case.inputs)
    for name, settings in (("chunks", {}), ("whole", {"chunk_seconds": 3600})):
        with closing(default_service(work / name, **settings)) as service:
            contest = Contest(case, Pipeline(service.start()), ffmpeg, None)
            runs.append(contest.run(work, 1, left_out=[PEER]).runs[OURS])
    chunks, whole = runs
    assert chunks.quality and whole.quality
    vmaf, ssim = whole.quality.vmaf - chunks.quality.vmaf, whole.quality.ssim - chunks.quality.ssim
    name = "Three chunks against one piece"
    yield Figure(f"{name}: VMAF-NEG lost", vmaf, "points", at_most=MEAN_VMAF_LOSS)
    yield Figure(f"{name}: SSIM lost", 1000 * ssim, "thousandths", at_most=1000 * SSIM_LOSS)
    yield Figure(f"{name}: size", chunks.size / whole.size, "x", at_most=SIZE_GAIN)
