"""What a decoded picture is like: its colours, its orientation and its visible part."""

import math
import re
import struct
from fractions import Fraction

import av
from av.video.stream import VideoStream

from reelastic.spec.facts import (
    BT470BG,
    BT601,
    BT709,
    BT2020,
    DISPLAY_P3,
    HLG,
    PQ,
    RGB,
    UNSPECIFIED,
    Colour,
    HdrMetadata,
    Mastering,
    Orientation,
    Rect,
    Size,
)
from reelastic.spec.failures import Fault, JobError

# Code points of ITU-T H.273.
LINEAR = 8
_FCC, _SMPTE240 = 4, 7
_CONVERTIBLE = (BT709, UNSPECIFIED, _FCC, BT470BG, BT601, _SMPTE240, BT2020)
_YCGCO = (8, 16, 17)
_LIKE_BT2020 = (10, 12, 13)  # with its primaries: of constant luminance, or derived from them
_HDR_ONLY = (11, 14, 15)  # Y'D'zD'x, ICtCp and IPT-C2
_PRIMARIES = (1, 2, *range(4, 13), 22)
_TRANSFERS = (1, 2, *range(4, 8), *range(11, 19))  # not linear or logarithmic
_FULL_RANGE = 2
_JPEG_END = b"\xff\xd9"
_ICC_HEADER = 128  # bytes
_ICC_REDS = {0.436: UNSPECIFIED, 0.515: DISPLAY_P3, 0.673: BT2020}  # by the X of red; sRGB first


def fraction(value: av.AVRational | None) -> Fraction | None:
    return Fraction(value.numerator, value.denominator) if value else None


def has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(each.is_alpha for each in frame.format.components)


