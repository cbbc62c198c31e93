"""Decodes the caption data of a video's pictures: CEA-708, and the CEA-608 that it carries.

Neither FFmpeg nor the caption libraries decode CEA-708's services.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from reelastic.captions.codes import (
    FIELD_1,
    FIELD_2,
    G0_G1,
    G2,
    PACKET_DATA,
    PACKET_START,
    PEN_ITALICS,
    SCREEN_ROWS,
    Cea708,
)
from reelastic.captions.read import cea608
from reelastic.captions.read.screen import Line, Rows, Screen, lines_of
from reelastic.spec.captions import Cue

Pictures = Sequence[tuple[Fraction, bytes]]  # when each is shown, and its triplets

_LAST_COLUMN = 63
_EXTENDED_SERVICE = 7
# The bytes that each command from 0x80 to 0x9F takes, with its parameters.
_C1_LENGTHS = (1,) * 8 + (2, 2, 2, 2, 2, 2, 1, 1) + (3, 4, 3, 1, 1, 1, 1, 5) + (7,) * 8


@dataclass
class _Window:
    visible: bool = False
    top: float = 0  # in rows of the screen
    height: int = 1
    row: int = 0
    column: int = 0
    italic: bool = False
    definition: bytes = b""
    rows: Rows = field(default_factory=dict)

    def define(self, code: bytes) -> None:
        self.visible = bool(code[1] & 0x20)
        self.height = (code[4] & 0x0F) + 1
        anchor = (code[2] & 0x7F) / (100 if code[2] & 0x80 else 75)  # per cent, or on a grid
        part_above = (code[4] >> 4) // 3 / 2  # the anchor is the top, the middle or the bottom
        self.top = anchor * SCREEN_ROWS - part_above * self.height
        # Broadcasts repeat a definition for those who tune in, and that leaves the pen alone.
        if code[6] & 0x07 and code != self.definition:
            self.italic = False
        self.definition = code

    def put(self, character: str) -> None:
        self.rows.setdefault(self.row, {})[self.column] = character, self.italic
        self.column = min(self.column + 1, _LAST_COLUMN)

    def edit(self, code: bytes) -> None:
        match code[0]:
            case Cea708.BS:
                self.column = max(self.column - 1, 0)
                self.rows.get(self.row, {}).pop(self.column, None)
            case Cea708.FF:
                self.rows, self.row, self.column = {}, 0, 0
            case Cea708.HCR:
                self.rows[self.row], self.column = {}, 0
            case Cea708.CR if self.row + 1 < self.height:
                self.row, self.column = self.row + 1, 0
            case Cea708.CR:
                self.rows = {row - 1: cells for row, cells in self.rows.items() if row}
                self.column = 0
            case Cea708.SPA:
                self.italic = bool(code[2] & PEN_ITALICS)
            case Cea708.SPL:
                self.row, self.column = code[1] & 0x0F, code[2] & 0x3F


class _Service(Screen):
    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[int, _Window] = {}
        self._current = 0
        self._unread = b""  # the start of a command that the next block ends

    def lines(self) -> list[Line]:
        windows = sorted(self._windows.values(), key=lambda window: window.top)
        return [line for w in windows if w.visible for line in lines_of(w.rows, w.top)]

    def read(self, time: Fraction, block: bytes) -> None:
        data = self._unread + block
        while data and (length := _code_length(data)) <= len(data):
            self._apply(time, data[:length])
            data = data[length:]
        self._unread = data

    def _apply(self, time: Fraction, code: bytes) -> None:
        window = self._windows.get(self._current)
        if character := _character(code):
            if window:
                if window.visible:
                    self.typing(time)
                window.put(character)
            return
        before = self.lines()
        self._command(code)
        if window:
            window.edit(code)
        new_row = code[0] == Cea708.CR and window and window.visible
        if new_row or (code[0] != Cea708.BS and self.lines() != before):
            self.cut(time, before)

    def _command(self, code: bytes) -> None:
        command = code[0]
        if Cea708.CW0 <= command < Cea708.CW0 + 8:
            self._current = command - Cea708.CW0
        elif Cea708.DF0 <= command < Cea708.DF0 + 8:
            self._current = command - Cea708.DF0
            self._windows.setdefault(self._current, _Window()).define(code)
        elif command == Cea708.RST:
            self._windows = {}
        elif Cea708.CLW <= command <= Cea708.DLW:
            for number in [number for number in self._windows if code[1] >> number & 1]:
                window = self._windows[number]
                if command == Cea708.DLW:
                    del self._windows[number]
                elif command == Cea708.CLW:
                    window.rows = {}
                elif command == Cea708.TGW:
                    window.visible = not window.visible
                else:
                    window.visible = command == Cea708.DSW


def _code_length(data: bytes) -> int:
    first = data[0]
    if first == Cea708.EXT1:
        return 2 + _extended_parameters(data) if len(data) > 1 else 2
    if first < 0x20:
        return max(first >> 3, 1)
    return _C1_LENGTHS[first - 0x80] if 0x80 <= first < 0xA0 else 1


def _extended_parameters(data: bytes) -> int:
    """No extended command has a meaning yet, but each has a length by which to skip it."""
    code = data[1]
    if code < 0x20:
        return code >> 3
    if 0x80 <= code < 0x90:
        return 4 if code < 0x88 else 5
    if 0x90 <= code < 0xA0:
        return 1 + (data[2] & 0x1F if len(data) > 2 else 0)
    return 0


def _character(code: bytes) -> str | None:
    if code[0] == Cea708.EXT1:
        return G2.get(code[1])
    if code[0] == Cea708.P16:
        return chr(int.from_bytes(code[1:]))
    return G0_G1.get(code[0])


def _packets(pairs: Iterable[tuple[Fraction, bool, bytes]]) -> Iterator[tuple[Fraction, bytes]]:
    packet, ended = b"", Fraction(0)
    for time, starts, pair in pairs:
        if starts and packet:  # some encoders send less than they announce
            yield ended, packet
        if starts or packet:
            packet, ended = pair if starts else packet + pair, time
            if len(packet) >= 2 * (packet[0] & 0x3F or 64):
                yield time, packet
                packet = b""


def _blocks(packet: bytes) -> Iterator[tuple[int, bytes]]:
    at = 1
    while at + 1 < len(packet) and packet[at]:
        service, size = packet[at] >> 5, packet[at] & 0x1F
        if service == _EXTENDED_SERVICE:
            at += 1
            service = packet[at] & 0x3F
        yield service, packet[at + 1 : at + 1 + size]
        at += 1 + size


def read_cc_data(pictures: Pictures, channel: int | None = None) -> tuple[Cue, ...]:
    """That channel, or the first with text. CEA-708's services count where CEA-608 is empty."""
    channels: dict[int, tuple[Cue, ...]] = {}
    for number in (FIELD_1, FIELD_2):
        pairs = ((time, pair[0], pair[1]) for time, _, pair in _pairs(pictures, number))
        channels.update(enumerate(map(tuple, cea608.decode(pairs)), len(channels) + 1))
    if not any(channels.values()):
        channels = read_services(pictures)
    return channels.get(channel, ()) if channel else next(filter(None, channels.values()), ())


def read_services(pictures: Pictures) -> dict[int, tuple[Cue, ...]]:
    services: dict[int, _Service] = defaultdict(_Service)
    pairs = _pairs(pictures, PACKET_START, PACKET_DATA)
    for time, packet in _packets((time, kind == PACKET_START, pair) for time, kind, pair in pairs):
        for number, block in _blocks(packet):
            services[number].read(time, block)
    return {number: tuple(services[number].finish()) for number in sorted(services)}


def _pairs(pictures: Pictures, *kinds: int) -> Iterator[tuple[Fraction, int, bytes]]:
    for time, triplets in pictures:
        for at in range(0, len(triplets) - 2, 3):
            if (kind := triplets[at] | 0xF8) in kinds:
                yield time, kind, triplets[at + 1 : at + 3]
