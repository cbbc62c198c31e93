"""The second stage: one task of the plan, in a media process."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from reelastic.engine import work
from reelastic.engine.failures import attempt, ends_process
from reelastic.engine.inputs import Inputs
from reelastic.engine.narrowing import encodes_in, encodes_of, only
from reelastic.engine.process import Errand
from reelastic.engine.records import Encoded
from reelastic.engine.run import Run
from reelastic.engine.scratch import checksum
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan, Task
from reelastic.spec.sources import LocalFile, Sources
from reelastic.spec.tasks import TaskResult

log = logging.getLogger(__name__)

_UNREAD = LocalFile(Path(os.devnull))


def encode(
    run: Run, plan: Plan, inputs: Inputs, index: int, progress: Callable[[float], None]
) -> Encoded:
    """One encode can end the process that all share. Then each gets a process to itself."""
    task = plan.tasks[index]
    outcome = attempt(_try_task, run, plan, inputs, index, progress)
    if not isinstance(outcome, Failure):
        return outcome
    names = encodes_in(task)
    served = [output for output in plan.outputs if set(encodes_of(output)) & set(names)]
    if not ends_process(outcome) or len(served) < 2 or len(names) < 2:
        return failed(task, outcome)

    log.warning("Task %d lost its process; running its encodes one by one", index)
    made = Encoded(TaskResult())
    for name in names:
        tasks = (*plan.tasks[:index], only(task, {name}), *plan.tasks[index + 1 :])
        # Its share is not reported: progress would start anew with each.
        part = encode(run, replace(plan, tasks=tasks), inputs, index, lambda fraction: None)
        made = _joined(made, part)
    return made


def failed(task: Task, failure: Failure) -> Encoded:
    return Encoded(TaskResult(failures=dict.fromkeys(encodes_in(task), failure)))


def moved(result: TaskResult, folder: str) -> TaskResult:
    """With its paths as seen from a place where `folder` leads to them."""
    pieces = {
        name: replace(piece, paths=tuple(f"{folder}/{path}" for path in piece.paths))
        for name, piece in result.pieces.items()
    }
    return replace(result, pieces=pieces)


def _joined(one: Encoded, other: Encoded) -> Encoded:
    a, b = one.result, other.result
    result = TaskResult(a.pieces | b.pieces, a.failures | b.failures, a.warnings | b.warnings)
    return Encoded(result, one.checksums | other.checksums)


def _try_task(
    run: Run, plan: Plan, inputs: Inputs, index: int, progress: Callable[[float], None]
) -> Encoded:
    sources = _sources(run, plan, plan.tasks[index], inputs)
    folder = run.scratch.new_attempt(run.order.job)
    try:
        result = moved(_run_task(run, plan, index, sources, folder, progress), folder.name)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # on a full disk, others need the room
        raise
    paths = [path for piece in result.pieces.values() for path in piece.paths]
    return Encoded(result, {path: checksum(folder.parent / path) for path in paths})


def _run_task(
    run: Run,
    plan: Plan,
    index: int,
    sources: Sources,
    folder: Path,
    progress: Callable[[float], None],
) -> TaskResult:
    task = plan.tasks[index]
    # An input that cannot be sought is decoded from its start.
    seconds = sum(c.duration + c.start * (not plan.inputs[c.input].seekable) for c in task.cuts)
    errand = Errand(run.halt, run.time_limit(float(seconds) * (1 + len(task.video))), progress)
    siblings = round(1 / max(other.weight for other in plan.tasks))
    with run.pool.encodes.turn(run.halt):
        threads = run.pool.threads(siblings)
        return run.pool.call(errand, work.encode, plan, index, sources, folder, threads)


def _sources(run: Run, plan: Plan, task: Task, inputs: Inputs) -> Sources:
    """Only the files that this task reads: each costs a look-up, and a job may have 200."""
    job = run.order.job
    read = {cut.input for cut in task.cuts}
    layouts = [layout for span in task.video for layout in plan.video[span.encode].layouts]
    layouts += [layout for span in task.stills for layout in plan.stills[span.encode].layouts]
    keys = {mark.key for layout in layouts for mark in layout.marks}
    marks = {mark.input_key: mark for output in job.outputs for mark in output.watermarks}
    return Sources(
        [inputs.source(file) if n in read else _UNREAD for n, file in enumerate(job.inputs)],
        {key: inputs.source(marks[key]) for key in keys},
    )
