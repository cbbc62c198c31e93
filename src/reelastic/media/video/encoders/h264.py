"""H.264 through x264: the promises of the preset."""

import math

from reelastic.media.video.encoders.h264_tuning import tuning
from reelastic.media.video.encoders.piece import Options, Piece, parameter_list, x26x_rate
from reelastic.model.encodes import VideoEncode

# Table A-1 of H.264: kbit/s, kbit of coded buffer, macroblocks of decoded buffer.
LEVELS = {
    "1": (64, 175, 396),
    "1b": (128, 350, 396),
    "1.1": (192, 500, 900),
    "1.2": (384, 1000, 2376),
    "1.3": (768, 2000, 2376),
    "2": (2000, 2000, 2376),
    "2.1": (4000, 4000, 4752),
    "2.2": (4000, 4000, 8100),
    "3": (10000, 10000, 8100),
    "3.1": (14000, 14000, 18000),
    "3.2": (20000, 20000, 20480),
    "4": (20000, 25000, 32768),
    "4.1": (50000, 62500, 32768),
}


def options(piece: Piece) -> Options:
    spec = piece.spec
    preset, parameters = tuning(piece)
    parameters |= _references(spec, parameters) | _keyframes(piece)
    if spec.profile == "main" and (parameters.get("bframes") == 0 or spec.gop == 1):
        parameters["cabac"] = 1  # x264 declares the lowest profile that has the tools in use
    if spec.level:
        parameters["level"] = spec.level  # x264 declares it even where the stream exceeds it
    if spec.field_order != "progressive":
        parameters["tff" if spec.field_order == "top" else "bff"] = 1
    if piece.joined:
        parameters["stitchable"] = 1  # parameter sets that do not depend on the content
    return {
        "preset": preset,
        "profile": spec.profile or "high",
        "forced-idr": 1,  # a segment must decode on its own
        "a53cc": 0,  # captions are written only where the job asks for them
        "x264-params": parameter_list(parameters),
        **({} if spec.field_order == "progressive" else {"flags": "+ildct+ilme"}),
        **x26x_rate(piece, piece.buffer(_level_ceiling(piece)), worst=45, best=10),
    }


def _level_ceiling(piece: Piece) -> tuple[int, int] | None:
    """The level's own rate and buffer, where the stream needs holding to them."""
    spec = piece.spec
    if spec.level not in LEVELS:
        return None
    unit = 1250 if spec.profile == "high" else 1000
    rate, size, _ = LEVELS[spec.level]
    if max(spec.bit_rate, spec.max_bit_rate or 0) > rate * unit:
        return None  # the preset chose to exceed its level
    # Minding a buffer costs x264 7% of its time. It is needless if all the bits of the stream,
    # saved up and spent within one second, would still fit.
    if not spec.buffer_size and spec.bit_rate * spec.frames / spec.rate <= (size + rate) * unit:
        return None
    return rate * unit, size * unit


def _references(spec: VideoEncode, tuned: Options) -> Options:
    """Keeps the reference frames that the stream declares within the preset and the level."""
    allowed = 16 if spec.reference_frames is None else spec.reference_frames
    stored = 16
    if spec.level in LEVELS:
        blocks = math.ceil(spec.size.width / 16) * math.ceil(spec.size.height / 16)
        stored = LEVELS[spec.level][2] // blocks or stored  # none fits: beyond the level anyway
    allowed = min(allowed, stored)
    limits: Options = {"ref": max(1, min(int(tuned["ref"]), allowed))}
    if allowed < 2 or spec.profile == "baseline":
        limits["bframes"] = 0  # a B-frame needs a reference on each side
    elif allowed < 3 or stored < 4:
        limits["b-pyramid"] = "none"
    elif allowed < 4:
        limits["b-pyramid"] = "strict"  # declares three references; the normal kind, four
    return limits


def _keyframes(piece: Piece) -> Options:
    if piece.spec.reference_frames == 0:
        return {"keyint": 1}  # with nothing to refer to, every frame stands alone
    if piece.spec.fixed_gop:
        return {"keyint": "infinite", "scenecut": 0}
    return {"keyint": piece.spec.gop}
