"""Which audio a track takes from the inputs, and what it says of itself."""

from fractions import Fraction
from typing import Literal

from reelastic.spec.facts import AudioFacts
from reelastic.spec.locations import Location
from reelastic.spec.values import Value

# The gain from each input channel, in a row for each output channel.
Matrix = tuple[tuple[float, ...], ...]
# What a track is for, if it is not the main audio. These are FFmpeg's dispositions.
AudioRole = Literal["clean_effects", "hearing_impaired", "visual_impaired"]


class AudioSelector(Value, frozen=True, kw_only=True):
    """Some tracks of one file. Several give all their channels, side by side."""

    # "track" counts the audio tracks from 1 and "stream" all tracks; "id" is a PID.
    by: Literal["default", "track", "stream", "id", "language", "pcm", "all"] = "default"
    numbers: tuple[int, ...] = ()
    language: str | None = None
    separate: bool = False  # each track that it finds, if any, makes a track of the output
    file: Location | None = None  # in place of the input; it starts with the input's video
    offset: Fraction = Fraction(0)  # by which it is heard later
    remix: Matrix | None = None


# The selectors that are heard together during one input. None at all is silence.
AudioSource = tuple[AudioSelector, ...]


class MixPart(Value, frozen=True):
    """One track on its way into a mix."""

    track: AudioFacts
    file: str | None = None  # its bucket and key, unless it is the input
    offset: Fraction = Fraction(0)  # what is added to its times to give the input's
    remix: Matrix | None = None  # gives the usual layout of so many channels


# For each input, the parts that are added up.
MixSources = tuple[tuple[MixPart, ...], ...]


class AudioLabels(Value, frozen=True, kw_only=True):
    """Unless they are forced, the input's own language and role come first."""

    language: str | None = None
    force_language: bool = False
    role: AudioRole | None = None
    force_role: bool = False
    name: str | None = None  # for a player's menu


class Loudness(Value, frozen=True, kw_only=True):
    """As ITU-R BS.1770 measures it."""

    target: float | None = None  # in LUFS; None only measures
    peak: float = -1.0  # the highest true peak, in dBTP
    gated: bool = True  # the standard's first edition had no gate
    floor: float = -70.0  # a programme below this is left as it is
    log: str | None = None  # the name of a CSV file of the track's loudness
    log_peak: bool = False


class Dolby(Value, frozen=True, kw_only=True):
    """What AC-3 and E-AC-3 tell a decoder, and the filters before the encoder."""

    metadata: tuple[tuple[str, str], ...] = ()  # as the options of FFmpeg's encoder
    dialogue_level: int | None = None  # in dB; None is the loudness target, or else -31
    lfe_lowpass: bool = False
    dc_highpass: bool = False
    quieter_surrounds: bool = False  # by 3 dB
