"""Finds a file's layout from the structure of its container."""

import os
import re
import struct
from typing import BinaryIO

from msgspec.structs import replace

from reelastic.media.demux import part_of
from reelastic.media.probing.audio_files import after_tags, audio_layout, is_raw_audio
from reelastic.media.probing.layout import (
    BOX_NAME,
    HEAD,
    OWN_ZEROS,
    TRANSFER_BLOCK,
    Ending,
    Layout,
    before_zeros,
    find_all,
    parts_from,
    read_at,
    read_tail,
)
from reelastic.spec.sources import Source
from reelastic.spec.timing import Part

_FIRST_BOXES = (b"ftyp", b"styp", b"moov")
_MEDIA_BOXES = (b"mdat", b"moov", b"moof")
_FRAGMENT = b"moof\0\0\0\x10mfhd"
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
# A cluster's size is followed by its timestamp or its checksum.
_CLUSTER_START = re.compile(re.escape(_CLUSTER) + rb".{1,8}?[\xe7\xbf]", re.DOTALL)
_LARGEST_CLUSTER = 16 * 2**20
_FLV, _FLV_HEADER_END = b"FLV\x01", b"\0\0\0\x09\0\0\0\0"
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
_TEXT = bytes(range(32, 127)) + b"\t\r\n"
_OWN_TEXT = 16  # of a whole file's last bytes, so many may be text by chance
_MXF_HEADER = bytes.fromhex("060e2b34020501010d0102010102")  # the key of its first partition
_PNG, _DV, _DIF_SEQUENCE_BYTES = b"\x89PNG", b"\x1f\x07\x00", 12_000
_NUT, _NUT_INDEX = b"nut/multimedia container\0", b"NX\xdd\x67\x2f\x23\xe6\x4e"
_REAL_MEDIA = b".RMF\0\0\0\x12"
# A form's boundary, any fields before its file, and that file's headers.
_FORM = re.compile(rb"(--[ -~]{1,70})\r\nContent-(?s:.*?; ?filename\*?=.*?)\r\n\r\n", re.IGNORECASE)
_Y4M = re.compile(rb"YUV4MPEG2 .*\n(?=FRAME\n)")  # with frames that all have one size
_OPEN_ENDED_SWF = 100 * 2**20  # the length that FFmpeg leaves if it cannot go back
_PES_START = re.compile(rb"\x00\x00\x01[\xbb-\xef](?=(..))", re.DOTALL)


def unwrapped(source: Source) -> Source:
    with source.open() as file:
        start, stop = _wrapped(file, file.seek(0, os.SEEK_END))
    return part_of(source, Part(start, stop)) if start else source


def layout_of(source: Source) -> Layout:
    with source.open() as file:
        size = file.seek(0, os.SEEK_END)
        start, stop = _wrapped(file, size)
        if not start:
            return _own_layout(file)
    with part_of(source, Part(start, stop)).open() as file:
        inner = _own_layout(file)
    parts = tuple(
        replace(part, start=start + part.start, stop=start + part.stop if part.stop else stop)
        for part in inner.parts
    )
    declared = inner.declared_size and inner.declared_size + start
    padding = inner.padding + size - stop
    return inner._replace(size=size, parts=parts, padding=padding, declared_size=declared)


def _wrapped(file: BinaryIO, size: int) -> tuple[int, int]:
    """Where the file lies, if it was uploaded as a whole form, or is an MP4 after an MP3's tag."""
    if form := _FORM.match(read_at(file, 0, HEAD)):
        tail = read_tail(file, size, HEAD)
        at = tail.find(b"\r\n" + form[1], max(form.end() - (size - len(tail)), 0))
        return form.end(), size if at < 0 else size - len(tail) + at
    start = after_tags(file, 0)
    return start * (read_at(file, start + 4, 4) in _FIRST_BOXES), size


def _own_layout(file: BinaryIO) -> Layout:
    head, size = read_at(file, 0, HEAD), file.seek(0, os.SEEK_END)
    layout = _layout(file, size, head)
    if layout.ending != "cut" or is_raw_audio(file):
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
    if head.startswith(_REAL_MEDIA):
        return Layout(size, parts_from(list(find_all(file, _REAL_MEDIA, 0))))
    if head.startswith(b"GIF8"):
        return _gif(file, size)
    return audio_layout(file, size, head) or Layout(size, ending=_ending(file, size, head))


