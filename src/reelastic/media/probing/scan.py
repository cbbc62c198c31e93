"""Measures tracks from their packets, since what a file declares is often missing or wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise
from statistics import median

import av
from av.container import InputContainer
from av.stream import Stream

from reelastic.media import late_tracks
from reelastic.media.damage import Holes
from reelastic.media.demux import Packet, is_numbered, part_of, read_packets, shifted, time_base
from reelastic.media.opening import reopen_media
from reelastic.media.probing.clock import Clock, Jump, longest_pause
from reelastic.media.probing.containers import is_padding
from reelastic.media.probing.layout import Layout
from reelastic.media.strays import STEP
from reelastic.spec.sources import Source
from reelastic.spec.timing import Loss, Part, Shift

# Of a long file with an index, only the two ends are read.
_HEAD_PACKETS = 6000
_HEAD_BYTES = 4 * 2**20
_FEWEST_PACKETS = 300  # that tell a frame rate
_DEEPEST_REORDERING = 16
_MILLISECOND = Fraction(1, 1000)
_TAIL_SECONDS = (1, 10, 100)  # tried in turn, as a track may end early
_INDEXED = ("mov", "matroska", "mxf", "wav", "flac")  # FLAC numbers its frames
_INDEX_STRIDE = 8  # MP4 lists every frame, and a jump is longer than this many
_SIZED = ("aac", "avi", "mxf")  # each packet states its size, so a short one shows a cut
# These count from zero, so a late first packet after as many bytes is the end of a hole.
_FROM_ZERO = ("matroska", "flv", "flac", "ogg")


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
    _end_of_last: int = 0
    shown: bool = True  # whether the times are presentation times
    hidden: bool = False  # whether an edit list drops some packets
    _times: list[int] = field(default_factory=list)  # of the first packets
    longest_gop: int = 0
    shift: Shift | None = None  # of its first packets, which their times here include
    delay: int = 0  # from decoding its first packet to showing it
    lag: int = 0  # by which the demuxer stamps every packet too late
    first_position: int | None = None  # in its part
    last_position: int = 0
    _gop: int = 0
    # MPEG's streams need to stamp only some packets. From the first that lacks a stamp on:
    _steps: list[float] = field(default_factory=list)  # a packet's share, between two stamps
    _untimed: int = 0  # packets since the latest stamp
    _decoded: int | None = None  # its decoding time

    def add(self, packet: Packet, in_head: bool = True) -> None:
        self._gop = 1 if packet.is_keyframe else self._gop + 1
        self.longest_gop = max(self.longest_gop, self._gop)
        if packet.is_discard:
            self.hidden = True
            return
        if (position := packet.pos) is not None:
            self.last_position = position
            if self.first_position is None:
                self.first_position = position
        self.packets += 1
        self.bytes += packet.size
        length = packet.duration or 0
        if length == 1 and not self.ticks and self.tick == _MILLISECOND:
            length = 0  # FFmpeg's guess, where a codec states its clock in place of its rate
        self.ticks += length
        shown = packet.pts is not None and not self.numbered
        time = packet.pts if shown else packet.dts
        if time is None:
            self.untimed_ticks += length
            if self._decoded is not None and self.last_end is not None:
                self._untimed += 1
                step = median(self._steps[-5:] or [length])  # one of them may hold a pause
                self.last = max(self.last, round(self._decoded + self.delay + self._untimed * step))
                self.last_end = self._end_of_last = max(self.last_end, round(self.last + step))
            return
        decoded = time if packet.dts is None else packet.dts
        if self._decoded is not None and (self._untimed or self._steps):
            self._steps[_HEAD_PACKETS:] = [(decoded - self._decoded) / (self._untimed + 1)]
        self._decoded, self._untimed = decoded, 0
        if self.first is None:
            self.first, self.last, self.shown, self.delay = time, time, shown, time - decoded
        if packet.size:  # else it gives no frame
            self.first, self.last = min(self.first, time), max(self.last, time)
        end = time + length
        self._end_of_last = end if time == self.last else self._end_of_last
        self.last_end = end if self.last_end is None else max(self.last_end, end)
        if in_head and len(self._times) < _HEAD_PACKETS:
            self._times.append(time)

    def distrust_durations(self) -> None:
        """In MP4 a packet lasts until the next one's timestamp, even if that is a stray."""
        if self.first is not None:
            self.last_end = self._end_of_last
            self.ticks = min(self.ticks, self.last_end - self.first + self.untimed_ticks)

    @property
    def rises(self) -> bool:
        """Whether the first packets' times say that no frame is stored out of order."""
        is_timed = self.shown and not (self._untimed or self._steps)
        return is_timed and all(a < b for a, b in pairwise(self._times))

    @property
    def times(self) -> list[int]:
        """Of the first frames, without the gaps left where reading stopped among reordered ones."""
        if self._untimed or self._steps:
            step = median(self._steps or [self.ticks / self.packets])
            return [round(n * step) for n in range(min(self.packets, _HEAD_PACKETS))]
        times = sorted(self._times)
        stopped = len(times) < self.packets and len(times) > 2 * _DEEPEST_REORDERING
        return times[:-_DEEPEST_REORDERING] if stopped else times


