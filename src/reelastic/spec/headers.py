"""What a file says of itself and of every track, for callers who ask. No plan depends on it."""

from fractions import Fraction
from typing import Literal

from reelastic.spec.facts import Colour, Size
from reelastic.spec.values import Value


class TrackHeader(Value, frozen=True, kw_only=True, omit_defaults=True):
    """Codecs, pixel formats and layouts have FFmpeg's names."""

    kind: Literal["video", "audio", "data"]
    index: int  # of the stream in the file
    codec: str
    tag: str = ""  # such as avc1
    language: str | None = None
    duration: Fraction | None = None
    bit_rate: int | None = None
    bit_depth: int | None = None
    frame_rate: Fraction | None = None
    size: Size | None = None
    pixel_aspect: Fraction = Fraction(1)
    pixel_format: str = ""
    colour: Colour = Colour()
    interlaced: bool = False
    rotation: int = 0  # clockwise, to make it upright
    channels: int | None = None
    sample_rate: int | None = None


class Headers(Value, frozen=True, kw_only=True):
    container: str  # FFmpeg's name for the demuxer
    brand: str = ""  # of an MP4's kin, or a Matroska file's DocType
    duration: Fraction | None = None
    tracks: tuple[TrackHeader, ...]
