"""What a video track's picture is like."""

import math
import struct
from fractions import Fraction

import av
from av.video.stream import VideoStream

from reelastic.spec.facts import (
    BT470BG,
    BT601,
    BT709,
    BT2020,
    RGB,
    UNSPECIFIED,
    Colour,
    Orientation,
    Rect,
    Size,
)
from reelastic.spec.failures import Fault, JobError

_FULL_RANGE = 2
_RESERVED = (0, 3)
_FCC, _SMPTE240 = 4, 7
_CONVERTIBLE = (RGB, BT709, UNSPECIFIED, _FCC, BT470BG, BT601, _SMPTE240, BT2020)


def fraction(value: av.AVRational | None) -> Fraction | None:
    return Fraction(value.numerator, value.denominator) if value else None


def colour_of(frame: av.VideoFrame) -> Colour:
    def tag(value: int) -> int:
        return UNSPECIFIED if value in _RESERVED else value

    rgb = frame.format.is_rgb or frame.format.has_palette
    return Colour(
        RGB if rgb else tag(frame.colorspace),
        tag(frame.color_primaries),
        tag(frame.color_trc),
        rgb or frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj"),
    )


def orientation_of(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored point (x, y) is shown at (ax + cy, bx + dy), with y pointing down.
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    turns = round(math.atan2(-c, d) / (math.pi / 2))
    return Orientation(turns % 4 * 90, mirrored=a * d < b * c)


def visible_part(stream: VideoStream, coded: Size) -> Rect:
    crop = stream.cctx.coded_side_data.get("frame_cropping")
    top, bottom, left, right = struct.unpack_from("<4I", crop) if crop else (0, 0, 0, 0)
    if left + right >= coded.width or top + bottom >= coded.height:
        return Rect(0, 0, coded.width, coded.height)
    return Rect(left, top, coded.width - left - right, coded.height - top - bottom)


def check_colours(stream: VideoStream, frame: av.VideoFrame) -> None:
    if colour_of(frame).matrix not in _CONVERTIBLE:
        cause = f"Its colour matrix ({frame.colorspace}) cannot be converted; export it as BT.709."
        raise JobError(Fault.UNSUPPORTED, cause)
    configuration = stream.cctx.coded_side_data.get("dovi_conf")
    if configuration and configuration[2] == 5:
        raise JobError(
            Fault.UNSUPPORTED,
            "Dolby Vision profile 5 has no standard colours; export it as HDR10 or HLG.",
        )
