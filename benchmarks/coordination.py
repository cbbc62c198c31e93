"""What a job and a chunk cost the service and its database, besides the media work."""

import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from benchmarks.cases import GENERIC_360P, SYSTEM
from benchmarks.figures import Figure
from benchmarks.ours import default_service
from benchmarks.usage import RunFailed, cpu_seconds
from tests.support.media import make_clip
from tests.support.postgres import own_postgres
from tests.support.service import Service, eventually

_CHUNKS = 10  # with the audio, which is a task of its own, that is ten tasks more than one
_TINY_JOBS = 40
_SETTLE_SECONDS = 3


def measure_floor(work: Path) -> Iterator[Figure]:
    """What the service costs when it has next to nothing to do."""
    with closing(default_service(work)) as service:
        pipeline, main = service.start().pipeline(), psutil.Process(service.process.pid)
        time.sleep(_SETTLE_SECONDS)
        shares = (each.memory_full_info().pss for each in [main, *main.children()])
        yield Figure("Idle memory, proportional set size", sum(shares) / 2**20, "MiB", at_most=179)
        clip, millis = make_clip(service.bucket("in") / "tiny.mp4", 1), []
        for number in range(_TINY_JOBS):
            output = {"Key": f"{number}.mp4", "PresetId": SYSTEM + GENERIC_360P}
            job = service.submit(pipeline, Input={"Key": clip.name}, Output=output)
            time.sleep(0.15)  # polling would slow the job
            timing = service.wait(job)["Timing"]
            millis.append(timing["FinishTimeMillis"] - timing["SubmitTimeMillis"])
        yield Figure(
            "A tiny job, from CreateJob to its end", statistics.median(millis), "ms", at_most=68
        )


def measure_coordination(work: Path) -> Iterator[Figure]:
    with closing(default_service(work / "sqlite", chunk_seconds=1)) as service:
        yield from _costs(service.start(), {"`serve` on SQLite": None})
    try:
        with own_postgres() as server:
            settings = {"chunk_seconds": 1, "database_url": server.new_database()}
            with closing(default_service(work / "postgres", **settings)) as service:
                payers = {"`serve` on PostgreSQL": None, "PostgreSQL": server.pid}
                yield from _costs(service.start(), payers)
    except pytest.skip.Exception as absent:
        raise RunFailed(str(absent)) from None


def _costs(service: Service, payers: dict[str, int | None]) -> Iterator[Figure]:
    """`payers` gives a process with its children, or None for the service without them."""

    def spent() -> list[float]:
        own = sum(psutil.Process(service.process.pid).cpu_times()[:2])
        return [cpu_seconds([pid]) if pid else own for pid in payers.values()]

    def completed() -> int:
        """By the log: polling the API would be counted too."""
        return sum(record.get("status") == "Complete" for record in service.records)

    def each_job(seconds: int, jobs: int) -> list[float]:
        pipeline = _paused_with(service, seconds, jobs)
        goal, before = completed() + jobs, spent()
        service.client.update_pipeline_status(Id=pipeline, Status="Active")
        eventually(lambda: completed() >= goal, "the jobs", 0.5)
        return [1000 * (now - then) / jobs for now, then in zip(spent(), before, strict=True)]

    for name, short, long in zip(payers, each_job(1, 100), each_job(_CHUNKS, 20), strict=True):
        yield Figure(f"{name}: CPU for a job of one task", short, "ms")
        yield Figure(f"{name}: CPU for each further task", (long - short) / _CHUNKS, "ms")


def _paused_with(service: Service, seconds: int, jobs: int) -> str:
    pipeline = service.pipeline()
    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    clip = make_clip(service.bucket("in") / f"{seconds}.mp4", seconds)
    for number in range(jobs):
        output = {"Key": f"{seconds}-{number}.mp4", "PresetId": SYSTEM + GENERIC_360P}
        service.submit(pipeline, Input={"Key": clip.name}, Output=output)
    return pipeline
