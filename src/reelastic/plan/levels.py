"""Which level a video stream declares."""

import math

from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.levels import LEVELS, Level, vbv_limits
from reelastic.spec.times import format_rate

_STORED_PICTURES = 4  # what B-frames need to serve as references


def fitting_level(encode: VideoEncode) -> str:
    """Its own, if it fits that, or the lowest that it fits.

    An encoder would choose by each chunk's own VBV, and the chunks' headers could differ.
    """
    levels = LEVELS[encode.codec]
    fitting = [name for name, level in levels.items() if name != "1b" and _fits(encode, level)]
    picture = f"{encode.size.width}x{encode.size.height} at {format_rate(encode.rate)} fps"
    if not fitting:
        cause = f"No level of the codec allows {picture}; use a smaller size or frame rate."
        raise JobError(Fault.INVALID, cause)
    if not encode.level:
        return next((name for name in fitting if _is_roomy(encode, levels[name])), fitting[-1])
    if encode.level not in fitting:
        cause = f"Level {encode.level} is too low for {picture}; use level {fitting[0]} or higher."
        raise JobError(Fault.INVALID, cause)
    return encode.level


def _coded(encode: VideoEncode) -> tuple[int, int]:
    """In whole blocks."""
    block = 8 if encode.codec == "H.265" else 16
    size = encode.size
    return math.ceil(size.width / block) * block, math.ceil(size.height / block) * block


def _fits(encode: VideoEncode, level: Level) -> bool:
    width, height = _coded(encode)
    return (
        width * height <= level.picture
        and max(width, height) ** 2 <= 8 * level.picture
        and width * height * encode.rate <= level.per_second
    )


def _is_roomy(encode: VideoEncode, level: Level) -> bool:
    """Whether it would not hold the encoder back."""
    rate, buffer = vbv_limits(level, encode.profile, encode.high_tier)
    if encode.codec == "H.264":
        if level.stored < _STORED_PICTURES * math.prod(_coded(encode)):
            return False
        if encode.field_order != "progressive" and level.picture < LEVELS["H.264"]["2.1"].picture:
            return False  # lower levels have no fields
    elif encode.high_tier and not level.high_tier:
        return False
    # Nothing but the level limits the peaks of a stream that has no maximum.
    peak = encode.max_bit_rate or 2 * encode.bit_rate
    return peak <= rate and (encode.buffer_size or 0) <= buffer
