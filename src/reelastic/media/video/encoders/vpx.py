"""VP8 and VP9 through libvpx."""

from reelastic.media.video.encoders.chunk_settings import (
    ChunkSettings,
    Options,
    buffer_options,
    own_crf,
)

# FFmpeg's default is 1. VP8 gives up its rate-distortion search above 3, and VP9 gains no more.
_VP8_SPEEDS = {"fast": 5, "balanced": 3, "best": 0}
_VP9_SPEEDS = {"fast": 6, "balanced": 4, "best": 0}
_CRF_SCALES = {"vp8": (36, 3.2), "vp9": (42, 3)}
_FINEST_SHARE = 0.6  # of the CRF: the quantiser that is left for keyframes


def vp8_options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    return {
        "cpu-used": _VP8_SPEEDS[spec.effort],
        "profile": spec.profile or 0,
        **_common(chunk, constant=chunk.has_tight_buffer),
    }


def vp9_options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    # The real-time mode is several times faster, but keeps its bit rate only when that is constant.
    constant = spec.effort == "fast" or chunk.has_tight_buffer
    real_time = constant and not chunk.overran
    return {
        "deadline": "realtime" if real_time else "good",
        "cpu-used": _VP9_SPEEDS[spec.effort],
        "row-mt": 1,  # or threads would have only the few columns of tiles to share
        # A still picture drives the quantiser to its floor, and from 0 it recovers only after
        # spending several times the bit rate.
        "qmin": 3 if chunk.has_ample_bits else 8,
        **_common(chunk, constant=constant),
    }


def _common(chunk: ChunkSettings, constant: bool) -> Options:
    spec = chunk.spec
    buffer = chunk.buffer()
    rate = chunk.average_rate(buffer)
    options: Options = {"g": chunk.keyframe_interval, "b": rate, **buffer_options(buffer)}
    if spec.fixed_gop:
        options["keyint_min"] = options["g"]  # equal bounds turn off keyframes at scene cuts
    if chunk.crf:
        crf = own_crf(chunk.crf, *_CRF_SCALES[spec.codec])
        # With no floor, libvpx goes far below its CRF to spend more of the maximum.
        return options | {"crf": crf, "qmin": int(_FINEST_SHARE * crf)}
    # libvpx minds its buffer only at a constant rate, which FFmpeg selects by equal bounds.
    return options | {"minrate": rate, "maxrate": rate} if constant else options
