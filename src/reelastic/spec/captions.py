"""Captions as timed text, and what muxers and manifests need to know of them."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Location
from reelastic.spec.values import Value

UNDETERMINED = "und"  # the language of an untagged track
MAX_TRACKS = 300

# Of mov-text. A style record has its first and stop characters, font, face, size and colour.
TX3G_STYLE = struct.Struct(">HHHBBI")
TX3G_ITALICS = 0x02  # in a face
TX3G_VERTICAL_PLACEMENT, TX3G_ALL_FORCED = 0x2000_0000, 0x8000_0000  # display flags

TEXT_CODECS = {"imsc": "stpp.ttml.im1t", "dfxp": "stpp"}  # in MP4, as in RFC 6381

Span = tuple[str, bool]  # text, and whether it is in italics
Rgba = tuple[int, int, int, int]  # each from 0 to 255, which is opaque
FontFamily = Literal["sans", "serif", "mono"]


def too_many_tracks(count: int) -> JobError:
    cause = f"There are {count}; remove some, or take sidecar files alone with Override."
    return JobError(Fault.TOO_MANY_CAPTION_TRACKS, cause, maximum=MAX_TRACKS)


class Cue(Value, frozen=True):
    start: Fraction
    end: Fraction
    text: str  # no markup; lines are separated by "\n"
    italics: tuple[tuple[int, int], ...] = ()  # slices of the text, in order, each within a line
    top: bool = False  # shown at the top of the picture

    def spans(self) -> Iterator[Span]:
        at = 0
        for first, stop in self.italics:
            if first > at:
                yield self.text[at:first], False
            yield self.text[first:stop], True
            at = stop
        if at < len(self.text):
            yield self.text[at:], False


class CaptionTrack(Value, frozen=True):
    language: str
    cues: tuple[Cue, ...]
    label: str | None = None


class NamedTrack(Value, frozen=True, kw_only=True):
    """An output's track that comes from the caption source of one name in each input."""

    source: str
    channel: int | None = None  # of closed captions, in place of the source's; it may be empty
    language: str | None = None  # None: the source's
    label: str | None = None
    styled: bool = True  # keeps italics and placement at the top
    merged: bool = False  # cues with the same times become one


class TextStyle(Value, frozen=True, kw_only=True):
    """Of all the text in a TTML document. What is None is left to the player."""

    colour: Rgba | None = None
    background: Rgba | None = None
    size: int | None = None  # in pixels
    italic: bool | None = None  # None leaves it to each cue
    bold: bool = False
    underlined: bool = False


class BurnIn(Value, frozen=True, kw_only=True):
    """A track that is drawn on the picture. Lengths are pixels of the output's frame."""

    track: NamedTrack
    font: Location | None = None
    italic_font: Location | None = None  # None slants the other
    family: FontFamily = "sans"  # of installed fonts, which draw what those two lack
    han_forms: str | None = None  # the language whose forms they take; None is the track's
    size: Fraction | None = None  # of the em; None suits it to the frame
    colour: Rgba = (255, 255, 255, 255)
    outline: int | None = None  # likewise
    outline_colour: Rgba = (0, 0, 0, 255)
    shadow: Rgba | None = None
    shadow_offset: tuple[int, int] | None = None  # likewise
    background: Rgba | None = None
    centred: bool = True
    x: int | None = None  # of the lines' centre, or else of their left end
    y: int | None = None  # of the first line's top


class Screen(Value, frozen=True, array_like=True):
    """What the frames [first, stop) show. In the script's time, that is at `second`."""

    first: int
    stop: int
    second: int
    events: str


class AssScript(Value, frozen=True):
    """Captions for libass. Its times are too coarse for frames, so each screen has a second."""

    header: str
    screens: tuple[Screen, ...]  # in order, and apart
    fonts: str = ""  # their folder, relative to the script's


class TextPacket(Value, frozen=True):
    start: Fraction
    duration: Fraction
    data: bytes
    settings: str = ""  # of a WebVTT cue


class TextStream(Value, frozen=True, kw_only=True):
    """A subtitle track of an input, as its container holds it."""

    index: int
    codec: str
    header: bytes  # an ASS script's styles, or mov-text's sample description
    packets: list[TextPacket]
    language: str
    label: str | None
    forced: bool  # it has only the signs and foreign speech that every viewer needs


class FoundCaptions(Value, frozen=True):
    """What an input carries, timed as its media facts are."""

    streams: tuple[TextStream, ...]  # in a player's order of preference
    unsupported: tuple[tuple[str, str], ...]  # the language and codec of other subtitle tracks
    cc_data: list[tuple[Fraction, bytes]]  # CEA-608 and CEA-708 triplets, in order of showing
    damaged_cc_data: list[Fraction]  # the times of packets that gave none
    subtitles: tuple[tuple[int, str], ...] = ()  # each subtitle track's index and codec, in order


class FrameCaptions(Value, frozen=True):
    """CEA-708 `cc_data` triplets for each frame of a video."""

    rate: Fraction
    busy: dict[int, bytes]  # by frame number
    idle: bytes  # for every other frame


class EmbeddedCaptions(Value, frozen=True):
    """What goes inside an output's own file."""

    mov_text: tuple[CaptionTrack, ...] = ()  # cues never overlap; languages are ISO 639-2
    cea708: FrameCaptions | None = None


class CaptionRendition(Value, frozen=True, kw_only=True):
    """A caption track as a manifest lists it."""

    format: Literal["webvtt", "dfxp", "imsc", "cea-708"]
    language: str
    label: str | None = None
    key: str = ""  # with the prefix: the playlist in HLS, the file in DASH and Smooth
    channel: str = ""  # of cea-708: HLS's INSTREAM-ID
    accessible: bool = False  # it describes music and sounds, for those who cannot hear them
    bit_rate: int = 0  # of the file, in DASH and Smooth
    fragments: tuple[int, ...] = ()  # in Smooth: their lengths, in units of 100 ns
