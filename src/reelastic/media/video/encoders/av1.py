"""AV1 through SVT-AV1."""

import os

from reelastic.media.video.encoders.chunk_settings import (
    ChunkSettings,
    Options,
    mastering_display,
    own_crf,
    parameter_list,
)

# FFmpeg's default is 8.
_PRESETS = {"fast": 11, "balanced": 9, "best": 5}
_LEVELS_OF_PARALLELISM = 6
_LOWEST_CRF = 10
_CRF_SCALE = 37, 2.2
_HIGHEST_RATE = 100_000_000
_SUPERBLOCK = 64


def options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    os.environ.setdefault("SVT_LOG", "1")  # errors only; it has no option for this
    parameters: Options = {"lp": min(chunk.threads, _LEVELS_OF_PARALLELISM), "keyint": spec.gop}
    average = min(chunk.average_rate(chunk.buffer()), _HIGHEST_RATE)
    roomy = min(spec.size.width, spec.size.height) >= _SUPERBLOCK
    if not chunk.crf and not chunk.has_tight_buffer and spec.gop > 1 and roomy:
        rate: Options = {"b": average}
    else:
        # Its mode for an average rate knows no maximum, refuses tiny pictures, and hangs if every
        # frame is a keyframe.
        rate = {"b": 0, "crf": own_crf(chunk.crf, *_CRF_SCALE) if chunk.crf else _LOWEST_CRF}
        parameters |= {"mbr": max(1, average // 1000), "mbr-overshoot-pct": 0}
    if mastering := spec.hdr_metadata.mastering:
        parameters["mastering-display"] = mastering_display(mastering, 0.00002, 0.0001)
    if spec.hdr_metadata.light_levels:
        parameters["content-light"] = "{},{}".format(*spec.hdr_metadata.light_levels)
    return {"preset": _PRESETS[spec.effort], "svtav1-params": parameter_list(parameters), **rate}
