"""Runs one muxer over the tracks of an output."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream
from av.video.reformatter import ColorRange

from reelastic.media.audio.writers import three_letter_code
from reelastic.media.captions.embed import add_text_tracks
from reelastic.media.mux.feeds import Feed, Packet, Programme, decoded_at
from reelastic.media.spherical import add_described_stream
from reelastic.media.video.encoders import prores
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.facts import HdrMetadata

TS_PACKET = 188


class Sink(Protocol):
    def write(self, data: bytes, /) -> int: ...


def write(
    target: Path | Sink,
    muxer: str,
    options: Mapping[str, str],
    programme: Programme,
    packets: Sequence[Iterable[Packet]] | None = None,
    ids: Sequence[int] = (),
) -> None:
    """Writes the whole programme, or just `packets`: a run for each of its feeds.

    `ids` are the tracks' PIDs in a transport stream.
    """
    if muxer == "mp4" and programme.video and programme.video.spatial:
        options = {**options, "strict": "unofficial"}
    with av.open(
        # The prefix keeps FFmpeg from taking a folder with a colon in its name for a protocol.
        f"file:{target}" if isinstance(target, Path) else target,
        "w",
        format=muxer,
        container_options=options,
        buffer_size=TS_PACKET * 1024,  # so that a sink gets whole transport packets
    ) as container:
        runs = packets or [feed.packets for feed in programme.feeds]
        tracks = [
            _sent_to(_add_stream(container, feed), run)
            for feed, run in zip(programme.feeds, runs, strict=True)
        ]
        for stream, pid in zip(container.streams, ids, strict=False):
            stream.id = pid
        if programme.text:
            tracks.append(add_text_tracks(container, programme.text))
        # In order of time, or the muxer would hold one track in memory while it awaits the next.
        for packet in heapq.merge(*tracks, key=decoded_at):
            container.mux_one(packet)


def _add_stream(container: OutputContainer, feed: Feed[Any]) -> Stream:
    stream: Stream
    if isinstance(feed.stream, av.VideoStream) and (
        feed.spatial or feed.encode.hdr_metadata != HdrMetadata()
    ):
        stream = add_described_stream(
            container, feed.stream, feed.spatial, feed.encode.hdr_metadata
        )
    else:
        stream = container.add_stream_from_template(feed.stream, opaque=True)
    if isinstance(stream, av.VideoStream):
        _describe_video(stream, feed.encode)
        if feed.encode.codec == "H.265" and container.format.name in ("mp4", "mov"):
            stream.cctx.codec_tag = "hvc1"  # Apple's players refuse hev1
        elif feed.encode.codec == "prores":
            stream.cctx.codec_tag = prores.TAGS[feed.encode.profile]
    else:
        _describe_audio(stream, feed.encode, container)
    return stream


def _describe_audio(stream: Stream, encode: AudioEncode, container: OutputContainer) -> None:
    if encode.language:
        stream.metadata["language"] = three_letter_code(encode.language)
    if encode.name:
        stream.metadata["title"] = encode.name
        if container.format.name in ("mp4", "mov"):
            stream.metadata["handler_name"] = encode.name  # which more players show
    if encode.pick == "all" and len(container.streams.audio) > 1:
        # Some players play every track that is marked as the default, all at once.
        stream.disposition &= ~Disposition.default
    if encode.role:
        stream.disposition |= Disposition[encode.role]
    if encode.role == "visual_impaired":
        stream.disposition |= Disposition.descriptions  # MP4 writes the role only for both


def _describe_video(stream: av.VideoStream, encode: VideoEncode) -> None:
    """Not every piece can hold these: VP8 in NUT has no place for its colours."""
    stream.time_base = 1 / encode.rate  # MXF takes its edit rate from this
    if encode.timecode_track:
        stream.cctx.framerate = encode.rate
        stream.metadata["timecode"] = str(encode.timecode_track)
    stream.cctx.sample_aspect_ratio = encode.pixel_aspect
    stream.cctx.colorspace = encode.colour_tags.matrix
    stream.cctx.color_primaries = encode.colour_tags.primaries
    stream.cctx.color_trc = encode.colour_tags.transfer
    stream.cctx.color_range = ColorRange.JPEG if encode.colour.full_range else ColorRange.MPEG


def _sent_to(stream: Stream, packets: Iterable[Packet]) -> Iterator[Packet]:
    for packet in packets:
        packet.stream = stream
        yield packet
