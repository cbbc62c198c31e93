"""What a job asks for, in no API's words. A front end translates its request to a `JobSpec`.

Sizes are in pixels, times in seconds, bit rates in bit/s and buffers in bits. Every `name` and
every member of `Names` is a template; see `spec/names.py`.
"""

from fractions import Fraction
from typing import Literal

from msgspec.structs import replace

from reelastic.spec.audio import AudioLabels, AudioSource, Dolby, Loudness, Matrix
from reelastic.spec.captions import BurnIn, NamedTrack, TextStyle
from reelastic.spec.drm import KeyServer, SampleEncryption
from reelastic.spec.encodes import (
    REFERENCE_WHITE,
    AudioCodec,
    Effort,
    RateMode,
    Retouch,
    Showing,
    TimecodeBurnIn,
    VideoCodec,
)
from reelastic.spec.facts import Colour, FieldOrder, HdrMetadata, InputOverrides, Rect, Size
from reelastic.spec.failures import JobWarning
from reelastic.spec.locations import DataKey, Destination, Encryption, Location
from reelastic.spec.names import Names
from reelastic.spec.quality import Ladder, Ladders, Rung, fitted_indexes
from reelastic.spec.scope import Scope
from reelastic.spec.streaming import ContainerOptions, DashOptions, Streaming
from reelastic.spec.times import Timecode
from reelastic.spec.values import Value, find

Container = Literal[
    "mp4", "fmp4", "ismv", "mov", "ts", "webm", "flv", "mpg", "mxf", "gif", "jpg",
    "aac", "ac3", "eac3", "mp3", "mp2", "flac", "oga", "ogg", "wav",
    "srt", "scc", "vtt", "ttml",
]  # fmt: skip
SizingPolicy = Literal["fit", "fill", "stretch", "keep", "shrink-to-fit", "shrink-to-fill"]
Alignment = Literal["start", "centre", "end"]
ImageFormat = Literal["jpg", "png"]
CaptionFormat = Literal["mov-text", "cea-708", "srt", "scc", "webvtt", "dfxp", "imsc"]
# Which track wins where a sidecar and the input have one language; or the sidecars alone.
CaptionMerge = Literal["prefer-sidecar", "prefer-embedded", "sidecar-only"]
ColourConversion = Literal["601-to-709", "709-to-601"]


class Clip(Value, frozen=True):
    start: Fraction = Fraction(0)
    duration: Fraction | None = None  # None: to the end
    # In place of those: the timecodes of its first and its last frame, on the input's timeline.
    first: str | None = None
    last: str | None = None


class Graphic(Value, frozen=True, kw_only=True):
    """An overlay that is placed in pixels, and may be timed."""

    image: Location
    x: int = 0
    y: int = 0
    width: int | None = None  # None: the image's own
    height: int | None = None
    opacity: Fraction = Fraction(1)
    start: str | None = None  # a timecode, from which `showing` counts
    showing: Showing = Showing()
    white: int = REFERENCE_WHITE  # in nits, on HDR video


class CaptionFile(Value, frozen=True):
    location: Location
    language: str | None = None
    label: str | None = None
    offset: Fraction | None = None


class CaptionSource(Value, frozen=True):
    """One of an input's tracks, or a file beside it, that outputs ask for by name.

    With no file, channel or number, it is the best text track, in the language if there is one.
    """

    name: str
    language: str | None = None
    file: CaptionFile | None = None
    on_timecode: bool = False  # the file's times are the input's timecodes, not counted from zero
    scc_rate: Fraction | None = None  # None is 29.97
    channel: int | None = None  # of closed captions
    track: int | None = None  # among the subtitle tracks, from 1
    stream: int | None = None  # among all tracks, from 1


class CaptionSelector(Value, frozen=True):
    files: tuple[CaptionFile, ...] = ()
    merge: CaptionMerge | None = None  # an output's wins over an input's
    named: tuple[CaptionSource, ...] = ()


class Black(Value, frozen=True):
    """An input that is no file: black video, with no audio of its own."""

    size: Size
    rate: Fraction
    duration: Fraction | None  # None: as long as the audio and caption files that go with it


