"""The encode stage: one task of the plan, and its pieces' way to the machine that packages."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reelastic.engine.audio import audio_files
from reelastic.engine.captions import burn_in_scripts
from reelastic.engine.context import Inputs, JobContext
from reelastic.engine.failures import attempt, ends_process
from reelastic.engine.sandbox import calls
from reelastic.engine.sandbox.process import CallOptions
from reelastic.engine.scratch import checksum
from reelastic.plan.build import only
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.plan import Plan, Task
from reelastic.spec.sources import LocalFile, Sources
from reelastic.spec.tasks import Encoded, TaskResult
from reelastic.storage.bucket import Upload, each
from reelastic.storage.disk import whole_file

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher

log = logging.getLogger(__name__)

_UNREAD = LocalFile(Path(os.devnull))


def encode(
    job: JobContext, plan: Plan, inputs: Inputs, index: int, progress: Callable[[float], None]
) -> Encoded:
    """One encode can end the process that all share. Then each gets a process to itself."""
    task = plan.tasks[index]
    outcome = attempt(_try_task, job, plan, inputs, index, progress)
    if not isinstance(outcome, Failure):
        return outcome
    names = task.encodes
    served = [output for output in plan.outputs if set(output.encodes) & set(names)]
    if not ends_process(outcome) or len(served) < 2 or len(names) < 2:
        return failed(task, outcome)

    log.warning("Task %d lost its process; running its encodes one by one", index)
    made = Encoded(TaskResult())
    for name in names:
        tasks = (*plan.tasks[:index], only(task, {name}), *plan.tasks[index + 1 :])
        # Its share is not reported: progress would start anew with each.
        part = encode(job, replace(plan, tasks=tasks), inputs, index, lambda fraction: None)
        made = _joined(made, part)
    return made


def failed(task: Task, failure: Failure) -> Encoded:
    return Encoded(TaskResult(failures=dict.fromkeys(task.encodes, failure)))


def moved(result: TaskResult, folder: str) -> TaskResult:
    """With its paths as seen from a place where `folder` leads to them."""
    pieces = {
        name: replace(piece, paths=tuple(f"{folder}/{path}" for path in piece.paths))
        for name, piece in result.pieces.items()
    }
    return replace(result, pieces=pieces)


def _joined(one: Encoded, other: Encoded) -> Encoded:
    a, b = one.result, other.result
    result = TaskResult(
        a.pieces | b.pieces, a.failures | b.failures, a.warnings | b.warnings, a.losses | b.losses
    )
    return Encoded(result, one.checksums | other.checksums)


def _try_task(
    job: JobContext, plan: Plan, inputs: Inputs, index: int, progress: Callable[[float], None]
) -> Encoded:
    sources = _sources(job, plan, plan.tasks[index], inputs)
    folder = job.scratch.new_attempt(job.spec)
    try:
        result = moved(_run_task(job, plan, index, sources, folder, progress), folder.name)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # on a full disk, others need the room
        raise
    paths = [path for piece in result.pieces.values() for path in piece.paths]
    return Encoded(result, {path: checksum(folder.parent / path) for path in paths})


def _run_task(
    job: JobContext,
    plan: Plan,
    index: int,
    sources: Sources,
    folder: Path,
    progress: Callable[[float], None],
) -> TaskResult:
    task = plan.tasks[index]
    cuts = plan.timelines[task.timeline]
    # An input that cannot be sought is decoded from its start.
    seconds = sum(c.duration + c.start * (not plan.inputs[c.input].seekable) for c in cuts)
    options = CallOptions(
        job.cancel, job.time_limit(float(seconds) * (1 + len(task.video))), progress
    )
    siblings = round(1 / max(other.weight for other in plan.tasks))
    with job.pool.encodes.turn(job.cancel, task.cost):
        threads = job.pool.threads(siblings)
        return job.pool.call(options, calls.encode, plan, index, sources, folder, threads)


def _sources(job: JobContext, plan: Plan, task: Task, inputs: Inputs) -> Sources:
    """Only the files that this task reads: each costs a look-up, and a job may have 200."""
    read = {cut.input for cut in plan.timelines[task.timeline]}
    layouts = [layout for span in task.video for layout in plan.video[span.encode].layouts]
    layouts += [layout for span in task.stills for layout in plan.stills[span.encode].layouts]
    keys = {mark.key for layout in layouts for mark in layout.marks}
    images = job.spec.overlay_images
    return Sources(
        [inputs.media(each) if n in read else _UNREAD for n, each in enumerate(job.spec.inputs)],
        {key: inputs.source(images[key]) for key in keys},
        scripts=burn_in_scripts(job, plan, task, inputs),
        audio_files=audio_files(job.spec, (plan.audio[name] for name in task.audio), inputs),
    )


def send(job: JobContext, encoded: Encoded) -> None:
    """Moves a task's pieces, unless the job's folder is itself the place that all reach."""
    spec = job.spec
    if not (exchange := job.scratch.exchange(spec)):
        return
    bucket, prefix = exchange
    folder, secret = job.scratch.folder(spec), spec.encrypted

    def upload(path: str) -> Upload:
        if not secret:
            return Upload(prefix + path, folder / path)
        _cipher(job, path).encrypt(folder / path, folder / f"{path}.sealed")
        return Upload(prefix + path, folder / f"{path}.sealed")

    uploads = each(upload, list(encoded.checksums))
    try:
        bucket.put(uploads, spec.id)
    except JobError as error:
        note = "That is the service's own scratch space (REELASTIC_SCRATCH)."
        raise JobError.of(error.failure.adding(note)) from error
    for file in {*(folder / path for path in encoded.checksums), *(u.path for u in uploads)}:
        file.unlink()


def receive(job: JobContext, encoded: Encoded) -> bool:
    """Brings a task's pieces into the job's folder. False if any is lost or spoilt."""
    spec = job.spec
    folder = job.scratch.folder(spec)

    def intact(path: str) -> bool:
        return checksum(folder / path) == encoded.checksums[path]

    missing = [path for path in encoded.checksums if not intact(path)]
    if not missing or not (exchange := job.scratch.exchange(spec)):
        return not missing
    bucket, prefix = exchange
    secret = spec.encrypted

    def fetch(path: str) -> bool:
        stored = folder / (f"{path}.sealed" if secret else path)
        bucket.download(prefix + path, stored)
        if secret:
            cipher = _cipher(job, path)
            cipher.verify(LocalFile(stored), "scratch")
            with (
                cipher.decrypted(LocalFile(stored)).open() as plain,
                whole_file(folder / path) as partial,
                partial.open("wb") as target,
            ):
                shutil.copyfileobj(plain, target)
            stored.unlink()
        return intact(path)

    try:
        return all(each(fetch, missing))
    except JobError as error:
        log.warning("A piece could not be fetched from scratch: %s", error)
        return False


def _cipher(job: JobContext, path: str) -> "FileCipher":
    """A key for this one file: its path holds the random name of the attempt that made it."""
    from reelastic.storage.cipher import GCM, FileCipher
    from reelastic.storage.master_key import derive_key

    key = derive_key(job.settings, f"scratch {job.spec.id}/{path}")
    return FileCipher(GCM, key, bytes(12))
