"""Turns what a CEA-608 or CEA-708 decoder shows over time into cues."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import NamedTuple

from reelastic.captions.codes import SCREEN_ROWS
from reelastic.captions.text import FOREVER, make_cue
from reelastic.spec.captions import Cue, Span

Cells = dict[int, Span]  # a row's characters, by column
Rows = dict[int, Cells]

_PAUSE = 1  # seconds
_BLANK = " ", False


class Line(NamedTuple):
    row: float  # from 0 at the top of the screen
    spans: list[Span]


def lines_of(rows: Rows, first_row: float) -> list[Line]:
    """`first_row` is where row 0 lies on the screen."""
    return [
        Line(first_row + row, [cells.get(at, _BLANK) for at in range(min(cells), max(cells) + 1)])
        for row, cells in sorted(rows.items())
        if any(cell[0] != " " for cell in cells.values())
    ]


def _halves(lines: list[Line]) -> dict[bool, list[Span]]:
    """The text at the top and at the bottom. Adjacent rows stay together."""
    blocks: list[list[Line]] = []
    for line in lines:
        if not blocks or line.row > blocks[-1][-1].row + 1.5:
            blocks.append([])
        blocks[-1].append(line)
    halves: dict[bool, list[Span]] = {}
    for block in blocks:
        spans = halves.setdefault(block[0].row + block[-1].row + 1 < SCREEN_ROWS, [])
        for line in block:
            spans += [*line.spans, ("\n", False)]
    return halves


class Screen(ABC):
    """Text that is typed onto the screen makes a cue for each row, not for each letter."""

    def __init__(self) -> None:
        self._cues: list[Cue] = []
        self._since = self._typed = -FOREVER

    @abstractmethod
    def lines(self) -> list[Line]:
        """What is visible now, from the top down."""

    def cut(self, time: Fraction, shown: list[Line] | None = None) -> None:
        """Ends the current cue: call it before the screen changes, or say what it showed."""
        if time > self._since:
            for top, spans in _halves(self.lines() if shown is None else shown).items():
                if (cue := make_cue(self._since, time, spans, top)).text:
                    self._cues.append(cue)
        self._since = self._typed = time

    def typing(self, time: Fraction) -> None:
        """Call it before a visible character, so that words after a pause do not come early."""
        if time - self._typed > _PAUSE:
            self.cut(time)
        self._typed = time

    def finish(self) -> list[Cue]:
        self.cut(FOREVER)
        return self._cues
