"""What an output's segments and container ask of its encodes, and the names that depend on them."""

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from reelastic.plan.timeline import Timeline, job_timecode
from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import OutputSpec
from reelastic.spec.streaming import Streaming

# Those of SMPTE 326M.
_MXF_RATES = {
    *(
        rate * slowed
        for rate in (24, 30, 48, 60, 72, 90, 96, 120)
        for slowed in (1, Fraction(1000, 1001))
    ),
    *(25, 50, 75, 100),
}


def segmented(video: VideoEncode, output: OutputSpec) -> VideoEncode:
    """With a keyframe wherever the output is cut."""
    if not (streaming := output.streaming):
        return video
    length = resolved(streaming, video).segment_duration
    return replace(
        video,
        segment_duration=None if streaming.cut == "each-gop" else length,
        # Fragments start with a GOP, and must do so together in all renditions.
        fixed_gop=video.fixed_gop or output.container in ("fmp4", "ismv"),
    )


def resolved(streaming: Streaming, video: VideoEncode | None) -> Streaming:
    """`video` is the output's own, or else the first in its group."""
    if streaming.cut != "gop-multiple" or not (video and streaming.segment_duration):
        return streaming
    gop = video.gop / video.rate
    return replace(streaming, segment_duration=math.ceil(streaming.segment_duration / gop) * gop)


def with_time_of_day(streaming: Streaming, timeline: Timeline) -> Streaming:
    if not (streaming.hls and (clock := streaming.hls.wall_clock)):
        return streaming
    timecode = job_timecode(timeline)
    hours, minutes, seconds, frame = timecode.label
    clock = replace(clock, start=3600 * hours + 60 * minutes + seconds + frame / timecode.rate)
    return replace(streaming, hls=replace(streaming.hls, wall_clock=clock))


def as_long_as(video: VideoEncode, audio: Sequence[AudioEncode]) -> list[AudioEncode]:
    seconds = video.frames / video.rate
    return [
        replace(track, samples=math.ceil(seconds * track.sample_rate), copy=False)
        for track in audio
    ]


def check_mxf_rate(video: VideoEncode) -> None:
    if video.rate not in _MXF_RATES:
        raise JobError(
            Fault.INVALID,
            f"MXF cannot hold {float(video.rate):.5g} frames a second; "
            "set a frame rate such as 25 or 30.",
        )


def name_fields(
    video: VideoEncode | None, audio: Sequence[AudioEncode], stills: StillEncode | None = None
) -> dict[str, int]:
    """The values of `spec.names.PLANNED`. Those of a track that is absent are zero."""
    video_rate = video.bit_rate if video else 0
    if video and video.rate_mode == "qvbr":
        video_rate = video.max_bit_rate or video_rate
    picture = video or stills
    audio_rate = sum(track.bit_rate or 0 for track in audio)
    return {
        "width": picture.size.width if picture else 0,
        "height": picture.size.height if picture else 0,
        "frame_rate": math.floor(video.rate if video else Fraction(0)),
        "video_kbps": video_rate // 1000,
        "audio_kbps": audio_rate // 1000,
        "total_kbps": (video_rate + audio_rate) // 1000,
        "bandwidth": video_rate + audio_rate,
    }
