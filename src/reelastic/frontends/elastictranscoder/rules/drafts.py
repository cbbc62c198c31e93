"""The outputs of a job for which a person gives only a file and some presets."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from reelastic.frontends.elastictranscoder.system_presets import short_name
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import invalid

_LONGEST_STEM = 160  # bytes; it leaves room for a preset's name within a file name's 255
_EXAMPLES = {"hls": "'HLS 2M' and 'HLS 600k'", "dash": "'MPEG-Dash Video 2.4M'"}


def short_stem(name: str) -> str:
    stem = PurePosixPath(name).stem
    return stem.encode(errors="replace")[:_LONGEST_STEM].decode(errors="ignore")


def draft_job(
    stem: str, presets: Sequence[Preset], playlist: str | None, segment_seconds: int
) -> dict[str, Any]:
    """Members of a CreateJob request, an output for each preset. `playlist` is hls or dash."""
    members = _members(presets, playlist) if playlist else []
    keys: dict[str, str] = {}
    for preset in presets:
        name = "-".join([stem, *re.findall(r"[a-z0-9.]+", short_name(preset).lower())])
        extension = "" if preset in members and preset.container == "ts" else _extension(preset)
        taken = name + extension in keys.values()
        keys[preset.id] = f"{name}-{preset.id}{extension}" if taken else name + extension
    outputs = [
        {"Key": keys[preset.id], "PresetId": preset.id}
        | ({"SegmentDuration": str(segment_seconds)} if preset in members else {})
        for preset in presets
    ]
    draft: dict[str, Any] = {"Outputs": outputs, "UserMetadata": {}}
    if playlist:
        listed = [keys[preset.id] for preset in members]
        form = "MPEG-DASH" if playlist == "dash" else _hls_version(members)
        draft["Playlists"] = [{"Name": stem, "Format": form, "OutputKeys": listed}]
        if playlist == "hls" and members[0].container == "fmp4":
            draft["UserMetadata"]["reelastic:hls-container"] = "fmp4"
    return draft


def _members(presets: Sequence[Preset], playlist: str) -> list[Preset]:
    """The presets that the playlist lists. The others make plain files beside it."""
    for container in ("ts", "fmp4") if playlist == "hls" else ("fmp4",):
        if members := [preset for preset in presets if preset.container == container]:
            return members
    raise invalid(
        f"The {playlist} playlist needs presets made for streaming, such as "
        f"{_EXAMPLES[playlist]}. `reelastic presets` lists them."
    )


def _hls_version(members: Sequence[Preset]) -> str:
    """Version 4 is the one that pairs separate video and audio."""
    apart = members[0].container == "fmp4" or any(p.video and not p.audio for p in members)
    return "HLSv4" if apart else "HLSv3"


def _extension(preset: Preset) -> str:
    if preset.container in ("mp4", "fmp4"):
        return ".mp4" if preset.video else ".m4a"
    return f".{preset.container}"
