"""The plan of a job: what is learnt for it by decoding, and its encodes, tasks and files."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure, JobWarning
from reelastic.spec.job import ColourConversion, Container
from reelastic.spec.names import Names
from reelastic.spec.streaming import ContainerOptions, Streaming, TrickPlay
from reelastic.spec.values import Value

# In dB; None for audio that is too quiet to be corrected.
Gain = float | Failure | None


class Cut(Value, frozen=True):
    """`duration` seconds of an input from `start`, shown from `position` on."""

    input: int
    start: Fraction
    duration: Fraction
    position: Fraction

    @property
    def end(self) -> Fraction:
        return self.position + self.duration


class Span(Value, frozen=True):
    """The frames, or pictures, [first, stop) of one encode."""

    encode: str
    first: int
    stop: int


class Task(Value, frozen=True):
    """Work for one child process: one decode of a chunk, the whole audio, or both."""

    timeline: int  # among the plan's
    video: tuple[Span, ...] = ()
    stills: tuple[Span, ...] = ()
    audio: tuple[str, ...] = ()
    cost: float = 0  # in pixels of video, or their like in audio
    weight: float = 1.0  # its share of the job's work; the shares add up to 1

    @property
    def encodes(self) -> list[str]:
        return [*self.audio, *(span.encode for span in self.video + self.stills)]


class StillFiles(Value, frozen=True):
    encode: str
    name: str  # takes number
    index: str = ""  # of the WebVTT file that lists sprites
    trick_play: TrickPlay | None = None
    first_number: int = 1  # in the first one's name

    def key(self, number: int = 1) -> str:
        """The key of a thumbnail or sprite sheet, counted from 1, or of the poster."""
        return self.name.format(number=self.first_number + number - 1)


class OutputPlan(Value, frozen=True, kw_only=True):
    index: int  # in the job's outputs
    names: Names
    container: Container
    container_options: ContainerOptions = ContainerOptions()
    streaming: Streaming | None = None  # with the segments' true duration
    cuts: tuple[Cut, ...]
    video: str | None = None  # names an encode
    audio: tuple[str, ...] = ()  # an encode for each track
    stills: tuple[StillFiles, ...] = ()
    colour_conversion: ColourConversion | None = None
    padding: Fraction = Fraction(0)  # seconds of black, where an input has audio alone
    warnings: tuple[JobWarning, ...] = ()

    @property
    def encodes(self) -> list[str]:
        video = [self.video] if self.video else []
        return [*video, *self.audio, *(files.encode for files in self.stills)]


class Plan(Value, frozen=True, kw_only=True):
    inputs: tuple[MediaFacts, ...]
    audio_files: dict[str, MediaFacts] = {}  # by bucket and key
    timelines: tuple[tuple[Cut, ...], ...]
    video: dict[str, VideoEncode]
    audio: dict[str, AudioEncode]
    stills: dict[str, StillEncode]
    tasks: tuple[Task, ...]  # independent of each other; pieces join in this order
    outputs: tuple[OutputPlan, ...]  # those that can be made
    failures: dict[int, Failure]  # the others, by index


class Complexity(NamedTuple):
    """The bit rate that H.264 needs for a timeline at level 7, in pictures of `area` pixels."""

    rate: float
    area: int
    # The rate grows with this power of the area. Noise raises it, as small pictures lose theirs.
    exponent: float = 0.75


class Analysis(NamedTuple):
    """A failure here costs only the outputs that need the measurement."""

    images: dict[str, Size | Failure]  # of overlays, by bucket and key
    audio_files: Mapping[str, MediaFacts | Failure] = {}  # by bucket and key
    # For each encode that is normalised, as it is planned without them.
    gains: Mapping[tuple[tuple[Cut, ...], AudioEncode], Gain] = {}
