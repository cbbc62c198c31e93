"""What a muxer calls to put captions into the file that it writes."""

import heapq
import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream

from reelastic.boxes import build
from reelastic.media.captions.a53 import with_cc_data
from reelastic.media.demux import Packet
from reelastic.spec.captions import (
    TX3G_ITALICS,
    TX3G_STYLE,
    TX3G_VERTICAL_PLACEMENT,
    CaptionTrack,
    Cue,
    FrameCaptions,
)
from reelastic.spec.facts import Size
from reelastic.spec.times import nearest

_MILLISECOND = Fraction(1, 1000)
_MAX_SAMPLE_BYTES = 0xFFFF
_FONT, _FONT_NAME = 1, b"Sans-Serif"
_CENTRE, _BOTTOM = 1, -1
_BLACK, _WHITE = 0x000000FF, 0xFFFFFFFF
_DEFAULT_FONT_SIZE = 16


def with_cea708(
    packets: Iterable[Packet], stream: Stream, captions: FrameCaptions | None
) -> Iterator[Packet]:
    """H.264, H.265 or MPEG-2 packets, each with the captions of the frame that it shows."""
    if captions is None:
        yield from packets
        return
    assert stream.codec_context is not None
    codec, extradata = stream.codec_context.name, stream.codec_context.extradata or b""
    for packet in packets:
        assert packet.pts is not None
        shown = packet.pts * packet.time_base
        cc_data = captions.busy.get(nearest(shown * captions.rate), captions.idle)
        captioned: Packet = av.Packet(with_cc_data(bytes(packet), codec, extradata, cc_data))
        captioned.stream = packet.stream
        captioned.time_base = packet.time_base
        captioned.pts, captioned.dts, captioned.duration = packet.pts, packet.dts, packet.duration
        captioned.is_keyframe = packet.is_keyframe
        yield captioned


def add_text_tracks(container: OutputContainer, tracks: Sequence[CaptionTrack]) -> Iterator[Packet]:
    """Adds the mov-text streams at once, and returns their packets in order of time."""
    video = container.streams.video[0].cctx
    picture = Size(round(video.width * float(video.sample_aspect_ratio or 1)), video.height)
    samples = []
    for track in tracks:
        layout = _Layout(picture if any(cue.top for cue in track.cues) else None)
        samples.append(_samples(_add_stream(container, track, layout), track, layout))
    return heapq.merge(*samples, key=lambda packet: packet.pts or 0)


class _Layout:
    """A track with no size is placed by the player. One with captions at the top covers the
    picture, with the proportions that QuickTime's File Format gives for vertical placement."""

    def __init__(self, picture: Size | None) -> None:
        self.picture = picture
        self._font_size = min(max(picture.height // 20, 1), 255) if picture else _DEFAULT_FONT_SIZE

    def description(self) -> bytes:
        flags = TX3G_VERTICAL_PLACEMENT if self.picture else 0
        fonts = build(b"ftab", struct.pack(">HHB", 1, _FONT, len(_FONT_NAME)), _FONT_NAME)
        start = struct.pack(">IbbI", flags, _CENTRE, _BOTTOM, _BLACK)
        return start + self._box(top=False) + self._style(0, 0, face=0) + fonts

    def sample(self, cue: Cue) -> bytes:
        text = cue.text.encode()[:_MAX_SAMPLE_BYTES].decode(errors="ignore")
        styles = [
            self._style(first, min(stop, len(text)), TX3G_ITALICS)
            for first, stop in cue.italics
            if first < len(text)
        ]
        sample = len(text.encode()).to_bytes(2) + text.encode()
        if styles:
            sample += build(b"styl", len(styles).to_bytes(2), *styles)
        return sample + build(b"tbox", self._box(top=True)) if cue.top else sample

    def _style(self, first: int, stop: int, face: int) -> bytes:
        return TX3G_STYLE.pack(first, stop, _FONT, face, self._font_size, _WHITE)

    def _box(self, top: bool) -> bytes:
        size = self.picture or Size(0, 0)
        height = size.height * 15 // 100
        above = 0 if top else size.height - height
        return struct.pack(">4H", above, 0, above + height, size.width)


def _add_stream(container: OutputContainer, track: CaptionTrack, layout: _Layout) -> SubtitleStream:
    # An encoder's stream would keep the encoder's own sample description; a copy of it takes ours.
    styled = av.CodecContext.create("subrip", "r")
    styled.open()
    with av.open(io.BytesIO(), "w", format="mp4") as scratch:
        template = scratch.add_stream("mov_text")
        template.cctx.subtitle_header = styled.subtitle_header
        template.cctx.time_base = _MILLISECOND
        if size := layout.picture:
            template.cctx.options = {"video_size": f"{size.width}x{size.height}"}
        scratch.start_encoding()
        stream = container.add_stream_from_template(template, opaque=True)
    stream.cctx.extradata = layout.description()
    stream.time_base = _MILLISECOND
    stream.metadata["language"] = track.language
    if track.label:
        stream.metadata["title"] = stream.metadata["handler_name"] = track.label
    return stream


def _samples(stream: SubtitleStream, track: CaptionTrack, layout: _Layout) -> Iterator[Packet]:
    """The muxer fills the gaps between them with empty ones."""
    for cue in track.cues:
        start, end = nearest(cue.start / _MILLISECOND), nearest(cue.end / _MILLISECOND)
        if end == start:
            continue
        packet: Packet = av.Packet(layout.sample(cue))
        packet.stream = stream
        packet.time_base = _MILLISECOND
        packet.pts = packet.dts = start
        packet.duration = end - start
        packet.is_keyframe = True
        yield packet
