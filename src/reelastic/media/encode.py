"""Runs one task of a plan: one decode of its pictures and one of its sound, for all encodes."""

import errno
import logging
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from reelastic.media.audio.pipeline import mix_of, mixed_blocks, open_writer
from reelastic.media.audio.writers import AudioWriter
from reelastic.media.copying import copy_audio, copy_video
from reelastic.media.demux import Damage
from reelastic.media.images import read_image
from reelastic.media.lanes import Lane
from reelastic.media.pieces import piece_name, verify
from reelastic.media.video.gif import GifWriter
from reelastic.media.video.pipeline import encode_cut
from reelastic.media.video.writers import StillWriter, VideoWriter, Writer
from reelastic.model.errors import JobError
from reelastic.model.plan import Plan, Span, Task
from reelastic.model.results import Piece, TaskResult
from reelastic.model.sources import Sources

logger = logging.getLogger(__name__)

_PROGRESS_INTERVAL = 0.2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run_task(
    plan: Plan,
    index: int,
    sources: Sources,
    folder: Path,
    threads: int,
    progress: Callable[[float], None],
) -> TaskResult:
    own = folder / f"task-{index}"
    shutil.rmtree(own, ignore_errors=True)
    own.mkdir(parents=True)
    run = _Run(plan, plan.tasks[index], sources, own, progress)
    with ThreadPoolExecutor(1) as beside:
        audio = beside.submit(run.audio)
        try:
            run.video(threads)
        except BaseException:
            run.abandoned = True
            raise
        audio.result()
    pieces = {
        name: replace(piece, paths=tuple(str(Path(p).relative_to(folder)) for p in piece.paths))
        for name, piece in run.result.pieces.items()
        if name not in run.result.failures
    }
    return replace(run.result, pieces=pieces)


class _Run:
    def __init__(
        self,
        plan: Plan,
        task: Task,
        sources: Sources,
        folder: Path,
        progress: Callable[[float], None],
    ) -> None:
        self._plan, self._task, self._sources, self._folder = plan, task, sources, folder
        self._progress, self._reported = progress, 0.0
        self._images = cache(lambda key: read_image(sources.images[key]))
        self.result = TaskResult()
        self.abandoned = False

    @contextmanager
    def _failing(self, names: Iterable[str]) -> Iterator[None]:
        """An error fails these encodes alone, unless it is the machine's."""
        try:
            yield
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None) in _NO_ROOM:
                raise
            if not isinstance(error, JobError):
                logger.exception("Encoding failed")
            failure = (error if isinstance(error, JobError) else JobError(9999)).failure
            self.result.failures.update(dict.fromkeys(names, failure))

    def _note(self, damage: Damage, track: str, names: Iterable[str]) -> None:
        if warning := damage.warning(track):
            self.result.warnings.update(dict.fromkeys(names, warning))

    def _report(self, done: Callable[[], float]) -> None:
        if time.monotonic() - self._reported > _PROGRESS_INTERVAL:
            self._reported = time.monotonic()
            self._progress(done())

    def video(self, threads: int) -> None:
        plan, task = self._plan, self._task
        lanes: list[Lane[Writer]] = []
        for span in (*task.video, *task.stills):
            with self._failing([span.encode]):
                if span.encode in plan.video and plan.video[span.encode].copy:
                    spec = plan.video[span.encode]
                    path = self._folder / piece_name(span.encode, spec.codec)
                    piece = copy_video(self._sources.inputs[0], plan.inputs[0], spec, path)
                    self.result.pieces[span.encode] = piece
                else:
                    lanes.append(Lane(self._writer(span, threads)))
        names = [lane.worker.name for lane in lanes]

        def done() -> float:
            writers = [lane.worker for lane in lanes]
            return sum(w.written for w in writers) / sum(w.stop - w.first for w in writers)

        try:
            with self._failing(names):
                damage = Damage()
                for cut in task.cuts if lanes else ():
                    source, facts = self._sources.inputs[cut.input], plan.inputs[cut.input]
                    last = cut is task.cuts[-1]
                    encode_cut(
                        cut, last, source, facts, lanes, threads, damage, lambda: self._report(done)
                    )
                self._note(damage, "video", names)
                for lane in lanes:
                    lane.submit(lambda writer: writer.close())
        finally:
            for lane in lanes:
                lane.join()
        spans = {span.encode: span for span in (*task.video, *task.stills)}
        for lane, name in zip(lanes, names, strict=True):
            with self._failing([name]):
                if lane.error:
                    raise lane.error
                if isinstance(lane.result, Piece):
                    verify(lane.result.count, spans[name].stop - spans[name].first, "frames")
                    self.result.pieces[name] = lane.result

    def _writer(self, span: Span, threads: int) -> Writer:
        plan = self._plan
        if span.encode in plan.stills:
            return StillWriter(span, plan.stills[span.encode], self._images, self._folder)
        spec = plan.video[span.encode]
        if spec.codec == "gif":
            return GifWriter(span, spec, self._images, self._folder)
        sizes = [plan.video[each.encode].size for each in self._task.video]
        share = spec.size.width * spec.size.height / sum(s.width * s.height for s in sizes)
        videos = [facts.video for facts in plan.inputs if facts.video]
        motion = max(video.rate * (2 if video.interlaced else 1) for video in videos)
        woven = spec.field_order != "progressive" and motion > spec.rate * Fraction(3, 2)
        own_threads = max(1, round(threads * share))
        return VideoWriter(span, spec, self._images, self._folder, own_threads, woven)

    def audio(self) -> None:
        plan, task = self._plan, self._task
        writers: dict[str, AudioWriter] = {}
        for name in task.audio:
            with self._failing([name]):
                spec = plan.audio[name]
                if spec.copy:
                    path = self._folder / piece_name(name, spec.codec)
                    piece = copy_audio(self._sources.inputs[0], plan.inputs[0], spec, path)
                    self.result.pieces[name] = piece
                else:
                    writers[name] = open_writer(name, spec, self._folder)
        mixes = list({mix_of(writer.spec): None for writer in writers.values()})
        with self._failing(writers):
            damage = Damage()
            for cut in task.cuts if writers else ():
                source, facts = self._sources.inputs[cut.input], plan.inputs[cut.input]
                for mix, block in mixed_blocks(
                    cut, cut is task.cuts[-1], source, facts, mixes, damage
                ):
                    if self.abandoned:
                        return
                    for name, writer in writers.items():
                        if mix_of(writer.spec) == mix and name not in self.result.failures:
                            with self._failing([name]):
                                writer.write(block)
                    if not task.video:
                        self._report(lambda: min(w.done for w in writers.values()))
            self._note(damage, "audio", writers)
        for name, writer in writers.items():
            with self._failing([name]):
                self.result.pieces[name] = writer.close()
