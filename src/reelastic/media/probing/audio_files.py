"""The layout of files in the formats that hold only audio."""

import re
import zlib
from itertools import pairwise
from typing import BinaryIO, Literal

from reelastic.media.probing.layout import (
    BOX_NAME,
    HEAD,
    OWN_ZEROS,
    TRANSFER_BLOCK,
    Layout,
    before_zeros,
    find_all,
    parts_from,
    read_at,
    read_tail,
)
from reelastic.spec.timing import Part

_ByteOrder = Literal["little", "big"]

_STREAMINFO = (34).to_bytes(3)  # the length of the block that opens a FLAC file
_FLAC_FRAME = re.compile(rb"\xff[\xf8\xf9]")
_LARGEST_FLAC_FRAME = 2**17
_ID3, _ID3V1_BYTES = b"ID3", 128
# The first frame of an MP3 may count its frames and its bytes, after 9, 17 or 32 bytes of zeros.
_XING = re.compile(rb"\xff[\xe0-\xff].{11,36}?(?:Xing|Info)\0\0\0(.)(.{8})", re.DOTALL)
_XING_HAS_COUNTS = 3
_AUDIO_SYNC = re.compile(rb"(?=[\xff\x56][\xe0-\xff]|\x0b\x77)")
_AUDIO_TAIL, _FRAMES_IN_A_ROW = 2**15, 4  # which no other bytes resemble by chance
# Of MPEG-1's layers II and III, and of MPEG-2's. Those of AC-3 are layer III's and five more.
_LAYER2_KILOBITS = (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0)
_LAYER3_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_AC3_KILOBITS = (*_LAYER3_KILOBITS[1:-1], 384, 448, 512, 576, 640)
_VOC = b"Creative Voice File\x1a"
_W64 = b"riff\x2e\x91\xcf\x11"
# Recorders that cannot go back to the header leave a huge length in it.
_OPEN_ENDED, _OPEN_ENDED_W64 = 0x7F000000, 2**62


def audio_layout(file: BinaryIO, size: int, head: bytes) -> Layout | None:
    if head.startswith(b"caff"):
        return _caf(file, size)
    if head.startswith((b"RIFF", b"RIFX")) and head[8:12] == b"WAVE":
        return _wave(file, size, "big" if head.startswith(b"RIFX") else "little")
    if head.startswith(_VOC):
        return _voc(file, size, int.from_bytes(head[20:22], "little"))
    if head.startswith(b"FORM") and head[8:11] == b"AIF":
        return _sized(size, 8 + int.from_bytes(head[4:8]), _OPEN_ENDED)
    if head.startswith(_W64):
        return _sized(size, int.from_bytes(head[16:24], "little"), _OPEN_ENDED_W64)
    start = after_tags(file, 0)
    if read_at(file, start, 4) == b"fLaC":
        return _flac(file, size, start)
    if xing := _xing(file, start):
        return _mp3(file, size, start, xing)
    return _audio_frames(file, size) if is_raw_audio(file) else None


def is_raw_audio(file: BinaryIO) -> bool:
    return bool(_AUDIO_SYNC.match(read_at(file, after_tags(file, 0), 2)))


def _sized(size: int, declared: int, open_ended: int) -> Layout:
    if declared >= open_ended:
        return Layout(size, ending="open")
    return Layout(size, declared_size=declared * (declared > size))


def _wave(file: BinaryIO, size: int, order: _ByteOrder) -> Layout:
    """The length of the samples' chunk counts, since that of the whole is often wrong."""
    position = 12
    while len(header := read_at(file, position, 8)) == 8 and any(header):
        length = int.from_bytes(header[4:], order)
        end = position + 8 + length
        if not header.startswith(b"data"):
            position = end + length % 2
            continue
        # A recorder that died, or passed 4 GiB, wrote more samples than it has noted.
        whole = 8 + int.from_bytes(read_at(file, 4, 4), order)
        if whole <= end + 1 and _has_samples(file, size, end, order):
            return Layout(size, (Part(stale_length=position + 4),), "open")
        return _sized(size, end, _OPEN_ENDED)
    return Layout(size)


