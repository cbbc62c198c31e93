"""Measures Reelastic beside FFmpeg. docs/performance.md describes the method."""

import os
import platform
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

import av
import typer
from botocore.exceptions import ClientError
from msgspec.structs import replace

from benchmarks import cases, conversions, growth
from benchmarks.api import measure_api, measure_busy_api
from benchmarks.api_backlog import measure_backlog
from benchmarks.cases import Case
from benchmarks.compare import Contest
from benchmarks.coordination import measure_coordination, measure_floor
from benchmarks.figures import Figure
from benchmarks.footage import KINDS, Footage
from benchmarks.ours import Pipeline, default_service
from benchmarks.report import line, write_pages
from benchmarks.results import Results, load_results
from benchmarks.usage import RunFailed
from benchmarks.verdicts import shortfalls, summaries
from reelastic.host import cores
from tests.support.web import WebServer

Option = typer.Option


class Measure(NamedTuple):
    """Figures of the service, which need no peer."""

    name: str
    run: Callable[[Path], Iterable[Figure]]

    @property
    def group(self) -> str:
        return self.name


def main(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True, file_okay=False, help=f"Real clips, in the folders {', '.join(KINDS)}."
        ),
    ],
    ffmpeg: Annotated[str, Option(help="The FFmpeg to compare with.")] = "ffmpeg",
    shaka: Annotated[str | None, Option(help="Shaka Streamer's command, to run it too.")] = None,
    short: Annotated[
        bool, Option("--short", help="No rivals but FFmpeg's default, and shorter inputs.")
    ] = False,
    minutes: Annotated[float | None, Option(help="Start no further job after this time.")] = None,
    only: Annotated[str, Option(help="Run the cases whose names match this pattern.")] = "",
    skip: Annotated[str, Option(help="Leave out the cases whose names match.")] = "^$",
    repeat: Annotated[int, Option(min=1, help="Runs of each job; the median counts.")] = 1,
    scale: Annotated[float, Option(help="Shrinks made inputs and loads, for a trial.")] = 1.0,
    saved: Annotated[
        Path, Option("--results", help="Saved after each case. Cases not run keep their figures.")
    ] = Path("benchmark.json"),
    page: Annotated[Path | None, Option(exists=True, help="Write the figures into it.")] = None,
) -> None:
    """Measure Reelastic beside FFmpeg, and say which goals fall short."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its services end too
    results = load_results(saved) if saved.exists() else Results(_machine(ffmpeg))
    began = time.monotonic()
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reelastic-benchmark-")))
        footage = Footage(folder.resolve(), ffmpeg, work, scale)
        web = stack.enter_context(WebServer())

        @cache
        def pipeline() -> Pipeline:
            service = default_service(work / "service", allowed_hosts=web.host)
            started = Pipeline(stack.enter_context(closing(service)).start())
            footage.make(footage.excerpt(3))
            started.warm(footage.excerpt(3), work / "warm")
            return started

        def run(step: Case | Measure) -> None:
            if isinstance(step, Measure):
                with tempfile.TemporaryDirectory(dir=work) as own:
                    for figure in step.run(Path(own)):
                        results.figures[figure.name] = figure
                        print(f"  {figure}", flush=True)
                return
            footage.make(*step.inputs, step.watermark)
            if step.url:
                web.files[step.url.removeprefix(web.url)] = step.inputs[0].read_bytes()
            case = replace(step, rivals=()) if short else step
            comparison = Contest(case, pipeline(), ffmpeg, shaka).run(work, repeat)
            results.comparisons[case.name] = comparison
            print(*map(line, summaries([comparison])), sep="\n", flush=True)

        wanted = (
            step
            for step in _steps(footage, ffmpeg, web.url, short)
            if re.search(only, step.name, re.I) and not re.search(skip, step.name, re.I)
        )
        # A job's mean is over all its clips or none.
        for _, group in groupby(wanted, lambda step: step.group):
            if minutes and time.monotonic() - began > 60 * minutes:
                break
            for step in group:
                print(f"[{time.monotonic() - began:4.0f} s] {step.name}", flush=True)
                results.failures.pop(step.name, None)
                try:
                    run(step)
                except (RunFailed, ClientError, av.FFmpegError) as error:
                    results.failures[step.name] = " ".join(str(error).split())
                    print(f"  failed: {error}", flush=True)
                results.save(saved)
    print("\nGoals that fall short:", *list(shortfalls(results)) or ["none"], sep="\n  ")
    if page:
        write_pages(results, page)


def _steps(footage: Footage, ffmpeg: str, url: str, short: bool) -> Iterator[Case | Measure]:
    """The most important first."""
    seconds = 3 if short else 5  # FFmpeg's defaults for some codecs are very slow
    load = seconds * footage.scale
    yield from cases.ladder_and_720p(footage, cases.HEADLINE_GOALS)
    yield from conversions.on_target(footage)
    yield from conversions.features(footage, url, seconds)
    yield Measure("API", lambda work: measure_api(work, load))
    yield Measure("Tiny job", measure_floor)
    yield Measure("Idle", growth.idle)
    yield Measure("Console", lambda work: growth.console(footage, work))
    yield cases.batch(footage)
    yield Measure("Two workers", lambda work: growth.two_workers(footage, work))
    yield Measure("Busy API", lambda work: measure_busy_api(work, load))
    yield from cases.ladder_and_720p(footage, cases.SPECIAL_GOALS)
    yield Measure("Coordination", measure_coordination)
    yield from cases.families(footage, seconds)
    yield Measure("Ten minutes", lambda work: growth.longer_input(footage, work))
    yield Measure("Memory", lambda work: growth.ladder_memory(footage, work))
    yield Measure("Backlog", lambda work: measure_backlog(work, round(1_000_000 * footage.scale)))
    yield Measure("Joins", lambda work: growth.joins(footage, work, ffmpeg))
    yield from cases.lengths(footage)


def _machine(ffmpeg: str) -> str:
    peer = subprocess.check_output([ffmpeg, "-version"], text=True).split()[2]
    model = re.search(r"Model name:\s*(.+)", subprocess.check_output(["lscpu"], text=True))
    processor = f"{model[1]}, {platform.machine()}" if model else platform.machine()
    return (
        f"{cores()} cores ({processor}) with Python {platform.python_version()}"
        f" and PyAV {av.__version__}, beside FFmpeg {peer}"
    )


if __name__ == "__main__":
    typer.run(main)
