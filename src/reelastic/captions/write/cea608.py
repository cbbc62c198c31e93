"""Cues as pop-on CEA-608, for a video or a Scenarist (SCC) file."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import groupby

from ttconv.scc.codes import SccChannel
from ttconv.scc.codes.preambles_address_codes import SccPreambleAddressCode

from reelastic.captions.codes import (
    EXTENDED,
    MID_ROW_ITALICS,
    MID_ROW_WHITE,
    SCC_RATE,
    SCREEN_ROWS,
    SPECIAL,
    STANDARD,
    Cea608,
)
from reelastic.captions.write.popon import Burst, Page, PopOn, Row, paginate, schedule
from reelastic.spec.captions import CaptionTrack, Cue
from reelastic.spec.times import Timecode

_BYTES = {character: byte for byte, character in STANDARD.items()}
_CODES = {c: word for word, c in (EXTENDED | SPECIAL).items() if c not in _BYTES}
_NEAREST = dict(
    zip(
        "\u2019\u201a\u02bc`\u00b4\u2032„\u2039\u203a\u2010\u2011\u2012\u2013\u2212―·♫♬\u00d7łŁđĐ\u0131",
        "''''''\"<>-----—•♪♪xlLdDi",
        strict=True,
    )
) | {"œ": "oe", "Œ": "OE", "æ": "ae", "Æ": "AE", "€": "EUR", "\u2044": "/", "\n": "\n"}
_TAB = 0x1720

_SCC_SECONDS = 100 * 3600  # a timecode has two digits for the hours
_ON_TIME = (b"\x94\x2f", b"\x94\x2c")  # show and erase


@cache
def _spelling(character: str) -> str | None:
    if character in _BYTES or character in _CODES:
        return character
    if character in _NEAREST:
        return _NEAREST[character]
    if unicodedata.category(character) in ("Mn", "Cf"):  # accents, and invisible marks
        return ""
    parts = unicodedata.normalize("NFKD", character)
    spellings = [None] if parts == character else [_spelling(part) for part in parts]
    return None if None in spellings else "".join(filter(None, spellings))


def cea608_limits(tracks: Sequence[CaptionTrack], late: int) -> Iterator[str]:
    """Warnings of what does not come out as it went in."""
    for track in tracks:
        if any(_spelling(character) is None for cue in track.cues for character in set(cue.text)):
            yield (
                f"The captions in {track.language!r} have characters that CEA-608 lacks, "
                "which it shows as question marks."
            )
    if late:
        yield f"{late} caption(s) come too fast for CEA-608, and are over a second late or lost."


def _spell(text: str) -> str:
    return "".join("?" if (spelt := _spelling(c)) is None else spelt for c in text)


def _pair(word: int) -> bytes:
    """Each byte has odd parity."""
    return bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in word.to_bytes(2))


@cache
def _address(row: int, column: int, italic: bool) -> int:
    code = SccPreambleAddressCode(SccChannel.CHANNEL_1, row, indent=column, is_italic=italic)
    return int(code.get_ch1_packet())


def _words(page: Page, control: int) -> Iterator[int]:
    """The pairs that load a page, as the first channel of a field sends them."""
    yield control | Cea608.RCL
    yield control | Cea608.ENM
    for first, rows in ((1, page.top), (SCREEN_ROWS + 1 - len(page.bottom), page.bottom)):
        for number, row in enumerate(rows, first):
            yield from _row_words(number, row, control)


def _row_words(number: int, row: Row, control: int) -> Iterator[int]:
    changes = _style_changes(row)
    # An address in italics has no indent. Beyond a tab's reach, a mid-row code leads the text.
    italic_address = -1 in changes and row.indent < 4
    led = -1 in changes and not italic_address
    column = row.indent - led
    yield _address(number, column - column % 4, italic_address)
    if column % 4:
        yield _TAB + column % 4
    if led:
        yield MID_ROW_ITALICS
    waiting: list[int] = []
    for at, character in enumerate(row.text):
        code = changes.get(at) or _CODES.get(character)
        if code is None:
            waiting.append(_BYTES[character])
            continue
        if code in EXTENDED:  # for decoders without the extended set
            waiting.append(_BYTES.get(unicodedata.normalize("NFD", character)[0], ord("-")))
        elif character == row.text[at - 1 : at]:  # or decoders take it for the usual repeat
            yield control | Cea608.RCL
        yield from _packed(waiting)
        waiting = []
        yield code
    yield from _packed(waiting)


def _style_changes(row: Row) -> dict[int, int]:
    """Mid-row codes, by the space that each replaces. So a word has one style throughout."""
    changes, italic = {}, False
    for word in re.finditer("[^ ]+", row.text):
        if any(row.italic[word.start() : word.end()]) != italic:
            italic = not italic
            changes[word.start() - 1] = MID_ROW_ITALICS if italic else MID_ROW_WHITE
    return changes


def _packed(characters: list[int]) -> Iterator[int]:
    for high, low in zip(characters[::2], [*characters[1::2], 0], strict=False):
        yield high << 8 | low


def pop_ons(
    cues: Sequence[Cue], rate: Fraction, last_frame: int, channel: int, shared: bool = False
) -> Iterator[PopOn]:
    """For CC1 to CC4: the first two are in field 1. `shared` says that the other is in use."""
    control = 0x1400 if channel <= 2 else 0x1500
    second_of_field = 0 if channel % 2 else 0x0800

    @cache
    def burst(word: int, times: int = 2) -> Burst:
        is_code = word < 0x2000
        return (_pair(word | second_of_field),) * times if is_code else (_pair(word),)

    show, erase, resume = (burst(control | code) for code in (Cea608.EOC, Cea608.EDM, Cea608.RCL))
    free = 0  # the first frame after the caption before has been shown
    for page in paginate(cues, rate, last_frame, _spell):
        words = list(_words(page, control))
        load = [burst(word) for word in words]
        if shared or free + sum(map(len, load)) + len(erase) > page.start:
            load = [burst(word, 1) for word in words]  # codes are sent twice only if there is time
        yield PopOn(page.start, page.end, load, show, erase, resume)
        free = page.start + len(show)


def scc(cues: Sequence[Cue], counting: Timecode | None = None) -> tuple[str, int]:
    """On CC1. Also returns how many captions are late.

    Its timecodes are of the rate and kind of `counting`, or drop frame, which keeps to the clock.
    """
    rate, drop_frame = (counting.rate, counting.drop_frame) if counting else (SCC_RATE, True)
    last = int(_SCC_SECONDS * rate) - 1
    frames, late = schedule([pop_ons(cues, rate, last, channel=1)], last)
    lines = ["Scenarist_SCC V1.0"]

    # Timed commands get lines of their own, as some readers give a whole line one time.
    def line_of(entry: tuple[int, int]) -> tuple[int, bytes | None]:
        count, frame = entry
        return frame - count, frames[frame] if frames[frame] in _ON_TIME else None

    for _, entries in groupby(enumerate(frames), line_of):
        numbers = [frame for _, frame in entries]
        words = " ".join(frames[frame].hex() for frame in numbers)
        lines.append(f"{Timecode(numbers[0], rate, drop_frame)}\t{words}")
    return "\n\n".join(lines) + "\n\n", late
