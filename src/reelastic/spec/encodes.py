"""The streams and pictures that a plan makes. Equal ones are made once."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from reelastic.spec.audio import AudioMix, AudioRole, Dolby, Level, Loudness, MixSources
from reelastic.spec.captions import BurnIn
from reelastic.spec.facts import Colour, FieldOrder, HdrMetadata, Orientation, Rect, Size
from reelastic.spec.times import Timecode
from reelastic.spec.values import Value

REFERENCE_WHITE = 203  # nits, by ITU-R BT.2408

Effort = Literal["fast", "balanced", "best"]
# "cvbr" is constrained: its maximum is checked. "cbr" is padded to its rate. "qvbr" spends what a
# quality needs, up to a maximum.
RateMode = Literal["vbr", "cvbr", "cbr", "qvbr"]
VideoCodec = Literal["H.264", "H.265", "av1", "vp8", "vp9", "mpeg2", "prores", "gif"]
Denoiser = Literal["bilateral", "mean", "gaussian", "median", "sharpen"]
AudioCodec = Literal["AAC", "opus", "vorbis", "mp3", "mp2", "flac", "pcm", "ac3", "eac3"]

# In dB under a true-peak limit: for the error of meters, and for what a lossy codec adds.
_LOSSLESS_HEADROOM, _LOSSY_HEADROOM = 0.3, 1.0


class Showing(Value, frozen=True):
    """When an overlay is seen. The fade in is part of `duration`; the fade out follows it."""

    start: Fraction = Fraction(0)
    duration: Fraction | None = None  # None: to the end
    fade_in: Fraction = Fraction(0)
    fade_out: Fraction = Fraction(0)

    def strength(self, time: Fraction) -> Fraction:
        """From 0 to 1."""
        age = time - self.start
        if age < 0:
            return Fraction(0)
        held = age if self.duration is None else min(age, self.duration)
        risen = held / self.fade_in if held < self.fade_in else Fraction(1)
        if self.duration is None or age < self.duration:
            return risen
        over = age - self.duration
        return risen * (1 - over / self.fade_out) if over < self.fade_out else Fraction(0)


class Mark(Value, frozen=True):
    key: str  # the image's bucket and key
    area: Rect  # in the frame; it may run over the edge
    opacity: Fraction
    within: Rect | None = None  # if given, it is cut to this, and placed to the pixel
    showing: Showing | None = None  # in the output's time; None is always
    white: int = REFERENCE_WHITE  # in nits, on HDR video


class Retouch(Value, frozen=True, kw_only=True):
    """Of the scaled picture, and not of its bars or overlays."""

    brightness: Fraction = Fraction(0)  # added, as a share of the range from black to white
    contrast: Fraction = Fraction(1)  # these two are gains
    saturation: Fraction = Fraction(1)
    hue: int = 0  # in degrees
    denoise: Denoiser | None = None
    denoise_strength: Fraction = Fraction(1)  # above 0, and at most 1


class TimecodeBurnIn(Value, frozen=True, kw_only=True):
    size: int  # the height of its line
    x: Fraction  # from 0, at the left, to 1, at the right
    y: Fraction  # likewise, from the top
    prefix: str = ""  # printable ASCII
    first: Timecode | None = None  # of the output's first frame; the planner gives it


class Layout(Value, frozen=True):
    """How one clip's picture goes into an output frame."""

    orientation: Orientation
    scaled: Size  # the whole upright picture
    crop: Rect  # the part of that which is kept
    content: Rect  # where that part lies in the frame
    frame: Size
    marks: tuple[Mark, ...] = ()
    window: Rect | None = None  # the part of the upright picture that stands for the whole
    retouch: Retouch | None = None
    timecode: TimecodeBurnIn | None = None


class VideoEncode(Value, frozen=True, kw_only=True):
    """Frame n is shown at n / rate. Bit rates are in bit/s, and the buffer in bits."""

    codec: VideoCodec
    size: Size
    rate: Fraction
    frames: int
    bit_rate: int
    source_area: int = 0  # in pixels, of the largest input
    layouts: tuple[Layout, ...] = ()  # one for each clip
    pixel_aspect: Fraction = Fraction(1)
    pixel_format: str = "yuv420p"
    colour: Colour = Colour()
    tagged: bool = True  # the stream names its colour space
    hdr_metadata: HdrMetadata = HdrMetadata()
    sdr_white: int = REFERENCE_WHITE  # in nits, where an SDR input goes into HDR video
    untagged_matrix: int | None = None  # what to take an input with no colour tags for
    field_order: FieldOrder = "progressive"
    profile: str | None = None
    level: str | None = None
    high_tier: bool = False
    reference_frames: int | None = None
    b_frames: int | None = None
    cabac: bool | None = None
    rate_mode: RateMode = "vbr"
    max_bit_rate: int | None = None
    buffer_size: int | None = None
    vmaf: float | None = None  # the VMAF-NEG that "qvbr" aims at
    gop: int = 90
    fixed_gop: bool = False
    segment_duration: Fraction | None = None  # forces a keyframe at each multiple
    effort: Effort = "balanced"
    loops: int | None = None  # of a GIF; None is for ever
    blend: bool = False  # a frame that falls between two of the input's is a mix of them
    timecode: Timecode | None = None  # of frame 0, if the stream is to hold timecodes
    timecode_track: Timecode | None = None  # likewise, for the container
    captions: BurnIn | None = None
    copy: bool = False  # the input's stream is taken as it is

    @property
    def colour_tags(self) -> Colour:
        return self.colour if self.tagged else Colour()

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
    quality: int | None = None  # LAME's or Vorbis's; the bit rate is then an estimate
    dolby: Dolby | None = None
    sources: MixSources | None = None  # None: each input's default mix
    loudness: Loudness | None = None
    gain: float = 0  # in dB, which brings the mix to that loudness
    language: str | None = None  # a valid tag, as the input or the job spells it
    role: AudioRole | None = None
    name: str | None = None
    copy: bool = False

    @property
    def channels(self) -> int:
        return self.mix if self.pick == "all" else 1

    @property
    def audio_mix(self) -> AudioMix:
        return AudioMix(self.sample_rate, self.mix, self.samples, self.sources)

    @property
    def level(self) -> Level | None:
        """For the first attempt, if it is normalised."""
        if not self.loudness or self.loudness.target is None:
            return None
        headroom = _LOSSLESS_HEADROOM if self.codec in ("pcm", "flac") else _LOSSY_HEADROOM
        return Level(self.gain, self.loudness.peak - headroom)


class StillEncode(Value, frozen=True, kw_only=True):
    """Picture n is taken at n * interval."""

    kind: Literal["thumbnails", "poster", "sprites"]
    format: str
    size: Size
    layouts: tuple[Layout, ...]
    colour: Colour  # of the picture before it becomes an image
    interval: Fraction
    count: int
    quality: int | None = None  # of a JPEG, from 1 to 100