def is_cut_jpeg(data: bytes) -> bool:
    """FFmpeg fills in what is missing, and says so only when it is told to be strict."""
    data = data.rstrip(b"\0")
    if data.endswith(_JPEG_END):
        return False
    decoder = av.CodecContext.create("mjpeg", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options = {"err_detect": "explode"}
    try:
        return not decoder.decode(av.Packet(data))
    except av.InvalidDataError:
        return True


def colour_of(frame: av.VideoFrame) -> Colour:
    """Its tags, without those that are reserved or cannot be true of such pixels."""
    pixels, matrix = frame.format, frame.colorspace
    rgb = pixels.is_rgb or pixels.has_palette
    primaries = frame.color_primaries if frame.color_primaries in _PRIMARIES else UNSPECIFIED
    transfer = frame.color_trc
    if transfer not in _TRANSFERS:
        # Linear light needs floating point. DPX files say "linear" of anything.
        floating = transfer == LINEAR and re.search("f(16|32)", pixels.name)
        transfer = LINEAR if floating else UNSPECIFIED
    elif transfer == PQ and matrix in (BT709, BT470BG, BT601) and pixels.components[0].bits <= 8:
        transfer = PQ if Colour(primaries=primaries).wide_gamut else UNSPECIFIED
    if rgb:
        matrix = RGB
    elif matrix in _LIKE_BT2020 and primaries == BT2020:
        matrix = BT2020
    elif matrix not in _CONVERTIBLE and not _is_credible(matrix, transfer, pixels):
        matrix = UNSPECIFIED
    full_range = rgb or frame.color_range == _FULL_RANGE or pixels.name.startswith("yuvj")
    return Colour(matrix, primaries, transfer, full_range)


def _is_credible(matrix: int, transfer: int, pixels: av.VideoFormat) -> bool:
    """YCgCo is for coding RGB whole, and the others are defined for deep HDR alone."""
    if matrix in _YCGCO:
        return "444" in pixels.name
    return matrix in _HDR_ONLY and transfer in (PQ, HLG) and pixels.components[0].bits > 8


def wrong_tags(frame: av.VideoFrame) -> list[str]:
    """Names those that `colour_of` does not follow, except mere ways of saying "unknown"."""
    colour, wrong = colour_of(frame), []
    is_yuv = colour.matrix != RGB and len(frame.format.components) >= 3
    if is_yuv and frame.colorspace != colour.matrix:
        wrong.append(f"matrix {frame.colorspace}")
    if frame.color_primaries not in (0, colour.primaries):
        wrong.append(f"primaries {frame.color_primaries}")
    if frame.color_trc not in (0, colour.transfer) and (is_yuv or frame.color_trc != LINEAR):
        wrong.append(f"transfer {frame.color_trc}")
    return wrong


def profile_primaries(frame: av.VideoFrame) -> int | None:
    """Those of its ICC profile, by which photos name them. None where they are not a usual set."""
    profile = bytes(frame.side_data.get("ICC_PROFILE") or b"")
    entry = profile.find(b"rXYZ", _ICC_HEADER)
    if entry < 0:
        return UNSPECIFIED
    start = int.from_bytes(profile[entry + 4 : entry + 8]) + 8
    red = int.from_bytes(profile[start : start + 4]) / 2**16
    return next((code for x, code in _ICC_REDS.items() if abs(red - x) < 0.02), None)


def hdr_metadata_of(frame: av.VideoFrame) -> HdrMetadata:
    """FFmpeg puts it on the frame, whether the container or the codec has it."""
    mastering = levels = None
    if (display := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        *terms, has_primaries, has_luminance = struct.unpack_from("=22i", bytes(display))
        if has_primaries and has_luminance and all(terms[1::2]):
            *points, darkest, brightest = map(Fraction, terms[::2], terms[1::2])
            chromaticities = tuple(round(point * 50_000) for point in points)
            if all(0 <= each <= 50_000 for each in chromaticities) and 0 <= darkest < brightest:
                mastering = Mastering(
                    chromaticities, round(brightest * 10_000), round(darkest * 10_000)
                )
    if (light := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        brightest_pixel, brightest_frame = struct.unpack_from("=2I", bytes(light))
        levels = (brightest_pixel, brightest_frame) if 0 < brightest_pixel < 2**16 else None
    return HdrMetadata(mastering, levels)


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """FFmpeg gives a display matrix for a track's header, an SEI, a projection and EXIF alike."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored point (x, y) is shown at (ax + cy, bx + dy), with y pointing down.
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    turns = round(math.atan2(-c, d) / (math.pi / 2))
    return Orientation(turns % 4 * 90, mirrored=a * d < b * c)


def tagged_orientation(stream: VideoStream) -> Orientation:
    """Where the container had no display matrix, tools wrote the clockwise angle as a tag."""
    if stream.container.format.name.startswith("mov"):
        return Orientation()  # it always has a matrix, so a tag is a leftover
    for name, value in (*stream.metadata.items(), *stream.container.metadata.items()):
        if name.lower() == "rotate" and re.fullmatch(r"\s*[-+]?\d{1,3}(\.\d*)?\s*", value):
            return Orientation(round(float(value) / 90) % 4 * 90)
    return Orientation()


def visible_part(stream: VideoStream, coded: Size) -> Rect:
    crop = stream.cctx.coded_side_data.get("frame_cropping")
    top, bottom, left, right = struct.unpack_from("<4I", crop) if crop else (0, 0, 0, 0)
    if left + right >= coded.width or top + bottom >= coded.height:
        return Rect(0, 0, coded.width, coded.height)
    return Rect(left, top, coded.width - left - right, coded.height - top - bottom)


def check_colours(stream: VideoStream, frame: av.VideoFrame) -> None:
    configuration = stream.cctx.coded_side_data.get("dovi_conf")
    if configuration and configuration[2] == 5:
        raise JobError(
            Fault.UNSUPPORTED,
            "Dolby Vision profile 5 has no standard colours; export it as HDR10 or HLG.",
        )
    if colour_of(frame).matrix not in (RGB, *_CONVERTIBLE):
        cause = f"Its colour matrix ({frame.colorspace}) cannot be converted; export it as BT.709."
        raise JobError(Fault.UNSUPPORTED, cause)
