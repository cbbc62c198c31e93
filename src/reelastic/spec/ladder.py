"""An automated ladder: one output that becomes as many renditions as its content calls for."""

from collections.abc import Mapping
from fractions import Fraction

from reelastic.spec.facts import Size
from reelastic.spec.values import Value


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