def _has_samples(file: BinaryIO, size: int, position: int, order: _ByteOrder) -> bool:
    """Whether what follows is no chunk, tag, padding or text, nor compressed as pictures are."""
    data = read_at(file, position, _AUDIO_TAIL)
    for header in (data[:8], data[1:9]):
        fits = BOX_NAME.match(header) and int.from_bytes(header[4:], order) <= size - position
        if fits or header.startswith((_ID3, b"APETAGEX", b"RIFF", b"RIFX")):
            return False
    is_text = data.isascii() and b"\0" not in data
    is_long = before_zeros(file, size) - position > HEAD
    return is_long and not is_text and len(zlib.compress(data)) < len(data)


def _caf(file: BinaryIO, size: int) -> Layout:
    position = 8
    while position < size and len(header := read_at(file, position, 12)) == 12:
        length = int.from_bytes(header[4:], signed=True)
        if length < 0:
            break  # never closed
        position += 12 + length
        if header.startswith(b"data"):
            cut = position > size
            return Layout(size, ending="cut" if cut else "whole", declared_size=position * cut)
    return Layout(size)


def _voc(file: BinaryIO, size: int, position: int) -> Layout:
    """Each block has a type and a length, and a zero closes the file."""
    while (header := read_at(file, position, 4))[:1] > b"\0":
        position += 4 + int.from_bytes(header[1:], "little")
    return Layout(size, ending="cut" if position > size else "whole" if header else "open")


def after_tags(file: BinaryIO, position: int) -> int:
    """Past the ID3v2 tags that stand there, whose sizes have seven bits to a byte."""
    while (header := read_at(file, position, 10)).startswith(_ID3):
        position += 10 + sum(byte << 7 * place for place, byte in enumerate(header[:5:-1]))
    return position


def _closing_tag(file: BinaryIO, size: int) -> int:
    """The length of the ID3v1 tag at the end, if there is one."""
    return _ID3V1_BYTES if read_at(file, size - _ID3V1_BYTES, 3) == b"TAG" else 0


def _xing(file: BinaryIO, position: int) -> re.Match[bytes] | None:
    return _XING.match(read_at(file, position, 64))


def _mp3(file: BinaryIO, size: int, start: int, xing: re.Match[bytes]) -> Layout:
    """Tools that trim an MP3 often keep its old counts, but they leave its last frame whole."""
    has_counts = xing[1][0] & _XING_HAS_COUNTS == _XING_HAS_COUNTS
    stated = int.from_bytes(xing[2][4:]) if has_counts else 0
    starts = {start: 0}  # by the place of their first frames
    for position in find_all(file, _ID3, max(start, stated)):
        if _xing(file, first := after_tags(file, position)):
            starts.setdefault(first, position)
    parts = parts_from(list(starts.values()))
    if stated and (end := start + stated) <= size:
        if end < size and before_zeros(file, size) <= end:  # FFmpeg would take them for audio
            return Layout(size, (Part(0, end),), "whole", padding=size - end)
        return Layout(size, parts, "whole")
    # Transfers stop after whole blocks, and at some bit rates frames often end there too.
    ends_whole = _audio_frames(file, size) == Layout(size, ending="open") and size % TRANSFER_BLOCK
    return Layout(size, parts, "open" if _closing_tag(file, size) or ends_whole else "unknown")


