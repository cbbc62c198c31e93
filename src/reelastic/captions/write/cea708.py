"""Cues as pop-on CEA-708, in two windows that take turns."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from reelastic.captions.charsets import G0_G1, G2
from reelastic.captions.commands import Cea708
from reelastic.captions.write.pages import COLUMNS, Page, indent, paginate
from reelastic.captions.write.popon import PopOn, Run
from reelastic.spec.captions import Cue

_CODES = {character: bytes([Cea708.EXT1, code]) for code, character in G2.items()} | {
    character: bytes([code]) for code, character in G0_G1.items()
}
_HIDDEN_AND_LOCKED = 0x18
_NEAR_THE_BOTTOM = 0x80 | 99, 50  # per cent of the safe area, down and across
_ANCHORED_BOTTOM_CENTRE = 7 << 4
_PLAIN_STYLES = 1 << 3 | 1  # of the window and the pen


def _spell(text: str) -> str:
    return "".join(character if character <= "\uffff" else "?" for character in text)


def _load(page: Page, window: int) -> Iterator[bytes]:
    yield bytes([Cea708.DLW, 1 << window])
    shape = _ANCHORED_BOTTOM_CENTRE | len(page.rows) - 1, COLUMNS - 1
    yield bytes([Cea708.DF0 + window, _HIDDEN_AND_LOCKED, *_NEAR_THE_BOTTOM, *shape, _PLAIN_STYLES])
    for number, row in enumerate(page.rows):
        yield bytes([Cea708.SPL, number, indent(row)])
        for character in row:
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


def pop_ons(
    cues: Sequence[Cue], rate: Fraction, last_frame: int, service: int, block_size: int
) -> Iterator[PopOn]:
    """Each frame takes one service block of up to `block_size` bytes, and its header."""

    def run(block: bytes) -> Run:
        return (bytes([service << 5 | len(block)]) + block,)

    for number, page in enumerate(paginate(cues, rate, last_frame, _spell)):
        window = number % 2
        this, other = 1 << window, 2 >> window
        load = [run(block) for block in _blocks(_load(page, window), block_size)]
        show = run(bytes([Cea708.DLW, other, Cea708.DSW, this]))
        yield PopOn(page.start, page.end, load, show, erase=run(bytes([Cea708.DLW, this])))
