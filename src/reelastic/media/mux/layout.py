"""Where an output is cut, and where things lie in the files that a muxer wrote."""

import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from reelastic.media.mux.feeds import Packet, Programme
from reelastic.spec.rendition import Segment
from reelastic.spec.streaming import Streaming

SHORTEST_AUDIO = Fraction(1, 10)  # less than this stays with the segment or fragment before


class Written(NamedTuple):
    paths: Sequence[Path]
    segments: tuple[Segment, ...] = ()
    keyframes: tuple[Segment, ...] = ()
    init: Path | None = None
    timescale: int = 0
    header_size: int = 0
    index_size: int = 0
    video_fragments: tuple[tuple[int, int], ...] = ()  # in Smooth
    audio_fragments: tuple[tuple[int, int], ...] = ()


class Mark(NamedTuple):
    """A segment or keyframe whose duration is not yet known."""

    start: Fraction
    offset: int
    size: int


def timed(marks: Sequence[Mark], end: Fraction) -> tuple[Segment, ...]:
    """Each lasts until the next."""
    stops = [*(mark.start for mark in marks[1:]), end]
    return tuple(
        Segment(mark.start, stop - mark.start, mark.offset, mark.size)
        for mark, stop in zip(marks, stops, strict=False)
    )


def exact_time(packet: Packet) -> Fraction:
    return Fraction((packet.pts or 0) * packet.time_base.numerator, packet.time_base.denominator)


def segment_starts(programme: Programme, streaming: Streaming) -> Sequence[Fraction]:
    """Audio alone is cut at the first packet from each of these."""
    length = streaming.segment_duration
    assert length
    if programme.video:
        encode = programme.video.encode
        starts = [frame / encode.rate for frame in encode.segment_starts()]
    else:
        count = math.ceil((programme.duration - SHORTEST_AUDIO) / length)
        starts = [number * length for number in range(max(count, 1))]
    return streaming.without_short_last(starts, programme.duration)
