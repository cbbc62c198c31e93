"""Rules for a preset's video codec and its options."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.rules.levels import LEVELS
from reelastic.frontends.elastictranscoder.rules.problems import Problems, either, whole_number
from reelastic.frontends.elastictranscoder.wire.preset import VideoParameters
from reelastic.spec.encodes import Effort

# These ask for nothing, so every codec honours them.
OPTION_DEFAULTS = {"InterlacedMode": "Progressive", "ColorSpaceConversionMode": "None"}
# Terraform's manual spelt two options so, and the original did not refuse them.
_PROPER_NAMES = {
    "InterlaceMode": "InterlacedMode",
    "ColorSpaceConversion": "ColorSpaceConversionMode",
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