@dataclass
class Scan:
    """Times are the file's own, with the shifts added."""

    extents: dict[int, Extent] = field(default_factory=dict)
    whole: bool = True  # every packet was seen
    parts: list[Part] = field(default_factory=list)  # those that can be read
    shifts: tuple[Shift, ...] = ()
    jumps: Sequence[Jump] = ()
    strays: bool = False
    guessed_seeks: bool = False  # the times of packets after a seek are only estimates
    losses: list[Loss] = field(default_factory=list)  # the holes that timestamps show
    # Other bytes that gave no packets, in seconds at the file's bit rate:
    skips: list[tuple[float, float]] = field(default_factory=list)  # where, and how long
    lost_start: float = 0  # before the first packet
    unread: float = 0  # after the last
    unread_bytes: int = 0
    ends_corrupt: bool = False  # the last packet is incomplete
    stamped_end: Fraction = Fraction(0)  # `end` without the shifts

    @property
    def end(self) -> Fraction:
        """Of any track at all, since a file's stated length covers those not in use too."""
        ends = (e.last_end * e.tick for e in self.extents.values() if e.last_end is not None)
        return max(ends, default=Fraction(0))

    @property
    def steady(self) -> bool:
        """Whether the file's timestamps can be used as they are."""
        return not (self.shifts or self.strays) and len(self.parts) == 1

    @property
    def seekable(self) -> bool:
        return self.steady and not self.guessed_seeks


def falls_short(declared: Fraction, found: Fraction) -> bool:
    return declared - found > max(Fraction(1, 2), min(declared / 100, Fraction(5)))


def scan(source: Source, demuxer: str, layout: Layout, tracks: Sequence[int], whole: bool) -> Scan:
    """Reads only the ends of a long file, unless `whole` or anything in them asks for more."""
    reading = _Reading(source, demuxer, layout, tracks)
    if not reading.run(whole):
        reading = _Reading(source, demuxer, layout, tracks)
        reading.run(whole=True)
    first = reading.found
    first.stamped_end = first.end
    if not (shifts := reading.clock.shifts(reading.holes)):
        return first
    again = _Reading(source, demuxer, layout, tracks, shifts)
    again.run(whole=True)
    found = again.found
    found.jumps, found.stamped_end = reading.clock.jumps, first.end
    # Where recordings meet, the second one's header is skipped, and their tracks end unevenly.
    joins = [jump.time for jump in found.jumps if jump.length < 0]
    found.losses = [
        loss
        for loss in found.losses
        if not any(join - STEP < loss.start and loss.end < join + STEP for join in joins)
    ]
    for shift in reversed(shifts):
        found.extents[shift.stream].shift = shift
    return found


