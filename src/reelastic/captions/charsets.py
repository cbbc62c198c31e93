"""The character sets of broadcast captions."""

from ttconv.scc.codes.extended_characters import SccExtendedCharacter
from ttconv.scc.codes.special_characters import SccSpecialCharacter
from ttconv.scc.codes.standard_characters import SCC_STANDARD_CHARACTERS_MAPPING

# ttconv has look-alikes for the dash, the caret and the broken bar.
_MEANT = str.maketrans("\u2501\u028c\u2503", "\u2014^\u00a6")

# CEA-608, by the byte or the pair of the first channel.
STANDARD: dict[int, str] = SCC_STANDARD_CHARACTERS_MAPPING
SPECIAL: dict[int, str] = {
    code.get_ch1_value(): code.get_unicode_value() for code in SccSpecialCharacter
}
EXTENDED: dict[int, str] = {  # each replaces the character before it
    code.get_ch1_value(): code.get_unicode_value().translate(_MEANT)
    for code in SccExtendedCharacter
}

# CEA-708: the sets G0 and G1, which take one byte, and G2, which follows EXT1.
G0_G1 = {code: chr(code) for code in (*range(0x20, 0x7F), *range(0xA0, 0x100))} | {0x7F: "♪"}
G2 = dict(
    zip(
        b"\x20\x21\x25\x2a\x2c\x30\x31\x32\x33\x34\x35\x39\x3a\x3c\x3d\x3f"
        b"\x76\x77\x78\x79\x7a\x7b\x7c\x7d\x7e\x7f",
        " \u00a0…ŠŒ█\u2018\u2019“”•™šœ℠Ÿ⅛⅜⅝⅞│┐└─┘┌",
        strict=True,
    )
)
