"""Runs one task of a plan: one decode of its pictures and one of its audio, for all encodes."""

import dataclasses
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from msgspec.structs import replace

from reelastic.media.audio.task import AudioTask
from reelastic.media.late_tracks import with_all_tracks
from reelastic.media.task import RunningTask
from reelastic.media.video.task import VideoTask
from reelastic.spec.plan import Plan
from reelastic.spec.sources import Sources
from reelastic.spec.tasks import TaskResult

_PROGRESS_INTERVAL = 0.2


def run_task(
    plan: Plan,
    index: int,
    sources: Sources,
    folder: Path,
    threads: int,
    progress: Callable[[float], None],
) -> TaskResult:
    """`progress` is called only while work advances, so its silence shows a hang."""
    own = folder / f"task-{index}"
    shutil.rmtree(own, ignore_errors=True)
    own.mkdir(parents=True)
    inputs = list(map(with_all_tracks, sources.inputs, plan.inputs))
    running = RunningTask(plan, plan.tasks[index], dataclasses.replace(sources, inputs=inputs), own)
    video, audio = VideoTask(running, threads), AudioTask(running, threads)
    with ThreadPoolExecutor(2) as executor:
        halves = [executor.submit(video.run), executor.submit(audio.run)]
        seen = None
        while wait(halves, _PROGRESS_INTERVAL).not_done:
            state = (video.done, video.damage.packets, audio.done, audio.activity)
            if state != seen:
                seen = state
                progress(min(video.done, audio.done))
    for half in halves:
        half.result()
    result = running.result
    pieces = {
        name: replace(piece, paths=tuple(str(Path(p).relative_to(folder)) for p in piece.paths))
        for name, piece in result.pieces.items()
        if name not in result.failures
    }
    return replace(result, pieces=pieces)
