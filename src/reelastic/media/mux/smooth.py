"""PIFF files for Smooth Streaming, whose players get the fragments but never the header."""

import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from reelastic import boxes
from reelastic.media.mux.feeds import Mark, Packet, Programme, Written, timed
from reelastic.media.mux.fragments import (
    cut_only_at,
    cutting_options,
    fragment_starts,
    read_fragments,
    verify_fragments,
)
from reelastic.media.mux.writer import write
from reelastic.spec.rendition import SMOOTH_TIMESCALE
from reelastic.spec.streaming import Streaming

_OPTIONS = {"movflags": "frag_keyframe+delay_moov", "use_editlist": "1"}


def write_smooth(programme: Programme, streaming: Streaming, path: Path) -> Written:
    runs = [_without_priming(feed.packets) for feed in programme.audio]
    if programme.video:
        frames = fragment_starts(programme.video.encode, streaming.fragment_duration)
        runs.insert(0, cut_only_at(frames, programme.video.packets))
    options = _OPTIONS | cutting_options(programme, streaming.segment_duration)
    write(path, "ismv", options, programme, runs)

    times: dict[int, list[tuple[int, int]]] = {}
    marks, counts, reordering = [], [], 0
    with path.open("r+b") as file:
        for fragment in read_fragments(file):
            start, duration = _time(fragment.traf)
            times.setdefault(fragment.run.track, []).append((start, duration))
            if fragment.run.track == 1:
                size = fragment.end - fragment.start
                marks.append(Mark(Fraction(start, SMOOTH_TIMESCALE), fragment.start, size))
                counts.append(len(fragment.run.sizes))
                reordering = max(reordering, -min(fragment.run.composition_offsets))
        if reordering:
            _start_edit_at(file, reordering)
    if programme.video:
        verify_fragments(programme.video.encode, frames, counts)
    return Written(
        [path],
        timed(marks, programme.duration),
        video_fragments=_abutting(times[1]) if programme.video else (),
        audio_fragments=_abutting(times[len(runs)]) if programme.audio else (),
    )


def _without_priming(packets: Iterable[Packet]) -> Iterator[Packet]:
    """Fragments cannot start before zero."""
    return (packet for packet in packets if (packet.pts or 0) >= 0)


def _time(traf: bytes) -> tuple[int, int]:
    tfxd = next(body for _, body in boxes.children(traf) if body.startswith(boxes.TFXD))
    return struct.unpack_from(">QQ", tfxd, len(boxes.TFXD) + 4)


def _abutting(times: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Players add up the lengths to name the next fragment, so rounding must leave no gaps."""
    stops = [*(start for start, _ in times[1:]), sum(times[-1])]
    return tuple((start, stop - start) for (start, _), stop in zip(times, stops, strict=True))


def _start_edit_at(file: BinaryIO, time: int) -> None:
    """Keeps the file itself in sync in players that are built on FFmpeg.

    B-frames have negative composition offsets here, and FFmpeg delays the whole track by the
    largest of them.
    """
    edits = boxes.locate(file, b"moov", b"trak", b"edts", b"elst")
    width = 8 if edits.read(file)[0] else 4
    file.seek(edits.body + 8 + width)
    file.write(time.to_bytes(width))
