"""Reads the captions inside an input, in one pass over its packets."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import DataStream, Stream
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from reelastic.media.captions.a53 import MARKERS, without_padding
from reelastic.media.captions.pictures import PacketScanner, Pictures, decode_pictures
from reelastic.media.demux import Clock, Packet, read_packets
from reelastic.media.opening import open_media
from reelastic.spec.captions import (
    MAX_TRACKS,
    UNDETERMINED,
    CaptionTrack,
    Cue,
    FoundCaptions,
    too_many_tracks,
)
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

_TEXT_CODECS = {"mov_text", "subrip", "srt", "text", "webvtt", "ass", "ssa"}
_CEA608_TRACK = "cc_dec"  # QuickTime's closed captions; the demuxer gives them as triplets
_ANCILLARY = "smpte_436m_anc"  # where MXF keeps them
_INTERLEAVING = 30  # seconds by which a file's tracks may be stored apart


def find_captions(source: Source, facts: MediaFacts, until: Fraction) -> FoundCaptions:
    """Those up to `until` at least. Subtitles that are pictures are left out."""
    with open_media(source, facts.container) as container:
        subtitles = container.streams.subtitles
        cues: dict[int, list[Cue]] = {s.index: [] for s in subtitles if _codec(s) in _TEXT_CODECS}
        if len(cues) > MAX_TRACKS:
            raise too_many_tracks(len(cues))
        closed: dict[int, Pictures] = {
            s.index: [] for s in container.streams if _codec(s) in (_CEA608_TRACK, _ANCILLARY)
        }
        codec = _codec(container.streams[facts.video.index]) if facts.video else ""
        scanner = PacketScanner(codec, facts.container) if codec in MARKERS else None
        video = [facts.video.index] if facts.video and scanner else []

        for packet, time in _packets(container, [*cues, *closed, *video], facts, until):
            if scanner and packet.stream_index in video:
                scanner.scan(packet, time)
            elif time is not None and packet.stream_index in closed:
                closed[packet.stream_index].append((time, without_padding(_cc_data(packet, time))))
            elif time is not None:
                end = time + (packet.duration or 0) * packet.time_base
                cues[packet.stream_index].append(Cue(time, end, _text(packet, time)))
        tracks = tuple(_track(container.streams[index], cues[index]) for index in cues)

    pictures = scanner.pictures if scanner else []
    if scanner and scanner.needs_decoding:
        pictures = decode_pictures(source, facts, until)
    carried = next(filter(None, [pictures, *closed.values()]), [])
    return FoundCaptions(tracks, sorted(carried, key=lambda picture: picture[0]))


def _codec(stream: Stream) -> str:
    if stream.codec_context is None:
        return (stream.name or "") if isinstance(stream, DataStream) else ""
    name = stream.codec_context.name
    return "av1" if name == "libdav1d" else name


def _packets(
    container: InputContainer, indexes: list[int], facts: MediaFacts, until: Fraction
) -> Iterator[tuple[Packet, Fraction | None]]:
    """With their times. Where a recording's clock jumps, these are the ones that encoding sees."""
    if not indexes:
        return
    steadied = [] if facts.seekable else [t.index for t in (facts.video, *facts.audio) if t]
    clock = Clock(container)
    for packet in read_packets(container, {*indexes, *steadied}):
        if packet.stream_index in steadied:
            [packet] = clock.steady([packet])
        time = None if packet.pts is None else packet.pts * packet.time_base - facts.origin
        if time is not None and time > until + _INTERLEAVING:
            return
        if packet.stream_index in indexes:
            yield packet, time


def _text(packet: Packet, time: Fraction) -> str:
    stream = packet.stream
    assert isinstance(stream, SubtitleStream)
    try:
        if _codec(stream) == "mov_text":
            return _timed_text(bytes(packet))
        parts = (part for part in stream.decode(packet) if isinstance(part, AssSubtitle))
        return "\n".join(part.dialogue.decode() for part in parts)
    except (av.InvalidDataError, ValueError):
        raise _damaged(packet, time) from None


def _cc_data(packet: Packet, time: Fraction) -> bytes:
    if isinstance(packet.stream, SubtitleStream):
        return bytes(packet)
    try:
        unwrapper = av.BitStreamFilterContext("smpte436m_to_eia608", packet.stream)
        return b"".join(map(bytes, unwrapper.filter(packet)))
    except av.InvalidDataError:
        raise _damaged(packet, time) from None


def _damaged(packet: Packet, time: Fraction) -> JobError:
    return JobError(
        Fault.EMBEDDED_CAPTIONS_UNREADABLE,
        f"The caption at {float(time):.3f} seconds in stream {packet.stream_index} is damaged or "
        "not Unicode; use the merge policy Override to leave the input's own captions out.",
    )


def _timed_text(sample: bytes) -> str:
    """FFmpeg's decoder goes by way of ASS, in which braces and backslashes are markup."""
    length = int.from_bytes(sample[:2])
    if len(sample) < 2 + length:
        raise ValueError
    text = sample[2 : 2 + length]
    decoded = text.decode("utf-16" if text.startswith((b"\xfe\xff", b"\xff\xfe")) else "utf-8")
    return decoded.replace("\r", "\n")


def _track(stream: Stream, cues: list[Cue]) -> CaptionTrack:
    label = stream.metadata.get("title") or stream.metadata.get("name")
    return CaptionTrack(stream.language or UNDETERMINED, tuple(cues), label)
