"""What a file's bytes tell that demuxers do not: where joined files meet, and how the last ends."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, Literal, NamedTuple

from reelastic.spec.sources import Source
from reelastic.spec.timing import Part

Ending = Literal[
    "whole",  # the file has all the bytes that it declares
    "cut",  # it lacks some, or stops inside a packet
    "open",  # it declares none, and stops between packets
    "unknown",
]

_BLOCK = 2**20
_HEAD = 2**12
_BOX_NAME = re.compile(rb"[\x20-\x7e\xa9]{4}")
_FIRST_BOXES = (b"ftyp", b"styp", b"moov")
_MEDIA_BOXES = (b"mdat", b"moov", b"moof")
_FRAGMENT = b"moof\0\0\0\x10mfhd"
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
# A cluster's size is followed by its timestamp or its checksum.
_CLUSTER_START = re.compile(re.escape(_CLUSTER) + rb".{1,8}?[\xe7\xbf]", re.DOTALL)
_LARGEST_CLUSTER = 16 * 2**20
_FLV, _FLV_HEADER_END = b"FLV\x01", b"\0\0\0\x09\0\0\0\0"
_STREAMINFO = (34).to_bytes(3)  # the length of the block that opens a FLAC file
_OGG_PAGE = b"OggS\0"
_OGG_FIRST_PAGE = _OGG_PAGE + b"\x02" + bytes(8)
_OGG_LAST_PAGE = 4
_LARGEST_PACKET = 2**16 + 2**10  # of Ogg and of MPEG program streams
# Length and offset: a transport packet has 188 bytes; some files add 4 before each, or 16 after.
_TS_PACKETS = ((188, 0), (192, 4), (204, 0))
_TS_BYTES, _NULL_PACKET = 188, b"G\x1f\xff"
# Its header announces an adaptation field, which is empty or has no flag but only stuffing.
_STUFFED = re.compile(rb"G..[\x30-\x3f](?:\0|.[\0\x40]\xff|\x01\0)", re.DOTALL)
_LARGEST_FILL = 2**16 + 204  # of a last block, as on a tape or a disc
_OWN_ZEROS = 4  # with which a whole file may end, as in a length or a checksum
_TEXT, _OWN_TEXT = bytes(range(32, 127)) + b"\t\r\n", 16  # and bytes that are text by chance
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
_MXF_HEADER = bytes.fromhex("060e2b34020501010d0102010102")  # the key of its first partition
_W64 = b"riff\x2e\x91\xcf\x11"
# Recorders that cannot go back to the header leave a huge length in it.
_OPEN_ENDED, _OPEN_ENDED_W64 = 0x7F000000, 2**62
_PNG, _DV, _DIF_SEQUENCE_BYTES = b"\x89PNG", b"\x1f\x07\x00", 12_000
_TRANSFER_BLOCK = 512
_NUT, _NUT_INDEX = b"nut/multimedia container\0", b"NX\xdd\x67\x2f\x23\xe6\x4e"
_PES_START = re.compile(rb"\x00\x00\x01[\xbb-\xef](?=(..))", re.DOTALL)


class Layout(NamedTuple):
    size: int
    parts: tuple[Part, ...] = (Part(),)
    ending: Ending = "unknown"
    # For an MP4 or a file of chunks that is cut off: how many bytes it declares.
    declared_size: int = 0
    fragmented: bool = False
    is_mp4: bool = False
    header_size: int = 0  # with any cover art, fonts and index, as far as it is intact
    padding: int = 0  # zeros or text after a whole last packet


def layout_of(source: Source) -> Layout:
    with source.open() as file:
        head, size = file.read(_HEAD), file.seek(0, os.SEEK_END)
        layout = _layout(file, size, head)
        if layout.ending != "cut" or _AUDIO_SYNC.match(_read(file, _after_tags(file, 0), 2)):
            return layout
        # Zeros after a whole last packet are padding. Those that begin inside one are a cut.
        for end in _sizes_before_text(file, size) or _unpadded_sizes(file, size, head):
            if (unpadded := _layout(file, end, head)).ending in ("whole", "open") or (
                unpadded.fragmented and unpadded.ending != "cut"
            ):
                return unpadded._replace(size=size, padding=size - end)
        return layout


def _layout(file: BinaryIO, size: int, head: bytes) -> Layout:
    if head[4:8] in _FIRST_BOXES:
        return _mp4(file, size)._replace(is_mp4=True)
    if head.startswith(_EBML):
        return _matroska(file, size)
    if head.startswith(_OGG_PAGE):
        return _ogg(file, size)
    if head.startswith(_FLV):
        return _flv(file, size)
    if head.startswith(_MXF_HEADER):
        return _mxf(file, size)
    if head.startswith(b"caff"):
        return _caf(file, size)
    if head.startswith(b"GIF8"):
        return _gif(file, size)
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return _wave(file, size)
    if head.startswith(b"FORM") and head[8:11] == b"AIF":
        return _sized(size, 8 + int.from_bytes(head[4:8]), _OPEN_ENDED)
    if head.startswith(_W64):
        return _sized(size, int.from_bytes(head[16:24], "little"), _OPEN_ENDED_W64)
    start = _after_tags(file, 0)
    if _read(file, start, 4) == b"fLaC":
        return _flac(file, size, start)
    if xing := _xing(file, start):
        return _mp3(file, size, start, xing)
    if _AUDIO_SYNC.match(_read(file, start, 2)):
        return _audio_frames(file, size)
    return Layout(size, ending=_ending(file, size, head))


def before_zeros(file: BinaryIO, size: int) -> int:
    """The size less the zeros at the end."""
    while block := _tail(file, size, _BLOCK):
        kept = len(block.rstrip(b"\0"))
        size -= len(block) - kept
        if kept:
            break
    return size


def _sizes_before_text(file: BinaryIO, size: int) -> range:
    """Where a file may have ended before an uploader added lines, such as a form's boundary."""
    tail = _tail(file, size, _HEAD)
    text = tail[len(tail.rstrip(_TEXT)) :]
    start = size - len(text)
    return range(start, start + min(text.rfind(b"\n") + 1, _OWN_TEXT))