def _sizes_before_text(file: BinaryIO, size: int) -> range:
    """Where a file may have ended before an uploader added lines, such as a form's boundary."""
    tail = read_tail(file, size, HEAD)
    text = tail[len(tail.rstrip(_TEXT)) :]
    start = size - len(text)
    return range(start, start + min(text.rfind(b"\n") + 1, _OWN_TEXT))


def _unpadded_sizes(file: BinaryIO, size: int, head: bytes) -> range:
    """Where a file that ends in zeros may have ended before they were added."""
    end, own = before_zeros(file, size), OWN_ZEROS
    if form := _transport_form(head):
        length, sync = form
        last = read_tail(file, end, (end - 1) % length + 1)[sync:]
        # A download stops after whole blocks. So does a Blu-ray file, but it fills the last.
        if not (end % TRANSFER_BLOCK or last.startswith(_NULL_PACKET)):
            return range(0)
        # Stuffing shows that a packet closes its frame, and audio frames often end in zeros.
        closes = _STUFFED.match(last) and len(last) > 5 + last[4] and size - end < _LARGEST_FILL
        own = length - 1 if closes else length - sync - _TS_BYTES
    return range(end, min(end + own + 1, size))


def _transport_form(head: bytes) -> tuple[int, int] | None:
    return next(((n, at) for n, at in _TS_PACKETS if head[at : 4 * n : n] == b"GGGG"), None)


def _mp4(file: BinaryIO, size: int) -> Layout:
    parts: list[Part] = []
    holes: list[tuple[int, int]] = []
    seen: set[bytes] = set()
    start = position = declared = 0
    stop: int | None = None
    fragment: int | None = None  # the start of a `moof` whose media has not come yet
    while position < size:
        length, kind, wide = struct.unpack(">I4sQ", read_at(file, position, 16).ljust(16, b"\0"))
        length = wide if length == 1 else length or size - position
        if kind == b"ftyp" and b"moov" in seen:
            parts.append(Part(start, position, tuple(holes)))
            start, holes, seen = position, [], set()
        fits = position + length <= size
        if length >= 8 and BOX_NAME.fullmatch(kind) and fits:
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
            resumed = next(find_all(file, _FRAGMENT, position + 20), None)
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
        head = read_at(file, starts[-1], HEAD)
        segment = _element(head, head.find(_SEGMENT)) if _SEGMENT in head else None
        if not segment or not segment[2]:
            ending = _last_cluster(file, size)
            break
        end = starts[-1] + segment[1] + segment[2]
        if end >= size or read_at(file, end, len(_EBML)) != _EBML:
            ending = "cut" if end > size else "whole"
            break
        starts.append(end)
    return Layout(size, parts_from(starts), ending, header_size=_first_cluster(file, size))


def _first_cluster(file: BinaryIO, size: int) -> int:
    position = 0
    while (element := _element(read_at(file, position, 16), 0)) and element[0] != _CLUSTER:
        kind, content, length = element
        position = min(size, position + content + (0 if kind == _SEGMENT else length or 0))
    return position


def _last_cluster(file: BinaryIO, size: int) -> Ending:
    """A live recording declares no size, but each of its blocks does."""
    tail = read_tail(file, size, _LARGEST_CLUSTER)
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
    for position in find_all(file, _OGG_FIRST_PAGE, 0):
        if position != end:
            starts.append(position)
        end = position + _page_end(read_at(file, position, 27 + 255), 0)
    tail = read_tail(file, size, _LARGEST_PACKET)
    at = tail.rfind(_OGG_PAGE)
    whole = at >= 0 and _page_end(tail, at) <= len(tail) and tail[at + 5] & _OGG_LAST_PAGE
    # The pages of the headers have the time zero, or none where no packet ends on them.
    header_size = 0
    while (page := read_at(file, header_size, 27 + 255)).startswith(_OGG_PAGE):
        if page[6:14].strip(b"\0\xff"):
            break
        header_size += _page_end(page, 0)
    return Layout(size, parts_from(starts), "whole" if whole else "cut", header_size=header_size)


def _flv(file: BinaryIO, size: int) -> Layout:
    def declared_end(start: int) -> float:
        _, found, value = read_at(file, start, HEAD).partition(b"\x08filesize\0")
        return start + (struct.unpack_from(">d", value)[0] if found and len(value) >= 8 else 0)

    starts = [0]
    if declared_end(0) != size:
        starts += (
            at for at in find_all(file, _FLV, 1) if read_at(file, at + 5, 8) == _FLV_HEADER_END
        )
    if (end := declared_end(starts[-1])) >= size:
        return Layout(size, parts_from(starts), "cut" if end > size else "whole")
    # Each tag is followed by its size, which its header has too.
    length = int.from_bytes(read_at(file, size - 4, 4))
    stated = int.from_bytes(read_at(file, size - 3 - length, 3)) + 11
    return Layout(size, parts_from(starts), "open" if length == stated else "cut")


