"""The commands of broadcast captions, under their names in the standards."""

from enum import IntEnum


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
    SPL = 0x92  # set the pen's location
    DF0 = 0x98  # define a window, 0 to 7


# The first byte of a cc_data triplet: its marker bits, its valid flag and its type.
FIELD_1, FIELD_2, PACKET_DATA, PACKET_START = 0xFC, 0xFD, 0xFE, 0xFF
