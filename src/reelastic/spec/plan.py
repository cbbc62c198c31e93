"""The plan of a job: what is encoded, in which tasks, and which files come of it."""

from fractions import Fraction
from typing import Literal

from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Failure, JobWarning
from reelastic.spec.values import Value

# How an output is laid out in the bucket; "file" is one plain file.
Delivery = Literal["file", "hls3", "hls4", "hls-fmp4", "dash", "smooth"]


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

    cuts: tuple[Cut, ...]
    video: tuple[Span, ...] = ()
    stills: tuple[Span, ...] = ()
    audio: tuple[str, ...] = ()
    weight: float = 1.0  # its share of the job's work; the shares add up to 1


class StillFiles(Value, frozen=True):
    encode: str
    prefix: str
    name: str  # less the extension; for thumbnails it holds {count}

    def key(self, spec: StillEncode, number: int = 1) -> str:
        """The key of a thumbnail or sprite sheet, counted from 1, or of the poster."""
        if spec.kind == "thumbnails":
            return f"{self.prefix}{self.name.replace('{count}', f'{number:05}')}.{spec.format}"
        return self.prefix + self.name + (".jpg" if spec.kind == "poster" else f"-{number:05}.jpg")


class OutputPlan(Value, frozen=True, kw_only=True):
    index: int  # in the job's outputs
    key: str  # with the prefix
    container: str  # as presets name it
    delivery: Delivery = "file"
    segment_duration: Fraction | None = None
    cuts: tuple[Cut, ...]
    video: str | None = None  # names an encode
    audio: tuple[str, ...] = ()  # an encode for each track
    stills: tuple[StillFiles, ...] = ()
    colour_conversion: str | None = None
    warnings: tuple[JobWarning, ...] = ()


class Plan(Value, frozen=True, kw_only=True):
    inputs: tuple[MediaFacts, ...]
    video: dict[str, VideoEncode]
    audio: dict[str, AudioEncode]
    stills: dict[str, StillEncode]
    tasks: tuple[Task, ...]  # independent of each other; pieces join in this order
    outputs: tuple[OutputPlan, ...]  # those that can be made
    failures: dict[int, Failure]  # the others, by index
