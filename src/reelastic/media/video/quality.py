"""Holds a stream at a measured quality, scene by scene.

A frame's score is a ceiling, which rises with motion, less a loss, which grows with the CRF. So a
scene has a base CRF, at which a still picture loses one point, and each frame's CRF follows from
that and from the motion around it. A trial encode finds the base. Windows of the stream itself are
then scored: that corrects the base and later trials, and is what the result reports.
A CRF here is always on x264's scale.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import av

from reelastic.media.demux import Packet
from reelastic.media.video.complexity import trial_encode, trial_score
from reelastic.media.video.encoders.chunk_settings import (
    LOSS_GROWTH,
    ChunkSettings,
    parameter_list,
    usual_crf,
)
from reelastic.media.video.encoders.h264_tuning import tuning
from reelastic.media.video.meter import Meter, Scored, Window
from reelastic.media.video.scenes import Look, SceneDetector
from reelastic.media.video.vmaf import LEAST_LOSS, SCORED_FRAMES, Score, ceiling
from reelastic.spec.quality import Scores, joined

_WINDOW = SCORED_FRAMES + 2
_REACH = 8  # frames on each side whose motion counts towards a frame's CRF
_MOST_TRIALS = 2
_LONGEST_WAIT = 1  # seconds, for a trial's pictures where frames repeat
# In CRF. A trial lacks the later frames for whose sake x264 makes earlier ones better.
_USUAL_TRIAL_ERROR = 1.5
_TRUSTED_STEP = 6  # in CRF; a longer one is tried again
# Of the CRF from the usual one. VMAF hardly sees banding, so flat pictures could go on rising.
_MOST_FINER, _MOST_COARSER = 12, 11
_FINEST = 8
_CRF_STEP, _CRF_FRAMES = 0.25, 4  # each change costs a filter, so they are few
_MOVING_LOSS, _SLOW_MOTION = 0.6, 2  # the most that motion adds, and the motion that adds half
# A few frames say only so much, so a correction as small as their noise, in CRF, is made in part.
_NOISE, _GAIN = 1.25, 0.6
_MOST_DEBT = 1.5  # in points, by which later frames make up for earlier ones
_SHORTEST_SCENE = 0.6  # seconds
# A window costs as much as encoding twenty frames, so they grow rarer as the CRF settles.
_FIRST_GAP, _LONGEST_GAP = 0.9, 2.7  # seconds
_JUMP = 2  # in CRF; after such a correction they are frequent again
_MEMORY_FRAMES = 8
_REFINING_SHARE = 0.5  # detail fades slowly, but a finer CRF brings it back almost at once
_SETTLING_FRAMES = 8  # those just after a scene's keyframe are unlike the rest


class Rated(NamedTuple):
    frame: av.VideoFrame
    crf: float
    starts_scene: bool


@dataclass
class _Scene:
    start: int
    tried: float  # the base CRF that its trial found
    base: float | None = None  # the one that its windows found
    windows: int = 0
    shortfall: float = 0  # their mean


class _Watched(NamedTuple):
    scene: _Scene
    crfs: list[float]
    aims: list[float]  # the losses that would have met the target


class QualityControl:
    """Frames are counted from the chunk's first."""

    def __init__(self, chunk: ChunkSettings, folder: Path) -> None:
        spec = chunk.spec
        assert spec.vmaf
        self._chunk, self._folder, self._target = chunk, folder, spec.vmaf
        self._rate, self._usual = float(spec.rate), usual_crf(spec.vmaf)
        # VMAF was trained on SDR, and flatters the flat-looking pixels of HDR.
        self._coarsest = self._usual + (0 if spec.colour.hdr else _MOST_COARSER)
        self._scenes = SceneDetector(math.ceil(_SHORTEST_SCENE * self._rate))
        self._meter = Meter(spec.codec, folder)
        self._scene, self._trial_error = _Scene(0, 0), _USUAL_TRIAL_ERROR
        self._ahead: deque[Look] = deque()
        self._motions: deque[float] = deque(maxlen=_REACH)  # of the frames behind
        self._window: Window | None = None
        self._watched: dict[Window, _Watched] = {}
        self._scored: list[tuple[range, float]] = []
        self._released = self._last_jump = 0
        self._aim = self._crf = self._shown_crf = 0.0

    def feed(self, frame: av.VideoFrame | None) -> Iterator[Rated]:
        """Frames come out once those after them are known. None ends the stream."""
        ahead = self._ahead
        if frame:
            ahead.append(self._scenes.look(frame))
        while len(ahead) > (_REACH if frame else 0):
            if ahead[0].starts_scene and not self._start_scene(can_wait=bool(frame)):
                return
            if ahead[0].starts_scene or not self._released % _CRF_FRAMES:
                self._steer()
            look = ahead.popleft()
            self._motions.append(look.motion)
            # Until a change gets its trial, the last scene's CRF may be far too coarse.
            crf = min(self._crf, self._usual) if look.is_strange else self._crf
            yield Rated(look.frame, crf, look.starts_scene)

    def encoding(self, frame: av.VideoFrame, crf: float) -> None:
        """Is told of each frame that came out, with the CRF that the encoder could give it."""
        # A picture is mostly copied from earlier ones, so it shows their CRF too.
        share = 1 / min(self._released - self._scene.start + 1, _MEMORY_FRAMES)
        if crf < self._shown_crf:
            share = max(share, _REFINING_SHARE)
        self._shown_crf += share * (crf - self._shown_crf)
        if self._is_window_due():
            stop = min(self._released + _WINDOW, self._chunk.frames)
            self._window = Window(range(self._released + 1, stop - 1))
            self._watched[self._window] = _Watched(self._scene, [], [])
            self._meter.expect(self._window)
        if self._window and not self._window.has_sources:
            self._watched[self._window].crfs.append(self._shown_crf)
            self._watched[self._window].aims.append(self._aim)
            self._window.sources.append(frame)
        self._released += 1

    def encoded(self, packet: Packet, header: bytes | None) -> None:
        self._heed(self._meter.feed(packet, header))

    def close(self, first: int) -> Scores | None:
        """`first` is the number of the chunk's first frame in the output."""
        self._heed(self._meter.close())
        # Each stands for the frames that are nearer to it than to any other.
        middles = ((a.stop + b.start) // 2 for (a, _), (b, _) in pairwise(self._scored))
        spans = pairwise([0, *middles, self._released])
        parts = []
        for (frames, score), (start, stop) in zip(self._scored, spans, strict=False):
            time = (first + frames.start) / self._chunk.spec.rate
            parts.append((Scores(score, score, time, score, time), stop - start))
        return joined(parts)

    def _steer(self) -> None:
        self._aim, motion = self._outlook()
        debt = _within(self._scene.shortfall / 2, _MOST_DEBT)  # its mean should be on target
        loss = max(self._aim - debt, self._aim / 2)
        self._crf = self._crf_for(self._base_of(self._scene), loss, motion)

    def _outlook(self) -> tuple[float, float]:
        """For the frames around the next one: the loss that they may have, and their motion."""
        changes = [*self._motions, *(look.motion for look in islice(self._ahead, _REACH + 1))]
        motions = sorted(map(min, pairwise(changes))) or [0]
        # None counts for more than 100.
        spare, totals = len(motions) * (100 - self._target), accumulate(map(ceiling, motions))
        loss = min((total + spare) / count for count, total in enumerate(totals, 1)) - 100
        return max(loss, LEAST_LOSS), fmean(motions)

    def _base_of(self, scene: _Scene) -> float:
        return scene.tried + self._trial_error if scene.base is None else scene.base

    def _crf_for(self, base: float, loss: float, motion: float) -> float:
        crf = round((base + _steps(loss, motion)) / _CRF_STEP) * _CRF_STEP
        return min(max(crf, self._usual - _MOST_FINER, _FINEST), self._coarsest)

    def _is_window_due(self) -> bool:
        number, frames = self._released, self._chunk.frames
        if not self._window:
            return frames > 3 and number == min(_SETTLING_FRAMES, max(frames - _WINDOW, 0))
        gap = number - self._window.scored.start
        settled = number - max(self._scene.start, self._last_jump)
        wanted = min(_FIRST_GAP * self._rate + settled / 3, _LONGEST_GAP * self._rate)
        is_steady = number - self._scene.start >= min(_SETTLING_FRAMES, self._rate / 3)
        return gap >= max(wanted, _WINDOW) and is_steady and number + _WINDOW <= frames

    def _heed(self, scored: Scored) -> None:
        for window, score in scored:
            scene, crfs, aims = self._watched.pop(window)
            self._scored.append((window.scored, round(score.value, 2)))
            found, known = fmean(crfs) - _steps(score.loss, score.motion), self._base_of(scene)
            error = found - known
            scene.base = known + error * max(_GAIN, error**2 / (error**2 + _NOISE**2))
            if not scene.windows:
                # Scores come too late for a short scene, but the next one's trial will err alike.
                # An error beyond the limit is the maximum bit rate's doing.
                learnt = self._trial_error + _GAIN / 2 * _within(error, _TRUSTED_STEP)
                self._trial_error = _within(learnt, _TRUSTED_STEP)
            scene.windows += 1
            scene.shortfall += (score.loss - fmean(aims) - scene.shortfall) / scene.windows
            if abs(error) > _JUMP:
                self._last_jump = self._released

    def _start_scene(self, can_wait: bool) -> bool:
        """False while its trial waits for pictures, as a repeated one tells nothing."""
        frames = [look.frame for look in self._ahead]
        pictures = [*{id(frame): frame for frame in frames}.values()]
        if len(pictures) < _WINDOW:
            if can_wait and len(frames) < _LONGEST_WAIT * self._rate:
                return False
            pictures = frames + frames[-1:] * _WINDOW  # the stream may end before a trial would
        self._motions.clear()
        outlook = self._outlook()
        base = self._usual - _steps(*outlook) - self._trial_error
        for _ in range(_MOST_TRIALS):
            crf = self._crf_for(base, *outlook)
            score = self._trial(pictures[:_WINDOW], crf)
            base = crf - _steps(score.loss, score.motion)
            if abs(self._crf_for(base, *outlook) - crf) <= _TRUSTED_STEP:
                break
        self._scene = _Scene(self._released, base)
        return True

    def _trial(self, frames: Sequence[av.VideoFrame], crf: float) -> Score:
        """With x264 whatever the codec: others are slower, and need more frames to settle."""
        chunk, (preset, tuned) = self._chunk, tuning(self._chunk)
        options = {"preset": preset, "crf": str(crf), "x264-params": parameter_list(tuned)}
        packets = trial_encode(frames[:-1], chunk.spec.rate, options)
        return trial_score(packets, frames, self._folder)


def _steps(loss: float, motion: float) -> float:
    """Of CRF above the base. What moves loses more, as later frames copy less of it."""
    return math.log(loss / (1 + _MOVING_LOSS * motion / (motion + _SLOW_MOTION))) / LOSS_GROWTH


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
