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
_HAS_OFFSETS = 0x08  # in the third byte of a `trun`


def lag_of(source: Source, video: Stream, delay: int) -> int:
    """`delay` is FFmpeg's from decoding the first packet to showing it. Both are in ticks."""
    with source.open() as file, suppress(KeyError, IndexError, struct.error):
        for box in islice(boxes.scan(file), _FIRST_BOXES):
            if box.kind != b"moof" or box.end - box.body > _LARGEST_HEADER:
                continue
            for kind, traf in boxes.children(box.read(file)):
                runs = [body for name, body in boxes.children(traf) if name == b"trun"]
                if kind == b"traf" and len(runs) == 1 and runs[0][2] & _HAS_OFFSETS:
                    run = boxes.read_run(traf)
                    if run.track == video.id:
                        offsets = run.composition_offsets
                        return max(delay - offsets[0], 0) if min(offsets, default=0) < 0 else 0
    return 0
