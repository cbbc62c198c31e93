"""Where x264 spends its time. docs/performance.md has what these settings achieve."""

from reelastic.media.video.encoders.piece import Options, Piece

# Pictures up to this size cost so little that a longer look ahead is worth its time.
_SMALL_PICTURE = 480 * 360

_BALANCED: Options = {
    "ref": 1,  # a second reference gains nothing with so short a motion search
    "mbtree": 1,  # bits go to the blocks that later frames copy: the largest gain for its time
    "rc-lookahead": 15,  # mbtree's cost grows with this, and its gain hardly does
    "qcomp": 0.4,  # a stronger mbtree, which makes up for the short look ahead
    "deadzone-inter": 10,  # keeps the fine detail that trellis would, at none of its cost
    "deadzone-intra": 6,
    "dct-decimate": 0,  # likewise, and saves the test
    "aq-mode": 0,
    "psy": 0,  # does nothing below subme 6 but shift bits to chroma
    "b-adapt": 0,  # a fixed pattern of B-frames needs no trial encodes
    "weightp": 0,  # the search for fades costs every frame
}


def tuning(piece: Piece) -> tuple[str, Options]:
    """The x264 preset to start from, and what is changed in it."""
    spec = piece.spec
    if spec.effort == "best":
        return "slow", {"ref": 5, "psy": 0, "aq-strength": 0.7}
    if spec.effort == "fast":
        return "superfast", _BALANCED | {"mbtree": 0, "rc-lookahead": 0, "subme": 0}
    if spec.size.width * spec.size.height <= _SMALL_PICTURE:
        return "superfast", _BALANCED | {"rc-lookahead": 30}
    return "superfast", dict(_BALANCED)
