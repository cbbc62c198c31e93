"""Rules for a preset's video and audio: sizes, levels, and what each codec can carry."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.rules.problems import (
    Problems,
    either,
    even_size,
    repeated,
    whole_number,
)
from reelastic.frontends.elastictranscoder.wire.preset import (
    AudioCodecOptions,
    AudioParameters,
    Preset,
    Thumbnails,
    VideoParameters,
)
from reelastic.spec.encodes import Effort
from reelastic.spec.times import parse_rate

_SMALLEST_VIDEO = (128, 96)
SMALLEST_PICTURE = (32, 32)
_AUTO_WIDTH, _AUTO_HEIGHT = 1920, 1080

# These ask for nothing, so every codec honours them.
OPTION_DEFAULTS = {"InterlacedMode": "Progressive", "ColorSpaceConversionMode": "None"}
# Terraform's manual spelt two options so, and the original did not refuse them.
_PROPER_NAMES = {
    "InterlaceMode": "InterlacedMode",
    "ColorSpaceConversion": "ColorSpaceConversionMode",
}


class Level(NamedTuple):
    kbps: int  # of the baseline and main profiles; high allows a quarter more
    pixels: int
    pixels_per_second: int
    buffer_macroblocks: int


# As the original's guide gives them, which differs from the standard at 2.2 and 3.
LEVELS = {
    "1": Level(64, 25_344, 380_160, 396),
    "1b": Level(128, 25_344, 380_160, 396),
    "1.1": Level(192, 101_376, 768_000, 900),
    "1.2": Level(384, 101_376, 1_536_000, 2376),
    "1.3": Level(768, 101_376, 3_041_280, 2376),
    "2": Level(2000, 101_376, 3_041_280, 2376),
    "2.1": Level(4000, 202_752, 5_068_800, 4752),
    "2.2": Level(4000, 404_720, 5_184_000, 8100),
    "3": Level(10_000, 404_720, 10_368_000, 8100),
    "3.1": Level(14_000, 921_600, 27_648_000, 18_000),
    "3.2": Level(20_000, 1_310_720, 55_296_000, 20_480),
    "4": Level(20_000, 2_097_152, 62_914_560, 32_768),
    "4.1": Level(50_000, 2_097_152, 62_914_560, 32_768),
}

Options = dict[str, Sequence[str] | range]

_RATES: Options = {"MaxBitRate": range(16, 62_501), "BufferSize": range(1, 2_000_001)}
_TUNING: Options = {"Effort": get_args(Effort), "Quality": range(1, 101)}
_BROADCAST: Options = {
    "InterlacedMode": ("Progressive", "TopFirst", "BottomFirst", "Auto"),
    # The original's guide has both spellings.
    "ColorSpaceConversionMode": (
        *("None", "Auto", "Bt709ToBt601", "Bt601ToBt709", "Bt709toBt601", "Bt601toBt709"),
    ),
}
_H264_REQUIRED: Options = {
    "Profile": ("baseline", "main", "high"),
    "Level": tuple(LEVELS),
    "MaxReferenceFrames": range(17),
}
_VPX: Options = {"Profile": ("0", "1", "2", "3"), **_RATES, **_TUNING}

_OPTIONS: dict[str, Options] = {
    "H.264": _H264_REQUIRED | _RATES | _BROADCAST | _TUNING,
    "H.265": {"Profile": ("main",), **_RATES, **_TUNING},
    "av1": {"Profile": ("main",), **_RATES, **_TUNING},
    "vp8": _VPX,
    "vp9": _VPX,
    "mpeg2": {"ChromaSubsampling": ("yuv420p", "yuv422p"), **_RATES, **_BROADCAST},
    "gif": {"LoopCount": range(101)},
}

HE_AAC_PROFILES = ("HE-AAC", "HE-AACv2")

_MPEG_RATES = ("22050", "32000", "44100", "48000")
_SAMPLE_RATES = {
    "AAC": (*_MPEG_RATES, "96000"),
    "HE-AAC": _MPEG_RATES,
    "HE-AACv2": _MPEG_RATES,
    "mp3": _MPEG_RATES,
    "mp2": _MPEG_RATES,
    "opus": ("48000",),
}
# Layer II has these bit rates alone. At 22050 Hz both layers follow MPEG-2, which stops at 160.
_MP2_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MP2_KBPS_AT_22050 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def stated_size(part: VideoParameters | Thumbnails) -> tuple[int | None, int | None]:
    """The legacy resolution or the box; None for a side that is `auto` or unset."""
    width, height = (int(side) if side and side != "auto" else None for side in _sides(part))
    return width, height


def video_size_problems(video: VideoParameters) -> Problems:
    yield from _box_problems("Video", video, _SMALLEST_VIDEO)


def thumbnail_problems(thumbnails: Thumbnails, video: VideoParameters) -> Problems:
    yield from whole_number("Thumbnails:Interval", thumbnails.interval, 1, 99_999)
    least = (2, 2) if thumbnails.resolution else SMALLEST_PICTURE
    yield from _box_problems("Thumbnails", thumbnails, least)
    if thumbnails.resolution and video.resolution:
        sides = zip(stated_size(thumbnails), stated_size(video), strict=True)
        if any(small and large and small > large for small, large in sides):
            yield "Thumbnails:Resolution cannot be larger than Video:Resolution."


def watermark_problems(video: VideoParameters) -> Problems:
    for id in repeated(mark.id for mark in video.watermarks):
        yield f"Watermarks must have different Ids, but '{id}' is repeated."
    width, height = stated_size(video)
    across, down = width or _AUTO_WIDTH, height or _AUTO_HEIGHT
    for mark in video.watermarks:
        for field, value, least, most in (
            ("MaxWidth", mark.max_width, 16, across),
            ("MaxHeight", mark.max_height, 16, down),
            ("HorizontalOffset", mark.horizontal_offset, 0, across),
            ("VerticalOffset", mark.vertical_offset, 0, down),
        ):
            if value and not _is_within(value, least, most):
                yield (
                    f"{field} of watermark '{mark.id}' must be from {least}px to {most}px, "
                    f"or from 0% to 100%, not {value}."
                )
        if mark.opacity and float(mark.opacity) > 100:
            yield f"Opacity of watermark '{mark.id}' must be from 0 to 100, not {mark.opacity}."


def _is_within(length: str, least: int, most: int) -> bool:
    if length.endswith("%"):
        return float(length.removesuffix("%")) <= 100
    return least <= int(length.removesuffix("px")) <= most


def _sides(part: VideoParameters | Thumbnails) -> list[str | None]:
    if part.resolution in (None, "auto"):
        return [part.max_width, part.max_height]
    return [*str(part.resolution).split("x")]


def _box_problems(
    name: str, part: VideoParameters | Thumbnails, least: tuple[int, int]
) -> Problems:
    if not part.resolution:
        yield from even_size(f"{name}:MaxWidth", f"{name}:MaxHeight", _sides(part), least)
        return
    # AspectRatio may stand beside these, since it does in the system preset Generic 1080p.
    modern = {
        "MaxWidth": part.max_width,
        "MaxHeight": part.max_height,
        "SizingPolicy": part.sizing_policy,
        "PaddingPolicy": part.padding_policy,
        "DisplayAspectRatio": isinstance(part, VideoParameters) and part.display_aspect_ratio,
    }
    field = f"{name}:Resolution"
    if given := [key for key, value in modern.items() if value]:
        yield f"{field} cannot be combined with {either(given)}."
    else:
        yield from even_size(f"The width in {field}", f"The height in {field}", _sides(part), least)


def level_warning(preset: Preset) -> str:
    """Empty where the preset keeps to its level."""
    video = preset.video
    if not (video and video.codec == "H.264" and video.codec_options):
        return ""
    excesses = "; ".join(_excesses(video, video.codec_options))
    if not excesses:
        return ""
    return (
        f"The preset exceeds H.264 level {video.codec_options['Level']}, so some players may "
        f"refuse its outputs: {excesses}."
    )


def _excesses(video: VideoParameters, options: dict[str, str]) -> Problems:
    level = LEVELS[options["Level"]]
    most_kbps = level.kbps * 5 // 4 if options["Profile"] == "high" else level.kbps
    for field, kbps in (("BitRate", video.bit_rate), ("MaxBitRate", options.get("MaxBitRate"))):
        if kbps and kbps != "auto" and int(kbps) > most_kbps:
            yield f"{field} {kbps} is above {most_kbps} kbit/s"

    width, height = stated_size(video)
    if not (width and height):
        return
    pixels, size = width * height, f"{width}x{height}"
    if pixels > level.pixels:
        yield f"{size} is more than {level.pixels} pixels"
    rate = video.max_frame_rate or video.frame_rate
    if rate and rate != "auto" and parse_rate(rate) * pixels > level.pixels_per_second:
        yield f"the frame rate {rate} is above {level.pixels_per_second / pixels:.4g} at {size}"
    references = level.buffer_macroblocks * 256 // pixels
    if int(options["MaxReferenceFrames"]) > references:
        yield f"MaxReferenceFrames {options['MaxReferenceFrames']} is above {references} at {size}"


def with_proper_names(video: VideoParameters) -> VideoParameters:
    """Where both spellings are given, the other stays, to be refused as no option."""
    options = dict(video.codec_options or {})
    for other, proper in _PROPER_NAMES.items():
        if other in options and proper not in options:
            options[proper] = options.pop(other)
    return replace(video, codec_options=options)


def video_problems(video: VideoParameters, container: str) -> Problems:
    if video.max_frame_rate and video.frame_rate not in (None, "auto"):
        yield (
            "When you specify a value for MaxFrameRate, you must also specify 'FrameRate':'Auto'. "
            "Either change the value of FrameRate or remove the MaxFrameRate object, and resubmit "
            "the request."
        )
    if video.bit_rate != "auto":
        yield from whole_number("Video:BitRate", video.bit_rate, 10, 99_999)
    yield from whole_number("Video:KeyframesMaxDist", video.keyframes_max_dist, 1, 100_000)
    if video.codec == "gif" and (video.keyframes_max_dist or video.fixed_gop):
        yield "A gif has no keyframes; remove Video:KeyframesMaxDist and Video:FixedGOP."
    if container == "fmp4" and video.fixed_gop != "true":
        yield "Video:FixedGOP must be true in the fmp4 container."
    if container == "mxf" and {video.frame_rate, video.max_frame_rate} & {"10", "15"}:
        yield "The mxf container needs a frame rate of at least 23.97."

    options = video.codec_options or {}
    for key, value in options.items():
        yield from _option_problems(video.codec, key, value)
    if video.codec == "H.264":
        yield from _h264_problems(options)


def _option_problems(codec: str, key: str, value: str) -> Problems:
    field, allowed = f"Video:CodecOptions:{key}", _OPTIONS[codec].get(key)
    if OPTION_DEFAULTS.get(key) == value or (key in _RATES and not value):
        return
    if allowed is None:
        yield f"{field} is not an option of {codec}, which takes {either(_OPTIONS[codec])}."
    elif key == "LoopCount":
        if value != "Infinite" and any(whole_number(field, value, 0, 100)):
            yield f"{field} must be Infinite or a whole number from 0 to 100, not '{value}'."
    elif isinstance(allowed, range):
        yield from whole_number(field, value, allowed[0], allowed[-1])
    elif value not in allowed:
        yield f"{field} must be {either(allowed)} for {codec}, not '{value}'."


def _h264_problems(options: dict[str, str]) -> Problems:
    for key in _H264_REQUIRED:
        if key not in options:
            yield f"Video:CodecOptions:{key} is required for H.264."
    interlaced = options.get("InterlacedMode", "Progressive") != "Progressive"
    if interlaced and options.get("Profile") == "baseline":
        yield "The baseline profile cannot be interlaced; use main or high, or Progressive."


def aac_profile(audio: AudioParameters | None) -> str | None:
    """The profile that gets encoded, or None for another codec."""
    if not audio or audio.codec != "AAC":
        return None
    profile = audio.codec_options.profile if audio.codec_options else None
    return profile if profile in HE_AAC_PROFILES else "AAC-LC"


def audio_problems(audio: AudioParameters, container: str) -> Problems:
    yield from _sample_rate_problems(audio, container)
    yield from _bit_rate_problems(audio)
    if audio.codec_options:
        yield from _audio_option_problems(audio.codec, audio.codec_options, container)
    if audio.audio_packing_mode not in (None, "SingleTrack") and container != "mxf":
        yield f"Audio:AudioPackingMode {audio.audio_packing_mode} needs the mxf container."
    if aac_profile(audio) == "HE-AACv2" and audio.channels == "1":
        yield "HE-AACv2 is always stereo; use HE-AAC for one channel."


def _sample_rate_problems(audio: AudioParameters, container: str) -> Problems:
    rate = audio.sample_rate or "auto"
    profile = aac_profile(audio)
    codec = profile if profile in HE_AAC_PROFILES else audio.codec
    rates = _SAMPLE_RATES.get(str(codec))
    if container == "mxf" and rate != "48000":
        yield "Audio:SampleRate must be 48000 in the mxf container."
    elif rates and rate not in ("auto", *rates):
        yield f"Audio:SampleRate must be {either(('auto', *rates))} for {codec}, not {rate}."
    elif (container, codec, rate) == ("flv", "mp3", "32000"):
        yield "The flv container cannot hold mp3 at 32000 Hz; use 44100."


def _bit_rate_problems(audio: AudioParameters) -> Problems:
    if audio.bit_rate is None:
        return
    halved = audio.sample_rate == "22050"
    field = f"Audio:BitRate of {audio.codec}" + (" at 22050 Hz" if halved else "")
    if audio.codec in ("flac", "pcm"):
        yield f"Audio:BitRate does not apply to {audio.codec}, which is lossless; remove it."
    elif audio.codec == "mp2":
        rates = _MP2_KBPS_AT_22050 if halved else _MP2_KBPS
        if int(audio.bit_rate) not in rates:
            yield f"{field} must be {either(rates)}, not {audio.bit_rate}."
    elif audio.codec == "mp3":
        yield from whole_number(field, audio.bit_rate, *((8, 160) if halved else (32, 320)))
    else:
        yield from whole_number("Audio:BitRate", audio.bit_rate, 8, 320)


def _audio_option_problems(codec: str, options: AudioCodecOptions, container: str) -> Problems:
    for key, value, codecs in (
        ("Profile", options.profile, ("AAC",)),
        ("BitDepth", options.bit_depth, ("flac", "pcm")),
        ("BitOrder", options.bit_order, ("pcm",)),
        ("Signed", options.signed, ("pcm",)),
    ):
        if value and codec not in codecs:
            yield f"Audio:CodecOptions:{key} is an option of {either(codecs)}, not of {codec}."

    bits = options.bit_depth or "16"
    if (codec == "flac" or container == "mxf") and bits not in ("16", "24"):
        yield f"Audio:CodecOptions:BitDepth must be 16 or 24 for {codec} in {container}."
    elif codec == "pcm":
        signed = "Unsigned" if bits == "8" else "Signed"
        if options.signed not in (None, signed):
            yield f"Audio:CodecOptions:Signed must be {signed} for {bits}-bit pcm in {container}."
