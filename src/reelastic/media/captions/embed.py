"""What a muxer calls to put captions into the file that it writes."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream

from reelastic.media.captions.a53 import with_sei
from reelastic.media.demux import Packet
from reelastic.spec.captions import CaptionTrack, FrameCaptions
from reelastic.spec.times import nearest

_MILLISECOND = Fraction(1, 1000)
_MAX_SAMPLE_BYTES = 0xFFFF


def with_cea708(
    packets: Iterable[Packet], stream: Stream, captions: FrameCaptions | None
) -> Iterator[Packet]:
    """H.264 packets, as MP4 stores them, each with the captions of the frame that it shows."""
    if captions is None:
        yield from packets
        return
    assert stream.codec_context is not None and stream.codec_context.extradata
    length_size = (stream.codec_context.extradata[4] & 3) + 1
    for packet in packets:
        assert packet.pts is not None
        shown = packet.pts * packet.time_base
        cc_data = captions.busy.get(nearest(shown * captions.rate), captions.idle)
        captioned: Packet = av.Packet(with_sei(bytes(packet), length_size, cc_data))
        captioned.stream = packet.stream
        captioned.time_base = packet.time_base
        captioned.pts, captioned.dts, captioned.duration = packet.pts, packet.dts, packet.duration
        captioned.is_keyframe = packet.is_keyframe
        yield captioned


def add_text_tracks(container: OutputContainer, tracks: Sequence[CaptionTrack]) -> Iterator[Packet]:
    """Adds the mov-text streams at once, and returns their packets in order of time."""
    samples = [_samples(_add_stream(container, track), track) for track in tracks]
    return heapq.merge(*samples, key=lambda packet: packet.pts or 0)


def _add_stream(container: OutputContainer, track: CaptionTrack) -> SubtitleStream:
    # The encoder makes the sample description, and wants the default style of a decoder for it.
    styled = av.CodecContext.create("subrip", "r")
    styled.open()
    stream = container.add_stream("mov_text")
    stream.cctx.subtitle_header = styled.subtitle_header
    stream.time_base = stream.cctx.time_base = _MILLISECOND
    stream.metadata["language"] = track.language
    if track.label:
        stream.metadata["title"] = stream.metadata["handler_name"] = track.label
    return stream


def _samples(stream: SubtitleStream, track: CaptionTrack) -> Iterator[Packet]:
    """The muxer fills the gaps between them with empty ones."""
    for cue in track.cues:
        start, end = nearest(cue.start / _MILLISECOND), nearest(cue.end / _MILLISECOND)
        if end == start:
            continue
        text = cue.text.encode()[:_MAX_SAMPLE_BYTES].decode(errors="ignore").encode()
        packet: Packet = av.Packet(len(text).to_bytes(2) + text)
        packet.stream = stream
        packet.time_base = _MILLISECOND
        packet.pts = packet.dts = start
        packet.duration = end - start
        packet.is_keyframe = True
        yield packet