class InputSpec(Value, frozen=True):
    location: Location | None  # None where it is `black`
    overrides: InputOverrides = InputOverrides()
    clips: tuple[Clip, ...] = (Clip(),)
    captions: CaptionSelector = CaptionSelector()
    timecode_start: str | None = None  # of its first frame. None: its own, or else zero
    rotation: int | None = None  # clockwise, of the stored picture; None makes it upright
    crop: Rect | None = None  # these two win over an output's; see Framing
    position: Rect | None = None  # the picture is stretched to it
    graphics: tuple[Graphic, ...] = ()  # on the turned picture, and cropped and scaled with it
    black: Black | None = None


class Sizing(Value, frozen=True):
    """How a picture goes into a box."""

    box: Size | None = None  # None: the picture's own size
    policy: SizingPolicy = "shrink-to-fit"
    pad: bool = False
    # The shape in which the box is shown. None gives square pixels.
    display_aspect: Fraction | None = None
    keep_aspect: bool = False  # the box is shown in the picture's shape
    canvas: Size | None = None  # what padding fills, if not the box


class Framing(Value, frozen=True, kw_only=True):
    """One frame for all inputs. What it leaves open follows the leading input, rounded up."""

    width: int | None = None
    height: int | None = None
    policy: SizingPolicy = "fit"
    pad: bool = True
    pixel_aspect: Fraction | None = None
    crop: Rect | None = None  # in the pixels of the turned input
    position: Rect | None = None  # the part of the frame that the picture goes into
    retouch: Retouch | None = None
    timecode: TimecodeBurnIn | None = None


class Length(Value, frozen=True):
    amount: Fraction
    relative: bool = False  # a share of the area that it lies in, not pixels


class Overlay(Value, frozen=True, kw_only=True):
    image: Location
    max_width: Length = Length(Fraction(1), relative=True)
    max_height: Length = Length(Fraction(1), relative=True)
    policy: SizingPolicy = "shrink-to-fit"
    align_x: Alignment = "start"
    align_y: Alignment = "start"
    offset_x: Length = Length(Fraction(0))  # from the edge that it is aligned to
    offset_y: Length = Length(Fraction(0))
    opacity: Fraction = Fraction(1)
    over_padding: bool = False  # placed in the whole frame, not in the picture


class RateControl(Value, frozen=True):
    bit_rate: int | None = None  # None: the first input's
    max_bit_rate: int | None = None
    buffer_size: int | None = None
    mode: RateMode = "vbr"
    level: Fraction = Fraction(7)  # of "qvbr" (spec/quality.py); there `bit_rate` caps the average


class VideoSpec(Value, frozen=True, kw_only=True):
    codec: VideoCodec
    rate_control: RateControl = RateControl()
    sizing: Sizing = Sizing()
    framing: Framing | None = None  # takes the place of `sizing`
    rotation: int | None = None  # clockwise, of the stored picture; None makes it upright
    frame_rate: Fraction | None = None  # None: the first input's, up to the maximum
    max_frame_rate: Fraction = Fraction(60)
    blend: bool = False  # changes the frame rate by mixing frames, not by repeating or dropping
    field_order: FieldOrder = "progressive"
    follow_fields: bool = False  # an interlaced input's field order wins
    pixel_format: str = "yuv420p"
    # "broadcast" converts where interlaced video changes between SD and HD.
    colour_conversion: ColourConversion | Literal["broadcast"] | None = None
    colour: Colour | None = None  # the space to convert to
    keep_hdr: bool = False  # else HDR is tone-mapped, unless `colour` is HDR
    hdr_metadata: HdrMetadata = HdrMetadata()  # wins over the input's
    sdr_white: int = REFERENCE_WHITE  # in nits, where an SDR input goes into HDR video
    tagged: bool = True  # the stream names its colour space
    profile: str | None = None
    level: str | None = None
    high_tier: bool = False
    fit_level: bool = False  # fails if the level is too low; with none, takes the lowest that fits
    reference_frames: int | None = None
    b_frames: int | None = None
    cabac: bool | None = None
    gop: int = 90
    gop_seconds: Fraction | None = None  # takes the place of `gop`
    fixed_gop: bool = False
    effort: Effort = "balanced"
    loops: int | None = None  # of a GIF; None is for ever
    overlays: tuple[Overlay, ...] = ()  # the last lies on top
    graphics: tuple[Graphic, ...] = ()  # likewise; they need `framing`
    timecode_in_stream: bool = False
    timecode_track: bool = False
    drop_frame: bool = True  # at the frame rates that have such timecodes
    passthrough: bool = False  # the input's own stream, or the output fails


