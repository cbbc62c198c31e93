"""Where x264 spends its time. docs/performance.md has what these settings achieve."""

from reelastic.media.video.encoders.chunk_settings import ChunkSettings, Options

# Pictures up to this size cost so little that a longer look ahead is worth its time.
_SMALL_PICTURE = 480 * 360
_TRANSPARENT_QUANTISER = 15
# Cameras and masters have more bits for each pixel than this; video from the web has fewer.
_RICH_BITS = 0.07
# Shrinking packs any source's detail closer: this many of its bits for each pixel of the output.
_PACKED_BITS = 0.28
_STILL_BITS = 0.01  # a source with fewer for each pixel hardly moves
_DWARFING = 20  # pixels of the source for each of the output
_SETTLED_SECONDS = 15  # by then rate control has found its level

_BALANCED: Options = {
    "ref": 1,  # a second reference gains nothing with so short a motion search
    "mbtree": 1,  # bits go to the blocks that later frames copy: the largest gain for its time
    "rc-lookahead": 11,  # mbtree's cost grows with this, and its gain hardly does
    "qcomp": 0.4,  # a stronger mbtree, which makes up for the short look ahead
    "ratetol": 0.6,  # with that, a short clip would otherwise overshoot its bit rate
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
# Grain and fine texture, which only a rich source still has, need motion that fits closely.
_RICH: Options = {"subme": 2, "partitions": "p8x8,i8x8,i4x4", "aq-strength": 0.7}
_DEMANDING: Options = _RICH | {"b-adapt": 1, "aq-strength": 0.5}
_FAST: Options = {
    "cabac": 0,
    "partitions": "none",  # even for a rich source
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
    "partitions": "p8x8,i8x8,i4x4",
    "deadzone-inter": 6,
    "deadzone-intra": 3,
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
        return "superfast", settings | _MEASURED | (_FAST_MEASURED if spec.effort == "fast" else {})
    if spec.profile != "baseline":
        settings["qcomp"] = 0.5  # any stronger, and B-frames starve
        settings["rc-lookahead"] = 15  # they also make each step of mbtree four frames long
    small = spec.size.width * spec.size.height <= _SMALL_PICTURE
    if small:
        settings["rc-lookahead"] = 30
    if chunk.has_ample_bits and not _is_demanding(chunk):
        settings |= _AMPLE
    if chunk.seconds > _SETTLED_SECONDS:
        settings["ratetol"] = 1
        if spec.profile == "baseline" and not _is_easy(chunk):
            settings["subme"] = 2  # without B-frames to average them, errors of motion add up
    if _is_rich(chunk):
        settings |= _RICH
    if _is_demanding(chunk):
        settings |= _DEMANDING
    if not small and _is_dwarfed(chunk):
        settings["subme"] = 4
    if _is_easy(chunk):
        settings["qpmin"] = _TRANSPARENT_QUANTISER
    return "superfast", settings | _FAST if spec.effort == "fast" else settings


def _is_rich(chunk: ChunkSettings) -> bool:
    spec = chunk.spec
    packed = (spec.source_bit_rate or 0) >= _PACKED_BITS * chunk.pixel_rate
    return packed or spec.source_bits_per_pixel >= _RICH_BITS


def _is_demanding(chunk: ChunkSettings) -> bool:
    """High profile, fields and a buffer of the preset's own each widen the gap to `medium`."""
    spec = chunk.spec
    return spec.profile == "high" or spec.field_order != "progressive" or bool(spec.buffer_size)


def _is_dwarfed(chunk: ChunkSettings) -> bool:
    """Decoding so large a source takes the time, and a deeper search hardly adds to it."""
    spec = chunk.spec
    large = _DWARFING * chunk.pixel_rate * spec.source_bits_per_pixel
    return 0 < large < (spec.source_bit_rate or 0)


def _is_easy(chunk: ChunkSettings) -> bool:
    """The source, such as a screen recording, has so few bits that more would only copy noise."""
    spec = chunk.spec
    sparse = 4 * (spec.source_bit_rate or spec.bit_rate) < spec.bit_rate
    return spec.vmaf is None and (sparse or 0 < spec.source_bits_per_pixel < _STILL_BITS)
