"""Rules for each output of a job, given its preset: segments, images, clips and captions."""

from collections.abc import Iterator

from reelastic.frontends.elastictranscoder.rules.codecs import (
    HE_AAC_PROFILES,
    SMALLEST_PICTURE,
    aac_profile,
)
from reelastic.frontends.elastictranscoder.rules.playlists import playlists_of
from reelastic.frontends.elastictranscoder.rules.problems import (
    Problems,
    either,
    even_size,
    repeated,
)
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import (
    CaptionFormat,
    CaptionSource,
    Job,
    JobAlbumArt,
    JobOutput,
    TimeSpan,
)
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.service.capabilities import Capabilities
from reelastic.spec.times import parse_time

_DAY = 24 * 3600

# Each embedded format, and the containers that hold it.
EMBEDDED = {"mov-text": ("mp4",), "cea-708": ("mp4", "ts")}
_ONLY_FORMAT = {"MPEG-DASH": "webvtt", "Smooth": "dfxp"}


def clip_problems(job: Job) -> Problems:
    input_spans = [source.time_span for source in job.inputs if source.time_span]
    output_spans = [
        clip.time_span
        for output in job.outputs
        for clip in output.composition or []
        if clip.time_span
    ]
    if output_spans and (input_spans or len(job.inputs) > 1):
        yield "Composition cannot be combined with an input's TimeSpan or with several inputs."
    for span in input_spans + output_spans:
        yield from _span_problems(span)


def time_problems(field: str, time: str | None) -> Problems:
    if time and abs(parse_time(time)) >= _DAY:
        yield f"{field} must be at most 86399.999 seconds, not {time}."


def _span_problems(span: TimeSpan) -> Problems:
    yield from time_problems("TimeSpan:StartTime", span.start_time)
    yield from time_problems("TimeSpan:Duration", span.duration)
    if span.duration and not parse_time(span.duration):
        yield "TimeSpan:Duration must be more than 0; leave it out to take the rest of the input."


def output_problems(resolved: ResolvedJob, capabilities: Capabilities) -> Problems:
    for key in repeated(output.key for output in resolved.job.outputs):
        yield f"Outputs must have different keys, but '{key}' is repeated."
    for output in resolved.job.outputs:
        preset = resolved.presets[output.preset_id]
        if output.segment_duration:
            yield from _segment_problems(output.key, output.segment_duration, preset.container)
        if output.thumbnail_pattern and preset.video and not preset.thumbnails:
            yield f"Output '{output.key}' has a ThumbnailPattern, but its preset has no Thumbnails."
        if output.watermarks:
            yield from _watermark_problems(output, preset)
        if output.album_art:
            yield from _artwork_problems(output.key, output.album_art, preset)
        if not capabilities.he_aac and (profile := aac_profile(preset.audio)) in HE_AAC_PROFILES:
            yield (
                f"Preset {preset.id} asks for {profile}, which needs the program aac-enc on the "
                "server. Install it (the Debian package aac-enc), or use a preset with the "
                "profile AAC-LC or auto."
            )


def _segment_problems(key: str, seconds: str, container: str) -> Problems:
    if container not in ("ts", "fmp4"):
        yield f"Output '{key}' has a SegmentDuration, which is only for ts and fmp4 containers."
    elif not 1 <= float(seconds) <= 60:
        yield f"The SegmentDuration of output '{key}' must be from 1 to 60 seconds, not {seconds}."


def _watermark_problems(output: JobOutput, preset: Preset) -> Problems:
    if not preset.video:
        yield f"Output '{output.key}' has Watermarks, but its preset has no video."
        return
    ids = [mark.id for mark in preset.video.watermarks]
    for mark in output.watermarks:
        if mark.preset_watermark_id not in ids:
            yield (
                f"Preset {preset.id} has no watermark '{mark.preset_watermark_id}'; "
                f"it defines {', '.join(ids) or 'none'}."
            )
        yield from _image_key_problems(mark.input_key)


def _artwork_problems(key: str, art: JobAlbumArt, preset: Preset) -> Problems:
    holds_art = not preset.video and preset.container in ("flac", "mp3", "mp4")
    if not holds_art and (art.artwork or art.merge_policy):
        yield f"Output '{key}' has AlbumArt, which is only for audio-only flac, mp3 and mp4."
    for picture in art.artwork or []:
        size = (picture.max_width, picture.max_height)
        yield from even_size("Artwork:MaxWidth", "Artwork:MaxHeight", size, SMALLEST_PICTURE)
        yield from _image_key_problems(picture.input_key)


def _image_key_problems(key: str) -> Problems:
    # The published pattern takes any character for the dot.
    if not key.endswith((".png", ".jpg", ".jpeg")):
        yield f"The InputKey '{key}' must end in .png, .jpg or .jpeg."


def caption_source_lists(job: Job) -> Iterator[list[CaptionSource]]:
    holders = [source.input_captions for source in job.inputs]
    holders += [output.captions for output in job.outputs]
    for holder in holders:
        if holder and holder.caption_sources:
            yield holder.caption_sources


def caption_problems(resolved: ResolvedJob) -> Problems:
    for sources in caption_source_lists(resolved.job):
        for language in repeated(source.language or "und" for source in sources):
            yield f"CaptionSources take one file for each Language, but '{language}' is repeated."
        for source in sources:
            yield from time_problems("CaptionSources:TimeOffset", source.time_offset)
    for output in resolved.job.outputs:
        if output.captions:
            yield from _output_problems(output, output.captions.caption_formats or [], resolved)


def _output_problems(
    output: JobOutput, formats: list[CaptionFormat], resolved: ResolvedJob
) -> Problems:
    preset, subject = resolved.presets[output.preset_id], f"Output '{output.key}'"
    if not preset.video:
        yield f"{subject} has Captions, but its preset has no video."
        return
    if not formats:
        yield f"{subject} has Captions without CaptionFormats."
    if sum(caption.format in EMBEDDED for caption in formats) > 1:
        yield f"{subject} can have only one embedded caption format."
    for name, _ in repeated((c.format, c.pattern or "") for c in formats):
        yield f"{subject} has the caption format {name} twice with the same Pattern."
    for caption in formats:
        yield from _format_problems(subject, caption, preset)
    for playlist in playlists_of(output, resolved):
        only = _ONLY_FORMAT.get(playlist.format)
        if only and any(caption.format != only for caption in formats):
            yield f"{subject} is in a {playlist.format} playlist, whose captions must be {only}."


def _format_problems(subject: str, caption: CaptionFormat, preset: Preset) -> Problems:
    name = caption.format
    if name in EMBEDDED:
        if preset.container not in EMBEDDED[name]:
            yield f"{subject} cannot have {name} captions, which need {either(EMBEDDED[name])}."
        elif name == "cea-708" and preset.video and preset.video.codec != "H.264":
            yield f"{subject} cannot have cea-708 captions, which need H.264."
        if caption.encryption:
            yield f"{subject} embeds its {name} captions, so give the output the Encryption."
    elif name in ("srt", "scc") and preset.container == "fmp4":
        yield f"{subject} is fmp4, so it cannot have {name} captions; use webvtt or dfxp."
