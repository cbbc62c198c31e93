"""Decides where decoded audio belongs, from timestamps that may jitter, drift or leave gaps.

Samples are counted, and a frame's error is its timestamp less the count. Errors that come and
go are jitter, and change nothing. An error that comes at once and stays is a gap or an overlap.
One that grows slowly is a sample clock that runs at another speed, and is resampled away.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice, pairwise
from statistics import fmean, median
from typing import NamedTuple

import av

from reelastic.media.audio.mixing import TimedFrame
from reelastic.media.damage import Damage
from reelastic.media.filters import Chain

# All in seconds.
_WINDOW = 3.0  # for which an error must stay
_ROUNDING = 0.002  # of timestamps in milliseconds
_SMALLEST_STEP = 0.015  # less than a packet of the usual codecs
_TOLERATED_DRIFT = 0.02
_LARGEST_DRIFT = 0.25  # more is never resampled away
_REPORTED_STEP = 0.1
_LATEST_START = 1.0
_RESPONSE = 1.0  # in which resampling makes up for most of an error
_EASING = 4.0  # over which it takes on the error that had been tolerated, so that no pitch jumps
_WINDOW_FRAMES = 400
_SLOPE_PARTS = 6
_STEEPEST = 0.25  # seconds of error in each second
_STRETCH = f"flags=res:min_comp=0.0001:min_hard_comp=1000:max_soft_comp={_STEEPEST}:comp_duration=1"


class _Counted(NamedTuple):
    frame: av.AudioFrame
    start: float  # by the count of samples
    length: float
    error: float | None


def _counted(frames: Iterable[TimedFrame]) -> Iterator[_Counted]:
    start = 0.0
    for frame, time in frames:
        length = frame.samples / frame.sample_rate
        yield _Counted(frame, start, length, None if time is None else time - start)
        start += length


class _Stretcher:
    """Resamples frames so that the output runs later than the input by a given time."""

    def __init__(self) -> None:
        self._chain: Chain | None = None
        self._kind: tuple[str, str, int] | None = None
        self._position = 0.0  # in samples

    def feed(self, frame: av.AudioFrame, longer: float, slope: float) -> Iterator[TimedFrame]:
        """FFmpeg follows the timestamps a second of output behind, so they lead by its `slope`."""
        rate = frame.sample_rate
        frame.time_base = Fraction(1, rate)
        if is_first := self._kind != (kind := (frame.format.name, frame.layout.name, rate)):
            yield from self.flush()
            self._chain, self._kind = Chain(frame, [f"aresample={rate}:{_STRETCH}"]), kind
        assert self._chain
        frame.pts = round(self._position + (0 if is_first else rate * slope / (1 + slope)))
        self._position += frame.samples + longer * rate
        yield from (TimedFrame(each, None) for each in self._chain.feed(frame))

    def flush(self) -> Iterator[TimedFrame]:
        if self._chain:
            yield from (TimedFrame(each, None) for each in self._chain.feed(None))
        self._chain = self._kind = None


def retimed(frames: Iterable[TimedFrame], damage: Damage, joined: bool) -> Iterator[TimedFrame]:
    """Only the first frame, and one after a gap or an overlap, has a time. The others follow on.

    Where recordings are `joined`, their tracks' uneven ends leave short gaps that are no loss.
    """
    source = _counted(frames)
    ahead: deque[_Counted] = deque()
    behind: deque[float] = deque(maxlen=_WINDOW_FRAMES // 2)
    level: float | None = None  # the error that the output has taken on
    stretcher: _Stretcher | None = None
    tolerated = slope = 0.0

    def errors_ahead() -> tuple[list[float], bool]:
        """From the current frame on, and whether they fill the window."""
        while ahead[-1].start - ahead[0].start < _WINDOW and len(ahead) < _WINDOW_FRAMES:
            if (following := next(source, None)) is None:
                return [each.error for each in ahead if each.error is not None], False
            ahead.append(following)
        return [each.error for each in ahead if each.error is not None], True

    while True:
        if not ahead:
            ahead.extend(islice(source, 1))
            if not ahead:
                break
        frame, start, length, error = ahead[0]
        time, longer = None, 0.0
        if level is None:
            time = level = 0.0 if error is None else _first_level(errors_ahead()[0])
        elif error is not None and (
            stretcher
            or abs(error - level) > _SMALLEST_STEP
            or (behind and abs(error - behind[-1]) > _SMALLEST_STEP)
        ):
            errors, full = errors_ahead()
            if (stepped := _after_step(errors, behind or [level], level, full)) is not None:
                yield from stretcher.flush() if stretcher else ()
                before, time = start + level, start + stepped
                # Phones and muxers write a late start as a gap after the first frame.
                is_start = start < _REPORTED_STEP and 0 < time - before < _LATEST_START
                least = _REPORTED_STEP if joined or time < before else _SMALLEST_STEP
                if abs(time - before) >= least and not is_start:
                    damage.add(
                        "audio", "gap" if time > before else "overlap", *sorted([before, time])
                    )
                level, stretcher = stepped, None
                behind.clear()
            elif full or (stretcher and len(errors) * length > _RESPONSE):
                usual = fmean(each.length for each in ahead)  # Vorbis has short frames and long
                rise = _rise([*behind, *errors])
                if rise is not None and abs(rise) < _STEEPEST * usual:
                    slope = rise / usual
                drift = _on_time(_levelled(errors, slope * usual)) - level
                # Resampling starts for an error that has come already, and stays.
                if not stretcher and (
                    min(abs(drift), abs(_on_time(errors) - level)) > _TOLERATED_DRIFT
                ):
                    stretcher, tolerated = _Stretcher(), math.copysign(_TOLERATED_DRIFT, drift)
                if stretcher:
                    tolerated *= math.exp(-length / _EASING)
                    longer = (drift - tolerated) * min(1, length / _RESPONSE)
        ahead.popleft()
        if error is not None:
            behind.append(error)
        if stretcher:
            longer += slope * length
            level += longer
            yield from stretcher.feed(frame, longer, slope)
        else:
            yield TimedFrame(frame, time)
    yield from stretcher.flush() if stretcher else ()


def _on_time(errors: list[float]) -> float:
    """The error of the frames that were stamped promptly, up to the next gap or overlap."""
    steps = (n for n, (a, b) in enumerate(pairwise(errors), 1) if abs(b - a) > _REPORTED_STEP)
    count = next(steps, len(errors))
    # A burst of jitter looks like such a step too, but the errors come back from it.
    if abs(min(errors[count:], default=0) - min(errors[:count])) < _TOLERATED_DRIFT:
        count = len(errors)
    return sorted(errors[:count])[count // 10]


def _levelled(errors: list[float], rise: float) -> list[float]:
    return [error - rise * n for n, error in enumerate(errors)]


def _rise(errors: list[float]) -> float | None:
    """By how much the error grows with each frame, unless jitter or steps hide that."""
    if not (size := len(errors) // _SLOPE_PARTS):
        return None
    prompt = [min(errors[n * size : (n + 1) * size]) for n in range(_SLOPE_PARTS)]
    rise = median(b - a for a, b in pairwise(prompt)) / size
    rest = _levelled(errors, rise)
    scatter = max(rest) - min(rest)
    return rise if scatter < min(_ROUNDING + abs(rise) * len(errors) / 2, _REPORTED_STEP) else None


def _first_level(errors: list[float]) -> float:
    """The first timestamp is exact, unless the others show that it may be late."""
    steps = [b - a for a, b in pairwise(errors)]
    jitters = min(sum(s > _ROUNDING for s in steps), sum(s < -_ROUNDING for s in steps)) > 2
    if jitters and errors[0] - _on_time(errors) > _SMALLEST_STEP:
        return max(_on_time(errors), min(errors[0], 0))  # without cutting the start off
    return errors[0]


def _after_step(
    ahead: list[float], behind: Iterable[float], level: float, full: bool
) -> float | None:
    """The new level, if all that is to come lies to one side of all that came."""
    # A few strays among what is to come do not count.
    ranked, few = sorted(ahead), len(ahead) // 10
    low = min(ahead[0], ranked[bisect_left(ranked, ranked[few] - _REPORTED_STEP)])
    high = max(ahead[0], ranked[bisect_left(ranked, ranked[-1 - few] + _REPORTED_STEP) - 1])
    smallest = _SMALLEST_STEP if len(ahead) > 1 else _LARGEST_DRIFT
    largest = _LARGEST_DRIFT if full else 2 * _LARGEST_DRIFT
    if low - max(behind) > smallest or low - level > largest:
        return low
    if min(behind) - high > smallest or level - high > largest:
        return high
    # An overlap that a gap follows closely is still one, if the gap does not just undo it.
    if level - ahead[0] > 2 * _LARGEST_DRIFT and abs(ahead[-1] - level) > _LARGEST_DRIFT:
        return ahead[0]
    return None
