"""Rules for playlists and their members."""

from collections.abc import Hashable, Iterable
from fractions import Fraction

from reelastic.frontends.elastictranscoder.rules.codecs import aac_profile
from reelastic.frontends.elastictranscoder.rules.problems import Problems, repeated
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.preset import Preset, VideoParameters
from reelastic.spec.times import parse_rate, parse_time

# The formats that lay a member's files out differently, and so cannot share it.
_RIVALS = [("HLSv3", "HLSv4"), ("Smooth", "MPEG-DASH"), ("Smooth", "HLSv4")]


def playlists_of(output: JobOutput, resolved: ResolvedJob) -> list[Playlist]:
    return [playlist for playlist in resolved.job.playlists if output.key in playlist.output_keys]


def playlist_problems(resolved: ResolvedJob) -> Problems:
    playlists = resolved.job.playlists
    if not playlists:
        return
    for playlist in playlists:
        yield from _member_problems(playlist, resolved)
    for name in repeated(playlist.name for playlist in playlists):
        yield f"Playlists must have different names, but '{name}' is repeated."
    if _differ(_folder(playlist.name) for playlist in playlists):
        yield "All playlist names must be identical up to the last / character."
    for output in resolved.job.outputs:
        formats = {playlist.format for playlist in playlists_of(output, resolved)}
        for one, other in _RIVALS:
            if one in formats and other in formats:
                yield f"Output '{output.key}' cannot be in both {one} and {other} playlists."


def _member_problems(playlist: Playlist, resolved: ResolvedJob) -> Problems:
    outputs = {output.key: output for output in resolved.job.outputs}
    name, keys = playlist.name, playlist.output_keys
    if not keys:
        yield f"Playlist '{name}' needs OutputKeys."
    for key in keys:
        if key not in outputs:
            yield f"Playlist '{name}' names '{key}', which is not the Key of any output."
        elif not outputs[key].segment_duration:
            yield (
                f"Output '{key}' must have a SegmentDuration since it is part of a playlist. "
                "SegmentDurtion is available only for 'ts' containers."  # sic
            )
    for key in repeated(keys):
        yield f"Playlist '{name}' names '{key}' more than once."
    if not all(key.startswith(_folder(name)) for key in keys):
        yield (
            "All outputs in a playlist must begin identically to the playlist name upto the "
            "last / character."
        )
    if playlist.format == "HLSv3" and name in keys:
        yield f"Playlist '{name}' needs another name: its member would write '{name}.m3u8' too."

    members = [outputs[key] for key in keys if key in outputs]
    presets = [resolved.presets[member.preset_id] for member in members]
    container = _container(playlist, resolved)
    if any(preset.container != container for preset in presets):
        yield (
            f"All output keys in a {playlist.format} playlist must have container type of "
            f"{container}."
        )
        return
    shared = _shared_settings(members, presets)
    if playlist.format == "Smooth":
        yield from _smooth_codec_problems(presets)
        shared |= _smooth_settings(presets)
    for setting, values in shared.items():
        if _differ(values):
            yield f"All outputs in playlist '{name}' must have the same {setting}."


def _container(playlist: Playlist, resolved: ResolvedJob) -> str:
    if playlist.format == "HLSv4":
        return resolved.options.hls_container
    return "ts" if playlist.format == "HLSv3" else "fmp4"


def _shared_settings(members: list[JobOutput], presets: list[Preset]) -> dict[str, list[object]]:
    pictured = [member for member, preset in zip(members, presets, strict=True) if preset.video]
    return {
        "SegmentDuration": [m.segment_duration for m in members if m.segment_duration],
        "clip settings": [_clip(member) for member in members],
        "caption settings": [member.captions for member in pictured],
        "ColorSpaceConversionMode": [
            _option(video, "ColorSpaceConversionMode", "None").lower() for video in _videos(presets)
        ],
    }


def _smooth_codec_problems(presets: list[Preset]) -> Problems:
    for preset in presets:
        codecs = {part.codec for part in (preset.video, preset.audio) if part}
        for codec in sorted(codecs - {"H.264", "AAC"}):
            yield f"A Smooth playlist takes H.264 and AAC, but preset {preset.id} has {codec}."


def _smooth_settings(presets: list[Preset]) -> dict[str, list[object]]:
    videos = _videos(presets)
    return {
        "audio profile": [aac_profile(preset.audio) for preset in presets if preset.audio],
        "video profile": [_option(video, "Profile", "") for video in videos],
        "ratio of FrameRate to KeyframesMaxDist (with FrameRate auto, the same MaxFrameRate and "
        "KeyframesMaxDist)": [_keyframe_spacing(video) for video in videos],
    }


def _keyframe_spacing(video: VideoParameters) -> Hashable:
    if video.frame_rate and video.frame_rate != "auto" and video.keyframes_max_dist:
        return int(video.keyframes_max_dist) / parse_rate(video.frame_rate)
    return video.frame_rate, video.max_frame_rate, video.keyframes_max_dist


def _clip(output: JobOutput) -> tuple[Fraction, Fraction | None] | None:
    span = output.composition[0].time_span if output.composition else None
    if not span:
        return None
    return parse_time(span.start_time or "0"), parse_time(span.duration) if span.duration else None


def _videos(presets: list[Preset]) -> list[VideoParameters]:
    return [preset.video for preset in presets if preset.video]


def _option(video: VideoParameters, key: str, default: str) -> str:
    return (video.codec_options or {}).get(key, default)


def _folder(name: str) -> str:
    return name[: name.rfind("/") + 1]


def _differ(values: Iterable[object]) -> bool:
    listed = list(values)
    return any(value != listed[0] for value in listed[1:])
