"""Reads what a file says of its tracks, and the first picture of each."""

from contextlib import suppress
from fractions import Fraction

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media.opening import open_media
from reelastic.media.probing.containers import unwrapped
from reelastic.media.probing.picture import fraction
from reelastic.spec.facts import Colour, Headers, Size, TrackHeader
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

_PACKETS = 200  # in which to find each video's first picture
_EBML_HEADER_BYTES = 64
_PCM_DEPTH = 16  # of what a lossy codec decodes to


def read_headers(source: Source) -> Headers:
    source = unwrapped(source)
    try:
        with open_media(source) as container:
            streams = [s for s in container.streams if not s.disposition & Disposition.attached_pic]
            pictures = _first_pictures(container, streams)
            return Headers(
                container=container.format.name,
                brand=_brand(source, container),
                duration=Fraction(container.duration, av.time_base) if container.duration else None,
                tracks=tuple(_track(s, pictures.get(s.index)) for s in streams),
            )
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        cause = "It is not a whole video or audio file in a known format."
        raise JobError(Fault.UNRECOGNISED, cause) from None


def _brand(source: Source, container: InputContainer) -> str:
    if container.format.name.startswith("matroska"):
        with source.open() as file:
            return "webm" if b"webm" in file.read(_EBML_HEADER_BYTES) else "matroska"
    return container.metadata.get("major_brand", "qt" * container.format.name.startswith("mov"))


def _first_pictures(container: InputContainer, streams: list[Stream]) -> dict[int, av.VideoFrame]:
    videos = [s for s in streams if isinstance(s, VideoStream) and s.cctx]
    pictures: dict[int, av.VideoFrame] = {}
    if not videos:
        return pictures
    with suppress(av.InvalidDataError, av.EOFError):
        for _, packet in zip(
            range(_PACKETS * len(videos)), container.demux(tuple(videos)), strict=False
        ):
            assert packet.stream
            if packet.stream.index not in pictures and (frames := packet.decode()):
                pictures[packet.stream.index] = frames[0]
            if len(pictures) == len(videos):
                break
    return pictures


def _track(stream: Stream, picture: av.VideoFrame | None) -> TrackHeader:
    context = stream.cctx
    tag = context.codec_tag if context and stream.type == "video" else ""
    track = TrackHeader(
        kind=stream.type if stream.type in ("video", "audio") else "data",
        index=stream.index,
        codec=context.codec.canonical_name if context else "",
        tag=tag if tag.isprintable() else "",
        language=stream.language,
        duration=(stream.duration or 0) * (fraction(stream.time_base) or Fraction(0)) or None,
        bit_rate=context.bit_rate or None if context else None,
    )
    if isinstance(stream, AudioStream) and stream.cctx:
        audio = stream.cctx
        exact = audio.format if audio.codec.lossless and not audio.codec.lossy else None
        stored = "".join(filter(str.isdigit, track.codec)) if track.codec.startswith("pcm") else ""
        return replace(
            track,
            channels=audio.channels,
            sample_rate=audio.sample_rate,
            bit_depth=int(stored) if stored else exact.bits if exact else _PCM_DEPTH,
            frame_rate=Fraction(audio.sample_rate, audio.frame_size) if audio.frame_size else None,
        )
    if isinstance(stream, VideoStream) and stream.cctx:
        video = stream.cctx
        return replace(
            track,
            size=Size(video.width, video.height),
            frame_rate=fraction(stream.average_rate) or fraction(stream.guessed_rate),
            pixel_aspect=fraction(stream.sample_aspect_ratio) or Fraction(1),
            pixel_format=video.pix_fmt or "",
            bit_depth=video.format.components[0].bits if video.format else None,
            colour=Colour(video.colorspace, video.color_primaries, video.color_trc),
            interlaced=bool(picture and picture.interlaced_frame),
            rotation=-picture.rotation % 360 if picture else 0,
        )
    return track
