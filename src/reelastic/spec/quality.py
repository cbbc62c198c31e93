"""Quality levels, their measured VMAF-NEG at the output's size, and ladders that hold one."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction

from reelastic.spec.facts import Size
from reelastic.spec.values import Value

_LEVELS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
_SCORES = (58, 65, 71, 76, 80.5, 84.5, 88, 91, 93, 95, 97)


class Scores(Value, frozen=True, array_like=True):
    """Of the frames that were sampled. Times are in the output."""

    mean: float
    lowest: float
    lowest_at: Fraction
    highest: float
    highest_at: Fraction


def score_of(level: Fraction) -> float:
    return _interpolated(float(level), _LEVELS, _SCORES)


def level_of(score: float) -> float:
    """From 1 to 10."""
    return max(1, _interpolated(score, _SCORES, _LEVELS))


def joined(parts: Sequence[tuple[Scores, int]]) -> Scores | None:
    """Each part comes with the number of frames that it stands for."""
    if not parts:
        return None
    mean = sum(each.mean * frames for each, frames in parts) / sum(frames for _, frames in parts)
    low = min((each for each, _ in parts), key=lambda each: each.lowest)
    high = max((each for each, _ in parts), key=lambda each: each.highest)
    return Scores(round(mean, 2), low.lowest, low.lowest_at, high.highest, high.highest_at)


def _interpolated(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    x = min(max(x, xs[0]), xs[-1])
    n = max(1, bisect_left(xs, x))
    return ys[n - 1] + (ys[n] - ys[n - 1]) * (x - xs[n - 1]) / (xs[n] - xs[n - 1])


class Ladder(Value, frozen=True, kw_only=True):
    """It takes the place of its output's size and rate control. No rung enlarges the input.

    The output's names tell the rungs apart by `rung`, which is 1 for the largest, or by `width`
    and `height`. A pair of limits on the size is turned to lie as the picture does.
    """

    level: Fraction = Fraction(7)  # as in RateControl
    most_rungs: int = 8
    min_bit_rate: int = 250_000  # what the lowest rung comes near
    max_bit_rate: int = 8_000_000
    max_width: int | None = None
    max_height: int | None = None
    smallest: Size | None = None
    required: tuple[Size, ...] = ()
    allowed: tuple[Size, ...] = ()  # if there are any, no other size is used


class Rung(Value, frozen=True):
    size: Size
    max_bit_rate: int


# By the index of the output as it was asked for; the largest rung is first.
Ladders = Mapping[int, tuple[Rung, ...]]


def fitted_indexes(ladders: Ladders, first: int, count: int = 1) -> range:
    """Where `count` outputs from `first` stand once each ladder has become its rungs."""

    def moved(index: int) -> int:
        return index + sum(len(rungs) - 1 for at, rungs in ladders.items() if at < index)

    return range(moved(first), moved(first + count))