def _unpadded_sizes(file: BinaryIO, size: int, head: bytes) -> range:
    """Where a file that ends in zeros may have ended before they were added."""
    end, own = before_zeros(file, size), _OWN_ZEROS
    if form := _transport_form(head):
        length, sync = form
        last = _tail(file, end, (end - 1) % length + 1)[sync:]
        # A download stops after whole blocks. So does a Blu-ray file, but it fills the last.
        if not (end % _TRANSFER_BLOCK or last.startswith(_NULL_PACKET)):
            return range(0)
        # Stuffing shows that a packet closes its frame, and audio frames often end in zeros.
        closes = _STUFFED.match(last) and len(last) > 5 + last[4] and size - end < _LARGEST_FILL
        own = length - 1 if closes else length - sync - _TS_BYTES
    return range(end, min(end + own + 1, size))


def _transport_form(head: bytes) -> tuple[int, int] | None:
    return next(((n, at) for n, at in _TS_PACKETS if head[at : 4 * n : n] == b"GGGG"), None)


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(count)


def _tail(file: BinaryIO, size: int, count: int) -> bytes:
    return _read(file, size - count, min(size, count))


def _find(file: BinaryIO, pattern: bytes, position: int) -> Iterator[int]:
    while len(block := _read(file, position, _BLOCK + len(pattern) - 1)) >= len(pattern):
        yield from (position + found.start() for found in re.finditer(re.escape(pattern), block))
        position += _BLOCK


def parts_from(starts: list[int]) -> tuple[Part, ...]:
    return (*(Part(start, stop) for start, stop in pairwise(starts)), Part(starts[-1]))


