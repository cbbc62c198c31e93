"""Runs the jobs of `reelastic transcode` side by side, and tells a person how each ended."""

import contextlib
import os
import stat
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from reelastic.cli.recipes import IN, OUT, Recipe
from reelastic.engine.engine import Engine, run_job
from reelastic.engine.failures import Cancelled
from reelastic.packaging.names import manifest_keys
from reelastic.refusals import ApiError, invalid
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.names import before_fields, fill
from reelastic.spec.result import JobResult, OutputResult
from reelastic.storage.bucket import Marks
from reelastic.storage.folder import FolderBucket
from reelastic.storage.placing import writer_of

Outcome = Literal["complete", "skipped", "failed", "stopped"]
Jobs = Sequence[Sequence[Path]]  # each is its inputs
Specs = Sequence[JobSpec | None]  # None for a job that was refused


class OutFolder(FolderBucket):
    """Refuses the names of all the command's inputs, where a job knows only its own."""

    def __init__(self, out: Path, inputs: Sequence[Path]) -> None:
        super().__init__(OUT, out)
        self._inputs = set(map(os.path.realpath, inputs))

    def marks(self, key: str) -> Marks | None:
        if self.identity(key) in self._inputs:
            raise JobError(Fault.INVALID, f"The output {OUT}/{key} would replace an input.")
        return super().marks(key)


class Batch:
    def __init__(self, engine: Engine, recipe: Recipe, out: Path, skip_existing: bool) -> None:
        self._engine, self._recipe = engine, recipe
        self._out, self._skip_existing = out, skip_existing
        self._printing = threading.Lock()

    def run(self, jobs: Jobs, at_once: int) -> Counter[Outcome]:
        """One that fails stops no other."""
        specs = [self._spec(inputs) for inputs in jobs]
        if earlier := self._earlier_outputs(jobs, specs):
            print(f"Passed over the other inputs' outputs: {len(earlier)}.", file=sys.stderr)
            jobs = [each for number, each in enumerate(jobs) if number not in earlier]
            specs = [each for number, each in enumerate(specs) if number not in earlier]
        specs = list(self._without_clashes(jobs, specs))
        with _progress_bar(jobs, specs) as advance, ThreadPoolExecutor(at_once) as threads:

            def one(number: int) -> Outcome:
                spec = specs[number]
                try:
                    return self._run(jobs[number], spec, advance(number)) if spec else "failed"
                except Cancelled:
                    return "stopped"
                finally:
                    advance(number)(1)

            return Counter(threads.map(one, range(len(jobs))))

    def _spec(self, inputs: Sequence[Path]) -> JobSpec | None:
        try:
            for path in inputs:
                check_input(path)
            return self._recipe.spec(inputs)
        except ApiError as error:
            print(f"Error: {error}", file=sys.stderr)
            return None

    def _earlier_outputs(self, jobs: Jobs, specs: Specs) -> set[int]:
        """`*.mp4` takes in what an earlier run wrote beside its inputs. Gives their numbers."""
        out = self._out.resolve()
        owners = {
            f"{out}/{start}": number
            for number, spec in enumerate(specs)
            if spec
            for start in _name_starts(spec)
        }
        paths = (f"{os.path.realpath(first.parent)}/{first.name}" for first, *_ in jobs)
        return {
            number
            for number, path in enumerate(paths)
            if writer_of(Path(path))
            and any(owners.get(path[: end + 1], number) != number for end in range(len(path)))
        }

    def _without_clashes(self, jobs: Jobs, specs: Specs) -> Iterator[JobSpec | None]:
        writers: dict[str, Path] = {}
        for (first, *_), spec in zip(jobs, specs, strict=True):
            keys = _last_keys(spec) if spec else []
            if taken := next(filter(writers.get, keys), None):
                print(
                    f"Error: {writers[taken]} and {first} would both write {self._out / taken}; "
                    "rename one, or give it another --out.",
                    file=sys.stderr,
                )
            else:
                writers |= dict.fromkeys(keys, first)
            yield None if taken else spec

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
        sys.stdout.flush()  # a pipe hears of each job as it ends
        failures = result.causes
        if self._skip_existing:
            listed = {key for manifest in spec.manifests for key in manifest_keys(manifest)}
            if all((self._out / key).exists() for key in listed):
                failures = [failure for failure in failures if failure.kind != Fault.EXISTS]
        problems = [f"warning: {each.text}" for output in made for each in output.warnings]
        for problem in dict.fromkeys([*problems, *map(self._explained, failures)]):
            print(f"{source}: {problem}", file=sys.stderr)
        return "failed" if failures else "complete" if made else "skipped"

    def _explained(self, failure: Failure) -> str:
        number = self._recipe.error_number(failure)
        if failure.kind == Fault.EXISTS and not failure.cause:
            options = "--overwrite" if self._skip_existing else "--overwrite or --skip-existing"
            remedy = f"Pass {options}, or choose another --out."
            taken = self._out / failure.fields["key"]
            return f"error {number}: {taken} already exists.\n  {remedy}"
        # There are no buckets here: name the files as the user knows them.
        message = failure.message.replace(f"bucket={IN}, key=", "")
        message = message.replace(f"bucket={OUT}, key=", f"{self._out}/")
        message = message.replace(f"The output {OUT}/", f"The output {self._out}/")
        return f"error {number}: {message}\n  `reelastic errors {number}` says more."


def check_input(path: Path) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise invalid(f"The input {path} is not a regular file.")
        path.open("rb").close()
    except FileNotFoundError:
        raise invalid(f"The input {path} does not exist.") from None
    except OSError as error:
        raise invalid(f"The input {path} cannot be read: {error.strerror}.") from None
    whole = path.resolve() / path.name  # the name of a symbolic link must be valid too
    if str(whole).encode(errors="replace") != bytes(whole):
        raise invalid(f"The path of {path} is not valid UTF-8; rename it.")


def _last_keys(spec: JobSpec) -> list[str]:
    """The files that appear only once all else is there. Some may still be templates."""
    listed = {number for manifest in spec.manifests for number in manifest.outputs}
    alone = (output.names for n, output in enumerate(spec.outputs) if n not in listed)
    names = (fill(each.playlist or each.media, number=each.first_number) for each in alone)
    keys = [name.replace("{{", "{").replace("}}", "}") for name in names]
    return keys + [key for manifest in spec.manifests for key in manifest_keys(manifest)]


def _name_starts(spec: JobSpec) -> list[str]:
    """What the names of its files begin with, as far as that is known before the plan."""
    templates = [manifest.name for manifest in spec.manifests]
    for names in (output.names for output in spec.outputs):
        templates += filter(None, (names.media, names.playlist, names.iframe_playlist, names.init))
    return list(map(before_fields, templates))


def _summary(output: OutputResult) -> str:
    size = f"{output.size.width}x{output.size.height}, " if output.size else ""
    if output.content_type == "image/jpeg":
        return f"{size}and the other pictures"
    return f"{size}{float(output.duration):.1f} s, {output.file_size / 1e6:.2f} MB"


@contextlib.contextmanager
def _progress_bar(jobs: Jobs, specs: Specs) -> Iterator[Callable[[int], Callable[[float], None]]]:
    """Gives each job, by its number, a way to report. Jobs count by the size of their inputs."""
    if not sys.stderr.isatty():
        yield lambda number: lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    sizes = [
        1 + sum(path.stat().st_size for path in each) if spec else 1
        for each, spec in zip(jobs, specs, strict=True)
    ]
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
