"""The picture's half of a task: a writer for each span, each on a thread of its own."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from reelastic.media.copying import copy_video
from reelastic.media.demux import Damage
from reelastic.media.images import read_image
from reelastic.media.lanes import Lane
from reelastic.media.pieces import piece_name, verify
from reelastic.media.task import RunningTask
from reelastic.media.video.encoders.h264_levels import Overrun
from reelastic.media.video.encoders.portion import Portion
from reelastic.media.video.gif import GifWriter
from reelastic.media.video.pipeline import encode_cut
from reelastic.media.video.writers import StillWriter, VideoWriter, Writer
from reelastic.model.plan import Span


class VideoWork:
    def __init__(self, running: RunningTask, threads: int) -> None:
        self._running, self._threads = running, threads
        self._images = cache(lambda key: read_image(running.sources.images[key]))
        self._lanes: dict[str, Lane[Writer]] = {}
        self._overran: set[str] = set()
        self.damage = Damage()

    @property
    def done(self) -> float:
        writers = [lane.worker for lane in list(self._lanes.values())]
        slots = sum(writer.stop - writer.first for writer in writers)
        return sum(writer.written for writer in writers) / slots if slots else 1

    def run(self) -> None:
        task = self._running.task
        self._make([*task.video, *task.stills])
        lanes = self._lanes.items()
        self._overran = {name for name, lane in lanes if isinstance(lane.error, Overrun)}
        if self._overran:
            for name in self._overran:
                del self._running.result.failures[name]
            self._lanes, self.damage = {}, Damage()
            self._make([span for span in task.video if span.encode in self._overran])

    def _make(self, spans: Sequence[Span]) -> None:
        running = self._running
        with running.encoding(self._lanes):
            for span in spans:
                with running.failing([span.encode]):
                    self._start(span)
            if self._lanes:
                self._encode()
                running.note(self.damage, "video", self._lanes)
        for span in spans:
            if span.encode in self._lanes and (piece := running.result.pieces.get(span.encode)):
                with running.failing([span.encode]):
                    verify(piece.count, span.stop - span.first, "frames")

    def _start(self, span: Span) -> None:
        running = self._running
        spec = running.plan.video.get(span.encode)
        if spec and spec.copy:
            path = running.folder / piece_name(span.encode, spec.codec)
            source, facts = running.sources.inputs[0], running.plan.inputs[0]
            running.result.pieces[span.encode] = copy_video(source, facts, spec, path, self.damage)
        else:
            self._lanes[span.encode] = Lane(self._writer(span))

    def _encode(self) -> None:
        running, lanes = self._running, list(self._lanes.values())
        cuts = running.task.cuts
        for cut in cuts:
            source, facts = running.sources.inputs[cut.input], running.plan.inputs[cut.input]
            encode_cut(cut, cut is cuts[-1], source, facts, lanes, self._threads, self.damage)

    def _writer(self, span: Span) -> Writer:
        plan, folder = self._running.plan, self._running.folder
        if span.encode in plan.stills:
            return StillWriter(span, plan.stills[span.encode], self._images, folder)
        spec = plan.video[span.encode]
        if spec.codec == "gif":
            return GifWriter(span, spec, self._images, folder)
        sizes = [plan.video[each.encode].size for each in self._running.task.video]
        share = spec.size.width * spec.size.height / sum(s.width * s.height for s in sizes)
        videos = [facts.video for facts in plan.inputs if facts.video]
        motion = max(video.rate * (2 if video.interlaced else 1) for video in videos)
        woven = spec.field_order != "progressive" and motion > spec.rate * Fraction(3, 2)
        threads = max(1, round(self._threads * share))
        frames = span.stop - span.first
        portion = Portion(spec, frames, threads, frames < spec.frames, span.encode in self._overran)
        return VideoWriter(span, portion, self._images, folder, woven)
