"""Finds by how much FFmpeg stamps the video of a fragmented MP4 too late.

CMAF, Smooth Streaming and OBS let composition offsets be negative. FFmpeg then delays the pictures
until none is, and in fragments it does not take that delay back.
"""

import struct
from contextlib import suppress
from itertools import islice

from av.stream import Stream

from reelastic import boxes
from reelastic.spec.sources import Source

_FIRST_BOXES = 64  # among which each track has its first fragment
_LARGEST_HEADER = 2**22
_HAS_OFFSETS, _FIELDS = 0x800, 0xF05  # flags of a `trun`: its own fields and each sample's


def lag_of(source: Source, video: Stream, delay: int) -> int:
    """`delay` is FFmpeg's from decoding the first packet to showing it. Both are in ticks."""
    with source.open() as file, suppress(KeyError, IndexError, struct.error):
        for box in islice(boxes.scan(file), _FIRST_BOXES):
            if box.kind != b"moof" or box.end - box.body > _LARGEST_HEADER:
                continue
            for kind, traf in boxes.children(box.read(file)):
                if kind == b"traf" and (offset := _first_offset(traf, video.id)) is not None:
                    return max(delay - offset, 0)
    return 0


def _first_offset(traf: bytes, track: int) -> int | None:
    """The composition offset of the first sample, if the fragment has one of that track."""
    parts = dict(reversed(list(boxes.children(traf))))  # there may be several runs
    if b"trun" not in parts or int.from_bytes(parts[b"tfhd"][4:8]) != track:
        return None
    flags, count = struct.unpack_from(">II", trun := parts[b"trun"])
    if not count or not flags & _HAS_OFFSETS:
        return 0 if count else None
    # It is the last of the sample's fields, which have four bytes each.
    return int.from_bytes(trun[4 + 4 * (flags & _FIELDS).bit_count() :][:4], signed=True)