class _Reading:
    """One pass over an input's parts."""

    def __init__(
        self,
        source: Source,
        demuxer: str,
        layout: Layout,
        tracks: Sequence[int],
        shifts: tuple[Shift, ...] = (),
    ) -> None:
        self._source, self._demuxer, self._layout, self._tracks = source, demuxer, layout, tracks
        self._format = demuxer.split(",")[0]
        self._kinds: dict[int, str] = {}
        self._byte_rate = 0.0
        self.found = Scan(shifts=shifts)
        self.holes: list[tuple[int, Loss]] = []  # each with a position just after it
        self.clock: Clock

    def run(self, whole: bool) -> bool:
        """False if only the ends were to be read, and that turned out not to be enough."""
        parts, found = self._layout.parts, self.found
        for part in parts:
            try:
                with reopen_media(part_of(self._source, part), self._demuxer) as container:
                    if not found.parts:
                        self._start(container)
                    elif not self._continues(container):
                        raise av.InvalidDataError(0, "other tracks")
                    found.parts.append(part)
                    self.clock.start_part(part.start)
                    indexed = self._format in _INDEXED and bool(container.duration)
                    may_stop = indexed and bool(self._tracks) and not whole and parts == (Part(),)
                    found.whole = self._read(container, part, may_stop)
                    found.guessed_seeks = self._format == "mxf" and _lacks_index(container)
                    if not found.whole:
                        trusted = self._is_regular(self.clock) and not found.guessed_seeks
                        return trusted and self._read_tail(container)
                    late_tracks.check(self._source, container)
            except (av.InvalidDataError, av.EOFError):
                if not found.parts:
                    raise
                self._left_unread(self._layout.size - part.start)
                break
        for extent in found.extents.values() if found.strays or found.shifts else ():
            extent.distrust_durations()
        return True

    def _start(self, container: InputContainer) -> None:
        streams = container.streams
        self._kinds = {index: streams[index].type for index in self._tracks}
        for stream in (*streams.video, *streams.audio, *streams.subtitles):
            self.found.extents[stream.index] = Extent(time_base(stream), is_numbered(stream))
        self.clock = self._new_clock(container)

    def _new_clock(self, container: InputContainer) -> Clock:
        streams = [*container.streams.video, *container.streams.audio]
        return Clock(streams, self._tracks, self._format)

    def _continues(self, container: InputContainer) -> bool:
        kinds = {stream.index: stream.type for stream in container.streams}
        shared = kinds.keys() & self._kinds.keys()
        return bool(shared) and all(kinds[index] == self._kinds[index] for index in shared)

    def _packets(self, container: InputContainer, part: Part) -> Iterator[Packet]:
        def on_stray() -> None:
            self.found.strays = True

        packets = read_packets(container, range(len(container.streams)), on_stray)
        if self._format == "ogg":
            packets = map(_without_padding, packets)
        return shifted(packets, self.found.shifts, part) if self.found.shifts else packets

    def _read(
        self, container: InputContainer, part: Part, may_stop: bool, tail: Clock | None = None
    ) -> bool:
        """Whether it came to the end."""
        found, clock, streams = self.found, tail or self.clock, container.streams
        pads = partial(is_padding, self._source) if self._format in ("mpegts", "mpeg") else None
        holes = Holes(container, [i for i in self._tracks if i < len(streams)], part, pads)
        # A later part may count in other ticks.
        rescaled = {
            index: av.AVRational(extent.tick.numerator, extent.tick.denominator)
            for index, extent in found.extents.items()
            if index < len(streams) and time_base(streams[index]) != extent.tick
        }
        count = size = known = 0
        packet = None
        for packet in self._packets(container, part):
            holes.add(packet)
            if len(holes.losses) > known:
                position = part.start + (packet.pos or holes.reach)
                self.holes += ((position, loss) for loss in holes.losses[known:])
                known = len(holes.losses)
            index = packet.stream_index
            if (extent := found.extents.get(index)) is None:
                continue
            if index in rescaled:
                packet.rescale_ts(rescaled[index])
            extent.add(packet, in_head=not tail)
            stamp = packet.dts if packet.pts is None or extent.numbered else packet.pts
            if stamp is not None and not packet.is_discard:
                clock.add(packet, stamp)
            if may_stop and index in self._kinds:
                count, size = count + 1, size + packet.size
                if count > _HEAD_PACKETS or (size >= _HEAD_BYTES and count > _FEWEST_PACKETS):
                    self._keep(holes, part)
                    return False
        self._keep(holes, None if tail else part)
        found.ends_corrupt = packet is not None and packet.is_corrupt and self._format in _SIZED
        end = (
            (part.stop or self._layout.size) if self._format == "mov" else part.start + holes.reach
        )
        self._left_unread(max(self._layout.size - self._layout.padding - end, 0))
        return True

    def _keep(self, holes: Holes, from_start_of: Part | None) -> None:
        found = self.found
        self._byte_rate = rate = self._byte_rate or holes.byte_rate
        found.losses += holes.losses + holes.dropouts
        found.skips += ((skip.time, skip.size / rate) for skip in holes.skips if rate)
        first = holes.first
        if from_start_of and not from_start_of.start and first and self._format in _FROM_ZERO:
            expected = first.time * rate
            unexplained = first.size - self._layout.header_size
            if first.time > 1 / 2 and expected / 4 < unexplained < expected * 4:
                found.lost_start = first.time

    def _left_unread(self, size: int) -> None:
        self.found.unread_bytes = size
        self.found.unread = size / self._byte_rate if self._byte_rate else 0

    def _is_regular(self, clock: Clock) -> bool:
        found = self.found
        return not (found.strays or found.losses or found.lost_start or clock.shifts([]))

    def _read_tail(self, container: InputContainer) -> bool:
        stated = Fraction(container.duration or 0, av.time_base)
        extents = [self.found.extents[index] for index in self._tracks]
        for seconds in _TAIL_SECONDS:
            try:
                container.seek(int(max(stated - seconds, Fraction(0)) * av.time_base))
            except av.FFmpegError:
                return False
            before, clock = [extent.packets for extent in extents], self._new_clock(container)
            self._read(container, Part(), False, clock)
            if not self._is_regular(clock):
                return False
            seen = all(extent.packets > had for extent, had in zip(extents, before, strict=True))
            if seen and not falls_short(stated, self.found.end):
                streams = [container.streams[each] for each in self._tracks]
                return self._format == "flac" or not _index_shows_jump(streams)
        return False


