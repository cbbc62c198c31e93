"""The characters and commands of CEA-608 and CEA-708, under their names in the standards."""

from enum import IntEnum
from fractions import Fraction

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


class Cea608(IntEnum):
    """The second byte of a control code."""

    RCL = 0x20  # resume caption loading: pop-on
    BS = 0x21
    DER = 0x24  # delete to the end of the row
    RU2 = 0x25  # roll up, in two to four rows
    RU3 = 0x26
    RU4 = 0x27
    RDC = 0x29  # resume direct captioning: paint-on
    TR = 0x2A  # text restart
    RTD = 0x2B  # resume text display
    EDM = 0x2C  # erase displayed memory
    CR = 0x2D
    ENM = 0x2E  # erase non-displayed memory
    EOC = 0x2F  # end of caption: swap the memories


class Cea708(IntEnum):
    ETX = 0x03  # end of text
    BS = 0x08
    FF = 0x0C  # clear the window
    CR = 0x0D
    HCR = 0x0E  # clear the row
    EXT1 = 0x10
    P16 = 0x18  # a 16-bit character
    CW0 = 0x80  # set the current window, 0 to 7
    CLW = 0x88  # clear, display, hide, toggle or delete the windows in a mask
    DSW = 0x89
    HDW = 0x8A
    TGW = 0x8B
    DLW = 0x8C
    RST = 0x8F
    SPA = 0x90  # set the pen's attributes
    SPL = 0x92  # set the pen's location
    DF0 = 0x98  # define a window, 0 to 7


# The first byte of a cc_data triplet: its marker bits, its valid flag and its type.
FIELD_1, FIELD_2, PACKET_DATA, PACKET_START = 0xFC, 0xFD, 0xFE, 0xFF

# CEA-608's mid-row codes, which change the style and show as a space.
MID_ROW_WHITE, MID_ROW_ITALICS = 0x1120, 0x112E
PEN_ITALICS = 0x80  # in the second parameter of SPA
SCREEN_ROWS = 15
SCC_RATE = Fraction(30000, 1001)  # an SCC file sends one pair of bytes a frame
