"""Measures tracks from their packets, since what a file declares is often missing or wrong."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction

import av
from av.container import InputContainer

from reelastic.media.demux import Clock, Packet, is_numbered, read_packets, time_base
from reelastic.media.probing.truncation import falls_short

# Of a long file with an index, only the two ends are read.
_HEAD_PACKETS = 6000
_HEAD_BYTES = 4 * 2**20
_FEWEST_PACKETS = 300  # that tell a frame rate
_DEEPEST_REORDERING = 16
_TAIL_SECONDS = (1, 10, 100)  # tried in turn, as a track may end early
_INDEXED = ("mov", "matroska", "mxf", "wav")


@dataclass
class Extent:
    """What was seen of one track. Times are in its own ticks."""

    tick: Fraction
    numbered: bool  # its packets have no presentation times
    packets: int = 0
    bytes: int = 0
    ticks: int = 0  # the sum of the packets' durations
    untimed_ticks: int = 0  # likewise, of those that came without a time
    first: int | None = None
    last: int = 0
    last_end: int | None = None
    shown: bool = True  # whether the times are presentation times
    hidden: bool = False  # whether an edit list drops some packets
    _times: list[int] = field(default_factory=list)  # of the first packets
    longest_gop: int = 0
    _gop: int = 0

    def add(self, packet: Packet, in_head: bool = True) -> None:
        self._gop = 1 if packet.is_keyframe else self._gop + 1
        self.longest_gop = max(self.longest_gop, self._gop)
        if packet.is_discard:
            self.hidden = True
            return
        self.packets += 1
        self.bytes += packet.size
        self.ticks += packet.duration or 0
        shown = packet.pts is not None and not self.numbered
        time = packet.pts if shown else packet.dts
        if time is None:
            self.untimed_ticks += packet.duration or 0
            return
        if self.first is None:
            self.first, self.last, self.shown = time, time, shown
        self.first, self.last = min(self.first, time), max(self.last, time)
        end = time + (packet.duration or 0)
        self.last_end = end if self.last_end is None else max(self.last_end, end)
        if in_head and len(self._times) < _HEAD_PACKETS:
            self._times.append(time)

    @property
    def times(self) -> list[int]:
        """Of the first frames, without the gaps left where reading stopped among reordered ones."""
        times = sorted(self._times)
        stopped = len(times) < self.packets and len(times) > 2 * _DEEPEST_REORDERING
        return times[:-_DEEPEST_REORDERING] if stopped else times


@dataclass
class Scan:
    extents: dict[int, Extent]
    whole: bool  # every packet was seen
    jumped: bool

    @property
    def end(self) -> Fraction:
        """Of any track at all, since a file's stated length covers those not in use too."""
        ends = (e.last_end * e.tick for e in self.extents.values() if e.last_end is not None)
        return max(ends, default=Fraction(0))


def scan(container: InputContainer, tracks: Collection[int], whole: bool) -> Scan | None:
    """None if only the ends were to be read, and the last one could not be found."""
    name, streams = container.format.name.split(",")[0], container.streams
    extents = {
        stream.index: Extent(time_base(stream), is_numbered(stream))
        for stream in (*streams.video, *streams.audio, *streams.subtitles)
    }
    may_skip = name in _INDEXED and bool(container.duration) and not whole
    clock = Clock(container)

    def in_use(packet: Packet) -> bool:
        if packet.stream_index not in tracks:
            extents[packet.stream_index].add(packet)
        return packet.stream_index in tracks

    size = 0
    for count, packet in enumerate(clock.steady(filter(in_use, read_packets(container, extents)))):
        extents[packet.stream_index].add(packet)
        size += packet.size
        enough = count >= _HEAD_PACKETS or (size >= _HEAD_BYTES and count >= _FEWEST_PACKETS)
        if enough and may_skip and not clock.jumped:
            return _with_tail(container, tracks, Scan(extents, whole=False, jumped=False))
    return Scan(extents, whole=True, jumped=clock.jumped)


def _with_tail(container: InputContainer, tracks: Collection[int], found: Scan) -> Scan | None:
    stated = Fraction(container.duration or 0, av.time_base)
    for seconds in _TAIL_SECONDS:
        try:
            container.seek(int(max(stated - seconds, Fraction(0)) * av.time_base))
        except av.FFmpegError:
            return None
        seen = set()
        for packet in read_packets(container, found.extents):
            found.extents[packet.stream_index].add(packet, in_head=False)
            seen.add(packet.stream_index)
        if seen >= set(tracks) and not falls_short(stated, found.end):
            return found
    return None
