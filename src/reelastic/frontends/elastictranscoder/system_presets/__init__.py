"""The 85 system presets: 62 current ones, and 23 deprecated ones that work but are not listed."""

from difflib import get_close_matches
from functools import cache

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.system_presets.files import (
    file_presets,
    streaming_presets,
)
from reelastic.frontends.elastictranscoder.system_presets.parts import ID_PREFIX, NAME_PREFIX
from reelastic.frontends.elastictranscoder.wire.pipeline import arn
from reelastic.frontends.elastictranscoder.wire.preset import Preset, Thumbnails
from reelastic.refusals import invalid
from reelastic.settings import Settings

_DEPRECATED = ("000060", "100010", "100030", "100100", "100140", "200070")
_FIRST_GENERATION_PREFIX = "1351620000000-"
_LAST_OF_FIRST_GENERATION = "100100"


def system_preset(id: str, settings: Settings) -> Preset | None:
    preset = _all_presets().get(id)
    return replace(preset, arn=arn(settings, "preset", id)) if preset else None


def current_presets(settings: Settings) -> list[Preset]:
    """By rising ID."""
    return [
        replace(preset, arn=arn(settings, "preset", id))
        for id, preset in _all_presets().items()
        if id.startswith(ID_PREFIX) and not id.endswith(_DEPRECATED)
    ]


def short_name(preset: Preset) -> str:
    return preset.name.removeprefix(NAME_PREFIX)


def find_preset(text: str, settings: Settings) -> Preset:
    """By ID, the ID's last six digits, or name in any case and punctuation."""
    text = text.strip()
    if preset := system_preset(text, settings) or system_preset(ID_PREFIX + text, settings):
        return preset
    by_name = {_letters(preset.name): preset for preset in current_presets(settings)}
    wanted = _letters(text)
    if wanted in by_name:
        return by_name[wanted]
    near = [name for name in by_name if wanted in name] or get_close_matches(wanted, by_name)
    names = " or ".join(f"'{short_name(by_name[name])}'" for name in near[:4])
    hint = f"Did you mean {names}? " if names else ""
    raise invalid(f"There is no system preset {text!r}. {hint}`reelastic presets` lists them.")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower())).removeprefix("systempreset")


@cache
def _all_presets() -> dict[str, Preset]:
    presets = [*file_presets(), *streaming_presets()]
    presets += [
        _first_generation(preset)
        for preset in presets
        if preset.id <= ID_PREFIX + _LAST_OF_FIRST_GENERATION and preset.id.endswith(("0", "01"))
    ]
    return {preset.id: preset for preset in sorted(presets, key=lambda preset: preset.id)}


def _first_generation(preset: Preset) -> Preset:
    """The same settings in the legacy fields, which came before sizing policies."""
    video = preset.video
    assert video and video.max_width and video.max_height
    narrow = int(video.max_width) * 3 == int(video.max_height) * 4
    aspect, thumbnail = ("4:3", "192x144") if narrow else ("16:9", "192x108")
    return replace(
        preset,
        id=preset.id.replace(ID_PREFIX, _FIRST_GENERATION_PREFIX),
        video=replace(
            video,
            resolution=f"{video.max_width}x{video.max_height}",
            aspect_ratio=aspect,
            max_width=None,
            max_height=None,
            display_aspect_ratio=None,
            sizing_policy=None,
            padding_policy=None,
            watermarks=[],
        ),
        thumbnails=Thumbnails(
            format="png", interval="60", resolution=thumbnail, aspect_ratio=aspect
        ),
    )
