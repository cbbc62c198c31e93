"""ATSC A/53 caption data in coded pictures."""

from collections.abc import Callable
from functools import lru_cache

_CC_DATA = b"GA94\x03"
_T35_ATSC = b"\xb5\x00\x31"  # the United States, then ATSC
_MPEG2_USER_DATA = b"\x00\x00\x01\xb2"
_PROCESS_FLAG, _COUNT_MASK = 0x40, 0x1F
_REGISTERED_USER_DATA = 4
_VALID, _IS_708 = 0x04, 0x02  # in the first byte of a triplet
_MPEG2_FIRST_SLICE = b"\x00\x00\x01\x01"
# An SEI's header, where the extradata gives the size of lengths, and a test of a unit's first byte.
_NAL_UNITS: dict[str, tuple[bytes, int, Callable[[int], bool]]] = {
    "h264": (b"\x06", 4, lambda byte: 1 <= byte & 0x1F <= 5),
    "hevc": (b"\x4e\x01", 21, lambda byte: byte >> 1 < 32),
}

# What stands before the caption data in a packet of each codec.
MARKERS = {
    "h264": _T35_ATSC + _CC_DATA,
    "hevc": _T35_ATSC + _CC_DATA,
    "av1": _T35_ATSC + _CC_DATA,
    "mpeg2video": _MPEG2_USER_DATA + _CC_DATA,
}


def find_cc_data(picture: bytes, marker: bytes) -> bytes:
    """The triplets in a coded picture. The marker is too long to occur by chance.

    Each triplet starts with five set bits, so there is never emulation prevention to undo.
    """
    found = b""
    at = picture.find(marker)
    while at >= 0 and (flags := at + len(marker)) < len(picture):
        if picture[flags] & _PROCESS_FLAG:
            triplets = picture[flags + 2 : flags + 2 + 3 * (picture[flags] & _COUNT_MASK)]
            found += triplets[: len(triplets) // 3 * 3]
        at = picture.find(marker, flags)
    return found


@lru_cache(maxsize=64)  # most pictures carry the same few forms of nothing
def without_padding(cc_data: bytes) -> bytes:
    triplets = (cc_data[at : at + 3] for at in range(0, len(cc_data) - 2, 3))
    return b"".join(
        triplet
        for triplet in triplets
        if triplet[0] & _VALID and (triplet[0] & _IS_708 or triplet[1:] != b"\x80\x80")
    )


def with_cc_data(picture: bytes, codec: str, extradata: bytes, cc_data: bytes) -> bytes:
    """A coded picture, as MP4 stores it, with `cc_data` before its first slice."""
    flags = 0x80 | _PROCESS_FLAG | len(cc_data) // 3
    payload = MARKERS[codec] + bytes([flags, 0xFF]) + cc_data + b"\xff"
    if codec == "mpeg2video":
        at = picture.index(_MPEG2_FIRST_SLICE)
        return picture[:at] + payload + picture[at:]
    header, length_at, is_slice = _NAL_UNITS[codec]
    length_size = (extradata[length_at] & 3) + 1
    unit = header + bytes([_REGISTERED_USER_DATA, len(payload)]) + payload + b"\x80"
    at = 0
    while not is_slice(picture[at + length_size]):
        at += length_size + int.from_bytes(picture[at : at + length_size])
    return picture[:at] + len(unit).to_bytes(length_size) + unit + picture[at:]
