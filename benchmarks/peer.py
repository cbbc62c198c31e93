"""The one FFmpeg command that does a case's job, with each encoder at its default speed."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.cases import Case
from benchmarks.footage import Shape, shape_of
from benchmarks.quality import sampling

SEGMENT_SECONDS = 6

_VIDEO = {
    "H.264": "libx264",
    "H.265": "libx265",
    "av1": "libsvtav1",
    "vp8": "libvpx",
    "vp9": "libvpx-vp9",
    "mpeg2": "mpeg2video",
    "gif": "gif",
}
_AUDIO = {
    "AAC": "aac",
    "mp3": "libmp3lame",
    "vorbis": "libvorbis",
    "opus": "libopus",
    "pcm": "pcm_s{depth}le",
}
_CODEC_OPTIONS = {"Profile": "-profile:v", "Level": "-level", "MaxReferenceFrames": "-refs"}
_TONE_MAP = "zscale=t=linear,format=gbrpf32le,zscale=p=709,tonemap=hable,zscale=t=709:m=709:r=tv"
_PALETTE = "split[g][h];[g]palettegen[p];[h][p]paletteuse"
_OVERLAY = "overlay=W*0.1:H*0.1"  # the place of the system presets' TopLeft


class Rendition(msgspec.Struct, frozen=True):
    """One output: its preset, if it has one, and the size and rate that the service gave it."""

    preset: dict[str, Any]
    shape: Shape | None


def command(
    ffmpeg: str, case: Case, renditions: Sequence[Rendition], out: Path, speed: str | None = None
) -> tuple[list[str | Path], list[Path]]:
    """The command, and for each rendition the file to read it from."""
    graph, sound = _sources(case, len(renditions) + case.thumbnails, audible=True)
    arguments: list[str | Path] = []
    files = []
    for number, (preset, shape) in enumerate((r.preset, r.shape) for r in renditions):
        if shape:
            graph.append(f"[in{number}]{_shaping(case, preset, shape, 'bicubic')}[out{number}]")
            arguments += ["-map", f"[out{number}]", *_video(preset["Video"])]
            arguments += ["-preset", speed] if speed else []
        if audio := preset.get("Audio"):
            tracks = 8 if "8Tracks" in audio.get("AudioPackingMode", "") else 1
            arguments += ["-map", sound] * tracks + _audio(audio, mono=tracks > 1)
        muxer, name = _container(case, preset["Container"], number)
        files.append(out / name)
        arguments += [*muxer, files[-1]]
    if case.thumbnails:
        still = renditions[0].preset["Thumbnails"]
        size = f"{still['MaxWidth']}:{still['MaxHeight']}:force_original_aspect_ratio=decrease"
        every = f"select='isnan(prev_selected_t)+gte(t-prev_selected_t,{still['Interval']})'"
        graph.append(f"[in{len(renditions)}]{every},scale={size}[still]")
        arguments += ["-map", "[still]", "-fps_mode", "vfr", out / f"%d.{still['Format']}"]
    filters = ["-filter_complex", ";".join(graph)] if renditions[0].shape else []
    return [ffmpeg, "-v", "error", *_inputs(case), *filters, *arguments], files


def conversion_command(
    ffmpeg: str, case: Case, renditions: Sequence[Rendition], out: Path
) -> tuple[list[str | Path], list[Path]]:
    """For a job of MediaConvert's, whose case has FFmpeg's arguments. Runs in the folder `out`."""
    graph, _ = _sources(case, len(renditions), audible=False)
    arguments, files = [], []
    for number, rendition in enumerate(renditions):
        assert rendition.shape
        encoder = case.encoders[min(number, len(case.encoders) - 1)]
        deep = "yuv420p10le" in encoder
        shaping = _shaping(case, {}, rendition.shape, "bicubic", deep=deep)
        graph.append(f"[in{number}]{shaping}[out{number}]")
        arguments += ["-map", f"[out{number}]", *shlex.split(encoder.format(name=number))]
        files.append(out / f"{number}.mp4")
    filters = ["-filter_complex", ";".join(graph)] if renditions else []
    further = shlex.split(case.further)
    return [ffmpeg, "-v", "error", *_inputs(case), *filters, *arguments, *further], files


def reference_command(
    ffmpeg: str, case: Case, renditions: Sequence[Rendition], files: Sequence[Path]
) -> list[str | Path]:
    """Writes the sampled frames of the Lanczos-scaled source."""
    graph, _ = _sources(case, len(renditions), audible=False)
    arguments: list[str | Path] = []
    for number, (rendition, file) in enumerate(zip(renditions, files, strict=True)):
        assert rendition.shape
        keep = sampling(rendition.shape.frames)
        shaping = _shaping(case, rendition.preset, rendition.shape, "lanczos", keep)
        graph.append(f"[in{number}]{shaping},format=yuv420p[out{number}]")
        arguments += ["-map", f"[out{number}]", "-fps_mode", "passthrough", file]
    return [ffmpeg, "-v", "error", *_inputs(case), "-filter_complex", ";".join(graph), *arguments]


def _inputs(case: Case) -> list[str | Path]:
    files = [case.url or case.inputs[0], *case.inputs[1:]]
    files += [case.watermark] if case.watermark else []
    return [argument for file in files for argument in ("-i", file)]


def _sources(case: Case, copies: int, audible: bool) -> tuple[list[str], str]:
    """Filters that give the picture as [in0], [in1]..., and the name of the sound."""
    split = f"split={copies}" + "".join(f"[in{n}]" for n in range(copies))
    count = len(case.inputs)
    if count == 1:
        # FFmpeg stamps an AVI with B-frames late, which would shift its frames against ours.
        rebase = "setpts=PTS-STARTPTS," if case.inputs[0].suffix == ".avi" else ""
        return [f"[0:v:0]{rebase}{split}"], "0:a:0?"
    pads = "".join(f"[{n}:v:0][{n}:a:0]" for n in range(count))
    joined = [f"{pads}concat=n={count}:a=1[joined][sound]", f"[joined]{split}"]
    return joined if audible else [*joined, "[sound]anullsink"], "[sound]"


def _shaping(
    case: Case,
    preset: dict[str, Any],
    shape: Shape,
    scaler: str,
    keep: str = "null",
    deep: bool = False,
) -> str:
    options = preset["Video"]["CodecOptions"] if preset else {}
    scale = f"scale={shape.width}:{shape.height}:flags={scaler}:out_range=tv"
    source = shape_of(case.inputs[0])
    # Frames are dropped before scaling, and repeated after it.
    repeating = keep == "null" and source is not None and shape.rate > source.mean_rate
    rate = f"fps={shape.rate}:start_time=0"
    steps = [scale, rate] if repeating else [rate, keep, scale]
    if deep:
        return ",".join(steps)
    if case.captions:
        steps.append(f"subtitles={case.captions}")
    if case.hdr:
        steps.insert(steps.index(scale) + 1, _TONE_MAP)
    if case.watermark:
        steps.append(f"null[plain];[plain][{len(case.inputs)}:v]{_OVERLAY}")
    if preset.get("Container") == "gif":
        return ",".join([*steps, _PALETTE])
    if options.get("InterlacedMode") == "TopFirst":
        steps.append("setfield=tff")
    return ",".join([*steps, f"format={options.get('ChromaSubsampling', 'yuv420p')}"])


def _video(video: dict[str, Any]) -> list[str]:
    arguments = ["-c:v", _VIDEO[video["Codec"]]]
    if video["Codec"] == "gif":
        return arguments
    options, gop = video["CodecOptions"], video["KeyframesMaxDist"]
    # Given its maximum as the average, x264 spends the buffer on top of it, which for a short
    # clip is a quarter more bits than the preset's.
    capped = video["Codec"] == "H.264" and options.get("MaxBitRate") == video["BitRate"]
    arguments += ["-b:v", f"{int(video['BitRate']) - capped}k", "-g", gop]
    for name, flag in _CODEC_OPTIONS.items():
        arguments += [flag, options[name]] if name in options else []
    if limit := options.get("MaxBitRate"):
        arguments += ["-maxrate", f"{limit}k", "-bufsize", f"{options['BufferSize']}k"]
    if video["Codec"] == "mpeg2":
        arguments += ["-bf", "2", "-sc_threshold", "1000000000"]
        arguments += ["-minrate", f"{limit}k"] if options["ChromaSubsampling"] == "yuv422p" else []
    elif video["FixedGOP"] == "true":
        arguments += ["-keyint_min", gop, "-sc_threshold", "0"]
    if options.get("InterlacedMode") == "TopFirst":
        arguments += ["-flags:v", "+ildct+ilme"]
    return arguments


def _audio(audio: dict[str, Any], mono: bool) -> list[str]:
    audio = audio | {"Channels": "1"} if mono else audio
    depth = (audio.get("CodecOptions") or {}).get("BitDepth", "16")
    arguments = ["-c:a", _AUDIO.get(audio["Codec"], audio["Codec"]).format(depth=depth)]
    arguments += ["-sample_fmt", "s16"] if (audio["Codec"], depth) == ("flac", "16") else []
    for field, flag, unit in (
        ("SampleRate", "-ar", ""),
        ("Channels", "-ac", ""),
        ("BitRate", "-b:a", "k"),
    ):
        arguments += [flag, audio[field] + unit] if audio.get(field, "auto") != "auto" else []
    return arguments


def _container(case: Case, container: str, number: int) -> tuple[list[str], str]:
    """The muxer's arguments, and the file's name."""
    if case.playlist is None:
        flags = {"mp4": ["-movflags", "+faststart"], "mpg": ["-f", "vob"]}
        return flags.get(container, []), f"{number}.{container}"
    keyframes = ["-force_key_frames", f"expr:gte(t,n_forced*{SEGMENT_SECONDS})"]
    if container == "fmp4":
        return [*keyframes, "-movflags", "+frag_keyframe+empty_moov"], f"{number}.mp4"
    hls = ["-hls_time", str(SEGMENT_SECONDS), "-hls_playlist_type", "vod"]
    return [*keyframes, *hls], f"{number}.m3u8"
