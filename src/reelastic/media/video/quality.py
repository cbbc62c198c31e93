"""Holds a stream at a measured quality, scene by scene.

A trial encode of each scene's first frames finds its CRF. The stream's own packets are then
decoded, and frames from them are scored: that corrects the CRF, and is what the result reports.
A CRF here is always on x264's scale.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import av

from reelastic.media.demux import Packet
from reelastic.media.video.complexity import trial_encode
from reelastic.media.video.encoders.chunk_settings import (
    ChunkSettings,
    crf_step,
    parameter_list,
    usual_crf,
)
from reelastic.media.video.encoders.h264_tuning import tuning
from reelastic.media.video.scenes import SceneDetector
from reelastic.media.video.vmaf import Sample, Score, vmaf
from reelastic.spec.quality import Scores, joined

_TRIAL_FRAMES = 9  # a keyframe, and two runs of B-frames
_TRIAL_SAMPLE = 2  # a B-frame that others refer to, whose score lies between the kinds
_MOST_TRIALS = 3
_TRUSTED_STEP = 4  # in CRF; a longer one is tried again
_LONGEST_STEP = 8
# Of the CRF from the usual one. VMAF hardly sees banding, so flat pictures could go on rising.
_MOST_FINER, _MOST_COARSER = 12, 11
_FINEST = 8
# A few frames say only so much, so a correction as small as their noise, in CRF, is made in part.
_NOISE, _LEAST_GAIN = 1.5, 0.4
_MOST_DEBT = 1.5  # in points, by which a scene's later frames make up for its earlier ones
_SHORTEST_SCENE = 0.6  # seconds
# Scoring a frame costs as much as encoding eight, so it grows rarer as the CRF settles.
_FIRST_GAP, _LONGEST_GAP = 0.6, 2  # seconds
_SETTLING_FRAMES = 6  # those just after a keyframe are unlike the rest
_WINDOW = 4  # frames in a row: two to score, and a neighbour on each side
_BACKLOG = 16  # packets that may wait for the decoder
_DECODERS = {"H.264": "h264", "H.265": "hevc", "av1": "libdav1d", "vp8": "vp8", "vp9": "vp9"}


class Rated(NamedTuple):
    frame: av.VideoFrame
    crf: float
    starts_scene: bool


class _Window(NamedTuple):
    first: int
    crf: float
    sources: list[av.VideoFrame]
    decoded: list[av.VideoFrame]  # all but the first and the last

    @property
    def scored(self) -> range:
        return range(self.first + 1, self.first + _WINDOW - 1)


class _Scored(NamedTuple):
    first: int
    crf: float
    scores: list[Score]


class QualityControl:
    """Frames are counted from the chunk's first."""

    def __init__(self, chunk: ChunkSettings, folder: Path) -> None:
        spec = chunk.spec
        assert spec.vmaf
        self._chunk, self._folder, self._target = chunk, folder, spec.vmaf
        self._usual = self._crf = usual_crf(spec.vmaf)
        # VMAF was trained on SDR, and flatters the flat-looking pixels of HDR.
        self._coarsest = self._usual + (0 if spec.colour.hdr else _MOST_COARSER)
        self._scenes, self._meter = SceneDetector(), _Meter(_DECODERS[spec.codec], folder)
        self._held: list[av.VideoFrame] = []
        self._shortfalls: list[float] = []  # of the scene's windows
        self._window: _Window | None = None
        self._scene_start = self._released = self._heeded = self._last_jump = 0
        self._rate = float(spec.rate)

    def feed(self, frame: av.VideoFrame | None) -> Iterator[Rated]:
        """A scene's first frames come out only after its trial. None ends the stream."""
        if frame:
            self._scenes.feed(frame)
            age = self._released - self._scene_start
            due = not self._released or age >= _SHORTEST_SCENE * self._rate
            if not (self._held or (due and self._scenes.changed)):
                self._correct()
                # Until a change gets its trial, the last scene's CRF may be far too coarse.
                crf = min(self._crf, self._usual) if self._scenes.changed else self._crf
                yield Rated(frame, crf, False)
                return
            if not self._held:
                self._scenes.start_scene()
            self._held.append(frame)
        if self._held and (len(self._held) == _TRIAL_FRAMES or not frame):
            held, self._held = self._held, []
            self._scenes.settle()
            self._shortfalls = []
            self._scene_start, self._crf = self._released, self._tried(held)
            yield from (Rated(each, self._crf, not n) for n, each in enumerate(held))

    def encoding(self, frame: av.VideoFrame, crf: float) -> None:
        """Is told of each frame that came out, with the CRF that the encoder could give it."""
        if self._is_sample_due():
            self._window = _Window(self._released, crf, [], [])
            self._meter.expect(self._window)
        if self._window and len(self._window.sources) < _WINDOW:
            self._window.sources.append(frame)
        self._released += 1

    def encoded(self, packet: Packet, header: bytes | None) -> None:
        self._meter.feed(packet, header)

    def close(self, first: int) -> Scores | None:
        """`first` is the number of the chunk's first frame in the output."""
        windows, rate = self._meter.close(), self._chunk.spec.rate
        # Each stands for the frames that are nearer to it than to any other.
        middles = ((a.first + b.first + _WINDOW) // 2 for a, b in pairwise(windows))
        spans = pairwise([0, *middles, self._released])
        parts = []
        for window, (start, stop) in zip(windows, spans, strict=False):
            for number, exact in enumerate(window.scores, first + window.first + 1):
                score, time = round(exact.value, 2), number / rate
                parts.append((Scores(score, score, time, score, time), stop - start))
        return joined(parts)

    def _is_sample_due(self) -> bool:
        number, last_start = self._released, self._chunk.frames - _WINDOW
        age = number - self._scene_start
        if not self._window:
            return number == min(_SETTLING_FRAMES, last_start)
        gap = number - self._window.first
        settled = number - max(self._scene_start, self._last_jump)
        wanted = min(_FIRST_GAP * self._rate + settled / 3, _LONGEST_GAP * self._rate)
        # A frame's score depends on its place among the B-frames, so windows take turns.
        in_turn = gap % 4 == 2 and gap >= max(wanted, _WINDOW)
        return in_turn and age >= min(_SETTLING_FRAMES, self._rate / 4) and number <= last_start

    def _correct(self) -> None:
        for first, crf, scores in self._meter.scored[self._heeded :]:
            self._heeded += 1
            if first >= self._scene_start:
                self._shortfalls.append(self._target - fmean(each.value for each in scores))
                # It is the scene's mean that should be on target.
                debt = _within(fmean(self._shortfalls) / 2, _MOST_DEBT)
                mean = Score(*map(fmean, zip(*scores, strict=True)))
                error = self._stepped(crf, mean, self._target + debt) - self._crf
                self._crf += error * max(_LEAST_GAIN, error**2 / (error**2 + _NOISE**2))
                self._last_jump = self._released if abs(error) > _NOISE else self._last_jump

    def _stepped(self, crf: float, score: Score, target: float) -> float:
        step = _within(crf_step(score.unclipped, target, score.ceiling), _LONGEST_STEP)
        return min(max(crf + step, self._usual - _MOST_FINER, _FINEST), self._coarsest)

    def _tried(self, frames: Sequence[av.VideoFrame]) -> float:
        crf = self._usual
        for _ in range(_MOST_TRIALS if len(frames) > _TRIAL_SAMPLE + 1 else 0):
            crf, tried = self._stepped(crf, self._trial(frames, crf), self._target), crf
            if math.isclose(crf, tried, abs_tol=_TRUSTED_STEP):
                break
        return crf

    def _trial(self, frames: Sequence[av.VideoFrame], crf: float) -> Score:
        """With x264 whatever the codec: others are slower, and need more frames to settle."""
        chunk, (preset, tuned) = self._chunk, tuning(self._chunk)
        options = {"preset": preset, "crf": str(crf), "x264-params": parameter_list(tuned)}
        packets = trial_encode(frames, chunk.spec.rate, options, chunk.threads)
        decoder = av.CodecContext.create("h264", "r")
        decoder.thread_count = 1
        decoded = (f for p in (*packets, None) for f in decoder.decode(p))
        picture = next(frame for frame in decoded if frame.pts == _TRIAL_SAMPLE)
        before, source, after = frames[_TRIAL_SAMPLE - 1 : _TRIAL_SAMPLE + 2]
        return vmaf([Sample(picture, before, source, after)], self._folder)[0]


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


class _Meter:
    """Decodes a stream and scores its windows, on a thread of its own."""

    def __init__(self, decoder: str, folder: Path) -> None:
        self._decoder, self._folder = av.CodecContext.create(decoder, "r"), folder
        self._decoder.thread_count = 1
        self._may_skip = decoder in ("h264", "hevc")
        self._thread = ThreadPoolExecutor(1)
        self._backlog: deque[Future[None]] = deque()
        self._windows: deque[_Window] = deque()
        self.scored: list[_Scored] = []

    def expect(self, window: _Window) -> None:
        self._submit(self._thread.submit(self._windows.append, window))

    def feed(self, packet: Packet, header: bytes | None) -> None:
        own: Packet = av.Packet(bytes(packet))  # the muxer changes the one that it gets
        own.pts = packet.pts
        self._submit(self._thread.submit(self._decode, own, header))

    def close(self) -> list[_Scored]:
        self._submit(self._thread.submit(self._decode, None, None))
        self._thread.shutdown()
        for each in self._backlog:
            each.result()
        return self.scored

    def _submit(self, work: Future[None]) -> None:
        self._backlog.append(work)
        if len(self._backlog) > _BACKLOG:
            self._backlog.popleft().result()

    def _decode(self, packet: Packet | None, header: bytes | None) -> None:
        decoder, windows = self._decoder, self._windows
        assert isinstance(decoder, av.VideoCodecContext)
        if not decoder.is_open:
            decoder.extradata = header
        if packet and self._may_skip:
            wanted = any(packet.pts in window.scored for window in windows)
            decoder.skip_frame = "DEFAULT" if wanted else "NONREF"
        for frame in decoder.decode(packet):
            for window in windows:
                if frame.pts in window.scored:
                    window.decoded.append(frame)
        while windows and (len(windows[0].sources), len(windows[0].decoded)) == (_WINDOW, 2):
            self._score(windows.popleft())

    def _score(self, window: _Window) -> None:
        samples = [Sample(f, *window.sources[n : n + 3]) for n, f in enumerate(window.decoded)]
        self.scored.append(_Scored(window.first, window.crf, vmaf(samples, self._folder)))