def _mxf(file: BinaryIO, size: int) -> Layout:
    """A closed file's header gives the place of its footer, so only that is searched."""
    starts = [0]
    while len(pack := read_at(file, starts[-1] + 16, 48)) == 48:
        fields = pack[1 + (pack[0] - 0x80 if pack[0] > 0x80 else 0) :]
        footer = min(int.from_bytes(fields[24:32]), size)
        if not (start := footer and next(find_all(file, _MXF_HEADER, starts[-1] + footer), 0)):
            break
        starts.append(start)
    return Layout(size, parts_from(starts))


def _gif(file: BinaryIO, size: int) -> Layout:
    """FFmpeg shows what there is of a picture that is cut off, so the part ends before that."""

    def palette_size(position: int) -> int:
        flags = int.from_bytes(read_at(file, position, 1))
        return (6 << (flags & 7)) * (flags >> 7)

    whole = position = 13 + palette_size(10)
    while (kind := read_at(file, position, 1)) in (b"!", b","):
        file.seek(position + (2 if kind == b"!" else 11 + palette_size(position + 9)))
        while (length := file.read(1)) > b"\0":
            file.read(length[0])
        position = file.tell()
        # Zeros end its blocks as well, so only what follows shows that the picture was whole.
        if kind == b"," and length and read_at(file, position, 2) != bytes(2):
            whole = position
        if re.match(b"\0[!,;]", read_at(file, position, 2)):
            position += 1  # some encoders end their blocks twice
    if kind == b";" or whole == size:
        return Layout(size, ending="whole")
    return Layout(size, (Part(0, whole),), "cut")


def is_padding(source: Source, position: int) -> bool:
    """Whether an MPEG transport or program stream is intact there, and so only holds a bit rate."""
    with source.open() as file:
        data = read_at(file, position - HEAD // 2, HEAD)
    synced = (data[at::length] for length, _ in _TS_PACKETS for at in range(length))
    return b"\0\0\x01\xbe" in data or any(each and not each.strip(b"G") for each in synced)


def _ending(file: BinaryIO, size: int, head: bytes) -> Ending:
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        position = 0
        while (header := read_at(file, position, 8)).startswith(b"RIFF"):
            length = int.from_bytes(header[4:], "little")
            if length in (0, 2**32 - 1):
                return "unknown"  # never closed
            position += 8 + length
        return "cut" if position > size else "whole"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "cut" if int.from_bytes(head[4:8], "little") > size else "whole"
    if head.startswith(_PNG) and b"acTL" in head:  # it is animated
        position = 8
        while (header := read_at(file, position, 8))[4:].isalpha() and header[4:] != b"IEND":
            position += 12 + int.from_bytes(header[:4])
        return "whole" if header[4:] == b"IEND" else "cut"
    if head.startswith(b"FWS"):  # an SWF file that is not compressed
        declared = int.from_bytes(head[4:8], "little")
        return "cut" if size < declared != _OPEN_ENDED_SWF else "unknown"
    if y4m := _Y4M.match(head):
        second = next(find_all(file, b"FRAME\n", y4m.end() + 1), size)
        return "cut" if (size - y4m.end()) % (second - y4m.end()) else "open"
    if head.startswith(_DV):
        return "cut" if size % _DIF_SEQUENCE_BYTES else "open"
    if head.startswith(_NUT):  # it ends with its index, and then that index's length
        length = int.from_bytes(read_at(file, size - 12, 8))
        return "whole" if read_at(file, size - length, 8) == _NUT_INDEX else "cut"
    if head.startswith(b"\0\0\x01\xba"):
        tail = read_tail(file, size, _LARGEST_PACKET)
        ends = [found.end() + 2 + int.from_bytes(found[1]) for found in _PES_START.finditer(tail)]
        # Audio can hold what looks like a start code, so any packet that fits the end will do.
        fits = any(end <= len(tail) and len(tail[end:].rstrip(b"\0")) <= 4 for end in ends[-8:])
        return "open" if fits else "cut"
    if form := _transport_form(head):
        length, sync = form
        return "open" if read_tail(file, size, 2 * length)[sync::length] == b"GG" else "cut"
    return "unknown"
