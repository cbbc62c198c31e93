"""Makes a job's captions once, before encoding, and again only if their files are lost."""

from pathlib import Path
from typing import NamedTuple

from reelastic.engine.captions import OutputCaptions, caption_sources, make_captions
from reelastic.engine.failures import attempt
from reelastic.engine.inputs import AT_ONCE, Inputs
from reelastic.engine.run import Run
from reelastic.engine.scratch import checksum
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan
from reelastic.spec.values import Value, dumps, loads
from reelastic.storage.disk import whole_file


class JobCaptions(NamedTuple):
    folder: Path
    by_output: dict[int, OutputCaptions | Failure]  # only for outputs that ask for captions


class _Kept(Value, frozen=True):
    folder: str
    made: dict[int, OutputCaptions]
    failures: dict[int, Failure]
    checksums: dict[str, int | None]


def job_captions(run: Run, plan: Plan, inputs: Inputs) -> JobCaptions:
    job = run.order.job
    wanting = [output.index for output in plan.outputs if job.outputs[output.index].captions]
    if not wanting:
        return JobCaptions(Path(), {})
    outcome = attempt(_kept_or_made, run, plan, inputs)
    if isinstance(outcome, Failure):
        return JobCaptions(Path(), dict.fromkeys(wanting, outcome))
    return outcome


def _kept_or_made(run: Run, plan: Plan, inputs: Inputs) -> JobCaptions:
    home = run.scratch.folder(run.order.job)
    record = home / "captions.json"
    try:
        kept = loads(record.read_bytes(), _Kept)
    except (FileNotFoundError, ValueError):
        kept = None
    if not kept or _checksums(home / kept.folder) != kept.checksums:
        kept = _make(run, plan, inputs)
        with whole_file(record) as partial:
            partial.write_bytes(dumps(kept))
    return JobCaptions(home / kept.folder, {**kept.made, **kept.failures})


def _make(run: Run, plan: Plan, inputs: Inputs) -> _Kept:
    order = run.order
    folder = run.scratch.new_attempt(order.job)
    sidecars = caption_sources(order)
    checked = run.each(lambda sidecar: attempt(inputs.check, sidecar), sidecars, AT_ONCE)
    files = {sidecar.key: file for sidecar, file in zip(sidecars, checked, strict=True)}
    media = [inputs.source(file) for file in order.job.inputs]
    seconds = float(sum(facts.duration for facts in plan.inputs))
    outcomes = run.chore(seconds, make_captions, order, plan, media, files, folder)
    return _Kept(
        folder.name,
        {index: made for index, made in outcomes.items() if not isinstance(made, Failure)},
        {index: made for index, made in outcomes.items() if isinstance(made, Failure)},
        _checksums(folder),
    )


def _checksums(folder: Path) -> dict[str, int | None]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): checksum(path) for path in files}
