"""Captions as plain timed text, and what muxers and manifests need to know of them."""

from fractions import Fraction
from typing import Literal

from reelastic.spec.failures import Fault, JobError
from reelastic.spec.values import Value

UNDETERMINED = "und"  # the language of an untagged track
MAX_TRACKS = 300


def too_many_tracks(count: int) -> JobError:
    cause = f"There are {count}; remove some, or take sidecar files alone with Override."
    return JobError(Fault.TOO_MANY_CAPTION_TRACKS, cause, maximum=MAX_TRACKS)


class Cue(Value, frozen=True):
    start: Fraction
    end: Fraction
    text: str  # no markup; lines are separated by "\n"


class CaptionTrack(Value, frozen=True):
    language: str
    cues: tuple[Cue, ...]
    label: str | None = None


class FoundCaptions(Value, frozen=True):
    """What an input carries, timed as its media facts are."""

    tracks: tuple[CaptionTrack, ...]  # their text is not yet cleaned
    cc_data: list[tuple[Fraction, bytes]]  # CEA-608 and CEA-708 triplets, in order of showing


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

    format: Literal["webvtt", "dfxp", "cea-708"]
    language: str
    label: str | None = None
    key: str = ""  # with the prefix: the playlist in HLS, the file in DASH and Smooth
    channel: str = ""  # of cea-708: HLS's INSTREAM-ID
    bit_rate: int = 0  # of the file, in DASH and Smooth
    fragments: tuple[int, ...] = ()  # in Smooth: their lengths, in units of 100 ns