def _audio_frames(file: BinaryIO, size: int) -> Layout:
    """Of a raw stream. Its part ends with the last frame, as decoders take what follows for one."""
    untagged = size - _closing_tag(file, size)
    filled = before_zeros(file, untagged)
    tail = read_tail(file, filled, _AUDIO_TAIL)
    for sync in _AUDIO_SYNC.finditer(tail):
        edges = [sync.start()]
        while length := _frame_size(tail[edges[-1] : edges[-1] + 6].ljust(6, b"\0")):
            edges.append(edges[-1] + length)
        if len(edges) > _FRAMES_IN_A_ROW and edges[-1] >= len(tail):
            break
    else:
        return Layout(size)
    zeros = edges[-1] - len(tail)  # with which the last frame ends
    end = filled + zeros
    usual = max(b - a - len(tail[a:b].rstrip(b"\0")) for a, b in pairwise(edges[:-1]))
    if end > untagged or (end < untagged and zeros > usual + OWN_ZEROS):
        return Layout(size, ending="cut" if untagged == size else "unknown")
    return Layout(size, (Part(0, end if end < size else None),), "open", padding=size - end)


def _frame_size(header: bytes) -> int:
    """From the first six bytes of a frame of raw audio. It is zero for other bytes."""
    bits = int.from_bytes(header)
    if not _AUDIO_SYNC.match(header):
        return 0
    if header[0] == 0x56:  # LOAS
        return 3 + (bits >> 24 & 0x1FFF)
    if header[0] == 0x0B:
        if header[5] >> 3 > 10:  # E-AC-3
            return 2 + 2 * (bits >> 16 & 0x7FF)
        rate, (bit_rate, odd) = header[4] >> 6, divmod(header[4] & 63, 2)
        if rate == 3 or bit_rate >= len(_AC3_KILOBITS):
            return 0
        words = _AC3_KILOBITS[bit_rate] * 96_000 // (48000, 44100, 32000)[rate]
        return 2 * (words + odd * (rate == 1))
    version, layer, rate = header[1] >> 3 & 3, -(header[1] >> 1) & 3, header[2] >> 2 & 3
    if not layer:  # ADTS
        return bits >> 5 & 0x1FFF
    if layer == 1 or rate == 3 or version == 1:
        return 0
    kilobits = _MPEG2_KILOBITS if version < 3 else (_LAYER2_KILOBITS, _LAYER3_KILOBITS)[layer - 2]
    samples = 576 if version < 3 and layer == 3 else 1152
    sample_rate = (44100, 48000, 32000)[rate] >> (2, 0, 1, 0)[version]
    return samples * 125 * kilobits[header[2] >> 4] // sample_rate + (header[2] >> 1 & 1)


def _flac(file: BinaryIO, size: int, start: int) -> Layout:
    """A cut hardly ever leaves a whole last frame, and only an encoder makes a short one."""
    later = (
        at for at in find_all(file, b"fLaC", start + 1) if read_at(file, at + 5, 3) == _STREAMINFO
    )
    parts, header_size = parts_from([0, *later]), start + 4
    while len(block := read_at(file, header_size, 4)) == 4 and any(block):
        header_size += 4 + int.from_bytes(block[1:])
        if block[0] & 0x80:  # the last
            break
    end = size - _closing_tag(file, size)
    tail = read_tail(file, end, _LARGEST_FLAC_FRAME)
    # Audio can hold what looks like a frame's start.
    candidates = [found.start() for found in _FLAC_FRAME.finditer(tail[:-4])][:-5:-1]
    last = next((tail[at:] for at in candidates if not _crc16(tail[at:])), None)
    if last is None:
        return Layout(size, parts, header_size=header_size)
    is_short = last[2] >> 4 != int.from_bytes(read_at(file, header_size + 2, 1)) >> 4
    return Layout(size, parts, "whole" if is_short else "open", header_size=header_size)


def _crc16(data: bytes) -> int:
    """Zero for a whole FLAC frame. Its polynomial is x^16 + x^15 + x^2 + 1."""
    crc = 0
    for byte in data:
        top = crc >> 8 ^ byte
        crc = (crc << 8 & 0xFFFF) ^ top << 1 ^ top << 2 ^ 0x8003 * (top.bit_count() & 1)
    return crc
