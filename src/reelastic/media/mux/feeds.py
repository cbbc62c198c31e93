"""The tracks of an output on their way into a muxer: where they are cut, and where they landed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import av
from av.stream import Stream

from reelastic.media.spherical import Spatial
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import Segment
from reelastic.spec.streaming import Streaming

Packet: TypeAlias = "av.Packet[Any]"
EncodeT = TypeVar("EncodeT", bound=VideoEncode | AudioEncode, covariant=True)

_MP2_DELAY = 481  # samples

SHORTEST_AUDIO = Fraction(1, 10)  # less than this stays with the segment or fragment before


class Feed(Generic[EncodeT]):
    """One track's packets, measured as they are taken."""

    def __init__(
        self,
        encode: EncodeT,
        stream: Stream,
        packets: Iterable[Packet],
        spatial: Spatial | None = None,
    ) -> None:
        assert stream.codec_context
        self.encode = encode
        self.stream = stream
        self.spatial = spatial
        self.extradata = stream.codec_context.extradata or b""
        self.size = 0
        self.packets = self._measured(packets)

    def _measured(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        for packet in packets:
            self.size += packet.size
            yield packet


@dataclass(frozen=True)
class Programme:
    """Everything that goes into one output."""

    video: Feed[VideoEncode] | None
    audio: tuple[Feed[AudioEncode], ...]
    duration: Fraction
    text: tuple[CaptionTrack, ...] = ()

    @property
    def feeds(self) -> list[Feed[VideoEncode | AudioEncode]]:
        return [self.video, *self.audio] if self.video else [*self.audio]


def without_delay(packets: Iterable[Packet], encode: AudioEncode) -> Iterable[Packet]:
    """An MP2 file has nowhere to note its encoder's delay, as the other pieces do."""
    if encode.codec != "mp2":
        return packets
    return (_earlier(packet, _MP2_DELAY / encode.sample_rate) for packet in packets)


def _earlier(packet: Packet, seconds: float) -> Packet:
    packet.pts = packet.dts = round((shown_at(packet) - seconds) / float(packet.time_base))
    return packet


def shown_at(packet: Packet) -> float:
    return (packet.pts or 0) * float(packet.time_base)


def decoded_at(packet: Packet) -> float:
    return (packet.dts or 0) * float(packet.time_base)


def verify_keyframes(found: object, planned: object) -> None:
    if found != planned:
        raise JobError(
            Fault.INTERNAL, "The encoder did not put the keyframes where they were planned."
        )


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
