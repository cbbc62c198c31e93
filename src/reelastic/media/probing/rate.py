"""The frame rate of a track, from the times of its frames."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from statistics import mean

_NTSC = [Fraction(n * 1000, 1001) for n in (24, 30, 48, 60, 120)]
_SCREEN = [*map(Fraction, (10, 12, 15, 20, 30, 60, 120, 240))]  # even on a 60 Hz display
_USUAL = [*_SCREEN, *map(Fraction, (24, 25, 48, 50, 90, 100)), *_NTSC]
_SLOWEST, _FASTEST = Fraction(1), Fraction(240)
SLOWEST_MOTION = Fraction(19, 2)  # what is slower is a slide show
_SLIDES = Fraction(30)


def intervals(times: Sequence[int]) -> list[int]:
    return sorted(b - a for a, b in pairwise(sorted(set(times))))


def is_constant(times: Sequence[int]) -> bool:
    """Allowing for a clock too coarse to hit each frame's time."""
    steps = intervals(times)
    return bool(steps) and steps[-1] - steps[0] <= min(1, steps[0] // 4)


def measured_rate(times: Sequence[int], tick: Fraction, stated: Fraction | None) -> Fraction:
    """For a variable rate, that of the busy stretches, so that they lose no frames."""
    steps = intervals(times)
    if not steps:
        return stated if stated and _SLOWEST <= stated <= _FASTEST else Fraction(25)
    usual = steps[len(steps) // 4]
    # Rounding may add a tick, but where that doubles a step, as in AVI, a frame was dropped.
    similar = [s for s in steps if usual * 2 <= s * 3 <= usual * 4 + 3 and s < 2 * usual]
    rate = 1 / (mean(map(Fraction, similar)) * tick)
    closest = min(_USUAL, key=lambda usual_rate: abs(usual_rate - rate))
    if is_constant(times):
        # The times are rounded to ticks, so a short track tells its rate only this well.
        precision = rate * max(Fraction(1, sum(similar)), Fraction(1, 1000))
        guesses = [stated if stated in _USUAL else None, closest, stated]
        exact = rate.limit_denominator(1001) or rate
        rate = next((each for each in guesses if each and abs(each - rate) <= precision), exact)
    elif rate < SLOWEST_MOTION:
        # Slides change at any moment, and so slow a rate would shift some and skip others.
        rate = stated if stated and stated in _USUAL and stated <= _SLIDES else _SLIDES
    elif abs(closest - rate) <= rate / 20:
        rate = closest
    else:
        rate = next((each for each in _SCREEN if each >= rate), _FASTEST)
    return min(rate * math.ceil(_SLOWEST / rate), _FASTEST)
