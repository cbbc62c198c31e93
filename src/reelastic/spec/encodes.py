"""The streams and pictures that a plan makes. Equal ones are made once."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from reelastic.spec.facts import Colour, FieldOrder, Orientation, Rect, Size
from reelastic.spec.values import Value

Effort = Literal["fast", "balanced", "best"]
VideoCodec = Literal["H.264", "H.265", "av1", "vp8", "vp9", "mpeg2", "gif"]
AudioCodec = Literal["AAC", "opus", "vorbis", "mp3", "mp2", "flac", "pcm"]


class Mark(Value, frozen=True):
    key: str  # the image's bucket and key
    area: Rect  # in the frame; it may run over the edge
    opacity: Fraction


class Layout(Value, frozen=True):
    """How one clip's picture goes into an output frame."""

    orientation: Orientation
    scaled: Size  # the whole upright picture
    crop: Rect  # the part of that which is kept
    content: Rect  # where that part lies in the frame
    frame: Size
    marks: tuple[Mark, ...] = ()


class VideoEncode(Value, frozen=True, kw_only=True):
    """Frame n is shown at n / rate. Bit rates are in bit/s, and the buffer in bits."""

    codec: VideoCodec
    size: Size
    rate: Fraction
    frames: int
    bit_rate: int
    source_bit_rate: int | None = None  # the highest of the inputs'
    source_bits_per_pixel: float = 0  # likewise
    layouts: tuple[Layout, ...] = ()  # one for each clip
    pixel_aspect: Fraction = Fraction(1)
    pixel_format: str = "yuv420p"
    colour: Colour = Colour()
    untagged_matrix: int | None = None  # what to take an input with no colour tags for
    field_order: FieldOrder = "progressive"
    profile: str | None = None
    level: str | None = None
    reference_frames: int | None = None
    max_bit_rate: int | None = None
    buffer_size: int | None = None
    quality: int | None = None  # constant quality from 1 to 100, capped by the bit rate
    gop: int = 90
    fixed_gop: bool = False
    segment_duration: Fraction | None = None  # forces a keyframe at each multiple
    effort: Effort = "balanced"
    loops: int | None = None  # of a GIF; None is for ever
    copy: bool = False  # the input's stream is taken as it is

    def segment_starts(self) -> list[int]:
        """The first frame of each segment."""
        if self.segment_duration is None:
            return [0]
        step = self.segment_duration * self.rate
        starts = (math.ceil(n * step) for n in range(math.ceil(self.frames / step)))
        return sorted({start for start in starts if start < self.frames})

    def gop_starts(self) -> Iterator[int]:
        """The keyframes of a fixed GOP, whose count starts again with each segment."""
        starts = self.segment_starts()
        for start, stop in zip(starts, [*starts[1:], self.frames], strict=True):
            yield from range(start, stop, self.gop)


class AudioEncode(Value, frozen=True, kw_only=True):
    """One track. The input is mixed to `mix` channels; the track holds all, one or none."""

    codec: AudioCodec
    sample_rate: int
    samples: int
    mix: int
    pick: int | Literal["all", "silence"] = "all"
    bit_rate: int | None = None
    profile: str | None = None
    bit_depth: int = 16
    signed: bool = True
    language: str | None = None  # a valid tag, as the input spells it
    copy: bool = False

    @property
    def channels(self) -> int:
        return self.mix if self.pick == "all" else 1


class StillEncode(Value, frozen=True, kw_only=True):
    """Picture n is taken at n * interval."""

    kind: Literal["thumbnails", "poster", "sprites"]
    format: str
    size: Size
    layouts: tuple[Layout, ...]
    colour: Colour  # of the picture before it becomes an image
    interval: Fraction
    count: int
