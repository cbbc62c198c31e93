"""Decodes one field of CEA-608. ttconv gives the code tables, but decodes only CC1 of a file."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache

from ttconv.scc.codes.preambles_address_codes import SccPreambleAddressCode

from reelastic.captions.charsets import EXTENDED, SPECIAL, STANDARD
from reelastic.captions.commands import Cea608
from reelastic.captions.read.screen import Rows, Screen, rows_text
from reelastic.spec.captions import Cue

_LAST_COLUMN = 79  # the standard has 32, but files with longer rows are common
_ROLL_UP = (Cea608.RU2, Cea608.RU3, Cea608.RU4)
_REPEAT_WITHIN = Fraction(1, 4)


@cache
def _address(high: int, low: int) -> tuple[int, int] | None:
    code = SccPreambleAddressCode.find(high, low)
    return (code.get_row(), code.get_indent() or 0) if code else None


class _Channel(Screen):
    def __init__(self) -> None:
        super().__init__()
        self._shown: Rows = {}
        self._loaded: Rows = {}
        self._mode: int = Cea608.RCL
        self._in_text_service = False
        self._row, self._column = 15, 0

    def text(self) -> str:
        return rows_text(self._shown)

    def _cells(self) -> dict[int, str]:
        memory = self._loaded if self._mode == Cea608.RCL else self._shown
        return memory.setdefault(self._row, {})

    def put(self, time: Fraction, character: str) -> None:
        if self._in_text_service:
            return
        if self._mode != Cea608.RCL:
            self.typing(time)
        self._cells()[self._column] = character
        self._column = min(self._column + 1, _LAST_COLUMN)

    def code(self, time: Fraction, high: int, low: int) -> None:
        word = high << 8 | low
        if high in (0x14, 0x15) and 0x20 <= low < 0x30:
            self._command(time, low)
        elif self._in_text_service:
            return
        elif address := _address(high, low):
            self._move(time, *address)
        elif word in SPECIAL:
            self.put(time, SPECIAL[word])
        elif word in EXTENDED:
            self._column = max(self._column - 1, 0)
            self.put(time, EXTENDED[word])
        elif high == 0x11 and low >= 0x20:  # a change of style takes up a column
            self.put(time, " ")
        elif high == 0x17 and 0x21 <= low <= 0x23:  # a tab
            self._column = min(self._column + low - 0x20, _LAST_COLUMN)

    def _move(self, time: Fraction, row: int, column: int) -> None:
        if self._mode == Cea608.RDC:
            self.cut(time)
        elif self._mode in _ROLL_UP:
            self._scroll(row - self._row, row)
        self._row, self._column = row, column

    def _scroll(self, by: int, base: int) -> None:
        top = base - (self._mode - Cea608.RU2 + 1)
        self._shown = {
            row + by: cells for row, cells in self._shown.items() if top <= row + by <= base
        }

    def _command(self, time: Fraction, command: int) -> None:
        if command in (Cea608.RCL, Cea608.RDC, *_ROLL_UP):
            if command in _ROLL_UP and self._mode not in _ROLL_UP:
                self.cut(time)
                self._shown, self._loaded, self._row, self._column = {}, {}, 15, 0
            self._mode, self._in_text_service = command, False
        elif command in (Cea608.TR, Cea608.RTD):
            self._in_text_service = True
        elif command == Cea608.EDM:
            self.cut(time)
            self._shown = {}
        elif command == Cea608.ENM:
            self._loaded = {}
        elif command == Cea608.EOC:
            self.cut(time)
            self._shown, self._loaded = self._loaded, self._shown
            self._mode, self._in_text_service = Cea608.RCL, False
        elif not self._in_text_service:
            self._edit(time, command)

    def _edit(self, time: Fraction, command: int) -> None:
        if command == Cea608.CR and self._mode in _ROLL_UP:
            self.cut(time)
            self._scroll(-1, self._row)
            self._column = 0
        elif command == Cea608.BS:
            self._column = max(self._column - 1, 0)
            self._cells().pop(self._column, None)
        elif command == Cea608.DER:
            cells = self._cells()
            for column in [column for column in cells if column >= self._column]:
                del cells[column]


def decode(pairs: Iterable[tuple[Fraction, int, int]]) -> list[Cue]:
    """The cues of the first of the field's two channels that has any."""
    channels = _Channel(), _Channel()
    current: _Channel | None = channels[0]
    repeatable, sent = (0, 0), Fraction(0)
    for time, high, low in pairs:
        high, low = high & 0x7F, low & 0x7F  # without parity, which many files get wrong
        if 0x10 <= high < 0x20:
            if (high, low) == repeatable and time - sent < _REPEAT_WITHIN:  # codes come twice
                repeatable = 0, 0
                continue
            repeatable, sent = (high, low), time
            current = channels[high >> 3 & 1]
            current.code(time, high & ~0x08, low)
        elif 0 < high < 0x10:  # programme data, until the next code
            current, repeatable = None, (0, 0)
        elif current and (high or low):
            repeatable = 0, 0
            for byte in (high, low):
                if byte in STANDARD:
                    current.put(time, STANDARD[byte])
    return channels[0].finish() or channels[1].finish()
