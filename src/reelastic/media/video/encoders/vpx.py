"""VP8 and VP9 through libvpx."""

from reelastic.media.video.encoders.piece import Options, Piece, buffer_options, quality_scale

VP8_SPEEDS = {"fast": 5, "balanced": 3, "best": 0}
VP9_SPEEDS = {"fast": 5, "balanced": 4, "best": 1}


def vp8_options(piece: Piece) -> Options:
    spec = piece.spec
    return {"cpu-used": VP8_SPEEDS[spec.effort], "profile": spec.profile or 0, **_common(piece)}


def vp9_options(piece: Piece) -> Options:
    return {"cpu-used": VP9_SPEEDS[piece.spec.effort], "row-mt": 1, **_common(piece)}


def _common(piece: Piece) -> Options:
    spec = piece.spec
    buffer = piece.buffer()
    options: Options = {"g": piece.keyframe_interval, "b": piece.average_rate(buffer)}
    if spec.fixed_gop:
        options["keyint_min"] = options["g"]  # equal bounds turn off keyframes at scene cuts
    if spec.quality is not None:
        options["crf"] = quality_scale(spec.quality, worst=63, best=4)
    return options | buffer_options(buffer)
