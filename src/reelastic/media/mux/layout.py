"""Where things lie in the files that a muxer wrote."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from reelastic.spec.rendition import Segment


class Written(NamedTuple):
    paths: Sequence[Path]
    segments: tuple[Segment, ...] = ()
    keyframes: tuple[Segment, ...] = ()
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
