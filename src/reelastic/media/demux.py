"""Reads an input's packets onto the timeline that probing found, and decodes them past damage."""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from reelastic.media.damage import Damage as Damage
from reelastic.media.damage import DecodeWatch, Holes
from reelastic.media.decoders import ADTS_SYNC, Decoder
from reelastic.media.late_tracks import Examined
from reelastic.media.opening import Opened, open_media, reopen_media
from reelastic.media.strays import Packet as Packet
from reelastic.media.strays import without_strays
from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source
from reelastic.spec.timing import Part, Shift, TrackKind

# These search about 64 kB for the next packet and then fail, but go on when asked again.
_RESYNCING = ("mpegts", "ogg")
_RESYNC_BYTES = 2**15
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)


def time_base(stream: Stream) -> Fraction:
    return Fraction(stream.time_base.numerator, stream.time_base.denominator)


def is_numbered(stream: Stream) -> bool:
    """AVI only numbers its pictures in decoding order, and FFmpeg's guess at their times wavers."""
    return stream.type == "video" and stream.container.format.name == "avi"


def stamp_of(frame: av.VideoFrame | av.AudioFrame, stream: Stream) -> int | None:
    if is_numbered(stream):
        return frame.dts
    return frame.pts if (stamp := frame.best_effort_timestamp) is None else stamp


class _PartReader(io.RawIOBase):
    """Shows a part as a file of its own, in which each hole is a `free` box.

    A stale length is shown as the largest, which FFmpeg takes for "up to the end".
    """

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file, self._part, self._position = file, part, 0
        self._size = (part.stop or file.seek(0, io.SEEK_END)) - part.start
        self._patches = [
            (start, (1).to_bytes(4) + b"free" + (stop - start).to_bytes(8))
            for start, stop in part.holes
        ]
        if part.stale_length:
            self._patches.append((part.stale_length, b"\xff" * 4))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._part.start + min(self._position, self._size))
        data = bytearray(self._file.read(max(0, min(len(buffer), self._size - self._position))))
        for start, patch in self._patches:
            for at, byte in enumerate(patch, start - self._position):
                if 0 <= at < len(data):
                    data[at] = byte
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


@dataclass(frozen=True)
class _PartSource:
    source: Source
    part: Part

    def open(self) -> BinaryIO:
        return io.BufferedReader(_PartReader(self.source.open(), self.part))


def part_of(source: Source, part: Part) -> Source:
    if isinstance(source, Examined):
        return replace(source, source=part_of(source.source, part))
    return source if part == Part() else _PartSource(source, part)


def open_first_part(source: Source, facts: MediaFacts) -> Opened:
    return open_media(part_of(source, facts.parts[0]), facts.container)


def _demux(container: InputContainer, streams: list[Stream]) -> Iterator[Packet]:
    retries = (container.size or 0) // _RESYNC_BYTES if container.format.name in _RESYNCING else 0
    repeating = [s.index for s in streams if s.name == "theora"]  # an empty packet repeats a frame
    for _ in range(retries + 1):
        try:
            for packet in container.demux(*streams):
                if packet.size or (packet.pts is not None and packet.stream_index in repeating):
                    yield packet
        except (av.InvalidDataError, av.PatchWelcomeError, av.BlockingIOError):
            continue
        except av.EOFError:
            pass
        except MemoryError:
            if container.format.name != "ivf":  # which asks for any size that a damaged frame has
                raise
        return


def position_of(packet: Packet) -> int | None:
    return packet.opaque if packet.pos is None and isinstance(packet.opaque, int) else packet.pos


def shown(packet: Packet) -> Packet:
    """Only a copy can lose the flag with which FFmpeg hides a packet's frame."""
    if not packet.is_discard:
        return packet
    copy: Packet = av.Packet(bytes(packet))
    copy.stream, copy.time_base, copy.opaque = packet.stream, packet.time_base, packet.pos
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    copy.is_keyframe = packet.is_keyframe
    return copy


def read_packets(
    container: InputContainer, indices: Collection[int], on_stray: Callable[[], None] | None = None
) -> Iterator[Packet]:
    """The packets of some streams, as far as they can be read, with stray timestamps mended."""
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in indices else Discard.all
    streams = [container.streams[index] for index in indices]
    timed = [s for s in streams if s.type in ("video", "audio") and not is_numbered(s)]
    packets = _demux(container, streams) if streams else iter(())
    if container.format.name.startswith("mov") and not any(s.frames for s in container.streams):
        # All its media is in fragments, which no edit list cuts. FFmpeg hides one whose clock has
        # gone back.
        packets = map(shown, packets)
    elif container.format.name == "aac":
        packets = following_on(map(_at_own_rate, packets))
    return without_strays(packets, timed, on_stray)


def _at_own_rate(packet: Packet) -> Packet:
    """Radio and podcasts splice ADTS streams, and FFmpeg times them all at the first one's rate."""
    header = bytes(memoryview(packet)[:7])
    is_adts = len(header) == 7 and ADTS_SYNC.match(header)
    if is_adts and (rate := header[2] >> 2 & 15) < len(_ADTS_RATES):
        samples = 1024 * (1 + (header[6] & 3))
        packet.duration = round(samples / _ADTS_RATES[rate] / float(packet.time_base))
    return packet


