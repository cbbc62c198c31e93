"""Reads a file's packets onto one steady timeline, and decodes them past damage."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from reelastic.media.opening import MAX_PIXELS
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError

Packet = av.Packet[Any]

_TOLERATED_LOSS = 2.0
_BACKWARD_JUMP = 0.5
_FORWARD_JUMP = 10.0  # the same bound as FFmpeg's own
_BROADCAST_FORMATS = ("mpegts", "mpeg")  # whose clocks may also jump forward


def time_base(stream: Stream) -> Fraction:
    return Fraction(stream.time_base.numerator, stream.time_base.denominator)


def is_numbered(stream: Stream) -> bool:
    """AVI only numbers its pictures in decoding order, and FFmpeg's guess at their times wavers."""
    return stream.type == "video" and stream.container.format.name == "avi"


def stamp_of(frame: av.VideoFrame | av.AudioFrame, stream: Stream) -> int | None:
    return frame.dts if is_numbered(stream) else frame.best_effort_timestamp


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
        name = container.format.name
        radio = name == "ogg" and not container.streams.video
        self._broadcast = radio or name in _BROADCAST_FORMATS
        self._offsets: dict[int, float] = {}  # by stream
        self._reached: dict[int, float] = {}
        self._latest_offset = 0.0
        self.jumped = False

    def steady(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        for packet in packets:
            if packet.dts is not None:
                self._shift(packet, packet.dts)
            yield packet

    def _shift(self, packet: Packet, dts: int) -> None:
        index, tick = packet.stream_index, float(packet.time_base)
        time, length = dts * tick, (packet.duration or 0) * tick
        offset = self._offsets.setdefault(index, self._latest_offset)
        # What an edit list hides overlaps in time with what it shows.
        shown = not packet.is_discard
        if shown and index in self._reached and not self._follows(index, time + offset + length):
            self.jumped = True
            # If another track has met this jump already, its offset keeps the two in sync.
            if not self._follows(index, time + self._latest_offset + length):
                self._latest_offset = max(self._reached.values()) - time
            offset = self._offsets[index] = self._latest_offset
        if shown:
            self._reached[index] = time + offset + length
        if ticks := round(offset / tick):
            packet.dts = dts + ticks
            if packet.pts is not None:
                packet.pts += ticks

    def _follows(self, index: int, end: float) -> bool:
        too_late = self._broadcast and end > max(self._reached.values()) + _FORWARD_JUMP
        return end >= self._reached[index] - _BACKWARD_JUMP and not too_late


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
            raise JobError(Fault.DAMAGED, cause)
        if not (self.lost or self.concealed):
            return None
        return (
            f"Some {track} frames of the input file are damaged. "
            "Amazon Elastic Transcoder filled the gaps and created a full-length output file."
        )


def check_end(track: str, reached: float, expected: float) -> None:
    """For a track that gave no more frames: filling a long rest would hide the loss."""
    if reached < expected - _TOLERATED_LOSS:
        raise JobError(
            Fault.DAMAGED, f"Its {track} cannot be read past {reached:.2f} s; upload it again."
        )


def decode(
    stream: Stream, packets: Iterable[Packet], damage: Damage, sought: bool = False
) -> Iterator[Any]:
    codec = stream.cctx
    assert codec is not None
    if not codec.is_open:
        codec.options = {"max_pixels": str(MAX_PIXELS)}
    started = False
    for packet in chain(packets, [None]):
        damage.packets += 1
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            # Before the first frame, packets refer to others that the cut or the seek left out.
            damage.lost += started
            damage.concealed += not (started or sought)
            continue
        for frame in frames:
            started = True
            damage.concealed += bool(frame.is_corrupt or frame.decode_error_flags)
            yield frame
