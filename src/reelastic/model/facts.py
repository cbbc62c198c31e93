"""What probing finds out about a file. Times count from the start of its earlier track."""

from fractions import Fraction
from typing import Literal

from reelastic.model.values import Value

FieldOrder = Literal["progressive", "top", "bottom"]

# Code points of ITU-T H.273, which FFmpeg uses too.
RGB, BT709, UNSPECIFIED, BT470BG, BT601, BT2020, PQ, HLG = 0, 1, 2, 5, 6, 9, 16, 18


class Size(Value, frozen=True):
    width: int
    height: int


class Rect(Value, frozen=True):
    x: int
    y: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


class Orientation(Value, frozen=True):
    """What makes a stored picture upright: mirror it left to right, then turn it clockwise."""

    rotation: int = 0
    mirrored: bool = False

    def turn(self, size: Size) -> Size:
        return Size(size.height, size.width) if self.rotation % 180 else size


class Colour(Value, frozen=True):
    matrix: int = UNSPECIFIED
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    full_range: bool = False

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


class VideoFacts(Value, frozen=True, kw_only=True):
    index: int  # of the stream in the file
    codec: str
    coded: Size
    visible: Rect  # what the container's crop leaves of it
    pixel_aspect: Fraction = Fraction(1)
    orientation: Orientation = Orientation()
    field_order: FieldOrder = "progressive"
    colour: Colour = Colour()
    rate: Fraction
    start: Fraction = Fraction(0)
    end: Fraction
    bit_rate: int


class AudioFacts(Value, frozen=True, kw_only=True):
    index: int
    codec: str
    sample_rate: int
    channels: int
    start: Fraction = Fraction(0)
    end: Fraction
    bit_rate: int


class MediaFacts(Value, frozen=True, kw_only=True):
    container: str  # FFmpeg's name for the demuxer
    size: int
    origin: Fraction = Fraction(0)  # the file's own timestamp at time zero
    seekable: bool = True  # seeking finds the same frames, at the same times, as reading through
    video: VideoFacts | None = None
    audio: tuple[AudioFacts, ...] = ()  # the tracks in use: one, or two mono ones

    @property
    def duration(self) -> Fraction:
        ends = [track.end for track in self.audio]
        return max([*ends, self.video.end] if self.video else ends)
