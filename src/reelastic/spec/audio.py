"""Which audio a track takes from the inputs, and what it says of itself."""

from fractions import Fraction
from typing import Literal, NamedTuple

from msgspec.structs import replace

from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Location
from reelastic.spec.values import Value

# The gain from each input channel, in a row for each output channel.
Matrix = tuple[tuple[float, ...], ...]
# What a track is for, if it is not the main audio. These are FFmpeg's dispositions.
AudioRole = Literal["clean_effects", "hearing_impaired", "visual_impaired"]

_KINDS = {"track": "track", "stream": "stream", "id": "PID"}
_MOST_LISTED = 16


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

    def select(self, facts: MediaFacts, name: str) -> list[tuple[AudioFacts, ...]]:
        """Each track alone, but those of the default mix together. `name` is the file's."""
        tracks = facts.audio_tracks
        if self.by == "default":
            return [facts.audio] if facts.audio else []
        if self.numbers:
            numbered = {
                {"track": each.number, "stream": each.index + 1, "id": each.id}[self.by]: each
                for each in tracks
            }
            for number in self.numbers:
                if number not in numbered:
                    kind = _KINDS[self.by]
                    present = [f"{kind} {each}" for each in numbered]
                    raise _missing(name, f"audio {kind} {number}", present)
            return [(_alone(numbered[number]),) for number in self.numbers]
        if self.language:
            tracks = [each for each in tracks if _speaks(each, self.language)]
        elif self.by == "pcm":
            tracks = [each for each in tracks if each.codec.startswith("pcm_")]
        if not (tracks or self.separate):
            present = [
                f"{each.codec} in {each.language or 'no stated language'}"
                for each in facts.audio_tracks
            ]
            wanted = f"audio in {self.language}" if self.language else "PCM audio"
            raise _missing(name, wanted, present)
        if self.separate or not self.language:
            return [(_alone(each),) for each in tracks]
        # The others are ranked, with commentaries last.
        in_mix = tuple(each for each in facts.audio if each in tracks)
        return [in_mix or (next(each for each in facts.other_audio if each in tracks),)]


def _alone(track: AudioFacts) -> AudioFacts:
    """Without its place among the tracks of the default mix."""
    return replace(track, speakers=(), gain=track.gain_alone)


def _speaks(track: AudioFacts, language: str) -> bool:
    from langcodes import Language  # slow to load; it knows that "ger", "deu" and "de" are one

    wanted, spoken = Language.get(language), Language.get(track.language or "und")
    regions = {wanted.territory, spoken.territory} - {None}
    return wanted.language == spoken.language and len(regions) < 2


def _missing(name: str, wanted: str, present: list[str]) -> JobError:
    listed = ", ".join(list(dict.fromkeys(present))[:_MOST_LISTED]) or "no audio"
    return JobError(Fault.INVALID, f"{name} has no {wanted} that can be decoded; it has {listed}.")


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


class AudioMix(Value, frozen=True):
    """The samples that go into an encoder, before their level is set."""

    sample_rate: int
    channels: int
    samples: int
    sources: MixSources | None = None

    def parts(self, number: int, facts: MediaFacts) -> tuple[MixPart, ...]:
        """During one input."""
        return tuple(map(MixPart, facts.audio)) if self.sources is None else self.sources[number]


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
    log: bool = False  # of the encoded track, as a CSV file
    log_peak: bool = False


class Level(NamedTuple):
    """How a mix is normalised for one attempt at an encode, in dB."""

    gain: float
    ceiling: float  # of the limiter
    attempt: int = 1


def loudness_log(encode: str) -> str:
    """The name of its piece."""
    return f"{encode}-loudness"


class Dolby(Value, frozen=True, kw_only=True):
    """What AC-3 and E-AC-3 tell a decoder, and the filters before the encoder."""

    metadata: tuple[tuple[str, str], ...] = ()  # as the options of FFmpeg's encoder
    dialogue_level: int | None = None  # in dB; None is the loudness target, or else -31
    lfe_lowpass: bool = False
    dc_highpass: bool = False
    quieter_surrounds: bool = False  # by 3 dB
