"""What one output consists of."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.job import JobOutput
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.preset import VideoParameters
from reelastic.plan.audio import plan_audio
from reelastic.plan.copying import can_copy_audio, can_copy_video
from reelastic.plan.stills import plan_thumbnails
from reelastic.plan.timeline import make_timeline
from reelastic.plan.video import pictures_of, plan_video
from reelastic.plan.watermarks import Watermark
from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure, Fault, JobError, JobWarning, WarningKind
from reelastic.spec.plan import OutputPlan

_NO_AUDIO = JobWarning(WarningKind.NO_AUDIO, "The input has no audio, so the output has none.")


@dataclass
class Draft:
    """An output with its encodes, before equal ones are shared and named."""

    plan: OutputPlan
    video: VideoEncode | None = None
    audio: list[AudioEncode] = field(default_factory=list)
    stills: list[tuple[StillEncode, str]] = field(default_factory=list)  # with the files' name


def draft_output(
    order: Order,
    index: int,
    inputs: Sequence[MediaFacts],
    images: Mapping[str, Size | Failure],
    strict_tracks: bool,
) -> Draft:
    output = order.job.outputs[index]
    preset = order.presets[output.preset_id]
    options = order.options
    delivery = order.delivery(output)
    segment_duration = Fraction(output.segment_duration) if output.segment_duration else None
    timeline = make_timeline(order.job, output, inputs, segmented=delivery != "file")
    warnings = list(timeline.warnings)
    video = conversion = None
    audio: list[AudioEncode] = []
    stills = []

    if preset.video:
        pictures = pictures_of(timeline, output)
        marks = _watermarks(output, preset.video, images)
        # DASH and Smooth cut their fragments on the fixed GOP.
        forced = segment_duration if delivery.startswith("hls") else None
        video, conversion = plan_video(
            preset.video, pictures, timeline, marks, forced, options.effort
        )
        if options.copy and can_copy_video(video, timeline):
            video = replace(video, copy=True)
        if output.thumbnail_pattern and preset.thumbnails:
            still = plan_thumbnails(preset.thumbnails, video, pictures, marks)
            size = f"{still.size.width}x{still.size.height}"
            stills.append((still, output.thumbnail_pattern.replace("{resolution}", size)))

    if preset.audio and preset.audio.channels != "0":
        if inputs[0].audio:
            audio, about_audio = plan_audio(preset.audio, preset.container, timeline)
            warnings += about_audio
            if options.copy and can_copy_audio(audio[0], timeline):
                audio = [replace(audio[0], copy=True)]
        elif video and not strict_tracks:
            warnings.append(_NO_AUDIO)
        else:
            raise JobError(
                Fault.NO_TRACK, "Use a preset without audio for this input.", track="audio"
            )
    if video and audio and preset.container == "mxf":
        video, audio = _in_whole_frames(video, audio)
    if not (video or audio):
        raise JobError(
            Fault.INVALID, "The preset has no video and no audio channels, so it makes nothing."
        )

    for facts in inputs:
        warnings += facts.warnings
        warnings += facts.video.warnings if video and facts.video else ()
        warnings += (each for track in facts.audio if audio for each in track.warnings)
    plan = OutputPlan(
        index=index,
        key=order.prefix + output.key,
        container=preset.container,
        delivery=delivery,
        segment_duration=segment_duration,
        cuts=timeline.cuts,
        colour_conversion=conversion,
        warnings=tuple(warnings),
    )
    return Draft(plan, video, audio, stills)


def _in_whole_frames(
    video: VideoEncode, audio: list[AudioEncode]
) -> tuple[VideoEncode, list[AudioEncode]]:
    """MXF stores each frame with its sound, and drops what one track has more than another."""
    per_frame = audio[0].sample_rate / video.rate
    frames = max(video.frames, math.ceil(audio[0].samples / per_frame))
    samples = math.ceil(frames * per_frame)
    return replace(video, frames=frames), [replace(track, samples=samples) for track in audio]


def _watermarks(
    output: JobOutput, video: VideoParameters, images: Mapping[str, Size | Failure]
) -> list[Watermark]:
    slots = {slot.id: slot for slot in video.watermarks}
    marks = []
    for mark in output.watermarks:
        size = images[mark.input_key]
        if isinstance(size, Failure):
            raise JobError.of(size)
        marks.append(Watermark(mark.input_key, size, slots[mark.preset_watermark_id]))
    return marks
