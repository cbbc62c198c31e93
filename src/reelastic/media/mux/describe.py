"""Describes what was written as a rendition."""

from fractions import Fraction
from pathlib import Path
from typing import Literal, TypeVar

from msgspec.structs import replace

from reelastic.media.mux.codecs import codec_string, decoder_setup
from reelastic.media.mux.feeds import Feed, Programme
from reelastic.media.mux.layout import Written
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import AudioTrack, Rendition, Track, VideoTrack

TrackT = TypeVar("TrackT", bound=Track)

_RANGES: dict[int, Literal["PQ", "HLG"]] = {16: "PQ", 18: "HLG"}  # by transfer characteristics
_HEVC_IN_TS = JobWarning(
    WarningKind.COMPATIBILITY,
    "Apple's players do not play H.265 from transport streams; use fragmented MP4 for HLS.",
)
_UNEVEN_RATIO = 1.5  # of the densest segment's bit rate to the average
_UNEVEN = JobWarning(
    WarningKind.PEAK_BIT_RATE,
    "Some segments have a much higher bit rate than the average, and manifests state that peak.",
)


def duration_of(plan: Plan, output: OutputPlan) -> Fraction:
    """Of the longest track. The counts of frames and samples are verified against the plan."""
    ends = [Fraction(plan.audio[n].samples, plan.audio[n].sample_rate) for n in output.audio]
    if output.video:
        ends.append(plan.video[output.video].frames / plan.video[output.video].rate)
    return max(ends)


def describe(plan: Plan, output: OutputPlan, written: Written, folder: Path) -> Rendition:
    video = audio = None
    if output.video:
        picture = plan.video[output.video]
        video = VideoTrack(
            size=picture.size,
            rate=picture.rate,
            pixel_aspect=picture.pixel_aspect,
            interlaced=picture.field_order != "progressive",
            dynamic_range=_RANGES.get(picture.colour.transfer, "SDR"),
            target_bit_rate=picture.bit_rate,
            max_bit_rate=picture.max_bit_rate or 0,
            fragments=written.video_fragments,
        )
    if output.audio:
        track = plan.audio[output.audio[0]]
        audio = AudioTrack(
            sample_rate=track.sample_rate,
            channels=track.channels,
            language=_language(track) if output.streaming else None,
            target_bit_rate=track.bit_rate or 0,
            fragments=written.audio_fragments,
        )
    return Rendition(
        index=output.index,
        names=output.names,
        container=output.container,
        streaming=output.streaming,
        paths=tuple(path.relative_to(folder).as_posix() for path in written.paths),
        size=sum(path.stat().st_size for path in written.paths),
        init_path=written.init.relative_to(folder).as_posix() if written.init else "",
        timescale=written.timescale,
        duration=duration_of(plan, output),
        video=video,
        audio=audio,
        header_size=written.header_size,
        index_size=written.index_size,
        segments=written.segments,
        keyframes=written.keyframes,
    )


def _language(encode: AudioEncode) -> str | None:
    if not encode.language:
        return None
    from langcodes import standardize_tag  # slow to load, and most audio has no tag

    return standardize_tag(encode.language)


def with_measurements(rendition: Rendition, programme: Programme) -> Rendition:
    """Adds what the packets showed on their way through the muxer."""
    video, audio = rendition.video, rendition.audio
    if video and programme.video:
        video = _measured(video, programme.video, programme.duration)
    if audio:
        audio = _measured(audio, programme.audio[0], programme.duration)
    warnings = []
    if rendition.streaming and rendition.streaming.hls:
        if _is_uneven(rendition, programme):
            warnings.append(_UNEVEN)
        if rendition.container == "ts" and video and video.codecs.startswith("hvc1"):
            warnings.append(_HEVC_IN_TS)
    others = tuple(map(codec_string, programme.audio[1:]))
    return replace(
        rendition, video=video, audio=audio, other_audio_codecs=others, warnings=tuple(warnings)
    )


def _measured(track: TrackT, feed: Feed[VideoEncode | AudioEncode], duration: Fraction) -> TrackT:
    bit_rate = round(feed.size * 8 / duration)
    return replace(track, codecs=codec_string(feed), setup=decoder_setup(feed), bit_rate=bit_rate)


def _is_uneven(rendition: Rendition, programme: Programme) -> bool:
    """Only HLS playlists record the peak, and one below the rate asked for surprises nobody."""
    asked = sum(feed.encode.bit_rate or 0 for feed in programme.feeds)
    return rendition.peak_bit_rate > max(asked, _UNEVEN_RATIO * rendition.bit_rate)
