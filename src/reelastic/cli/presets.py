"""`reelastic presets`."""

from typing import Annotated

import msgspec
import typer

from reelastic.frontends.elastictranscoder.system_presets import (
    current_presets,
    find_preset,
    short_name,
)
from reelastic.frontends.elastictranscoder.wire.preset import AudioParameters, VideoParameters
from reelastic.settings import load_settings


def presets(
    preset: Annotated[
        str | None, typer.Argument(help="An ID or a name, to show that preset in full as JSON.")
    ] = None,
) -> None:
    """List the system presets, or show one."""
    settings = load_settings()
    if preset:
        shown = _without_nulls(msgspec.to_builtins(find_preset(preset, settings)))
        print(msgspec.json.format(msgspec.json.encode(shown)).decode())
        return
    rows = [("ID", "NAME", "FORMAT", "VIDEO", "AUDIO")]
    rows += [
        (each.id, short_name(each), each.container, _video(each.video), _audio(each.audio))
        for each in current_presets(settings)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _video(video: VideoParameters | None) -> str:
    if not video:
        return "-"
    size = "auto" if video.max_width == "auto" else f"{video.max_width}x{video.max_height}"
    return f"{video.codec} {size} {video.bit_rate}k"


def _audio(audio: AudioParameters | None) -> str:
    if not audio:
        return "-"
    return f"{audio.codec} {audio.bit_rate}k" if audio.bit_rate else audio.codec


def _without_nulls(value: object) -> object:
    """SDKs refuse nulls, and people copy this into CreatePreset."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value
