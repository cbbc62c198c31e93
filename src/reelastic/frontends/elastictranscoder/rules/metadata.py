"""Rules for a job's UserMetadata, and for the `reelastic:` options in it."""

import unicodedata
from collections.abc import Mapping

import msgspec

from reelastic.frontends.elastictranscoder.rules.problems import Problems, either
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.rules.shapes import quotable
from reelastic.frontends.elastictranscoder.wire.job import (
    PREFIX,
    JobOptions,
    JobOutput,
    Playlist,
    job_options,
)

_SIGNS = "_.:/=+-%@"
_CATEGORIES = ("L", "M", "N", "Zs")  # M: accents, and the vowels of Hindi or Thai
_OPTIONS = [PREFIX + field.encode_name for field in msgspec.structs.fields(JobOptions)]


def metadata_problems(metadata: Mapping[str, str]) -> Problems:
    for key, value in metadata.items():
        if fault := _fault(key, 1, 128):
            yield f"The UserMetadata key '{quotable(key)}' must be {fault}."
        elif fault := _fault(value, 0, 256):
            yield f"The UserMetadata value of '{key}' must be {fault}."
        elif key.startswith(PREFIX):
            yield from _option_problems(key, value)


def extension_problems(resolved: ResolvedJob) -> Problems:
    options = resolved.options
    for name, wanted in (("poster", options.poster), ("sprites", options.sprites)):
        if wanted and not any(resolved.presets[o.preset_id].video for o in resolved.job.outputs):
            yield f"{PREFIX}{name} needs an output with video."
    if f"{PREFIX}sprite-interval" in (resolved.job.user_metadata or {}) and not options.sprites:
        yield f"{PREFIX}sprite-interval needs {PREFIX}sprites."
    if f"{PREFIX}true-peak" in (resolved.job.user_metadata or {}) and options.loudness is None:
        yield f"{PREFIX}true-peak needs {PREFIX}loudness."
    listed = {key for playlist in resolved.job.playlists for key in playlist.output_keys}
    videos = [
        o for o in resolved.job.outputs if o.key in listed and resolved.presets[o.preset_id].video
    ]
    if options.ladder and len(videos) != 1:
        yield f"{PREFIX}ladder needs playlists that list exactly one output with video."
    elif options.ladder and (
        _has_own_key(videos[0]) or any(map(_is_protected, resolved.job.playlists))
    ):
        yield f"{PREFIX}ladder cannot be encrypted: its renditions would share one key and IV."
    if options.hls_container == "fmp4" and all(p.format != "HLSv4" for p in resolved.job.playlists):
        yield f"{PREFIX}hls-container fmp4 needs a playlist with the Format HLSv4."


def _has_own_key(output: JobOutput) -> bool:
    return bool(output.encryption and (output.encryption.mode or "").startswith("aes-"))


def _is_protected(playlist: Playlist) -> bool:
    return bool(playlist.hls_content_protection or playlist.play_ready_drm)


def _fault(text: str, least: int, most: int) -> str | None:
    if not least <= len(text) <= most:
        return f"{least} to {most} characters long, not {len(text)}"
    for character in dict.fromkeys(text):
        if not (character in _SIGNS or unicodedata.category(character).startswith(_CATEGORIES)):
            return f"made of letters, digits, spaces and {_SIGNS}, but it has {character!r}"
    return None


def _option_problems(key: str, value: str) -> Problems:
    if key not in _OPTIONS:
        yield f"The UserMetadata key '{key}' is not an option. Use {either(_OPTIONS)}."
        return
    try:
        job_options({key: value})
    except msgspec.ValidationError:
        yield f"{key} must be {_expected(key)}, not '{value}'."


def _expected(key: str) -> str:
    fields = msgspec.structs.fields(JobOptions)
    kind = msgspec.inspect.type_info(fields[_OPTIONS.index(key)].type)
    match kind.types[0] if isinstance(kind, msgspec.inspect.UnionType) else kind:
        case msgspec.inspect.FloatType(ge=least, le=most):
            return f"a number from {least:g} to {most:g}"
        case msgspec.inspect.StrType(pattern=str()):
            return "a language code, such as de, deu or pt-BR"
        case msgspec.inspect.LiteralType(values=values):
            return either(values)
        case msgspec.inspect.IntType(ge=least, le=most):
            return f"a whole number from {least} to {most}"
        case msgspec.inspect.BoolType():
            return "true or false"
        case _:
            return "a name"
