"""What a file's bytes tell that demuxers do not: where joined files meet, and how the last ends."""

import os
import re
import struct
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
_PES_START = re.compile(rb"\x00\x00\x01[\xbb-\xef](?=(..))", re.DOTALL)


class Layout(NamedTuple):
    size: int
    parts: tuple[Part, ...] = (Part(),)
    ending: Ending = "unknown"
    # For an MP4 that is cut off: how many bytes its boxes declare.
    declared_size: int = 0
    fragmented: bool = False


def layout_of(source: Source) -> Layout:
    with source.open() as file:
        head, size = file.read(_HEAD), file.seek(0, os.SEEK_END)
        if head[4:8] in _FIRST_BOXES:
            return _mp4(file, size)
        if head.startswith(_EBML):
            return _matroska(file, size)
        if head.startswith(_OGG_PAGE):
            return _ogg(file, size)
        if head.startswith(_FLV):
            return _flv(file, size)
        if head.startswith(b"fLaC"):
            later = (at for at in _find(file, b"fLaC", 1) if _read(file, at + 5, 3) == _STREAMINFO)
            return Layout(size, _parts([0, *later]))
        if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
            return _wave(file, size)
        return Layout(size, ending=_ending(file, size, head))


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(count)


def _find(file: BinaryIO, pattern: bytes, position: int) -> Iterator[int]:
    while len(block := _read(file, position, _BLOCK + len(pattern) - 1)) >= len(pattern):
        yield from (position + found.start() for found in re.finditer(re.escape(pattern), block))
        position += _BLOCK


def _parts(starts: list[int]) -> tuple[Part, ...]:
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
            return Layout(size, _parts(starts), _last_cluster(file, size))
        end = starts[-1] + segment[1] + segment[2]
        if end >= size or _read(file, end, len(_EBML)) != _EBML:
            return Layout(size, _parts(starts), "cut" if end > size else "whole")
        starts.append(end)


def _last_cluster(file: BinaryIO, size: int) -> Ending:
    """A live recording declares no size, but each of its blocks does."""
    tail = _read(file, size - _LARGEST_CLUSTER, _LARGEST_CLUSTER)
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
    tail = _read(file, size - _LARGEST_PACKET, _LARGEST_PACKET)
    at = tail.rfind(_OGG_PAGE)
    whole = at >= 0 and _page_end(tail, at) <= len(tail) and tail[at + 5] & _OGG_LAST_PAGE
    return Layout(size, _parts(starts), "whole" if whole else "cut")


def _flv(file: BinaryIO, size: int) -> Layout:
    def declared_end(start: int) -> float:
        _, found, value = _read(file, start, _HEAD).partition(b"\x08filesize\0")
        return start + (struct.unpack_from(">d", value)[0] if found and len(value) >= 8 else 0)

    starts = [0]
    if declared_end(0) != size:
        starts += (at for at in _find(file, _FLV, 1) if _read(file, at + 5, 8) == _FLV_HEADER_END)
    if (end := declared_end(starts[-1])) >= size:
        return Layout(size, _parts(starts), "cut" if end > size else "whole")
    # Each tag is followed by its size, which its header has too.
    length = int.from_bytes(_read(file, size - 4, 4))
    stated = int.from_bytes(_read(file, size - 3 - length, 3)) + 11
    return Layout(size, _parts(starts), "open" if length == stated else "cut")


def _wave(file: BinaryIO, size: int) -> Layout:
    starts = [0]
    while True:
        end = starts[-1] + 8 + int.from_bytes(_read(file, starts[-1] + 4, 4), "little")
        if end >= size or _read(file, end, 4) != b"RIFF":
            return Layout(size, _parts(starts))
        starts.append(end)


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
    if head.startswith(b"\0\0\x01\xba"):
        tail = _read(file, size - _LARGEST_PACKET, _LARGEST_PACKET)
        ends = [found.end() + 2 + int.from_bytes(found[1]) for found in _PES_START.finditer(tail)]
        # Audio can hold what looks like a start code, so any packet that fits the end will do.
        fits = any(end <= len(tail) and len(tail[end:].rstrip(b"\0")) <= 4 for end in ends[-8:])
        return "open" if fits else "cut"
    for length, sync in _TS_PACKETS:
        if head[sync : 4 * length : length] == b"GGGG":
            last = _read(file, size - 2 * length, 2 * length)
            return "open" if last[sync::length] == b"GG" else "cut"
    return "unknown"
