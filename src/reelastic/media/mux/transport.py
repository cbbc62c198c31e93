"""MPEG transport streams, whole or in HLS segments.

Each segment has a muxer of its own, so that its sound ends at the same instant in every
rendition, whatever the B-frame delay and bit rate. A player that switches then hears no gap.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import BinaryIO

from reelastic.media.mux.feeds import Packet, Programme, shown_at, verify_keyframes
from reelastic.media.mux.layout import Mark, Written, timed
from reelastic.media.mux.writer import TS_PACKET, write
from reelastic.spec.rendition import TS_ORIGIN

# The PIDs differ in their low byte, so that one column of bytes tells the packets apart.
_PAT, _PMT, _FIRST_TRACK = 0x00, 0xE0, 0xE1
_PID_HIGH, _UNIT_START = 0x01, 0x40

TS_OPTIONS = {
    "output_ts_offset": str(TS_ORIGIN / 90_000),
    "mpegts_copyts": "1",
    "max_delay": "700000",  # µs by which data arrives ahead of its time, as in the ffmpeg command
    "mpegts_pmt_start_pid": str(_PID_HIGH << 8 | _PMT),
    "mpegts_start_pid": str(_PID_HIGH << 8 | _FIRST_TRACK),
}
# Tables at the start of each segment and before each keyframe are enough.
_SEGMENT_OPTIONS = TS_OPTIONS | {"flush_packets": "0", "pat_period": "3600", "sdt_period": "3600"}
_SHORTEST_SOUND = Fraction(1, 10)  # less than this stays with the segment before


def write_segments(
    programme: Programme, length: Fraction, home: Path, *, one_file: bool
) -> Written:
    paths: list[Path] = []
    segments: list[Mark] = []
    keyframes: list[Mark] = []
    counters = [0] * 256
    for number, (start, runs) in enumerate(_cut(programme, length)):
        if not (one_file and paths):
            paths.append(home / f"{number:05}.ts")
        keys: dict[int, Fraction] = {}
        if programme.video:
            runs[0] = _noting_keyframes(runs[0], keys)
        with paths[-1].open("ab") as file:
            offset = file.tell()
            sink = _SegmentSink(file, counters)
            write(sink, "mpegts", _SEGMENT_OPTIONS, programme, runs)
            segments.append(Mark(start, offset, file.tell() - offset))
        counters = sink.next_counters()
        if programme.video:
            verify_keyframes(keys.get(0), start)
        if keys and one_file:
            keyframes += sink.locate(keys, offset)
    return Written(paths, timed(segments, programme.duration), timed(keyframes, programme.duration))


def _cut(
    programme: Programme, length: Fraction
) -> Iterator[tuple[Fraction, list[Iterable[Packet]]]]:
    """Each segment's start, and its packets for each track."""
    if not programme.video:
        count = math.ceil((programme.duration - _SHORTEST_SOUND) / length)
        for run in _runs(programme.audio[0].packets, [n * length for n in range(1, count)]):
            first = next(run)
            yield max(_exact_time(first), Fraction(0)), [chain([first], run)]
        return
    encode = programme.video.encode
    starts = [frame / encode.rate for frame in encode.segment_starts()]
    half_frame = 1 / (2 * encode.rate)
    tracks = [_runs(programme.video.packets, [start - half_frame for start in starts[1:]])]
    for feed in programme.audio:
        tracks.append(_runs(feed.packets, [start // length * length for start in starts[1:]]))
    for start, runs in zip(starts, zip_longest(*tracks, fillvalue=()), strict=True):
        yield start, list(runs)


def _runs(packets: Iterable[Packet], cuts: Sequence[Fraction]) -> Iterator[Iterator[Packet]]:
    times = [float(cut) for cut in cuts]
    return (run for _, run in groupby(packets, lambda p: bisect_right(times, shown_at(p))))


def _noting_keyframes(packets: Iterable[Packet], keys: dict[int, Fraction]) -> Iterator[Packet]:
    for number, packet in enumerate(packets):
        if packet.is_keyframe:
            keys[number] = _exact_time(packet)
        yield packet


def _exact_time(packet: Packet) -> Fraction:
    return Fraction((packet.pts or 0) * packet.time_base.numerator, packet.time_base.denominator)


class _SegmentSink:
    """Stores a segment, with its continuity counters carried on from the segment before."""

    def __init__(self, file: BinaryIO, counters: Sequence[int]) -> None:
        self._file = file
        self._counters = counters  # by the low byte of the PID
        self._flags = bytearray()  # the second and third byte of every packet
        self._pids = bytearray()

    def write(self, data: bytes) -> int:
        block, counters = bytearray(data), self._counters
        pids = block[2::TS_PACKET]
        self._flags += block[1::TS_PACKET]
        self._pids += pids
        if any(counters):
            block[3::TS_PACKET] = [
                byte & 0xF0 | (byte + counters[pid]) & 0x0F
                for pid, byte in zip(pids, block[3::TS_PACKET], strict=True)
            ]
        return self._file.write(block)

    def next_counters(self) -> list[int]:
        counters = list(self._counters)
        for pid in set(self._pids):
            counters[pid] = (counters[pid] + self._pids.count(pid)) % 16
        return counters

    def locate(self, keys: dict[int, Fraction], offset: int) -> Iterator[Mark]:
        """The bytes of the frames with these numbers, and of the tables just before each."""
        frames = [*self._frame_starts(), len(self._pids)]
        for number, time in keys.items():
            first = frames[number]
            stop = self._pids.rindex(_FIRST_TRACK, first, frames[number + 1]) + 1
            if self._pids.endswith(bytes([_PAT, _PMT]), 0, first):
                first -= 2
            yield Mark(time, offset + first * TS_PACKET, (stop - first) * TS_PACKET)

    def _frame_starts(self) -> Iterator[int]:
        position = -1
        while (position := self._flags.find(_UNIT_START | _PID_HIGH, position + 1)) >= 0:
            if self._pids[position] == _FIRST_TRACK:
                yield position
