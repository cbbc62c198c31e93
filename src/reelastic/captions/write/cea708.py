"""The caption data of each frame: every track both as a CEA-708 service and as CEA-608."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from reelastic.captions.codes import (
    FIELD_1,
    FIELD_2,
    G0_G1,
    G2,
    PACKET_DATA,
    PACKET_START,
    PEN_ITALICS,
    Cea708,
)
from reelastic.captions.write import cea608
from reelastic.captions.write.popon import (
    COLUMNS,
    Burst,
    Page,
    PopOn,
    Row,
    Schedule,
    paginate,
    schedule,
)
from reelastic.spec.captions import CaptionTrack, Cue, FrameCaptions
from reelastic.spec.times import nearest

RATES = (Fraction(30000, 1001), Fraction(30))
# The CEA-608 channel of each track. The first two have a field, and its bandwidth, to themselves.
CHANNELS = (1, 3, 2, 4)
SLOWEST, FASTEST = 20, 60  # frame rates whose frames can share out the data


class Slot(NamedTuple):
    """Where a track goes."""

    channel: int
    service: int | None


_IN_ORDER = tuple(Slot(channel, service) for service, channel in enumerate(CHANNELS, 1))
_TRIPLETS_A_SECOND, _MOST_TRIPLETS = 600, 31
_FIELD_BYTES = 6  # a triplet for each of the two
_PACKET_PAIRS = 18  # with the two fields, the 20 triplets that make 9,600 bit/s at these rates
_LONGEST_BLOCK = 31
_NO_CHARACTERS = b"\x80\x80"
_PADDING = b"\xfa\x00\x00"

_CODES = {character: bytes([Cea708.EXT1, code]) for code, character in G2.items()} | {
    character: bytes([code]) for code, character in G0_G1.items()
}
_HIDDEN_AND_LOCKED = 0x18
# Where a window is anchored: per cent down and across the safe area, and its own point there.
_BOTTOM_CENTRE, _TOP_CENTRE = (0x80 | 99, 50, 7 << 4), (0x80, 50, 1 << 4)
_STANDARD_PEN = 0x05  # its size and offset
# Captions take turns in windows 0 and 1. Their top rows are in windows 2 and 3.
_EVEN_WINDOWS, _ODD_WINDOWS = 0b0101, 0b1010
_PLAIN_STYLES = 1 << 3 | 1  # of the window and the pen


def _spell(text: str) -> str:
    return "".join(character if character <= "\uffff" else "?" for character in text)


def _load(page: Page, turn: int) -> Iterator[bytes]:
    yield bytes([Cea708.DLW, _EVEN_WINDOWS << turn])
    if page.top:
        yield from _window(2 + turn, _TOP_CENTRE, page.top)
    if page.bottom:
        yield from _window(turn, _BOTTOM_CENTRE, page.bottom)


def _window(window: int, anchor: tuple[int, int, int], rows: Sequence[Row]) -> Iterator[bytes]:
    down, across, point = anchor
    shape = point | len(rows) - 1, COLUMNS - 1
    yield bytes([Cea708.DF0 + window, _HIDDEN_AND_LOCKED, down, across, *shape, _PLAIN_STYLES])
    pen = False
    for number, row in enumerate(rows):
        yield bytes([Cea708.SPL, number, row.indent])
        for character, italic in zip(row.text, row.italic, strict=True):
            if italic != pen:
                pen = italic
                yield bytes([Cea708.SPA, _STANDARD_PEN, PEN_ITALICS if italic else 0])
            yield _CODES.get(character) or bytes([Cea708.P16, *ord(character).to_bytes(2)])
    yield bytes([Cea708.ETX])


def _blocks(codes: Iterable[bytes], size: int) -> Iterator[bytes]:
    """No code may be split between two."""
    block = b""
    for code in codes:
        if len(block) + len(code) > size:
            yield block
            block = b""
        block += code
    yield block


def _pop_ons(
    cues: Sequence[Cue], rate: Fraction, last_frame: int, service: int, block_size: int
) -> Iterator[PopOn]:
    """Each frame takes one service block of up to `block_size` bytes, and its header."""

    def burst(block: bytes) -> Burst:
        return (bytes([service << 5 | len(block)]) + block,)

    for number, page in enumerate(paginate(cues, rate, last_frame, _spell)):
        turn = number % 2
        this, other = _EVEN_WINDOWS << turn, _ODD_WINDOWS >> turn
        load = [burst(block) for block in _blocks(_load(page, turn), block_size)]
        show = burst(bytes([Cea708.DLW, other, Cea708.DSW, this]))
        yield PopOn(page.start, page.end, load, show, erase=burst(bytes([Cea708.DLW, this])))


def frame_captions(
    tracks: Sequence[CaptionTrack], rate: Fraction, frames: int, slots: Sequence[Slot] = _IN_ORDER
) -> tuple[FrameCaptions, int]:
    """Also returns how many captions come too fast for CEA-608 to show on time."""
    if rate not in RATES:
        ticks = math.floor((frames - 1) * RATES[0] / rate) + 1
        captions, late = frame_captions(tracks, RATES[0], ticks, slots)
        return _retimed(captions, rate), late
    last, placed = frames - 1, list(zip(tracks, slots, strict=False))

    def field(*channels: int) -> Schedule:
        own = [(track.cues, slot.channel) for track, slot in placed if slot.channel in channels]
        shared = len(own) > 1
        return schedule([cea608.pop_ons(c, rate, last, n, shared) for c, n in own], last)

    first, second = field(1, 2), field(3, 4)
    numbered = [(track.cues, slot.service) for track, slot in placed if slot.service]
    block_size = min((2 * _PACKET_PAIRS - 1) // max(len(numbered), 1) - 1, _LONGEST_BLOCK)
    services = [
        schedule([_pop_ons(cues, rate, last, service, block_size)], last).frames
        for cues, service in numbered
    ]
    busy = {}
    packets = 0
    for frame in sorted(set(first.frames).union(second.frames, *services)):
        blocks = b"".join(service.get(frame, b"") for service in services)
        one, two = (field.frames.get(frame, _NO_CHARACTERS) for field in (first, second))
        busy[frame] = _triplets(one, two, _packet(blocks, packets))
        packets += bool(blocks)
    idle = _triplets(_NO_CHARACTERS, _NO_CHARACTERS, packet=b"")
    return FrameCaptions(rate, busy, idle), first.late + second.late


def _retimed(captions: FrameCaptions, rate: Fraction) -> FrameCaptions:
    """The same 9,600 bit/s in the frames of another rate.

    CEA-608's pairs go in the nearest frame, and CEA-708's packets fill the room that is left.
    """
    size = 3 * min(nearest(_TRIPLETS_A_SECOND / rate), _MOST_TRIPLETS)
    fields: dict[int, bytes] = defaultdict(bytes)
    packets: dict[int, bytes] = defaultdict(bytes)
    for tick, triplets in captions.busy.items():
        frame = nearest(tick * rate / captions.rate)
        fields[frame] += triplets[:_FIELD_BYTES]
        packets[frame] += b"".join(
            triplets[at : at + 3]
            for at in range(_FIELD_BYTES, len(triplets), 3)
            if triplets[at] != _PADDING[0]
        )
    busy, waiting, frame = {}, b"", 0
    due = deque(fields)
    while due or waiting:
        frame = frame + 1 if waiting else due[0]
        data = b""
        if due and due[0] == frame:
            data, waiting = fields[frame], waiting + packets[due.popleft()]
        room = size - len(data)
        data, waiting = data + waiting[:room], waiting[room:]
        busy[frame] = data + _PADDING * ((size - len(data)) // 3)
    idle = captions.idle[:_FIELD_BYTES] + _PADDING * ((size - _FIELD_BYTES) // 3)
    return FrameCaptions(rate, busy, idle)


def _packet(blocks: bytes, number: int) -> bytes:
    if not blocks:
        return b""
    pairs = len(blocks) // 2 + 1
    return (bytes([number % 4 << 6 | pairs]) + blocks).ljust(2 * pairs, b"\0")


def _triplets(first: bytes, second: bytes, packet: bytes) -> bytes:
    data = bytes([FIELD_1, *first, FIELD_2, *second])
    for at in range(0, len(packet), 2):
        data += bytes([PACKET_DATA if at else PACKET_START]) + packet[at : at + 2]
    return data + _PADDING * (_PACKET_PAIRS - len(packet) // 2)
