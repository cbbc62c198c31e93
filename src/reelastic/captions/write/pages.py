"""Lays cues out on the grid of broadcast captions."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple

from reelastic.captions.timeline import flatten
from reelastic.spec.captions import Cue
from reelastic.spec.times import nearest

COLUMNS, ROWS = 32, 4


class Page(NamedTuple):
    start: int  # frames
    end: int
    rows: Sequence[str]


def paginate(
    cues: Sequence[Cue], rate: Fraction, last_frame: int, spell: Callable[[str], str]
) -> Iterator[Page]:
    """A cue with too many rows is shown in parts. `spell` gives text that the format can hold."""
    for cue in _at_least_a_frame(list(flatten(cues)), 1 / rate):
        rows = _wrap(spell(cue.text))
        count = math.ceil(len(rows) / ROWS)
        for page in range(count):
            first, stop = len(rows) * page // count, len(rows) * (page + 1) // count
            start, end = (
                nearest((cue.start + (cue.end - cue.start) * row / len(rows)) * rate)
                for row in (first, stop)
            )
            if (end := min(end, last_frame)) > start:
                yield Page(start, end, rows[first:stop])


def _at_least_a_frame(cues: Sequence[Cue], frame: Fraction) -> Iterator[Cue]:
    """Lengthens a flash that has room after it. One that leads into the next cue may vanish."""
    for cue, following in zip_longest(cues, cues[1:]):
        room = following is None or following.start >= cue.start + frame
        yield Cue(cue.start, max(cue.end, cue.start + frame), cue.text) if room else cue


def _wrap(text: str) -> list[str]:
    def wrap(line: str) -> list[str]:
        if len(line) <= COLUMNS:
            return [line]
        return textwrap.wrap(line, COLUMNS, break_on_hyphens=False)

    rows = [row for line in text.split("\n") for row in wrap(line)]
    return rows if len(rows) <= ROWS else wrap(text.replace("\n", " "))


def indent(row: str) -> int:
    return (COLUMNS - len(row)) // 2
