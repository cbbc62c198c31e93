"""The tracks of an output on their way into a muxer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Generic, TypeAlias, TypeVar

import av
from av.stream import Stream

from reelastic.media.spherical import Spatial
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.failures import Fault, JobError

Packet: TypeAlias = "av.Packet[Any]"
EncodeT = TypeVar("EncodeT", bound=VideoEncode | AudioEncode, covariant=True)

_MP2_DELAY = 481  # samples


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