def _lacks_index(container: InputContainer) -> bool:
    """FFmpeg then seeks in MXF by the bit rate, and stamps what it finds with the time asked for.

    It counts whole seconds, so two seeks within the first one give the same packet two times.
    """
    found: list[Packet] = []
    for time in (0, av.time_base // 3):
        try:
            container.seek(time)
        except av.FFmpegError:
            return True
        found += islice(read_packets(container, range(len(container.streams))), 1)
    return any(one.pos == other.pos and one.dts != other.dts for one, other in pairwise(found))


def _without_padding(packet: Packet) -> Packet:
    """The length of a Vorbis stream's last packet includes samples that the decoder drops."""
    if packet.has_sidedata("skip_samples") and packet.stream and packet.stream.name == "vorbis":
        padding = int.from_bytes(bytes(packet.get_sidedata("skip_samples"))[4:8], "little")
        if packet.duration and padding < packet.duration:
            packet.duration -= padding
    return packet


def _index_shows_jump(streams: Sequence[Stream]) -> bool:
    """Whether the middle of a file may hold a jump of the clock, or a keyframe that is a stray."""
    is_mp4 = streams[0].container.format.name.startswith("mov")
    longest = longest_pause(len(streams))
    # Matroska's cues are for its first track; of the others FFmpeg lists only what it has read.
    for stream in streams if is_mp4 else streams[:1]:
        index, tick = stream.index_entries, float(stream.time_base)
        numbers = [*range(0, len(index) - 1, _INDEX_STRIDE if is_mp4 else 1), len(index) - 1]
        entries = [entry for n in numbers if n >= 0 and not (entry := index[n]).is_discard]
        steps = [(b.timestamp - a.timestamp) * tick for a, b in pairwise(entries)]
        if not steps:
            continue
        if min(steps) < 0 or (not is_mp4 and any(b.pos < a.pos for a, b in pairwise(entries))):
            return True
        # Video may pause, and in MP4 the audio's entries tell whether all did.
        telling = not is_mp4 or stream.type == "audio" or len(streams) == 1
        if telling and max(steps) > longest + median(steps):
            return True
    return False
