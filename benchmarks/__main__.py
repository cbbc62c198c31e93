"""Measures Reelastic beside FFmpeg. docs/performance.md describes the method."""

import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import av
import typer

from benchmarks import growth
from benchmarks.api import measure_api, measure_busy_api
from benchmarks.api_backlog import measure_backlog
from benchmarks.api_figures import Figure
from benchmarks.cases import cases
from benchmarks.compare import Contest
from benchmarks.coordination import measure_coordination
from benchmarks.footage import Footage
from benchmarks.ours import Pipeline, default_service
from benchmarks.report import line, write_page
from benchmarks.results import Results, load_results
from benchmarks.usage import RunFailed
from benchmarks.verdicts import shortfalls, summaries
from reelastic.host import cores

Option = typer.Option


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Real footage.")],
    held_out: Annotated[
        list[Path] | None, Option(exists=True, help="A clip that no setting was tuned on.")
    ] = None,
    ffmpeg: Annotated[str, Option(help="The FFmpeg to compare with.")] = "ffmpeg",
    shaka: Annotated[str | None, Option(help="Shaka Streamer's command, to run it too.")] = None,
    only: Annotated[str, Option(help="Run the cases whose names match this pattern.")] = "",
    skip: Annotated[str, Option(help="Leave out the cases whose names match.")] = "^$",
    without: Annotated[
        list[str] | None, Option(help="Leave out transcode, faster, veryfast, fast or best.")
    ] = None,
    repeat: Annotated[int, Option(min=1, help="Runs of each job; the median counts.")] = 1,
    scale: Annotated[float, Option(help="Shrinks made inputs and loads, for a trial.")] = 1.0,
    saved: Annotated[
        Path, Option("--results", help="Saved after each case. Cases not run keep their figures.")
    ] = Path("benchmark.json"),
    page: Annotated[Path | None, Option(exists=True, help="Write the figures into it.")] = None,
) -> None:
    """Measure Reelastic beside FFmpeg, and say which goals fall short."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    results = load_results(saved) if saved.exists() else Results(_machine(ffmpeg))

    def wanted(name: str) -> bool:
        return bool(re.search(only, name, re.I)) and not re.search(skip, name, re.I)

    @contextmanager
    def recording(name: str) -> Iterator[None]:
        print(name, flush=True)
        results.failures.pop(name, None)
        try:
            yield
        except (RunFailed, av.FFmpegError) as error:
            results.failures[name] = " ".join(str(error).split())
            print(f"  failed: {error}", flush=True)
        results.save(saved)

    with tempfile.TemporaryDirectory(prefix="reelastic-benchmark-") as temporary:
        work = Path(temporary)
        footage = Footage(folder.resolve(), held_out or [], ffmpeg, work, scale)
        with closing(default_service(work / "service")) as service:
            pipeline = Pipeline(service.start())
            footage.make(footage.excerpt(3))
            pipeline.warm(footage.excerpt(3), work / "warm")
            for case in (case for case in cases(footage) if wanted(case.name)):
                with recording(case.name):
                    footage.make(*case.inputs, case.watermark)
                    comparison = Contest(case, pipeline, ffmpeg, shaka).run(
                        work, repeat, without or ()
                    )
                    results.comparisons[case.name] = comparison
                    print(*map(line, summaries([comparison])), sep="\n", flush=True)
        for name, measure in _measures(footage, ffmpeg, scale).items():
            if wanted(name):
                with recording(name), tempfile.TemporaryDirectory(dir=work) as own:
                    for figure in measure(Path(own)):
                        results.figures[figure.name] = figure
                        print(f"  {figure}", flush=True)
    print("\nGoals that fall short:", *list(shortfalls(results)) or ["none"], sep="\n  ")
    if page:
        write_page(results, page)


def _measures(
    footage: Footage, ffmpeg: str, scale: float
) -> dict[str, Callable[[Path], Iterable[Figure]]]:
    return {
        "Idle": growth.idle,
        "Memory": lambda work: growth.ladder_memory(footage, work),
        "API": lambda work: measure_api(work, 5 * scale),
        "Busy API": lambda work: measure_busy_api(work, 5 * scale),
        "Ten minutes": lambda work: growth.longer_input(footage, work),
        "Joins": lambda work: growth.joins(footage, work, ffmpeg),
        "Two workers": lambda work: growth.two_workers(footage, work),
        "Coordination": measure_coordination,
        "Backlog": lambda work: measure_backlog(work, round(1_000_000 * scale)),
    }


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