class AudioSpec(Value, frozen=True, kw_only=True):
    codec: AudioCodec
    profile: str | None = None
    bit_rate: int | None = None  # None: what is usual for the codec and the channels
    quality: int | None = None  # in its place: LAME's, Vorbis's, or AAC's from 0 to 3
    sample_rate: int | None = None  # None: the input's, or the nearest that the codec has
    channels: int | None = None  # likewise
    channel_choices: tuple[int, ...] = ()  # in place of those that the codec has
    bit_depth: int = 16
    signed: bool = True
    mono_tracks: bool = False  # a track for each channel
    least_tracks: int = 0  # silent ones make up the number
    # One for each input. None: their default mixes, which all must have, or none.
    sources: tuple[AudioSource, ...] | None = None
    remix: Matrix | None = None
    labels: AudioLabels = AudioLabels()
    loudness: Loudness | None = None
    dolby: Dolby | None = None
    passthrough: bool = False  # the input's own track; the codec above is only for silence
    warnings: tuple[JobWarning, ...] = ()  # about what the front end could not give


class Thumbnails(Value, frozen=True, kw_only=True):
    """A picture at each multiple of `interval`, with the video's overlays."""

    name: str  # takes number, width and height
    format: ImageFormat
    interval: Fraction
    sizing: Sizing


class Capture(Value, frozen=True, kw_only=True):
    """An output that is a JPEG at each multiple of `interval`, under its media name."""

    interval: Fraction
    limit: int | None = None
    quality: int = 80
    framing: Framing = Framing()
    graphics: tuple[Graphic, ...] = ()
    drop_frame: bool = True  # of a timecode that is burned in


class Poster(Value, frozen=True):
    name: str  # of a JPEG


class Sprites(Value, frozen=True):
    name: str  # of the JPEG sheets; takes number
    index: str  # the name of their WebVTT file
    interval: Fraction


class CaptionOutput(Value, frozen=True):
    format: CaptionFormat
    destination: Destination
    name: str = ""  # of a sidecar, less its extension; takes language
    # In place of all that the selectors give. The name is then whole, and takes what is planned.
    # An output with neither video nor audio is this one track, under its own names.
    track: NamedTrack | None = None
    channel: int = 1  # these two of cea-708
    service: int | None = None
    counting: Timecode | None = None  # of scc: one with the rate and kind of its timecodes
    style: TextStyle | None = None  # of dfxp
    accessible: bool = False  # see CaptionRendition


class Captions(Value, frozen=True):
    outputs: tuple[CaptionOutput, ...]
    selector: CaptionSelector = CaptionSelector()  # its files go with the first input
    burned: BurnIn | None = None


class Artwork(Value, frozen=True):
    image: Location
    sizing: Sizing
    format: ImageFormat


class AlbumArt(Value, frozen=True):
    # What becomes of the first input's own pictures; with "fallback" they win.
    merge: Literal["replace", "prepend", "append", "fallback"]
    artwork: tuple[Artwork, ...]


class HlsAes(Value, frozen=True, tag="hls-aes"):
    """AES-128 over whole segments."""

    key: DataKey  # a sealed one may have no IV; each segment then has its number
    key_url: str | None = None  # None: the key is stored beside the playlist
    list_iv: bool = True
    key_format: str | None = None
    key_format_versions: str | None = None


class PlayReady(Value, frozen=True, tag="playready"):
    key: DataKey
    key_id: str
    licence_url: str | None = None


Protection = HlsAes | PlayReady | SampleEncryption


