"""What probing finds out about a file. Times count from the start of its earlier track."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from reelastic.spec.failures import JobWarning
from reelastic.spec.times import Timecode
from reelastic.spec.timing import Loss, Part, Shift
from reelastic.spec.values import Value

FieldOrder = Literal["progressive", "top", "bottom"]
Stereo = Literal["left_right", "right_left", "top_bottom", "bottom_top"]  # the left eye's first

# Code points of ITU-T H.273, which FFmpeg uses too.
RGB, BT709, UNSPECIFIED, BT470BG, BT601, BT2020 = 0, 1, 2, 5, 6, 9
DCI_P3, DISPLAY_P3, PQ, HLG = 11, 12, 16, 18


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

    @property
    def wide_gamut(self) -> bool:
        return self.primaries in (BT2020, DCI_P3, DISPLAY_P3)

    def assumed(self, size: Size, matrix: int | None = None) -> "Colour":
        """With missing tags filled in as players do; `matrix` replaces the guess by size."""
        by_size = BT709 if size.width >= 1280 or size.height > 576 else BT601
        if self.hdr:
            matrix = BT2020
        matrix = (matrix or by_size) if self.matrix == UNSPECIFIED else self.matrix
        primaries = BT2020 if matrix == BT2020 or self.hdr else BT709
        return Colour(
            matrix,
            primaries if self.primaries == UNSPECIFIED else self.primaries,
            BT709 if self.transfer == UNSPECIFIED else self.transfer,
            self.full_range,
        )


class Mastering(Value, frozen=True):
    """The display on which HDR video was graded, as in SMPTE ST 2086."""

    chromaticities: tuple[int, ...]  # x and y of red, green, blue and white, in 0.00002
    max_luminance: int  # in 0.0001 nits
    min_luminance: int


class HdrMetadata(Value, frozen=True):
    mastering: Mastering | None = None
    light_levels: tuple[int, int] | None = None  # MaxCLL and MaxFALL, in nits

    def before(self, other: "HdrMetadata") -> "HdrMetadata":
        """With what it lacks taken from the other."""
        return HdrMetadata(
            self.mastering or other.mastering, self.light_levels or other.light_levels
        )


class ColourOverride(Value, frozen=True):
    space: Colour = Colour()
    metadata: HdrMetadata = HdrMetadata()
    forced: bool = False  # these two win over the input's own, and do not just fill its gaps
    full_range: bool | None = None

    def applied(self, found: Colour) -> Colour:
        def chosen(own: int, given: int) -> int:
            return given if own == UNSPECIFIED or (self.forced and given != UNSPECIFIED) else own

        return Colour(
            RGB if found.matrix == RGB else chosen(found.matrix, self.space.matrix),
            chosen(found.primaries, self.space.primaries),
            chosen(found.transfer, self.space.transfer),
            found.full_range if self.full_range is None or found.matrix == RGB else self.full_range,
        )


class InputOverrides(Value, frozen=True):
    """What a job says of an input in place of what probing would find."""

    container: str | None = None  # by its usual extension
    frame_rate: Fraction | None = None
    display_aspect: Fraction | None = None
    interlaced: bool | None = None
    colour: ColourOverride = ColourOverride()
    ignore_alpha: bool = False
    pad_video: bool = False  # black, not a held picture, where only the audio runs


class Copyable(Value, frozen=True):
    """What decides whether an H.264 stream already meets a preset."""

    profile: str
    level: Fraction
    reference_frames: int
    longest_gop: int


class Spherical(Value, frozen=True):
    """How a 360-degree picture maps onto the sphere, as in Spherical Video V2."""

    projection: Literal["equirectangular", "cubemap"]
    pose: tuple[float, float, float] = (0, 0, 0)  # yaw, pitch and roll, in degrees
    bounds: tuple[int, int, int, int] = (0, 0, 0, 0)  # left out at top, bottom, left, right; 0.32
    padding: int = 0  # around each face of a cube map, in pixels


class Tiles(Value, frozen=True):
    """The streams of a HEIF file that make one picture, row by row."""

    indices: tuple[int, ...]
    columns: int = 1


class VideoFacts(Value, frozen=True, kw_only=True):
    index: int  # of the stream in the file
    codec: str
    coded: Size
    visible: Rect  # what the container's crop leaves of it
    pixel_aspect: Fraction = Fraction(1)
    coded_pixel_aspect: Fraction = Fraction(1)  # the codec's, which a container may overrule
    orientation: Orientation = Orientation()
    interlaced: bool = False
    deinterlace: Literal["flagged", "all", "none"] = "flagged"  # which frames
    field_order: FieldOrder | None = None  # where frames do not say it themselves
    first_field: FieldOrder = "progressive"  # of its first frame
    separate_fields: bool = False  # each coded picture is one field
    pulldown: Fraction | None = None  # the video rate to which flags stretch this film
    telecine: Fraction | None = None  # likewise, where its frames hold the repeated fields
    alpha: Literal["straight", "premultiplied", "unused"] = "straight"  # where frames have any
    alpha_tiles: Tiles | None = None  # transparency that is stored as a picture of its own
    tiles: Tiles | None = None  # what is shown in place of the stream's own picture
    still: bool = False  # only its first picture counts
    spherical: Spherical | None = None
    stereo: Stereo | None = None
    colour: Colour = Colour()
    colour_override: ColourOverride = ColourOverride()  # of each frame's tags
    hdr_metadata: HdrMetadata = HdrMetadata()
    padded: bool = False  # black before `start` and after `end`
    rate: Fraction
    start: Fraction = Fraction(0)
    lag: Fraction = Fraction(0)  # by which decoded frames are stamped too late
    stamped_as_stored: bool = False  # its times follow the order of decoding, not of showing
    end: Fraction
    last_frame: Fraction = Fraction(0)  # when it starts; it may stay for long
    bit_rate: int
    copyable: Copyable | None = None
    warnings: tuple[JobWarning, ...] = ()  # for every output that has this track

    @property
    def timecode_rate(self) -> Fraction:
        """Film with pulldown is labelled as the video that it was stretched to."""
        return self.telecine or self.pulldown or self.rate


class AudioFacts(Value, frozen=True, kw_only=True):
    index: int
    codec: str
    sample_rate: int
    channels: int
    start: Fraction = Fraction(0)
    end: Fraction
    bit_rate: int
    copyable: bool = False  # AAC-LC, AC-3 or E-AC-3 from time zero, without gaps
    number: int = 1  # among the file's audio tracks
    id: int = 0  # the container's, such as a PID
    selected: bool = False  # by the job, beside the default mix; it is then measured as exactly
    language: str | None = None  # as the file spells it
    title: str | None = None
    layout: str = ""  # FFmpeg's name
    dispositions: tuple[str, ...] = ()  # likewise, such as "default" and "comment"
    speakers: tuple[str, ...] = ()  # where its channels go, if it is one part of a layout
    gain: float = 1.0  # with which it enters the mix
    gain_alone: float = 1.0  # the part of that which brings it under full scale
    warnings: tuple[JobWarning, ...] = ()  # for every output that has this track


def channels_of(tracks: Sequence[AudioFacts]) -> int:
    """Of tracks that are mixed."""
    speakers = {speaker for track in tracks for speaker in track.speakers}
    return max([len(speakers), *(track.channels for track in tracks)])


class MediaFacts(Value, frozen=True, kw_only=True):
    container: str  # FFmpeg's name for the demuxer
    size: int
    origin: Fraction = Fraction(0)  # the file's own timestamp at time zero
    seekable: bool = True  # seeking finds the same frames, at the same times, as reading through
    scanned: bool = True  # probing read every packet
    ending: Literal["whole", "open", "cut"] = "whole"  # "open" if nothing in it marks its end
    parts: tuple[Part, ...] = (Part(),)
    shifts: tuple[Shift, ...] = ()  # these close the jumps of its clock, before `origin` applies
    losses: tuple[Loss, ...] = ()  # as far as probing saw them
    timecode: Timecode | None = None  # of the first picture, which is shown at `video.start`
    video: VideoFacts | None = None
    audio: tuple[AudioFacts, ...] = ()  # the tracks that are mixed by default
    other_audio: tuple[AudioFacts, ...] = ()  # the rest of those that decode
    announced_by: int = 0  # bytes to read before every track has appeared, if some do so late
    warnings: tuple[JobWarning, ...] = ()  # for every output

    @property
    def duration(self) -> Fraction:
        selected = (track for track in self.other_audio if track.selected)
        ends = [track.end for track in (*self.audio, *selected)]
        return max([*ends, self.video.end] if self.video else ends)

    @property
    def audio_tracks(self) -> list[AudioFacts]:
        """Every track that decodes, in the file's order."""
        return sorted((*self.audio, *self.other_audio), key=lambda track: track.number)

    @property
    def audio_channels(self) -> int:
        """Of the default mix."""
        return channels_of(self.audio)

    @property
    def audio_language(self) -> str | None:
        return self.audio[0].language if self.audio else None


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
