"""Decodes one field of CEA-608, from a video or a Scenarist (SCC) file.

ttconv gives the code tables, but decodes only CC1 of a file.
"""

import io
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache

from ttconv.scc.codes.preambles_address_codes import SccPreambleAddressCode

from reelastic.captions.codes import EXTENDED, MID_ROW_ITALICS, SCC_RATE, SPECIAL, STANDARD, Cea608
from reelastic.captions.read.collector import Collector
from reelastic.captions.read.screen import Cells, Line, Rows, Screen, lines_of
from reelastic.spec.captions import Cue
from reelastic.spec.times import Timecode, parse_timecode

_LAST_COLUMN = 79  # the standard has 32, but files with longer rows are common
_ROLL_UP = (Cea608.RU2, Cea608.RU3, Cea608.RU4)
_REPEAT_WITHIN = Fraction(1, 4)

_FRAME_30 = re.compile(r"(?<=[:;.,])30$")  # which rounding leaves in some files
_WORD = re.compile(r"[0-9a-f]{4}", re.IGNORECASE)


@cache
def _address(high: int, low: int) -> tuple[int, int, bool] | None:
    code = SccPreambleAddressCode.find(high, low)
    return (code.get_row(), code.get_indent() or 0, code.is_italic()) if code else None


class _Channel(Screen):
    def __init__(self) -> None:
        super().__init__()
        self._shown: Rows = {}
        self._loaded: Rows = {}
        self._mode: int = Cea608.RCL
        self._in_text_service = False
        self._row, self._column = 15, 0
        self._italic = False

    def lines(self) -> list[Line]:
        return lines_of(self._shown, first_row=-1)

    def _cells(self) -> Cells:
        memory = self._loaded if self._mode == Cea608.RCL else self._shown
        return memory.setdefault(self._row, {})

    def put(self, time: Fraction, character: str) -> None:
        if self._in_text_service:
            return
        if self._mode != Cea608.RCL:
            self.typing(time)
        self._cells()[self._column] = character, self._italic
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
            self._italic = word >= MID_ROW_ITALICS
            self.put(time, " ")
        elif high == 0x17 and 0x21 <= low <= 0x23:  # a tab
            self._column = min(self._column + low - 0x20, _LAST_COLUMN)

    def _move(self, time: Fraction, row: int, column: int, italic: bool) -> None:
        if self._mode == Cea608.RDC:
            self.cut(time)
        elif self._mode in _ROLL_UP:
            self._scroll(row - self._row, row)
        self._row, self._column, self._italic = row, column, italic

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
                self._italic = False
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
            self._column, self._italic = 0, False
        elif command == Cea608.BS:
            self._column = max(self._column - 1, 0)
            self._cells().pop(self._column, None)
        elif command == Cea608.DER:
            cells = self._cells()
            for column in [column for column in cells if column >= self._column]:
                del cells[column]


def decode(pairs: Iterable[tuple[Fraction, int, int]]) -> tuple[list[Cue], list[Cue]]:
    """The cues of the field's two channels."""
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
    return channels[0].finish(), channels[1].finish()


def read_scc(text: str, found: Collector, rate: Fraction = SCC_RATE) -> None:
    lines = sorted(_scc_lines(text, found, rate), key=lambda line: line[0])
    first, second = decode(_scc_pairs(lines, found.counting.rate if found.counting else rate))
    for cue in first or second:
        found.add(0, cue)  # the screen is too small for a cue to be refused


def _scc_lines(text: str, found: Collector, rate: Fraction) -> Iterator[tuple[int, bytes]]:
    """Each line's first frame and its bytes."""
    frame = 0
    for number, line in enumerate(map(str.strip, io.StringIO(text)), 1):
        if not line or line.lower().startswith("scenarist_scc"):
            continue
        label, *words = line.split()
        try:
            timecode = _scc_timecode(label, rate)
        except ValueError:
            found.fault(number, "should start with a timecode, as 00:01:02;15")
            # With no time to act at, its commands are lost, and what it would have shown.
            commands = (_command_of(word) for word in words if _WORD.fullmatch(word))
            if any(command != Cea608.EDM for command in commands):
                yield frame, _forget(words)
            continue
        found.counting = found.counting or timecode
        frame = timecode.frames
        if re.fullmatch(f"(?i)(?:{_WORD.pattern})*", digits := "".join(words)):
            yield frame, bytes.fromhex(digits)
        else:
            found.fault(number, "should hold groups of four hexadecimal digits")
            # Its commands still show and erase the captions around the faulty one.
            forget = _forget(words)
            yield frame, b"".join(bytes.fromhex(w) if _command_of(w) else forget for w in words)


def _scc_timecode(label: str, rate: Fraction) -> Timecode:
    label, carried = _FRAME_30.subn("29", label)
    timecode = parse_timecode(label, rate)
    return Timecode(timecode.frames + carried, timecode.rate, timecode.drop_frame)


def _command_of(word: str) -> int | None:
    code = int(word, 16) & 0x767F if _WORD.fullmatch(word) else 0  # of any channel and field
    return code & 0xFF if code & 0xFFF0 == 0x1420 else None


def _forget(words: list[str]) -> bytes:
    """Erases the caption that is being loaded, on the channel that `words` address."""
    channel = next((int(word[:2], 16) for word in words if _command_of(word)), 0x14)
    return bytes([channel, Cea608.ENM])


def _scc_pairs(
    lines: list[tuple[int, bytes]], rate: Fraction
) -> Iterator[tuple[Fraction, int, int]]:
    """One pair goes out with each frame, so a long line holds up the next."""
    frame = 0
    for first, data in lines:
        frame = max(frame, first)
        for high, low in zip(data[::2], data[1::2], strict=True):
            yield Fraction(frame * rate.denominator, rate.numerator), high, low
            frame += 1
