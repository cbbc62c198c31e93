"""MPEG-2 through FFmpeg's own encoder."""

from reelastic.media.video.encoders.chunk_settings import (
    Buffer,
    ChunkSettings,
    Options,
    buffer_options,
)
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.levels import LEVELS

_EFFORTS: dict[str, Options] = {
    "fast": {"bidir_refine": 0, "mepre": 0, "bf": 0},
    "balanced": {"bidir_refine": 0, "mepre": 0},  # a sixth of the time, and no gain
    "best": {"mbd": "rd", "trellis": 1, "cmp": "satd", "subcmp": "satd"},
}
# What a stream's header calls its profile and its level.
_MAIN_PROFILE, _LEVEL_CODES = 4, {"low": 10, "main": 8, "1440": 6, "high": 4}
_STUDIO_PROFILE, _STUDIO_LEVEL_CODES = 0, {"main": 5, "high": 2}
# XDCAM's buffer; the 4:2:2 profile allows more, but its players expect this one.
_XDCAM = (300_000_000, 17_825_792)


def options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    buffer = chunk.buffer(_ceiling(spec))
    assert buffer
    interlacing = "" if spec.field_order == "progressive" else "+ildct+ilme"
    return {
        "g": spec.gop,
        "bf": 2,
        "flags": "+cgop" + interlacing,  # each GOP decodes on its own
        "sc_threshold": 1_000_000_000,  # closed GOPs cannot be had with keyframes at scene cuts
        "mpv_flags": "+strict_gop",  # or B-frames would cut a GOP short
        "strict": "experimental",  # allows GOPs over 600 frames, and any frame rate
        "a53cc": 0,  # captions are written only where the job asks for them
        **_EFFORTS[spec.effort],
        **_stated(spec),
        **_rate(chunk, buffer),
        **buffer_options(buffer),
    }


def _stated(spec: VideoEncode) -> Options:
    stated: Options = {} if spec.b_frames is None else {"bf": spec.b_frames}
    if spec.timecode:
        stated["gop_timecode"] = str(spec.timecode)
    if spec.level and spec.pixel_format == "yuv422p":
        stated |= {"profile": _STUDIO_PROFILE, "level": _STUDIO_LEVEL_CODES[spec.level]}
    elif spec.level:
        stated |= {"profile": _MAIN_PROFILE, "level": _LEVEL_CODES[spec.level]}
    return stated


def _ceiling(spec: VideoEncode) -> tuple[int, int]:
    """The limits of the level that FFmpeg declares for this picture."""
    if spec.pixel_format == "yuv422p":
        return _XDCAM
    standard = spec.size.width <= 720 and spec.size.height <= 576
    levels = LEVELS["mpeg2"]
    usual = "main" if standard and spec.bit_rate <= levels["main"].bit_rate else "high"
    level = levels[spec.level or usual]
    # A constant rate is kept even where it exceeds the level.
    return max(level.bit_rate, spec.bit_rate * (spec.rate_mode == "cbr")), level.buffer


def _rate(chunk: ChunkSettings, buffer: Buffer) -> Options:
    spec, rate = chunk.spec, chunk.average_rate(buffer)
    if spec.pixel_format == "yuv422p" and spec.max_bit_rate == spec.bit_rate:
        return {
            "b": rate,
            "minrate": rate,  # XDCAM's rate is constant: easy pictures are padded
            "intra_vlc": 1,  # this and the next four are XDCAM's coding tools
            "non_linear_quant": 1,
            "intra_dc_precision": 2,
            "qmin": 1,
            "qmax": 28,
        }
    return {"b": rate, "minrate": rate} if spec.rate_mode == "cbr" else {"b": rate}
