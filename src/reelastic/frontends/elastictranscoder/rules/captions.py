"""Rules for caption sources and formats."""

from collections.abc import Iterator

from reelastic.frontends.elastictranscoder.rules.clips import time_problems
from reelastic.frontends.elastictranscoder.rules.playlists import playlists_of
from reelastic.frontends.elastictranscoder.rules.problems import Problems, either, repeated
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import (
    CaptionFormat,
    CaptionSource,
    Job,
    JobOutput,
)
from reelastic.frontends.elastictranscoder.wire.preset import Preset

# Each embedded format, and the containers that hold it.
EMBEDDED = {"mov-text": ("mp4",), "cea-708": ("mp4", "ts")}
_ONLY_FORMAT = {"MPEG-DASH": "webvtt", "Smooth": "dfxp"}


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