def _mp4(file: BinaryIO, size: int) -> Layout:
    parts: list[Part] = []
    holes: list[tuple[int, int]] = []
    seen: set[bytes] = set()
    start = position = declared = 0
    stop: int | None = None
    fragment: int | None = None  # the start of a `moof` whose media has not come yet
    while position < size:
        length, kind, wide = struct.unpack(">I4sQ", _read(file, position, 16).ljust(16, b"\0"))
        length = wide if length == 1 else length or size - position
        if kind == b"ftyp" and b"moov" in seen:
            parts.append(Part(start, position, tuple(holes)))
            start, holes, seen = position, [], set()
        fits = position + length <= size
        if length >= 8 and _BOX_NAME.fullmatch(kind) and fits:
            fragment = position if kind == b"moof" else None if kind == b"mdat" else fragment
            seen.add(kind)
            position += length
        elif kind in _MEDIA_BOXES and not fits:
            declared, stop = position + length, position if kind == b"moof" else None
            fragment = None
            break
        elif b"moof" not in seen or b"mfra" in seen or kind == b"mfra":
            break  # cameras and phones append data of their own
        else:
            lost, fragment = fragment or position, None
            resumed = next(_find(file, _FRAGMENT, position + 20), None)
            if resumed is None:
                stop = lost
                break
            position = resumed - 4
            holes.append((lost - start, position - start))
    stop = stop or fragment
    parts.append(Part(start, stop, tuple(holes)))
    fragmented = b"moof" in seen
    # Of a plain MP4 only the index can tell whether the bytes that are missing were media.
    cut = fragmented and bool(stop or declared)
    return Layout(size, tuple(parts), "cut" if cut else "unknown", declared, fragmented)


def _element(data: bytes, at: int) -> tuple[bytes, int, int | None] | None:
    """An EBML element's ID, where its content starts, and its size unless that is left open."""
    fields = []
    for _ in range(2):
        width = 9 - data[at].bit_length() if at < len(data) else 9
        if width > 8 or at + width > len(data):
            return None
        fields.append(data[at : at + width])
        at += width
    largest = (1 << 7 * len(fields[1])) - 1
    size = int.from_bytes(fields[1]) & largest
    return fields[0], at, None if size == largest else size


def _matroska(file: BinaryIO, size: int) -> Layout:
    starts = [0]
    while True:
        head = _read(file, starts[-1], _HEAD)
        segment = _element(head, head.find(_SEGMENT)) if _SEGMENT in head else None
        if not segment or not segment[2]:
            ending = _last_cluster(file, size)
            break
        end = starts[-1] + segment[1] + segment[2]
        if end >= size or _read(file, end, len(_EBML)) != _EBML:
            ending = "cut" if end > size else "whole"
            break
        starts.append(end)
    return Layout(size, parts_from(starts), ending, header_size=_first_cluster(file, size))


def _first_cluster(file: BinaryIO, size: int) -> int:
    position = 0
    while (element := _element(_read(file, position, 16), 0)) and element[0] != _CLUSTER:
        kind, content, length = element
        position = min(size, position + content + (0 if kind == _SEGMENT else length or 0))
    return position


def _last_cluster(file: BinaryIO, size: int) -> Ending:
    """A live recording declares no size, but each of its blocks does."""
    tail = _tail(file, size, _LARGEST_CLUSTER)
    at = max((found.start() for found in _CLUSTER_START.finditer(tail)), default=len(tail))
    while at < len(tail):
        if not (element := _element(tail, at)):
            return "cut"
        _, content, length = element
        at = content + (length or 0)
    return "cut" if at > len(tail) else "open"


def _page_end(data: bytes, at: int) -> int:
    segments = data[at + 26] if at + 26 < len(data) else 0
    return at + 27 + segments + sum(data[at + 27 : at + 27 + segments])


