"""The caption stage. It runs once, before encoding, and again only if its files are lost."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from reelastic.engine.context import AT_ONCE, Inputs, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.scratch import checksum
from reelastic.spec.captions import UNDETERMINED, BurnIn, CaptionRendition, EmbeddedCaptions
from reelastic.spec.failures import Failure, need
from reelastic.spec.job import CaptionFile, JobSpec
from reelastic.spec.locations import Destination, Location
from reelastic.spec.plan import Plan, Task
from reelastic.spec.rendition import Rendition
from reelastic.spec.sources import Source
from reelastic.spec.tasks import Artifact
from reelastic.spec.values import Value, dumps, find, loads
from reelastic.storage.disk import whole_file

BURN_IN = "burn-in"  # the folder, within the stage's, that has a script for each encode


class Sidecar(Value, frozen=True):
    artifact: Artifact  # outputs that share a file have the same one
    destination: Destination


class OutputCaptions(Value, frozen=True):
    """It holds no caption text, so it may be stored."""

    sidecars: tuple[Sidecar, ...] = ()
    renditions: tuple[CaptionRendition, ...] = ()
    warnings: tuple[str, ...] = ()
    embedded_path: str | None = None
    alone: Rendition | None = None  # where the output is one caption track and nothing else

    def embedded(self, folder: Path) -> EmbeddedCaptions:
        if self.embedded_path is None:
            return EmbeddedCaptions()
        return loads((folder / self.embedded_path).read_bytes(), EmbeddedCaptions)


class JobCaptions(NamedTuple):
    folder: Path
    by_output: dict[int, OutputCaptions | Failure]  # only for outputs that ask for captions


class _Kept(Value, frozen=True):
    folder: str
    made: dict[int, OutputCaptions]
    failures: dict[int, Failure]
    checksums: dict[str, int | None]


def job_captions(job: JobContext, plan: Plan, inputs: Inputs) -> JobCaptions:
    wanting = [output.index for output in plan.outputs if job.spec.outputs[output.index].captions]
    if not wanting:
        return JobCaptions(Path(), {})
    outcome = attempt(_kept_or_made, job, plan, inputs)
    if isinstance(outcome, Failure):
        return JobCaptions(Path(), dict.fromkeys(wanting, outcome))
    return outcome


def burn_in_scripts(job: JobContext, plan: Plan, task: Task, inputs: Inputs) -> dict[str, Path]:
    """By encode. A machine that did not prepare the job makes them with its first task."""
    names = [span.encode for span in task.video if plan.video[span.encode].captions]
    if not names:
        return {}
    made = _kept_or_made(job, plan, inputs, BURN_IN)
    for output in plan.outputs:
        if output.video in names:
            need(made.by_output[output.index])
    return {name: made.folder / BURN_IN / name for name in names}


def _kept_or_made(job: JobContext, plan: Plan, inputs: Inputs, part: str = "") -> JobCaptions:
    """Only the files in the folder `part` need be intact."""
    home = job.scratch.folder(job.spec)
    record = home / "captions.json"
    try:
        kept = loads(record.read_bytes(), _Kept)
    except (FileNotFoundError, ValueError):
        kept = None
    if not kept or any(
        checksum(home / kept.folder / path) != expected
        for path, expected in kept.checksums.items()
        if path.startswith(part)
    ):
        kept = _make(job, plan, inputs)
        with whole_file(record) as partial:
            partial.write_bytes(dumps(kept))
    return JobCaptions(home / kept.folder, {**kept.made, **kept.failures})


def _make(job: JobContext, plan: Plan, inputs: Inputs) -> _Kept:
    spec = job.spec
    folder = job.scratch.new_attempt(spec)
    sidecars = _caption_files(spec)
    checked = job.each(
        lambda sidecar: attempt(inputs.check, sidecar, "captions"), sidecars, AT_ONCE
    )
    files = {sidecar.path: file for sidecar, file in zip(sidecars, checked, strict=True)}
    media = list(map(inputs.media, spec.inputs))
    seconds = float(sum(facts.duration for facts in plan.inputs))
    fonts = [Path(each) for each in job.settings.font_folders.split(os.pathsep) if each]
    outcomes = job.call(seconds, make_captions, spec, plan, media, files, fonts, folder)
    return _Kept(
        folder.name,
        {index: made for index, made in outcomes.items() if not isinstance(made, Failure)},
        {index: made for index, made in outcomes.items() if isinstance(made, Failure)},
        _checksums(folder),
    )


def _checksums(folder: Path) -> dict[str, int | None]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): checksum(path) for path in files}


def _caption_files(spec: JobSpec) -> list[Location]:
    """And the fonts."""
    files = [file.location for file in find(spec, CaptionFile)]
    fonts = [font for style in find(spec, BurnIn) for font in find(style, Location)]
    return list(dict.fromkeys(files + fonts))


def captions_end(file: CaptionFile, source: Source, scc_rate: Fraction | None) -> Fraction:
    """When its last caption goes. It runs in a media process."""
    from reelastic.captions.read.files import read_captions

    where = file.location
    with source.open() as reader:
        language = file.language or UNDETERMINED
        cues = read_captions(reader.read(), language, where.bucket, where.key, scc_rate).cues
    return max((cue.end + (file.offset or 0) for cue in cues), default=Fraction(0))


def make_captions(
    spec: JobSpec,
    plan: Plan,
    inputs: Sequence[Source],
    files: Mapping[str, Source | Failure],
    font_folders: Sequence[Path],
    folder: Path,
) -> dict[int, OutputCaptions | Failure]:
    """Runs in a media process. `files` are captions and fonts by path; the result is by output."""
    from reelastic.engine.caption_files import CaptionMaker, TrackGatherer

    maker = CaptionMaker(spec, plan, TrackGatherer(spec, plan, inputs, files), font_folders, folder)
    return {
        output.index: maker.make(output, wanted)
        for output in plan.outputs
        if (wanted := spec.outputs[output.index].captions)
    }
