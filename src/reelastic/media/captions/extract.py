"""Reads the captions inside an input, in one pass over its packets."""

import re
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import takewhile

import av
from av.container import InputContainer
from av.sidedata.sidedata import Type
from av.stream import DataStream, Stream
from av.subtitles.stream import SubtitleStream

from reelastic.media.captions.a53 import MARKERS, find_cc_data, without_padding
from reelastic.media.demux import Damage, Packet, input_packets, open_first_part
from reelastic.media.late_tracks import with_all_tracks
from reelastic.media.probing.tracks import is_forced, preference, title_of
from reelastic.media.video.decoding import decode_video
from reelastic.spec.captions import (
    MAX_TRACKS,
    TX3G_ALL_FORCED,
    UNDETERMINED,
    FoundCaptions,
    TextPacket,
    TextStream,
    too_many_tracks,
)
from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source

Pictures = list[tuple[Fraction, bytes]]

_TEXT_CODECS = {"mov_text", "subrip", "srt", "text", "webvtt", "ass", "ssa"}
_CEA608_TRACK = "cc_dec"  # QuickTime's closed captions; the demuxer gives them as triplets
_ANCILLARY = "smpte_436m_anc"  # where MXF keeps them
_INTERLEAVING = 30  # seconds by which a file's tracks may be stored apart

# MPEG-2 user data in the forms of DVD, SCTE 20 and Dish, which FFmpeg's decoder converts to A/53.
_OTHER_FORMS = re.compile(rb"\x00\x00\x01\xb2(?:CC\x01\xf8|\x03[\x01\x81]|\x05\x02)")
_SUBTITLE_CODEC_ID = re.compile(rb"\x86[\x81-\xfe](?=S_[A-Z]{3}|D_WEBVTT)")  # in Matroska
_CLUSTER, _TRACK_HEADER_BYTES = b"\x1f\x43\xb6\x75", 2**20
# These keep no presentation times, and FFmpeg may guess them in the order of decoding.
_UNTIMED = {"avi", "asf", "h264", "hevc", "mpegvideo"}


def find_captions(source: Source, facts: MediaFacts, until: Fraction) -> FoundCaptions:
    """Those up to `until` at least."""
    source = with_all_tracks(source, facts)
    with open_first_part(source, facts) as container:
        subtitles = sorted(container.streams.subtitles, key=preference)
        webvtt = _matroska_webvtt(source, container)
        texts = {
            s.index: _text_stream(s, webvtt.get(s.index))
            for s in subtitles
            if _codec(s) in _TEXT_CODECS or s.index in webvtt
        }
        if len(texts) > MAX_TRACKS:
            raise too_many_tracks(len(texts))
        closed: dict[int, Pictures] = {
            s.index: [] for s in container.streams if _codec(s) in (_CEA608_TRACK, _ANCILLARY)
        }
        codec = _codec(container.streams[facts.video.index]) if facts.video else ""
        scanner = _PictureScanner(codec, facts.container) if codec in MARKERS else None
        video = [facts.video.index] if facts.video and scanner else []
        damaged: list[Fraction] = []

        for packet, time in _packets(source, [*texts, *closed, *video], facts, until):
            if scanner and packet.stream_index in video:
                scanner.scan(packet, time)
            elif time is not None and packet.stream_index in closed:
                try:
                    closed[packet.stream_index].append((time, without_padding(_cc_data(packet))))
                except av.InvalidDataError:
                    damaged.append(time)
            elif time is not None:
                texts[packet.stream_index].packets.append(_text_packet(packet, time))
        listed = tuple(
            (s.index, "webvtt" if s.index in webvtt else _codec(s) or "unknown")
            for s in container.streams.subtitles
        )
        unsupported = tuple(
            (s.language or UNDETERMINED, _codec(s) or "unknown")
            for s in subtitles
            if s.index not in texts and s.index not in closed
        )

    pictures = scanner.pictures if scanner else []
    if scanner and scanner.needs_decoding:
        pictures = _decode_pictures(source, facts, until)
    carried = next(filter(None, [pictures, *closed.values()]), [])
    return FoundCaptions(
        tuple(texts.values()),
        unsupported,
        sorted(carried, key=lambda picture: picture[0]),
        [] if pictures else damaged,
        listed,
    )


