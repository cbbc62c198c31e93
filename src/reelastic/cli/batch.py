"""Runs the jobs of `reelastic transcode` side by side, and tells a person how each ended."""

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from reelastic.cli.recipes import IN, OUT, Recipe
from reelastic.engine.cancellation import Cancelled
from reelastic.engine.engine import Engine, run_job
from reelastic.packaging.names import manifest_keys
from reelastic.refusals import ApiError, invalid
from reelastic.spec.failures import Failure, Fault
from reelastic.spec.job import JobSpec
from reelastic.spec.names import fill
from reelastic.spec.result import JobResult, OutputResult

Outcome = Literal["complete", "skipped", "failed", "stopped"]


class Batch:
    def __init__(self, engine: Engine, recipe: Recipe, out: Path, skip_existing: bool) -> None:
        self._engine, self._recipe = engine, recipe
        self._out, self._skip_existing = out, skip_existing
        self._printing = threading.Lock()

    def run(self, jobs: Sequence[Sequence[Path]], at_once: int) -> Counter[Outcome]:
        """Each job is its inputs. One that fails stops no other."""
        first_to_write: dict[str, Path] = {}
        specs = [self._spec(inputs, first_to_write) for inputs in jobs]
        with _progress_bar(jobs) as advance, ThreadPoolExecutor(at_once) as threads:

            def one(number: int) -> Outcome:
                spec = specs[number]
                try:
                    return self._run(jobs[number], spec, advance(number)) if spec else "failed"
                except Cancelled:
                    return "stopped"
                finally:
                    advance(number)(1)

            return Counter(threads.map(one, range(len(jobs))))

    def _spec(self, inputs: Sequence[Path], first_to_write: dict[str, Path]) -> JobSpec | None:
        try:
            for path in inputs:
                check_input(path)
            spec = self._recipe.spec(inputs)
            for key in _last_keys(spec):
                if (other := first_to_write.setdefault(key, inputs[0])) is not inputs[0]:
                    raise invalid(
                        f"{other} and {inputs[0]} would both write {self._out / key}; rename one, "
                        "or give it another --out."
                    )
        except ApiError as error:
            print(f"Error: {error}", file=sys.stderr)
            return None
        return spec

    def _run(
        self, inputs: Sequence[Path], spec: JobSpec, progress: Callable[[float], None]
    ) -> Outcome:
        if self._skip_existing and all((self._out / key).exists() for key in _last_keys(spec)):
            return "skipped"
        result = run_job(self._engine, spec, progress)
        with self._printing:
            return self._report(inputs[0], spec, result)

    def _report(self, source: Path, spec: JobSpec, result: JobResult) -> Outcome:
        """What was made goes to standard output, and each problem, once, to standard error."""
        made = [output for output in result.outputs if not output.failure]
        for output in made:
            print(f"{self._out / output.key}  ({_summary(output)})")
        for manifest in result.manifests:
            if not manifest.failure:
                print(self._out / manifest.key)
        failures = result.failures
        if self._skip_existing:
            listed = {key for manifest in spec.manifests for key in manifest_keys(manifest)}
            streams = all((self._out / key).exists() for key in listed)
            excused = (Fault.EXISTS, Fault.OUTPUT_MISSING) if streams else ()
            failures = [failure for failure in failures if failure.kind not in excused]
        problems = [f"warning: {each.text}" for output in made for each in output.warnings]
        for problem in dict.fromkeys([*problems, *map(self._explained, failures)]):
            print(f"{source}: {problem}", file=sys.stderr)
        return "failed" if failures else "complete" if made else "skipped"

    def _explained(self, failure: Failure) -> str:
        number = self._recipe.error_number(failure)
        if failure.kind == Fault.EXISTS and not failure.cause:
            remedy = "Pass --overwrite or --skip-existing, or choose another --out."
            taken = self._out / failure.fields["key"]
            return f"error {number}: {taken} already exists.\n  {remedy}"
        # There are no buckets here: name the files as the user knows them.
        message = failure.message.replace(f"bucket={IN}, key=", "")
        message = message.replace(f"bucket={OUT}, key=", f"{self._out}/")
        return f"error {number}: {message}\n  `reelastic errors {number}` says more."


def check_input(path: Path) -> None:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise invalid(f"The input {path} {problem}.")
    if str(path.resolve()).encode(errors="replace") != bytes(path.resolve()):
        raise invalid(f"The path of {path} is not valid UTF-8; rename it.")


def _last_keys(spec: JobSpec) -> list[str]:
    """The files that appear only once all else is there. Some may still be templates."""
    listed = {number for manifest in spec.manifests for number in manifest.outputs}
    alone = (output.names for n, output in enumerate(spec.outputs) if n not in listed)
    names = (fill(each.playlist or each.media, number=each.first_number) for each in alone)
    keys = [name.replace("{{", "{").replace("}}", "}") for name in names]
    return keys + [key for manifest in spec.manifests for key in manifest_keys(manifest)]


def _summary(output: OutputResult) -> str:
    size = f"{output.size.width}x{output.size.height}, " if output.size else ""
    if output.content_type == "image/jpeg":
        return f"{size}and the other pictures"
    return f"{size}{float(output.duration):.1f} s, {output.file_size / 1e6:.2f} MB"


@contextlib.contextmanager
def _progress_bar(
    jobs: Sequence[Sequence[Path]],
) -> Iterator[Callable[[int], Callable[[float], None]]]:
    """Gives each job, by its number, a way to report. Jobs count by the size of their inputs."""
    if not sys.stderr.isatty():
        yield lambda number: lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    sizes = [1 + sum(path.stat().st_size for path in each if path.is_file()) for each in jobs]
    done = [0.0] * len(jobs)
    title = f"{len(jobs)} files" if len(jobs) > 1 else " + ".join(path.name for path in jobs[0])
    # Lines for a terminal go above the bar; those for a pipe must stay in it.
    console, above = Console(stderr=True), sys.stdout.isatty()
    with Progress(console=console, transient=True, redirect_stdout=above) as bar:
        task = bar.add_task(escape(title[:40]), total=sum(sizes))

        def report(number: int, fraction: float) -> None:
            bar.advance(task, (fraction - done[number]) * sizes[number])
            done[number] = fraction

        yield lambda number: lambda fraction: report(number, fraction)
