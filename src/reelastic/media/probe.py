"""Finds out what a file holds, with the request's overrides in place of what they replace."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from fractions import Fraction

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media import late_tracks
from reelastic.media.damage import RAW_VIDEO
from reelastic.media.demux import part_of, read_packets
from reelastic.media.opening import COMMON_DEMUXERS, open_media, reopen_media
from reelastic.media.probing import truncation
from reelastic.media.probing.containers import layout_of
from reelastic.media.probing.default_mix import default_mix, successors, with_tracks
from reelastic.media.probing.describe import audio_facts, start_of, start_timecode, video_facts
from reelastic.media.probing.fragment_times import lag_of
from reelastic.media.probing.layout import Layout
from reelastic.media.probing.presentation import presented
from reelastic.media.probing.scan import scan
from reelastic.media.probing.tracks import candidates, find_tracks
from reelastic.settings import Settings
from reelastic.spec.audio import AudioSelector
from reelastic.spec.facts import InputOverrides, MediaFacts, Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.spec.timing import Part

_DEMUXERS = {
    **dict.fromkeys(("3gp", "m4a", "mp4"), "mov"),
    **dict.fromkeys(("mkv", "webm"), "matroska"),
    **dict.fromkeys(("mpeg-ps", "vob"), "mpeg"),
    **dict.fromkeys(("mpeg-ts", "ts"), "mpegts"),
    "divx": "avi",
}
# These time few of their frames, and count the others from wherever reading began.
_UNSEEKABLE = {"mpeg", "mpegvideo", "m4v", "h263", "vc1", "av1", "obu", "gif", "apng"}
_SEEKABLE = COMMON_DEMUXERS - _UNSEEKABLE
# The length that these declare includes any jump of their clock.
_MAY_JUMP = ("matroska", "flv", "mov", "asf")


def probe(
    source: Source,
    overrides: InputOverrides,
    settings: Settings,
    copy: bool = False,
    selectors: Sequence[AudioSelector] = (),
) -> MediaFacts:
    """`copy` also finds out what decides whether a stream can be copied.

    The audio tracks that `selectors` find are measured as exactly as those of the default mix.
    """
    named = overrides.container
    layout = layout_of(source)
    try:
        demuxer = _DEMUXERS.get(named or "", named)
        facts = _probe(source, layout, demuxer, overrides, settings, copy)
        if chosen := _selected(facts, selectors):
            return _probe(source, layout, demuxer, overrides, settings, copy, chosen=chosen)
        return facts
    except late_tracks.LateTrackError as late:
        return probe(late.source, overrides, settings, copy, selectors)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
    truncation.check_opening(layout)
    if named:
        raise JobError(
            Fault.UNRECOGNISED, f"It cannot be read as {named}; set the input's Container to auto."
        )
    raise JobError(Fault.UNRECOGNISED, "It is not a video or audio file in a known format.")


def _selected(facts: MediaFacts, selectors: Sequence[AudioSelector]) -> set[int]:
    """The indices of the tracks that they find outside the default mix."""
    found: set[int] = set()
    for selector in selectors:
        with suppress(JobError):  # planning fails the outputs that need it
            found.update(each.index for tracks in selector.select(facts, "") for each in tracks)
    return found - {track.index for track in facts.audio}


def _probe(
    whole: Source,
    layout: Layout,
    demuxer: str | None,
    overrides: InputOverrides,
    settings: Settings,
    copy: bool,
    also: Collection[int] = (),
    chosen: Collection[int] = (),
) -> MediaFacts:
    """`also` has the indices of audio tracks to mix in, and `chosen` of others to measure."""
    source = part_of(whole, layout.parts[0])  # its tracks stand for those of any later parts
    with open_media(source, demuxer, trial_decoding=not layout.is_mp4) as container:
        if demuxer and not len(container.streams):
            raise av.InvalidDataError(0, "no streams")
        for stream in candidates(container, "video")[:1]:
            if isinstance(stream, VideoStream) and stream.cctx:
                _check_size(Size(stream.cctx.width, stream.cctx.height), settings)
        declared = truncation.declared_length(container, source, layout)
        if declared and not container.format.name.startswith(_MAY_JUMP):
            # Some formats count their length from time zero, however late the film starts.
            _check_duration(declared - Fraction(container.start_time or 0, av.time_base), settings)
        known = late_tracks.known_streams(container)
        decodable = find_tracks(container)
        mix = default_mix(source, decodable.audio, also)
        video, audio = decodable.video, [each.track for each in mix]
        others = [t for t in (*decodable.audio, *decodable.foreign_audio) if t not in audio]
        selected = [track for track in others if track.stream.index in chosen]
        tracks = [track for track in (video, *audio, *selected) if track]
        indices = [track.stream.index for track in tracks]
        late_tracks.require(whole, container, known, indices)
        if video and container.format.name in RAW_VIDEO and layout.parts == (Part(),):
            layout = truncation.without_padding(source, container.format.name, layout)
        found = scan(whole, container.format.name, layout, indices, copy)
        truncation.check_zeros(source, container.format.name, layout.size, found)
        joined = truncation.with_later_files(whole, container.format.name, layout, found)
        if joined := joined or truncation.with_later_programmes(whole, container, layout, found):
            return _probe(whole, joined, demuxer, overrides, settings, copy, also, chosen)
        for kind, used in (("video", video), ("audio", audio)):
            # Going on without a track that is there would lose it silently.
            if not used and _has_packets(source, container, kind):
                raise JobError(
                    Fault.DAMAGED,
                    f"None of its {kind} can be decoded; upload it again.",
                    track=kind,
                )
        if not tracks:
            truncation.check_length(declared, Fraction(0))
            raise JobError(Fault.DAMAGED, "Its tracks are empty; upload it again.")
        if video and layout.fragmented and not video.stream.frames:
            extent = found.extents[video.stream.index]
            extent.lag = lag_of(source, video.stream, extent.delay)
        timed = all(found.extents[track.stream.index].times for track in tracks)
        origin = min(start_of(track, found) for track in tracks)
        picture = None
        if video:
            picture = video_facts(video, found, origin, overrides)
            picture = presented(
                picture, source, video, found.extents[video.stream.index], overrides
            )
            timed &= not picture.stamped_as_stored  # its frames are counted from the start
        facts = MediaFacts(
            container=container.format.name,
            size=layout.size,
            scanned=found.whole,
            parts=tuple(found.parts),
            shifts=found.shifts,
            origin=origin,
            seekable=timed and found.seekable and container.format.name.split(",")[0] in _SEEKABLE,
            video=picture,
            audio=tuple(audio_facts(track, found, origin) for track in audio),
        )
        facts = with_tracks(facts, decodable, mix, lambda track: audio_facts(track, found, origin))
        if not also and (more := successors(facts, decodable)):
            return _probe(whole, layout, demuxer, overrides, settings, copy, more, chosen)
        marked = (replace(track, selected=track.index in chosen) for track in facts.other_audio)
        facts = replace(facts, other_audio=tuple(marked))
        facts = late_tracks.announcing(facts, source, {t.stream.index: t.position for t in tracks})
        if video and facts.video:
            timecode = start_timecode(video.stream, video.frame, facts.video.timecode_rate)
            facts = replace(facts, timecode=timecode)
    facts = truncation.with_losses(facts, found, layout, declared)
    _check_duration(facts.duration, settings)
    if facts.video:
        _check_size(facts.video.coded, settings)
    if facts.duration <= 0:
        raise JobError(Fault.DAMAGED, "Its tracks have no length.")
    return facts


def _has_packets(source: Source, opened: InputContainer, kind: str) -> bool:
    """Some files only announce a track."""
    indices = [stream.index for stream in candidates(opened, kind)]
    if not indices:
        return False
    with reopen_media(source, opened.format.name) as container:
        return next(read_packets(container, indices), None) is not None


def _check_size(size: Size, settings: Settings) -> None:
    if max(size.width, size.height) > settings.max_input_side:
        cause = f"The limit is {settings.max_input_side} pixels each way."
        raise JobError(Fault.PICTURE_TOO_LARGE, cause, width=size.width, height=size.height)


def _check_duration(duration: Fraction, settings: Settings) -> None:
    if duration > settings.max_input_seconds:
        raise JobError(
            Fault.INVALID,
            f"The input file is {round(duration)} s long, and the limit is "
            f"{settings.max_input_seconds} s; divide it into shorter files.",
        )