def _codec(stream: Stream) -> str:
    if stream.codec_context is None:
        return (stream.name or "") if isinstance(stream, DataStream) else ""
    name = stream.codec_context.name
    return "av1" if name == "libdav1d" else name


def _packets(
    source: Source, indexes: list[int], facts: MediaFacts, until: Fraction
) -> Iterator[tuple[Packet, Fraction | None]]:
    """With their times. Where a recording's clock jumps, these are the ones that encoding sees."""
    if not indexes:
        return
    video = facts.video if facts.container not in _UNTIMED else None
    zeros = {video.index: facts.origin + video.lag} if video else {}
    with closing(input_packets(source, facts, indexes)) as packets:
        for packet in packets:
            zero = zeros.get(packet.stream_index, facts.origin)
            time = None if packet.pts is None else packet.pts * packet.time_base - zero
            if time is not None and time > until + _INTERLEAVING:
                return
            yield packet, time


def _matroska_webvtt(source: Source, container: InputContainer) -> dict[int, bytes]:
    """Tracks that FFmpeg cannot name, as mkvmerge writes them, each with the bytes after its ID."""
    subtitles = container.streams.subtitles
    if not container.format.name.startswith("matroska") or all(s.cctx for s in subtitles):
        return {}
    with source.open() as file:
        _, *entries = _SUBTITLE_CODEC_ID.split(file.read(_TRACK_HEADER_BYTES))
    return {
        stream.index: entry.partition(_CLUSTER)[0]
        for stream, entry in zip(subtitles, entries, strict=False)
        if entry.startswith(b"S_TEXT/WEBVTT") and not stream.cctx
    }


def _text_stream(stream: SubtitleStream, webvtt: bytes | None) -> TextStream:
    codec, header = ("webvtt", webvtt) if webvtt else (_codec(stream), stream.cctx.extradata or b"")
    flags = int.from_bytes(header[:4]) if codec == "mov_text" else 0  # FFmpeg passes over them
    return TextStream(
        index=stream.index,
        codec=codec,
        header=header,
        packets=[],
        language=stream.language or UNDETERMINED,
        label=title_of(stream),
        forced=is_forced(stream) or bool(flags & TX3G_ALL_FORCED),
    )


def _text_packet(packet: Packet, time: Fraction) -> TextPacket:
    settings = b""
    if packet.has_sidedata("webvtt_settings"):
        settings = bytes(packet.get_sidedata("webvtt_settings"))
    elif packet.has_sidedata("matroska_block_additional"):  # its ID, and then the first line
        settings = bytes(packet.get_sidedata("matroska_block_additional"))[8:].partition(b"\n")[0]
    duration = Fraction((packet.duration or 0) * packet.time_base)
    return TextPacket(time, duration, bytes(packet), settings.decode(errors="replace"))


def _cc_data(packet: Packet) -> bytes:
    if isinstance(packet.stream, SubtitleStream):
        return bytes(packet)
    unwrapper = av.BitStreamFilterContext("smpte436m_to_eia608", packet.stream)
    return b"".join(map(bytes, unwrapper.filter(packet)))


class _PictureScanner:
    """Takes caption data from packets, which is many times faster than decoding them."""

    def __init__(self, codec: str, container: str) -> None:
        self._timed = container not in _UNTIMED
        self._codec = codec
        # A broadcast may change its codec.
        self._markers = set(MARKERS.values()) if container == "mpegts" else {MARKERS[codec]}
        self.pictures: Pictures = []
        self.needs_decoding = False

    def scan(self, packet: Packet, time: Fraction | None) -> None:
        data = bytes(packet)
        found = b"".join(find_cc_data(data, marker) for marker in self._markers)
        if triplets := without_padding(found):
            if time is None or not self._timed:
                self.needs_decoding = True
            else:
                self.pictures.append((time, triplets))
        elif self._codec == "mpeg2video" and _OTHER_FORMS.search(data):
            self.needs_decoding = True


def _decode_pictures(source: Source, facts: MediaFacts, until: Fraction) -> Pictures:
    """For the rare files whose packets lack times or hold an older form of captions."""
    pictures: Pictures = []
    with closing(decode_video(source, facts, Fraction(0), 1, Damage())) as decoded:
        for frame, time, _ in takewhile(lambda picture: picture.time <= until, decoded):
            if Type.A53_CC in frame.side_data:
                pictures.append((time, without_padding(bytes(frame.side_data[Type.A53_CC]))))
    return pictures
