"""MPEG-2 through FFmpeg's own encoder."""

from reelastic.media.video.encoders.chunk_settings import (
    Buffer,
    ChunkSettings,
    Options,
    buffer_options,
)
from reelastic.spec.encodes import VideoEncode

_EFFORTS: dict[str, Options] = {
    "fast": {"bidir_refine": 0, "mepre": 0, "bf": 0},
    "balanced": {"bidir_refine": 0, "mepre": 0},  # a sixth of the time, and no gain
    "best": {"mbd": "rd", "trellis": 1, "cmp": "satd", "subcmp": "satd"},
}
# Tables 8-13 and 8-14 of H.262: bit/s and bits of buffer, for Main and High level.
_MAIN_LEVEL, _HIGH_LEVEL = (15_000_000, 1_835_008), (80_000_000, 9_781_248)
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
        **_rate(chunk, buffer),
        **buffer_options(buffer),
    }


def _ceiling(spec: VideoEncode) -> tuple[int, int]:
    """The limits of the level that FFmpeg declares for this picture."""
    if spec.pixel_format == "yuv422p":
        return _XDCAM
    standard = spec.size.width <= 720 and spec.size.height <= 576
    return _MAIN_LEVEL if standard and spec.bit_rate <= _MAIN_LEVEL[0] else _HIGH_LEVEL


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
    return {"b": rate}
