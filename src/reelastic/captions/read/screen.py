"""Turns what a caption decoder shows over time into cues."""

from abc import ABC, abstractmethod
from fractions import Fraction

from reelastic.captions.read.text import FOREVER, plain
from reelastic.spec.captions import Cue

Rows = dict[int, dict[int, str]]  # characters by row and column

_PAUSE = 1  # seconds


def rows_text(rows: Rows) -> str:
    return "\n".join(
        "".join(cells.get(column, " ") for column in range(max(cells) + 1))
        for _, cells in sorted(rows.items())
        if cells
    )


class Screen(ABC):
    """Text that is typed onto the screen makes a cue for each row, not for each letter."""

    def __init__(self) -> None:
        self._cues: list[Cue] = []
        self._since = self._typed = -FOREVER

    @abstractmethod
    def text(self) -> str:
        """What is visible now."""

    def cut(self, time: Fraction, shown: str | None = None) -> None:
        """Ends the current cue: call it before the screen changes, or say what it showed."""
        if time > self._since and (text := plain(self.text() if shown is None else shown)):
            self._cues.append(Cue(self._since, time, text))
        self._since = self._typed = time

    def typing(self, time: Fraction) -> None:
        """Call it before a visible character, so that words after a pause do not come early."""
        if time - self._typed > _PAUSE:
            self.cut(time)
        self._typed = time

    def finish(self) -> list[Cue]:
        self.cut(FOREVER)
        return self._cues