def _ogg(file: BinaryIO, size: int) -> Layout:
    """Each link of a chain opens with the first pages of its streams."""
    starts, end = [0], 0
    for position in _find(file, _OGG_FIRST_PAGE, 0):
        if position != end:
            starts.append(position)
        end = position + _page_end(_read(file, position, 27 + 255), 0)
    tail = _tail(file, size, _LARGEST_PACKET)
    at = tail.rfind(_OGG_PAGE)
    whole = at >= 0 and _page_end(tail, at) <= len(tail) and tail[at + 5] & _OGG_LAST_PAGE
    # The pages of the headers have the time zero, or none where no packet ends on them.
    header_size = 0
    while (page := _read(file, header_size, 27 + 255)).startswith(_OGG_PAGE):
        if page[6:14].strip(b"\0\xff"):
            break
        header_size += _page_end(page, 0)
    return Layout(size, parts_from(starts), "whole" if whole else "cut", header_size=header_size)


def _flv(file: BinaryIO, size: int) -> Layout:
    def declared_end(start: int) -> float:
        _, found, value = _read(file, start, _HEAD).partition(b"\x08filesize\0")
        return start + (struct.unpack_from(">d", value)[0] if found and len(value) >= 8 else 0)

    starts = [0]
    if declared_end(0) != size:
        starts += (at for at in _find(file, _FLV, 1) if _read(file, at + 5, 8) == _FLV_HEADER_END)
    if (end := declared_end(starts[-1])) >= size:
        return Layout(size, parts_from(starts), "cut" if end > size else "whole")
    # Each tag is followed by its size, which its header has too.
    length = int.from_bytes(_read(file, size - 4, 4))
    stated = int.from_bytes(_read(file, size - 3 - length, 3)) + 11
    return Layout(size, parts_from(starts), "open" if length == stated else "cut")


def _mxf(file: BinaryIO, size: int) -> Layout:
    """A closed file's header gives the place of its footer, so only that is searched."""
    starts = [0]
    while len(pack := _read(file, starts[-1] + 16, 48)) == 48:
        fields = pack[1 + (pack[0] - 0x80 if pack[0] > 0x80 else 0) :]
        footer = min(int.from_bytes(fields[24:32]), size)
        if not (start := footer and next(_find(file, _MXF_HEADER, starts[-1] + footer), 0)):
            break
        starts.append(start)
    return Layout(size, parts_from(starts))


def _sized(size: int, declared: int, open_ended: int) -> Layout:
    if declared >= open_ended:
        return Layout(size, ending="open")
    return Layout(size, declared_size=declared * (declared > size))


def _wave(file: BinaryIO, size: int) -> Layout:
    """The length of the samples' chunk counts, since that of the whole is often wrong."""
    position = 12
    while len(header := _read(file, position, 8)) == 8 and any(header):
        length = int.from_bytes(header[4:], "little")
        end = position + 8 + length
        if not header.startswith(b"data"):
            position = end + length % 2
            continue
        # A recorder that died, or passed 4 GiB, wrote more samples than it has noted.
        whole = 8 + int.from_bytes(_read(file, 4, 4), "little")
        if whole <= end + 1 and _has_samples(file, size, end):
            return Layout(size, (Part(stale_length=position + 4),), "open")
        return _sized(size, end, _OPEN_ENDED)
    return Layout(size)


def _has_samples(file: BinaryIO, size: int, position: int) -> bool:
    """Whether what follows is no chunk, tag, padding or text, nor compressed as pictures are."""
    data = _read(file, position, _AUDIO_TAIL)
    for header in (data[:8], data[1:9]):
        fits = _BOX_NAME.match(header) and int.from_bytes(header[4:], "little") <= size - position
        if fits or header.startswith((_ID3, b"APETAGEX", b"RIFF")):
            return False
    is_text = data.isascii() and b"\0" not in data
    is_long = before_zeros(file, size) - position > _HEAD
    return is_long and not is_text and len(zlib.compress(data)) < len(data)


