"""Rules for each output of a job, given its preset."""

from reelastic.frontends.elastictranscoder.rules.audio import HE_AAC_PROFILES, aac_profile
from reelastic.frontends.elastictranscoder.rules.problems import Problems, even_size, repeated
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.rules.sizes import SMALLEST_PICTURE
from reelastic.frontends.elastictranscoder.wire.job import JobAlbumArt, JobOutput
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.service.capabilities import Capabilities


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
