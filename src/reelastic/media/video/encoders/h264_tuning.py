"""Where x264 spends its time."""

from reelastic.media.video.encoders.piece import Options, Piece


def tuning(piece: Piece) -> tuple[str, Options]:
    """The x264 preset to start from, and what is changed in it."""
    if piece.spec.effort == "best":
        return "slow", {"ref": 5, "psy": 0, "aq-strength": 0.7}
    if piece.spec.effort == "fast":
        return "superfast", {"ref": 1, "psy": 0, "b-adapt": 0, "weightp": 0}
    return "superfast", {
        "ref": 1,
        "rc-lookahead": 40,
        "mbtree": 1,
        "psy": 0,
        "aq-strength": 0.7,
        "subme": 1,
        "trellis": 1,
        "b-adapt": 0,
        "weightp": 0,
    }
