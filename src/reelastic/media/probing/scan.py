"""Measures tracks from their packets, since what a file declares is often missing or wrong."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction

import av
from av.container import InputContainer

from reelastic.media.demux import Clock, Packet, read_packets, time_base

# Of a long file with an index, only this many packets and the end are read.
_HEAD_PACKETS = 6000
_TAIL_SECONDS = 10
_INDEXED = ("mov", "matroska", "mxf", "wav")


@dataclass
class Extent:
    """What was seen of one track. Times are in its own ticks."""

    tick: Fraction
    packets: int = 0
    bytes: int = 0
    ticks: int = 0  # the sum of the packets' durations
    first: int | None = None
    last: int = 0
    last_end: int | None = None
    shown: bool = True  # whether the times are presentation times
    hidden: bool = False  # whether an edit list drops some packets
    times: list[int] = field(default_factory=list)  # of the first packets
    longest_gop: int = 0
    _gop: int = 0

    def add(self, packet: Packet) -> None:
        self._gop = 1 if packet.is_keyframe else self._gop + 1
        self.longest_gop = max(self.longest_gop, self._gop)
        if packet.is_discard:
            self.hidden = True
            return
        self.packets += 1
        self.bytes += packet.size
        self.ticks += packet.duration or 0
        time = packet.dts if packet.pts is None else packet.pts
        if time is None:
            return
        if self.first is None:
            self.first, self.last, self.shown = time, time, packet.pts is not None
        self.first, self.last = min(self.first, time), max(self.last, time)
        end = time + (packet.duration or 0)
        self.last_end = end if self.last_end is None else max(self.last_end, end)
        if len(self.times) < _HEAD_PACKETS:
            self.times.append(time)


@dataclass
class Scan:
    extents: dict[int, Extent]
    whole: bool  # every packet was seen
    jumped: bool
    end: Fraction  # of any track at all, subtitles too


def scan(container: InputContainer, tracks: Collection[int], whole: bool) -> Scan | None:
    """None if only the ends were to be read, and the last one could not be found."""
    texts = [stream.index for stream in container.streams.subtitles]
    extents = {i: Extent(time_base(container.streams[i])) for i in (*tracks, *texts)}
    indexed = container.format.name.split(",")[0] in _INDEXED and bool(container.duration)
    clock = Clock(container)

    def timed(packet: Packet) -> bool:
        if packet.stream_index in texts:
            extents[packet.stream_index].add(packet)
        return packet.stream_index in tracks

    complete = True
    for count, packet in enumerate(clock.steady(filter(timed, read_packets(container, extents)))):
        extents[packet.stream_index].add(packet)
        if count == _HEAD_PACKETS and indexed and not whole and not clock.jumped:
            complete = False
            break
    if not complete and not _read_tail(container, tracks, extents):
        return None
    ends = [e.last_end * e.tick for e in extents.values() if e.last_end is not None]
    return Scan(extents, complete, clock.jumped, max(ends, default=Fraction(0)))


def _read_tail(
    container: InputContainer, tracks: Collection[int], extents: dict[int, Extent]
) -> bool:
    try:
        container.seek(max(0, (container.duration or 0) - _TAIL_SECONDS * av.time_base))
    except av.FFmpegError:
        return False
    seen = set()
    for packet in read_packets(container, extents):
        extents[packet.stream_index].add(packet)
        seen.add(packet.stream_index)
    return seen >= set(tracks)
