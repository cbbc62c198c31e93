"""Finds out what a file holds, with the request's overrides in place of what they replace."""

from fractions import Fraction

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media.demux import read_packets, time_base
from reelastic.media.opening import open_media
from reelastic.media.probing import picture, truncation
from reelastic.media.probing.rate import is_constant, measured_rate
from reelastic.media.probing.scan import Extent, Scan, scan
from reelastic.media.probing.tracks import Sampled, candidates, choose_tracks
from reelastic.model.errors import JobError
from reelastic.model.facts import AudioFacts, Copyable, MediaFacts, Size, VideoFacts
from reelastic.model.job import JobInput
from reelastic.model.sources import Source
from reelastic.model.times import parse_rate
from reelastic.settings import Settings

_DEMUXERS = {
    **dict.fromkeys(("3gp", "m4a", "mp4"), "mov"),
    **dict.fromkeys(("mkv", "webm"), "matroska"),
    **dict.fromkeys(("mpeg-ps", "vob"), "mpeg"),
    **dict.fromkeys(("mpeg-ts", "ts"), "mpegts"),
    "divx": "avi",
}
# These time few of their frames, and count the others from wherever reading began.
_UNSEEKABLE = ("mpeg", "mpegvideo", "m4v", "h263", "vc1", "av1", "obu", "gif", "apng")
_H264_PROFILES = {"Constrained Baseline": "baseline", "Main": "main", "High": "high"}


def probe(source: Source, request: JobInput, settings: Settings, copy: bool = False) -> MediaFacts:
    """`copy` also finds out what decides whether a stream can be copied."""
    named = _override(request.container)
    try:
        return _probe(source, _DEMUXERS.get(named or "", named), request, settings, copy)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
    truncation.check_boxes(source)
    if named:
        raise JobError(4000, f"It cannot be read as {named}; set the input's Container to auto.")
    raise JobError(4000, "It is not a video or audio file in a known format.")


def _override(value: str | None) -> str | None:
    return None if value == "auto" else value


def _probe(
    source: Source, demuxer: str | None, request: JobInput, settings: Settings, copy: bool
) -> MediaFacts:
    with open_media(source, demuxer) as container:
        if demuxer and not len(container.streams):
            raise av.InvalidDataError(0, "no streams")
        for stream in candidates(container, "video")[:1]:
            if isinstance(stream, VideoStream) and stream.cctx:
                _check_size(Size(stream.cctx.width, stream.cctx.height), settings)
        declared = truncation.declared_length(container, source)
        _check_duration(declared or Fraction(0), settings)
        video, audio = choose_tracks(container)
        tracks = [track for track in (video, *audio) if track]
        found = _scan(source, container, [track.stream.index for track in tracks], copy)
        for kind, chosen in (("video", video), ("audio", audio)):
            # Going on without a track that is there would lose it silently.
            if not chosen and _has_packets(source, container, kind):
                raise JobError(4007, f"None of its {kind} can be decoded; upload it again.")
        if not tracks:
            truncation.check_length(declared, Fraction(0))
            raise JobError(4007, "Its tracks are empty; upload it again.")
        timed = all(found.extents[track.stream.index].times for track in tracks)
        origin = min(map(_start, tracks))
        facts = MediaFacts(
            container=container.format.name,
            size=container.size or 0,
            origin=origin,
            seekable=timed and not found.jumped and container.format.name not in _UNSEEKABLE,
            video=_video(video, found, origin, request) if video else None,
            audio=tuple(_audio(track, found, origin) for track in audio),
        )
    truncation.check_length(declared, max(found.end, facts.duration))
    _check_duration(facts.duration, settings)
    if facts.video:
        _check_size(facts.video.coded, settings)
    if facts.duration <= 0:
        raise JobError(4007, "Its tracks have no length.")
    return facts


def _scan(source: Source, opened: InputContainer, tracks: list[int], whole: bool) -> Scan:
    for everything in (whole, True):
        with open_media(source, opened.format.name) as container:
            if found := scan(container, tracks, everything):
                return found
    raise AssertionError("a whole scan always has a result")


def _has_packets(source: Source, opened: InputContainer, kind: str) -> bool:
    """Some files only announce a track."""
    indices = [stream.index for stream in candidates(opened, kind)]
    if not indices:
        return False
    with open_media(source, opened.format.name) as container:
        return next(read_packets(container, indices), None) is not None


def _check_size(size: Size, settings: Settings) -> None:
    if max(size.width, size.height) > settings.max_input_side:
        cause = f"The limit is {settings.max_input_side} pixels each way."
        raise JobError(4001, cause, width=size.width, height=size.height)


