"""The picture's half of a task: a writer for each span, each on a thread of its own."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from reelastic.media.captions.burn import Burner
from reelastic.media.copying import copy_video
from reelastic.media.demux import Damage
from reelastic.media.images import read_image
from reelastic.media.pieces import piece_name, verify
from reelastic.media.task import EncoderThread, RunningTask
from reelastic.media.video.encoders.chunk_settings import ChunkSettings
from reelastic.media.video.encoders.h264 import Overrun
from reelastic.media.video.gif import GifWriter
from reelastic.media.video.pipeline import encode_cut
from reelastic.media.video.writers import StillWriter, VideoWriter, Writer
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.plan import Span

# Roughly, what a pixel takes to encode beside H.264.
_SLOWNESS = {"H.265": 5, "av1": 3, "vp8": 4, "vp9": 5}


def _work(spec: VideoEncode) -> int:
    return spec.size.width * spec.size.height * _SLOWNESS.get(spec.codec, 1)


class VideoTask:
    def __init__(self, running: RunningTask, threads: int) -> None:
        self._running, self._threads = running, threads
        self._images = cache(lambda key: read_image(running.sources.images[key]))
        self._encoders: dict[str, EncoderThread[Writer]] = {}
        self._overran: set[str] = set()
        self.damage = Damage()

    @property
    def done(self) -> float:
        writers = [encoder.worker for encoder in list(self._encoders.values())]
        slots = sum(writer.stop - writer.first for writer in writers)
        return sum(writer.written for writer in writers) / slots if slots else 1

    def run(self) -> None:
        task = self._running.task
        self._make([*task.video, *task.stills])
        encoders = self._encoders.items()
        self._overran = {name for name, encoder in encoders if isinstance(encoder.error, Overrun)}
        if self._overran:
            for name in self._overran:
                del self._running.result.failures[name]
            self._encoders, self.damage = {}, Damage()
            self._make([span for span in task.video if span.encode in self._overran])

    def _make(self, spans: Sequence[Span]) -> None:
        running = self._running
        with running.encoding(self._encoders):
            for span in spans:
                with running.failing([span.encode]):
                    self._start(span)
            if self._encoders:
                self._encode()
                running.note(self.damage, self._encoders)
        for span in spans:
            if span.encode in self._encoders and (piece := running.result.pieces.get(span.encode)):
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
            writer = self._writer(span)
            if script := running.sources.scripts.get(span.encode):
                fields = writer.stop // span.stop
                writer.burner = Burner.load(script, running.folder, span, fields)
            self._encoders[span.encode] = EncoderThread(writer)

    def _encode(self) -> None:
        running, encoders = self._running, list(self._encoders.values())
        cuts = running.plan.timelines[running.task.timeline]
        for number, cut in enumerate(cuts):
            source, facts = running.sources.inputs[cut.input], running.plan.inputs[cut.input]
            encode_cut(cuts, number, source, facts, encoders, self._threads, self.damage)
            self.damage.end_cut(cut, "video", facts.losses)

    def _writer(self, span: Span) -> Writer:
        plan, folder = self._running.plan, self._running.folder
        if span.encode in plan.stills:
            return StillWriter(span, plan.stills[span.encode], self._images, folder)
        spec = plan.video[span.encode]
        if spec.codec == "gif":
            return GifWriter(span, spec, self._images, folder)
        encodes = [plan.video[each.encode] for each in self._running.task.video]
        share = _work(spec) / sum(map(_work, encodes))
        videos = [facts.video for facts in plan.inputs if facts.video]
        motion = max(video.rate * (2 if video.interlaced else 1) for video in videos)
        woven = spec.field_order != "progressive" and motion > spec.rate * Fraction(3, 2)
        threads = math.ceil(self._threads * share)
        frames = span.stop - span.first
        chunk = ChunkSettings(
            spec, frames, threads, frames < spec.frames, span.encode in self._overran
        )
        if spec.vmaf:
            # NumPy is slow to import.
            from reelastic.media.video.quality_writers import quality_writer

            return quality_writer(spec)(span, chunk, self._images, folder, woven)
        return VideoWriter(span, chunk, self._images, folder, woven)