def _gif(file: BinaryIO, size: int) -> Layout:
    """FFmpeg shows what there is of a picture that is cut off, so the part ends before that."""

    def palette_size(position: int) -> int:
        flags = int.from_bytes(_read(file, position, 1))
        return (6 << (flags & 7)) * (flags >> 7)

    whole = position = 13 + palette_size(10)
    while (kind := _read(file, position, 1)) in (b"!", b","):
        file.seek(position + (2 if kind == b"!" else 11 + palette_size(position + 9)))
        while (length := file.read(1)) > b"\0":
            file.read(length[0])
        position = file.tell()
        # Zeros end its blocks as well, so only what follows shows that the picture was whole.
        if kind == b"," and length and _read(file, position, 2) != bytes(2):
            whole = position
        if re.match(b"\0[!,;]", _read(file, position, 2)):
            position += 1  # some encoders end their blocks twice
    if kind == b";" or whole == size:
        return Layout(size, ending="whole")
    return Layout(size, (Part(0, whole),), "cut")


def _caf(file: BinaryIO, size: int) -> Layout:
    position = 8
    while position < size and len(header := _read(file, position, 12)) == 12:
        length = int.from_bytes(header[4:], signed=True)
        if length < 0:
            break  # never closed
        position += 12 + length
        if header.startswith(b"data"):
            cut = position > size
            return Layout(size, ending="cut" if cut else "whole", declared_size=position * cut)
    return Layout(size)


def _after_tags(file: BinaryIO, position: int) -> int:
    """Past the ID3v2 tags that stand there, whose sizes have seven bits to a byte."""
    while (header := _read(file, position, 10)).startswith(_ID3):
        position += 10 + sum(byte << 7 * place for place, byte in enumerate(header[:5:-1]))
    return position


def _closing_tag(file: BinaryIO, size: int) -> int:
    """The length of the ID3v1 tag at the end, if there is one."""
    return _ID3V1_BYTES if _read(file, size - _ID3V1_BYTES, 3) == b"TAG" else 0


def _xing(file: BinaryIO, position: int) -> re.Match[bytes] | None:
    return _XING.match(_read(file, position, 64))


def _mp3(file: BinaryIO, size: int, start: int, xing: re.Match[bytes]) -> Layout:
    """Tools that trim an MP3 often keep its old counts, but they leave its last frame whole."""
    has_counts = xing[1][0] & _XING_HAS_COUNTS == _XING_HAS_COUNTS
    stated = int.from_bytes(xing[2][4:]) if has_counts else 0
    starts = {start: 0}  # by the place of their first frames
    for position in _find(file, _ID3, max(start, stated)):
        if _xing(file, first := _after_tags(file, position)):
            starts.setdefault(first, position)
    parts = parts_from(list(starts.values()))
    if stated and (end := start + stated) <= size:
        if end < size and before_zeros(file, size) <= end:  # FFmpeg would take them for audio
            return Layout(size, (Part(0, end),), "whole", padding=size - end)
        return Layout(size, parts, "whole")
    # Transfers stop after whole blocks, and at some bit rates frames often end there too.
    ends_whole = _audio_frames(file, size) == Layout(size, ending="open") and size % _TRANSFER_BLOCK
    return Layout(size, parts, "open" if _closing_tag(file, size) or ends_whole else "unknown")