def following_on(packets: Iterable[Packet]) -> Iterator[Packet]:
    """Stamps each of an audio track's packets with the end of the one before."""
    end = None
    for packet in packets:
        packet.pts = packet.dts = (packet.pts or 0) if end is None else end
        end = packet.pts + (packet.duration or 0)
        yield packet


def offset_at(shift: Shift, time: float) -> float:
    steps = bisect_left(shift.steps, time, key=itemgetter(0))
    return shift.steps[steps - 1][1] if steps else shift.offset


def shifted(packets: Iterable[Packet], shifts: Sequence[Shift], part: Part) -> Iterator[Packet]:
    """A stream without shifts of its own, such as subtitles, follows the first that has some."""
    by_stream: dict[int, list[Shift]] = {}
    for shift in shifts:
        by_stream.setdefault(shift.stream, []).append(shift)
    positions: dict[int, int] = {}
    for packet in packets:
        is_guessed = packet.pts is None or (packet.stream and is_numbered(packet.stream))
        index, stamp = packet.stream_index, packet.dts if is_guessed else packet.pts
        if (position := position_of(packet)) is not None:
            positions[index] = position
        if stamp is not None:
            own, tick = by_stream.get(index) or by_stream[shifts[0].stream], float(packet.time_base)
            position = part.start + positions.get(index, 0)
            number = max(0, bisect_right(own, position, key=attrgetter("position")) - 1)
            ticks = round(offset_at(own[number], stamp * tick) / tick)
            if length := packet.duration:  # it may span a gap that is closed
                end = stamp + length
                packet.duration = max(
                    1, length + round(offset_at(own[number], end * tick) / tick) - ticks
                )
            packet.pts = None if packet.pts is None else packet.pts + ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
        yield packet


def _timed(
    container: InputContainer, part: Part, facts: MediaFacts, indices: Collection[int]
) -> Iterator[Packet]:
    packets = read_packets(container, [each for each in indices if each < len(container.streams)])
    return shifted(packets, facts.shifts, part) if facts.shifts else packets


def input_packets(
    source: Source, facts: MediaFacts, indices: Collection[int]
) -> Generator[Packet, None, None]:
    """The packets of some streams from start to end, with the times that probing saw."""
    for part in facts.parts:
        with reopen_media(part_of(source, part), facts.container) as container:
            yield from _timed(container, part, facts, indices)


def track_parts(
    source: Source,
    facts: MediaFacts,
    index: int,
    damage: Damage,
    seek: Callable[[InputContainer], None] | None = None,
) -> Generator[tuple[Stream, Iterator[Packet]], None, None]:
    """One track's stream and packets, for each part. Gives nothing if `seek` fails."""
    damage.origin = float(facts.origin)
    is_pcm = len(facts.parts) == 1 and any(track.codec.startswith("pcm_") for track in facts.audio)
    for part in facts.parts:
        with reopen_media(part_of(source, part), facts.container, is_pcm) as container:
            if index >= len(container.streams):
                continue
            try:
                if seek:
                    seek(container)
            except av.FFmpegError:
                return
            stream = container.streams[index]
            if not facts.scanned and facts.container.startswith("matroska"):
                yield stream, _watched(container, part, index, damage)
            elif not facts.scanned and facts.container == "flac":
                yield stream, _consecutive(read_packets(container, [index]), stream, damage)
            else:
                yield stream, _timed(container, part, facts, [index])


def _consecutive(packets: Iterable[Packet], stream: Stream, damage: Damage) -> Iterator[Packet]:
    """FLAC numbers its frames, so any gap is a hole that probing did not read."""
    tick, end = float(time_base(stream)), None
    for packet in packets:
        if (pts := packet.pts) is not None:
            if end is not None and pts > end:
                damage.add("audio", "lost", end * tick - damage.origin, pts * tick - damage.origin)
            end = pts + packet.duration if packet.duration else None
        yield packet


def _watched(container: InputContainer, part: Part, index: int, damage: Damage) -> Iterator[Packet]:
    """Looks for holes in what probing did not read. Matroska's demuxer reads every block anyway."""
    holes = Holes(container, [index], part)
    for packet in read_packets(container, range(len(container.streams))):
        holes.add(packet)
        while holes.losses:
            loss = holes.losses.pop()
            damage.add(loss.track, loss.kind, loss.start - damage.origin, loss.end - damage.origin)
        if packet.stream_index == index:
            yield packet


def decode(
    stream: Stream, packets: Iterable[Packet], damage: Damage, sought: bool = False
) -> Iterator[Any]:
    track: TrackKind = "video" if stream.type == "video" else "audio"
    watch = DecodeWatch(damage, track, float(time_base(stream)), not is_numbered(stream), sought)
    decoder = Decoder(stream, watch.changed)
    is_wma_pro, started = stream.name == "wmapro", False
    for packet in chain(packets, [None]):
        damage.packets += 1
        if packet is not None:
            if not packet.size:
                continue  # it would end the decoding
            watch.sent(packet)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            watch.failed(packet)
            continue
        if is_wma_pro and frames and packet is not None and packet.pts is not None:
            # Its decoder times no frame, and drops the first that it is given.
            dropped = 0 if started else Fraction(frames[0].samples, frames[0].sample_rate)
            frames[0].pts, started = packet.pts + round(dropped / time_base(stream)), True
        for frame in frames:
            watch.received(frame)
            yield frame
    watch.ended()
