"""Cues as pop-on CEA-608."""

import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

from ttconv.scc.codes import SccChannel
from ttconv.scc.codes.preambles_address_codes import SccPreambleAddressCode

from reelastic.captions.charsets import EXTENDED, SPECIAL, STANDARD
from reelastic.captions.commands import Cea608
from reelastic.captions.write.pages import Page, indent, paginate
from reelastic.captions.write.popon import PopOn, Run
from reelastic.spec.captions import Cue

_BYTES = {character: byte for byte, character in STANDARD.items()}
_CODES = {c: word for word, c in (EXTENDED | SPECIAL).items() if c not in _BYTES}
_NEAREST = dict(
    zip(
        "\u2019\u201a\u02bc`\u00b4\u2032„\u2039\u203a\u2010\u2011\u2012\u2013\u2212―·♫♬\u00d7łŁđĐ\u0131",
        "''''''\"<>-----—•♪♪xlLdDi",
        strict=True,
    )
) | {"œ": "oe", "Œ": "OE", "æ": "ae", "Æ": "AE", "€": "EUR", "\u2044": "/", "\n": "\n"}
_BOTTOM_ROW = 15
_TAB = 0x1720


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


def can_spell(cues: Sequence[Cue]) -> bool:
    return all(_spelling(character) is not None for cue in cues for character in set(cue.text))


def _spell(text: str) -> str:
    return "".join("?" if (spelt := _spelling(c)) is None else spelt for c in text)


def _pair(word: int) -> bytes:
    """Each byte has odd parity."""
    return bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in word.to_bytes(2))


@cache
def _address(row: int, column: int) -> int:
    code = SccPreambleAddressCode(SccChannel.CHANNEL_1, row, indent=column)
    return int(code.get_ch1_packet())


def _words(page: Page, control: int) -> Iterator[int]:
    """The pairs that load a page, as the first channel of a field sends them."""
    yield control | Cea608.RCL
    yield control | Cea608.ENM
    for number, row in enumerate(page.rows, _BOTTOM_ROW + 1 - len(page.rows)):
        tab = indent(row) % 4
        yield _address(number, indent(row) - tab)
        if tab:
            yield _TAB + tab
        waiting: list[int] = []
        for character, previous in zip(row, f" {row}", strict=False):
            code = _CODES.get(character)
            if code is None:
                waiting.append(_BYTES[character])
                continue
            if code in EXTENDED:  # for decoders without the extended set
                waiting.append(_BYTES.get(unicodedata.normalize("NFD", character)[0], ord("-")))
            elif character == previous:  # or decoders take it for the usual repeat
                yield control | Cea608.RCL
            yield from _packed(waiting)
            waiting = []
            yield code
        yield from _packed(waiting)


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
    def run(word: int, times: int = 2) -> Run:
        is_code = word < 0x2000
        return (_pair(word | second_of_field),) * times if is_code else (_pair(word),)

    show, erase, resume = (run(control | code) for code in (Cea608.EOC, Cea608.EDM, Cea608.RCL))
    free = 0  # the first frame after the caption before has been shown
    for page in paginate(cues, rate, last_frame, _spell):
        words = list(_words(page, control))
        load = [run(word) for word in words]
        if shared or free + sum(map(len, load)) + len(erase) > page.start:
            load = [run(word, 1) for word in words]  # codes are sent twice only if there is time
        yield PopOn(page.start, page.end, load, show, erase, resume)
        free = page.start + len(show)