class OutputSpec(Value, frozen=True, kw_only=True):
    """One file, or one rendition of a stream. Outputs share the encodes that are equal."""

    destination: Destination
    names: Names
    container: Container
    container_options: ContainerOptions = ContainerOptions()
    streaming: Streaming | None = None  # None: one plain file
    group: int = 0  # its audio is cut and timed like the first video that has the same
    clip: Clip | None = None  # takes the place of each input's own
    video: VideoSpec | None = None
    ladder: Ladder | None = None  # the output is made once for each rung; see JobSpec.fitted
    audio: tuple[AudioSpec, ...] = ()
    capture: Capture | None = None  # in place of video and audio
    thumbnails: Thumbnails | None = None
    still_destination: Destination | None = None  # for thumbnails, poster and sprites
    captions: Captions | None = None
    album_art: AlbumArt | None = None
    protection: Protection | None = None
    key_server: KeyServer | None = None  # gives `protection` its key once the job is planned

    @property
    def segment_duration(self) -> Fraction | None:
        return self.streaming.segment_duration if self.streaming else None

    def as_rung(self, number: int, rung: Rung) -> "OutputSpec":
        """Counted from 1. Stills and sidecars go with the first alone."""
        assert self.video and self.ladder
        size, most = rung.size, rung.max_bit_rate
        framing = self.video.framing
        video = replace(
            self.video,
            rate_control=RateControl(most, most, mode="qvbr", level=self.ladder.level),
            sizing=Sizing(size, "fit", pad=True),
            framing=framing and replace(framing, width=size.width, height=size.height),
        )
        output = replace(self, video=video, ladder=None, names=self.names.filled(rung=number))
        if number == 1:
            return output
        if captions := self.captions:
            embedded = (each for each in captions.outputs if each.format in ("mov-text", "cea-708"))
            captions = replace(captions, outputs=tuple(embedded))
        return replace(
            output,
            thumbnails=None,
            streaming=self.streaming and replace(self.streaming, trick_play=()),
            captions=captions if captions and (captions.outputs or captions.burned) else None,
        )


class ManifestSpec(Value, frozen=True, kw_only=True):
    """Lists outputs for a player. One output may stand in several."""

    format: Literal["hls", "dash", "smooth"]
    destination: Destination
    name: str  # less its extension
    outputs: tuple[int, ...]
    dash: DashOptions = DashOptions()
    require_alignment: bool = True  # it fails unless all its video is cut at the same times


class JobSpec(Value, frozen=True, kw_only=True):
    id: str
    inputs: tuple[InputSpec, ...]  # joined in this order
    outputs: tuple[OutputSpec, ...]
    manifests: tuple[ManifestSpec, ...] = ()
    leading_input: int = 0  # gives the size, rate and colour that an output leaves open
    fill_gaps: bool = False  # an input that lacks a track of the others gives black, or silence
    timecode_start: str | None = None  # of the outputs' first frame. None: the input's, or zero
    poster: Poster | None = None  # these two are made with the largest video output
    sprites: Sprites | None = None
    role: str | None = None  # as which buckets and the key service are reached
    scope: Scope | None = None  # of the access key that made the job; None allows every file
    kms_key: str | None = None  # under which data keys are wrapped
    overwrite: bool = False
    atomic: bool = False  # any failure fails every output, and the buckets stay as they were
    keep_inputs: bool = False  # an output fails rather than overwrite a file that the job reads
    copy: bool = False  # take a stream as it is if it already meets the spec
    require_audio: bool = False  # an output fails rather than go without its audio
    list_tracks: bool = False  # in the result of each input
    progress_seconds: int | None = None  # how often the front end is told of progress
    topics: dict[str, str] = {}  # where the front end sends each of its notifications

    def fitted(self, ladders: Ladders) -> "JobSpec":
        """With each of these ladders replaced by its rungs, in the manifests too.

        The indexes in a result are those of `spec.fitted(result.ladders)`, and an ended job's
        record has that spec. Fitting it again changes nothing.
        """
        if not ladders or not self.outputs[min(ladders)].ladder:
            return self
        outputs: list[OutputSpec] = []
        for index, output in enumerate(self.outputs):
            rungs = enumerate(ladders.get(index, ()), 1)
            outputs += [output.as_rung(number, rung) for number, rung in rungs] or [output]
        manifests = (
            replace(m, outputs=tuple(n for at in m.outputs for n in fitted_indexes(ladders, at)))
            for m in self.manifests
        )
        return replace(self, outputs=tuple(outputs), manifests=tuple(manifests))

    @property
    def overlay_images(self) -> dict[str, Location]:
        """By path."""
        parts = (self.inputs, self.outputs)
        overlays: list[Overlay | Graphic] = [*find(parts, Overlay), *find(parts, Graphic)]
        return {each.image.path: each.image for each in overlays}

    @property
    def encrypted(self) -> bool:
        """Whether anything that it reads or writes is encrypted."""
        return any(find(self, Encryption)) or any(output.protection for output in self.outputs)
