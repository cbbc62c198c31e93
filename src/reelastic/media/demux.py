"""Reads a file's packets onto one steady timeline, and decodes them past damage."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from reelastic.media.opening import MAX_PIXELS
from reelastic.model.errors import JobError
from reelastic.model.facts import MediaFacts

Packet = av.Packet[Any]

_BACKWARD_JUMP = 0.5
_FORWARD_JUMP = 10.0  # the same bound as FFmpeg's own
_BROADCAST_FORMATS = ("mpegts", "mpeg")  # whose clocks may also jump forward


def time_base(stream: Stream) -> Fraction:
    return Fraction(stream.time_base.numerator, stream.time_base.denominator)


def read_packets(container: InputContainer, indices: Collection[int]) -> Iterator[Packet]:
    """The packets of some streams, up to the end or to a place that cannot be read."""
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in indices else Discard.all
    try:
        for packet in container.demux([container.streams[index] for index in indices]):
            if packet.size:
                yield packet
    except (av.InvalidDataError, av.EOFError):
        return  # whoever reads notices that the track ends early


class Clock:
    """Closes the jumps in a recording that was restarted, or put together from several."""

    def __init__(self, container: InputContainer) -> None:
        self._broadcast = container.format.name in _BROADCAST_FORMATS
        self._offsets = [0.0]  # one for each stretch between jumps, shared to keep tracks in sync
        self._stretch: dict[int, int] = {}
        self._reached: dict[int, float] = {}

    @property
    def jumped(self) -> bool:
        return len(self._offsets) > 1

    def steady(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        for packet in packets:
            if packet.dts is not None:
                self._shift(packet, packet.dts)
            yield packet

    def _shift(self, packet: Packet, dts: int) -> None:
        index, tick = packet.stream_index, float(packet.time_base)
        stretch = self._stretch.setdefault(index, len(self._offsets) - 1)
        time = dts * tick + self._offsets[stretch]
        if index in self._reached:
            front = max(self._reached.values())
            back = time < self._reached[index] - _BACKWARD_JUMP - (packet.duration or 0) * tick
            if back or (self._broadcast and time > front + _FORWARD_JUMP):
                stretch = self._stretch[index] = len(self._offsets) - 1
                if abs(dts * tick + self._offsets[stretch] - front) > 2 * _BACKWARD_JUMP + 1 or (
                    dts * tick + self._offsets[stretch] < self._reached[index] - _BACKWARD_JUMP
                ):
                    self._offsets.append(front - dts * tick)
                    stretch = self._stretch[index] = stretch + 1
        ticks = round(self._offsets[stretch] / tick)
        self._reached[index] = (dts + ticks + (packet.duration or 0)) * tick
        if ticks:
            packet.dts = dts + ticks
            if packet.pts is not None:
                packet.pts += ticks


def track_packets(container: InputContainer, facts: MediaFacts, index: int) -> Iterator[Packet]:
    """One track's packets, with the times that probing saw."""
    if facts.seekable:
        return read_packets(container, [index])
    tracks = [track.index for track in (facts.video, *facts.audio) if track]
    packets = Clock(container).steady(read_packets(container, tracks))
    return (packet for packet in packets if packet.stream_index == index)


@dataclass
class Damage:
    """Counts what would not decode."""

    packets: int = 0
    lost: int = 0
    concealed: int = 0

    def warning(self, track: str) -> str | None:
        """Raises when too much was lost to call the result the same film."""
        if self.lost > max(10, self.packets // 4):
            cause = f"{self.lost} of {self.packets} {track} packets are damaged; upload it again."
            raise JobError(4007, cause)
        if not (self.lost or self.concealed):
            return None
        return (
            f"Some {track} frames of the input file are damaged. "
            "Amazon Elastic Transcoder filled the gaps and created a full-length output file."
        )


def decode(stream: Stream, packets: Iterable[Packet], damage: Damage) -> Iterator[Any]:
    codec = stream.cctx
    assert codec is not None
    if not codec.is_open:
        codec.options = {"max_pixels": str(MAX_PIXELS)}

    def frames_of(packet: Packet | None) -> list[Any]:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            damage.lost += 1
            return []
        damage.concealed += sum(bool(f.is_corrupt or f.decode_error_flags) for f in frames)
        return frames

    for packet in packets:
        damage.packets += 1
        yield from frames_of(packet)
    yield from frames_of(None)
