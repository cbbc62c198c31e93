"""AV1 through SVT-AV1."""

import os

from reelastic.media.video.encoders.piece import Options, Piece, parameter_list, quality_scale

PRESETS = {"fast": 11, "balanced": 9, "best": 5}


def options(piece: Piece) -> Options:
    spec = piece.spec
    os.environ.setdefault("SVT_LOG", "1")  # errors only; it has no option for this
    parameters: Options = {"lp": min(piece.threads, 6), "keyint": spec.gop}
    rate: Options = {"b": spec.bit_rate}
    if spec.quality is not None:
        rate = {"b": 0, "crf": quality_scale(spec.quality, worst=63, best=10)}
        parameters["mbr"] = spec.bit_rate // 1000
    return {"preset": PRESETS[spec.effort], "svtav1-params": parameter_list(parameters), **rate}
