"""Picks each packet's decoder, where the one that FFmpeg gave its stream may be wrong."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import av
from av.stream import Stream

from reelastic.media.opening import BIG_ENDIAN, MAX_PIXELS
from reelastic.media.strays import Packet

ADTS_SYNC = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
# How a frame begins in a transport stream, for codecs that are decoded alike. H.264 and HEVC must
# have an access unit delimiter there, and MPEG-2 starts with a sequence header.
_DELIMITED = rb"[\x10\x30\x50\x70\x90\xb0\xd0\xf0]\0\0"
_HEAD_BYTES = 9  # the longest of them, after a zero
_BROADCAST = {
    "video": {
        ("mpeg2video", "mpeg1video"): re.compile(rb"\0\0\x01\xb3"),
        ("h264",): re.compile(rb"\0\0\x01\x09" + _DELIMITED),
        ("hevc",): re.compile(rb"\0\0\x01\x46\x01" + _DELIMITED),
    },
    "audio": {
        ("mp3", "mp2", "mp1"): re.compile(rb"\xff[\xf2-\xf7\xfa-\xff]"),
        ("aac",): ADTS_SYNC,
        ("aac_latm",): re.compile(rb"\x56[\xe0-\xff]"),
        ("eac3", "ac3"): re.compile(rb"\x0b\x77"),
    },
}


class Decoder:
    """Of one stream. A broadcast may change a track's codec, which only FFmpeg's parser follows."""

    def __init__(self, stream: Stream, on_change: Callable[[Packet | None], None]) -> None:
        """`on_change` is given the last packet before each change."""
        assert stream.cctx is not None
        self._stream, self._own = stream, stream.cctx
        self._on_change = on_change
        self._previous: Packet | None = None
        self._other: av.CodecContext | None = None  # in place of the stream's own
        self._held: list[Any] = []  # the last frames of the codec before
        self._codec = self._own.codec.canonical_name
        if not self._own.is_open:
            self._own.options = {"max_pixels": str(MAX_PIXELS)}
            if self._codec == "tta":  # any bytes decode, so only its checksums show damage
                self._own.options = {"err_detect": "crccheck+explode"}
        is_broadcast = stream.container.format.name == "mpegts"
        starts = _BROADCAST.get(self._own.type, {}) if is_broadcast else {}
        self._starts = starts if any(self._codec in codecs for codecs in starts) else {}
        if BIG_ENDIAN in stream.container.metadata and re.fullmatch("pcm_.*le", self._codec):
            self._use(self._codec.removesuffix("le") + "be")

    def decode(self, packet: Packet | None) -> list[Any]:
        if packet is not None and self._starts:
            self._previous = packet = self._follow(packet)
        frames, self._held = self._held + self._decode(packet), []
        return frames

    def _follow(self, packet: Packet) -> Packet:
        """Turns to the codec whose frame begins here, and gives the packet from there on."""
        # The new codec's parser leaves the end of the old one's last picture before its own first.
        # That is a keyframe, which may have the old one's timestamp.
        is_video, data = self._own.type == "video", memoryview(packet)
        head = data if packet.is_keyframe or packet.pts is None else data[:_HEAD_BYTES]
        for codecs, start in self._starts.items():
            find = start.search if is_video else start.match
            if self._codec not in codecs and (found := find(head)):
                with suppress(av.InvalidDataError):
                    self._held += self._decode(None)
                self._use(codecs[0])
                self._on_change(self._previous)
                is_joined = any(data[: found.start()])
                return av.Packet(bytes(data[found.start() :])) if is_joined else packet
        return packet

    def _decode(self, packet: Packet | None) -> list[Any]:
        own, other = self._own, self._other
        if other is None:
            return self._stream.decode(packet)
        frames: list[Any] = list(other.decode(packet))
        for frame in frames:
            frame.time_base = self._stream.time_base
        # Frames do not carry their pixels' shape, so callers ask the stream for it.
        if frames and isinstance(own, av.VideoCodecContext):
            assert isinstance(other, av.VideoCodecContext)
            own.sample_aspect_ratio = other.sample_aspect_ratio or av.AVRational(1, 1)
        return frames

    def _use(self, codec: str) -> None:
        own, other = self._own, av.CodecContext.create(codec, "r")
        other.options = {"max_pixels": str(MAX_PIXELS)}
        other.pkt_timebase = self._stream.time_base
        other.thread_type, other.thread_count = own.thread_type, own.thread_count
        if isinstance(own, av.AudioCodecContext) and codec.startswith("pcm_"):
            assert isinstance(other, av.AudioCodecContext)
            other.sample_rate, other.layout = own.sample_rate, own.layout
        self._codec, self._other = codec, other