def _audio_frames(file: BinaryIO, size: int) -> Layout:
    """Of a raw stream. Its part ends with the last frame, as decoders take what follows for one."""
    untagged = size - _closing_tag(file, size)
    filled = before_zeros(file, untagged)
    tail = _tail(file, filled, _AUDIO_TAIL)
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
    if end > untagged or (end < untagged and zeros > usual + _OWN_ZEROS):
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
    later = (at for at in _find(file, b"fLaC", start + 1) if _read(file, at + 5, 3) == _STREAMINFO)
    parts, header_size = parts_from([0, *later]), start + 4
    while len(block := _read(file, header_size, 4)) == 4 and any(block):
        header_size += 4 + int.from_bytes(block[1:])
        if block[0] & 0x80:  # the last
            break
    end = size - _closing_tag(file, size)
    tail = _tail(file, end, _LARGEST_FLAC_FRAME)
    # Audio can hold what looks like a frame's start.
    candidates = [found.start() for found in _FLAC_FRAME.finditer(tail[:-4])][:-5:-1]
    last = next((tail[at:] for at in candidates if not _crc16(tail[at:])), None)
    if last is None:
        return Layout(size, parts, header_size=header_size)
    is_short = last[2] >> 4 != int.from_bytes(_read(file, header_size + 2, 1)) >> 4
    return Layout(size, parts, "whole" if is_short else "open", header_size=header_size)


def _crc16(data: bytes) -> int:
    """Zero for a whole FLAC frame. Its polynomial is x^16 + x^15 + x^2 + 1."""
    crc = 0
    for byte in data:
        top = crc >> 8 ^ byte
        crc = (crc << 8 & 0xFFFF) ^ top << 1 ^ top << 2 ^ 0x8003 * (top.bit_count() & 1)
    return crc


def later_files(source: Source, position: int) -> Iterator[int]:
    """Where, from that position on, the bytes recur with which the file begins."""
    with source.open() as file:
        yield from _find(file, file.read(4), position)


def longest_zeros(source: Source) -> range:
    """To within a block, the longest run of zeros that other bytes follow."""
    longest, start, position = range(0), 0, 0
    with source.open() as file:
        size = max(_TRANSFER_BLOCK, file.seek(0, os.SEEK_END) // _HEAD)
        while block := _read(file, position, min(size, _BLOCK)):
            if block.count(0) < len(block):
                longest, start = (
                    max(longest, range(start, position), key=len),
                    position + len(block),
                )
            position += len(block)
    return longest


def is_padding(source: Source, position: int) -> bool:
    """Whether an MPEG transport or program stream is intact there, and so only holds a bit rate."""
    with source.open() as file:
        data = _read(file, position - _HEAD // 2, _HEAD)
    synced = (data[at::length] for length, _ in _TS_PACKETS for at in range(length))
    return b"\0\0\x01\xbe" in data or any(each and not each.strip(b"G") for each in synced)


def _ending(file: BinaryIO, size: int, head: bytes) -> Ending:
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        position = 0
        while (header := _read(file, position, 8)).startswith(b"RIFF"):
            length = int.from_bytes(header[4:], "little")
            if length in (0, 2**32 - 1):
                return "unknown"  # never closed
            position += 8 + length
        return "cut" if position > size else "whole"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "cut" if int.from_bytes(head[4:8], "little") > size else "whole"
    if head.startswith(_PNG) and b"acTL" in head:  # it is animated
        position = 8
        while (header := _read(file, position, 8))[4:].isalpha() and header[4:] != b"IEND":
            position += 12 + int.from_bytes(header[:4])
        return "whole" if header[4:] == b"IEND" else "cut"
    if head.startswith(_DV):
        return "cut" if size % _DIF_SEQUENCE_BYTES else "open"
    if head.startswith(_NUT):  # it ends with its index, and then that index's length
        length = int.from_bytes(_read(file, size - 12, 8))
        return "whole" if _read(file, size - length, 8) == _NUT_INDEX else "cut"
    if head.startswith(b"\0\0\x01\xba"):
        tail = _tail(file, size, _LARGEST_PACKET)
        ends = [found.end() + 2 + int.from_bytes(found[1]) for found in _PES_START.finditer(tail)]
        # Audio can hold what looks like a start code, so any packet that fits the end will do.
        fits = any(end <= len(tail) and len(tail[end:].rstrip(b"\0")) <= 4 for end in ends[-8:])
        return "open" if fits else "cut"
    if form := _transport_form(head):
        length, sync = form
        return "open" if _tail(file, size, 2 * length)[sync::length] == b"GG" else "cut"
    return "unknown"
