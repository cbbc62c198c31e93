"""An output's colour space."""

from fractions import Fraction

from reelastic.spec.facts import BT470BG, BT601, BT709, Colour, Size, VideoFacts
from reelastic.spec.times import parse_rate

_SRGB = 13
_STANDARD = (BT709, BT470BG, BT601)
_HD = Size(1920, 1080)
_SD = (Size(720, 480), Size(720, 576))
_BROADCAST_RATES = [parse_rate(text) for text in ("23.97", "24", "25", "29.97", "50", "60")]

# The matrix that each conversion starts from, and the one that it ends in.
CONVERSIONS = {"Bt601ToBt709": (BT601, BT709), "Bt709ToBt601": (BT709, BT601)}


def output_colour(source: VideoFacts, conversion: str | None = None) -> Colour:
    """The input's own colour space where every player knows it, and otherwise BT.709."""
    colour = source.colour.assumed(source.coded)
    if colour.hdr or colour.primaries not in _STANDARD:
        colour = Colour(BT709, BT709, BT709)
    matrix = colour.matrix if colour.matrix in _STANDARD else BT709
    transfer = colour.transfer if colour.transfer in (BT709, BT601, _SRGB) else BT709
    return Colour(CONVERSIONS[conversion][1] if conversion else matrix, colour.primaries, transfer)


def applied_conversion(
    mode: str, source: Size, output: Size, rate: Fraction, *, interlaced: bool, segmented: bool
) -> str | None:
    if mode != "Auto":
        return next((name for name in CONVERSIONS if name.lower() == mode.lower()), None)
    if not interlaced or segmented or rate not in _BROADCAST_RATES:
        return None
    if source in _SD and output == _HD:
        return "Bt601ToBt709"
    return "Bt709ToBt601" if source == _HD and output in _SD else None