def _check_duration(duration: Fraction, settings: Settings) -> None:
    if duration > settings.max_input_seconds:
        raise JobError(
            1000,
            f"The input file is {round(duration)} s long, and the limit is "
            f"{settings.max_input_seconds} s; divide it into shorter files.",
        )


def _start(track: Sampled) -> Fraction:
    stamp = track.frame.best_effort_timestamp
    return (track.stream.start_time or 0 if stamp is None else stamp) * time_base(track.stream)


def _length(track: Sampled, extent: Extent, unit: Fraction) -> Fraction:
    """`unit` is the length of a packet that states none."""
    if extent.first is None or extent.last_end is None:
        return extent.packets * unit
    start = _start(track) if extent.shown else extent.first * extent.tick
    end = extent.last_end * extent.tick + (0 if extent.ticks else unit)
    stream = track.stream
    if stream.container.format.name.startswith(("mov", "mp3")) and stream.duration:
        # An edit list, or the encoder's note of its padding, may end inside the last packet.
        stated = ((stream.start_time or 0) + stream.duration) * extent.tick
        if end - 4 * unit < stated < end:
            end = stated
    return max(end - start, Fraction(0))


def _bit_rate(extent: Extent, unit: Fraction) -> int:
    return int(extent.bytes * 8 / (extent.ticks * extent.tick or max(extent.packets, 1) * unit))


def _video(track: Sampled, found: Scan, origin: Fraction, request: JobInput) -> VideoFacts:
    stream, frame, extent = track.stream, track.frame, found.extents[track.stream.index]
    assert isinstance(stream, VideoStream) and isinstance(frame, av.VideoFrame)
    picture.check_dolby_vision(stream)
    coded = Size(frame.width, frame.height)
    visible = picture.visible_part(stream, coded)
    coded_aspect = picture.fraction(stream.cctx.sample_aspect_ratio) or Fraction(1)
    pixel_aspect = picture.fraction(stream.sample_aspect_ratio) or coded_aspect
    if shape := _override(request.aspect_ratio):
        pixel_aspect = Fraction(shape.replace(":", "/")) * visible.height / visible.width
    stated = picture.fraction(stream.guessed_rate)
    rate = measured_rate(extent.times, extent.tick, stated)
    if frame.interlaced_frame and rate > 45:
        rate /= 2  # each field came in a packet of its own
    if named_rate := _override(request.frame_rate):
        rate = parse_rate(named_rate)
    start = _start(track) - origin
    facts = VideoFacts(
        index=stream.index,
        codec=stream.cctx.codec.canonical_name,
        coded=coded,
        visible=visible,
        pixel_aspect=pixel_aspect,
        coded_pixel_aspect=coded_aspect,
        orientation=picture.orientation_of(frame),
        interlaced=frame.interlaced_frame,
        colour=picture.colour_of(frame),
        rate=rate,
        start=start,
        end=start + (_length(track, extent, 1 / rate) or 1 / rate),
        last_frame=extent.last * extent.tick - origin,
        bit_rate=_bit_rate(extent, 1 / rate),
    )
    if request.interlaced == "true":
        return replace(facts, interlaced=True, deinterlace="all")
    if request.interlaced == "false":
        return replace(facts, interlaced=False, deinterlace="none")
    profile = _H264_PROFILES.get(stream.profile or "") if facts.codec == "h264" else None
    plain = frame.format.name == "yuv420p" and not (facts.interlaced or extent.hidden or start)
    if (
        profile
        and plain
        and found.whole
        and is_constant(extent.times)
        and _is_mp4(stream.container)
    ):
        level = Fraction(stream.cctx.level, 10)
        return replace(
            facts, copyable=Copyable(profile, level, stream.cctx.refs, extent.longest_gop)
        )
    return facts


def _audio(track: Sampled, found: Scan, origin: Fraction) -> AudioFacts:
    stream, frame, extent = track.stream, track.frame, found.extents[track.stream.index]
    assert stream.cctx and isinstance(frame, av.AudioFrame)
    unit = Fraction(max(frame.samples, 1024), frame.sample_rate)
    start, length = _start(track) - origin, _length(track, extent, unit)
    gapless = found.whole and abs(extent.ticks * extent.tick - length) <= 2 * unit
    return AudioFacts(
        index=stream.index,
        codec=stream.cctx.codec.canonical_name,
        sample_rate=frame.sample_rate,
        channels=frame.layout.nb_channels,
        start=start,
        end=start + length,
        bit_rate=_bit_rate(extent, unit),
        copyable=stream.profile == "LC" and gapless and not start and _is_mp4(stream.container),
    )


def _is_mp4(container: av.container.Container) -> bool:
    """Its parameter sets stand in the header, so the stream is alike from end to end."""
    return container.format.name.startswith("mov")
