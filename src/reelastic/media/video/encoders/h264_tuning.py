"""Where x264 spends its time. docs/performance.md has what these settings achieve."""

import math

from reelastic.media.video.encoders.chunk_settings import TRIAL_QUANTISER, ChunkSettings, Options

# Pictures up to this size cost so little that a longer look ahead and small blocks pay.
_SMALL_PICTURE = 480 * 360
_TRANSPARENT_QUANTISER = 15
_START_QUANTISER = TRIAL_QUANTISER + 6  # the macroblock tree lowers most blocks from the frame's
_QUANTISERS_PER_DOUBLING = 3  # of the demand, of which hard content loses more to a real encode
_START_FRAMES = 20
_B_FRAME_SAVING = 2  # the trial has none
_SETTLED_SECONDS = 15  # by then rate control has found its level

_BALANCED: Options = {
    "ref": 1,  # a second reference gains nothing with so short a motion search
    "mbtree": 1,  # bits go to the blocks that later frames copy: the largest gain for its time
    "rc-lookahead": 11,  # mbtree's cost grows with this, and its gain hardly does
    "qcomp": 0.4,  # a stronger mbtree, which makes up for the short look ahead
    "deadzone-inter": 11,  # keeps the fine detail that trellis would, at none of its cost
    "deadzone-intra": 6,
    "aq-strength": 0.5,  # scores are better with none, but dark gradients then break into blocks
    "psy": 0,  # needs a deeper search than this to do any good
    "chroma-qp-offset": -2,  # as in `medium`; colour is cheap, and suffers first in small pictures
    "partitions": "none",  # small blocks are for keyframes alone
    "b-adapt": 0,  # a fixed pattern of B-frames needs no trial encodes
    "weightp": 0,  # the search for fades costs every frame
}
# The time of entropy coding grows with the bits, and where they are ample its gain is not seen.
_AMPLE: Options = {"cabac": 0}
_SMALL_BLOCKS: Options = {"partitions": "p8x8,i8x8,i4x4"}
_DEMANDING: Options = _SMALL_BLOCKS | {"subme": 2, "b-adapt": 1}
# By depth. Each step is small, so that like content gets like settings.
_DEEPER: tuple[tuple[float, Options], ...] = (
    (2.25, {"subme": 3}),  # fine texture in motion survives only by an exact prediction
    (2.75, {"trellis": 1, "rc-lookahead": 30, "qcomp": 0.35}),
    (3.75, _SMALL_BLOCKS),
    (4.5, {"subme": 4}),
)
_FAST: Options = {
    "cabac": 0,
    "partitions": "none",
    "b-adapt": 0,
    "aq-mode": 0,
    "subme": 0,  # motion in whole pixels: much faster, and slow pans lose detail
    "rc-lookahead": 8,
    "scenecut": 0,
}
# The quality is held whatever the settings, so these are chosen for few bits in little time.
_MEASURED: Options = {
    "qcomp": 0.5,
    "rc-lookahead": 15,  # a longer one would also delay each correction
    **_SMALL_BLOCKS,
    "deadzone-inter": 6,
    "deadzone-intra": 3,
}
# High profile's matrices spend less on the finest detail: 8% fewer bytes for a score, and sooner.
_MEASURED_HIGH: Options = {
    "cqm": "jvt",
    "partitions": "i8x8",
    "deadzone-inter": 14,
    "deadzone-intra": 8,
}
_FAST_MEASURED: Options = {"cabac": 0, "partitions": "none", "rc-lookahead": 8}
_BEST: Options = {"ref": 5, "psy": 0, "aq-strength": 0.7}


def tuning(chunk: ChunkSettings) -> tuple[str, Options]:
    """The x264 preset to start from, and what is changed in it."""
    spec = chunk.spec
    if spec.effort == "best":
        return "slow", dict(_BEST)
    settings = dict(_BALANCED)
    if spec.vmaf:
        is_high = spec.codec == "H.264" and spec.profile not in ("baseline", "main")
        settings |= _MEASURED | (_MEASURED_HIGH if is_high else {})
        return "superfast", settings | _FAST_MEASURED if spec.effort == "fast" else settings
    if spec.profile != "baseline":
        settings["qcomp"] = 0.5  # any stronger, and B-frames starve
        settings["rc-lookahead"] = 15  # they also make each step of mbtree four frames long
    if spec.size.width * spec.size.height <= _SMALL_PICTURE:
        settings["rc-lookahead"] = 30
    # A short clip has little time to make up for a miss.
    settings["ratetol"] = round(0.5 + 0.5 * _ramp(chunk.seconds, 0, 60), 2)
    if _is_demanding(chunk):
        settings |= _DEMANDING
    if chunk.demand:
        settings |= _for_content(chunk, math.log2(chunk.demand))
    return "superfast", settings | _FAST if spec.effort == "fast" else settings


def _for_content(chunk: ChunkSettings, shortage: float) -> Options:
    """`shortage` counts the doublings by which the content needs more bits than it gets.

    A lean search loses a fixed share more than `medium` does, so it shows as bits run short.
    """
    spec, settings = chunk.spec, Options()
    # The more time goes to decoding, the less a deeper search adds to the job's.
    shrinking = max(1, spec.source_area / (2 * spec.size.width * spec.size.height))
    depth = shortage + math.log2(shrinking) / 2
    # Without B-frames to average them, errors of motion add up as a stream goes on.
    drift = 2 * _ramp(chunk.seconds, _SETTLED_SECONDS / 2, 2 * _SETTLED_SECONDS)
    if depth + (drift if spec.profile == "baseline" else 0) >= 0.5:
        settings["subme"] = 2
    # Joined chunks share their headers, which name the entropy coder.
    if (shortage < -1 or chunk.joined) and chunk.has_ample_bits and not _is_demanding(chunk):
        settings |= _AMPLE
    if depth >= 1.5 and spec.size.width * spec.size.height <= _SMALL_PICTURE:
        settings |= _SMALL_BLOCKS
    for least, step in _DEEPER:
        settings |= step if depth >= least else {}
    settings["aq-strength"] = round(0.5 + 0.2 * _ramp(depth, 0, 3), 2)  # keeps grain and texture
    # Where bits abound, as in a screen recording, more would only copy the source's noise.
    settings["qpmin"] = round(_TRANSPARENT_QUANTISER * _ramp(-shortage, 1.5, 3))
    # x264 would start from a guess, and a short clip ends before it has made up for that.
    start = _START_QUANTISER + _QUANTISERS_PER_DOUBLING * shortage
    start -= 0 if spec.profile == "baseline" else _B_FRAME_SAVING
    # Left to itself just after the first keyframe, it would starve the frames that follow.
    frames = min(_START_FRAMES, chunk.frames // 5)
    settings["zones"] = f"0,{frames},q={round(min(max(start, 21), 46))}"
    return settings


def _ramp(value: float, low: float, high: float) -> float:
    """From 0 to 1."""
    return min(max((value - low) / (high - low), 0), 1)


def _is_demanding(chunk: ChunkSettings) -> bool:
    """High profile, fields and a buffer of the preset's own each widen the gap to `medium`."""
    spec = chunk.spec
    return spec.profile == "high" or spec.field_order != "progressive" or bool(spec.buffer_size)
