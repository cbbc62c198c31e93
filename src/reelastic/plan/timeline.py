"""Which parts of the inputs an output shows, and for how long."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.job import Clip, InputSpec, JobSpec, OutputSpec
from reelastic.spec.plan import Cut
from reelastic.spec.times import Timecode, format_rate, nearest

# An API's times have three decimals, so a length that it reported may be this much too long.
_ROUNDING = Fraction(1, 1000)
# Streaming players stall at a segment that lacks one of the tracks.
_TOLERATED_SHORTFALL = Fraction(1, 2)
_RATE_WITHOUT_VIDEO = Fraction(30)  # at which the timecodes of audio count frames
_NTSC = Fraction(30000, 1001)
_SHORTENED = JobWarning(
    WarningKind.CLIP_SHORTENED, "A clip runs past the end of its input, so the output is shorter."
)


class Timeline(NamedTuple):
    cuts: tuple[Cut, ...]
    inputs: Sequence[MediaFacts]
    segmented: bool
    warnings: tuple[JobWarning, ...]
    spec: JobSpec

    @property
    def leading_input(self) -> int | None:
        """The job's choice if that has video, and else the first that has."""
        choices = (self.spec.leading_input, *range(len(self.inputs)))
        return next((index for index in choices if self.inputs[index].video), None)

    def length(self, track_end: Fraction) -> Fraction:
        """How long a track runs, given where it ends in the last input."""
        last = self.cuts[-1]
        own = min(last.end, last.position + track_end - last.start)
        if own <= last.position or (self.segmented and last.end - own > _TOLERATED_SHORTFALL):
            return last.end
        return own


def check_stitching(inputs: Sequence[MediaFacts]) -> None:
    for kind, track in ((Fault.VIDEO_MISMATCH, "video"), (Fault.AUDIO_MISMATCH, "audio")):
        present = [bool(getattr(facts, track)) for facts in inputs]
        if len(set(present)) > 1:
            number = present.index(not present[0]) + 1
            lacking = number if present[0] else 1
            raise JobError(kind, f"Input #{lacking} has no {track}.", number=number)


def make_timeline(
    spec: JobSpec, output: OutputSpec, inputs: Sequence[MediaFacts], longest: int
) -> Timeline:
    cuts: list[Cut] = []
    shortened = False
    for index, (source, facts) in enumerate(zip(spec.inputs, inputs, strict=True)):
        for clip in (output.clip,) if output.clip else source.clips:
            if clip.first or clip.last:
                clip = _in_seconds(clip, source, facts, index + 1)
            rest = facts.duration - clip.start
            if rest <= 0:
                cause = f"Input #{index + 1} is {float(facts.duration):.3f} s long; start earlier."
                raise JobError(Fault.CLIP_OUTSIDE, cause)
            wanted = clip.duration or rest
            shortened |= wanted > rest + _ROUNDING
            position = cuts[-1].end if cuts else Fraction(0)
            cuts.append(Cut(index, clip.start, min(wanted, rest), position))
    if cuts[-1].end > longest:
        raise JobError(
            Fault.INVALID,
            f"The inputs together are {round(cuts[-1].end)} s long, and the limit is {longest} s; "
            "join fewer in one job.",
        )
    return Timeline(tuple(cuts), inputs, bool(output.streaming), (_SHORTENED,) * shortened, spec)


def _in_seconds(clip: Clip, source: InputSpec, facts: MediaFacts, number: int) -> Clip:
    origin = input_timecode(source, facts)
    zero, frame = facts.video.start if facts.video else Fraction(0), 1 / origin.rate
    first = seconds_until(clip.first, origin) if clip.first else Fraction(0)
    length = facts.duration - zero
    last = seconds_until(clip.last, origin) + frame if clip.last else length
    if not 0 <= first < min(last, length):
        end = replace(origin, frames=origin.frames + max(math.ceil(length * origin.rate) - 1, 0))
        raise JobError(
            Fault.CLIP_OUTSIDE,
            f"The clip from {clip.first or 'the start'} to {clip.last or 'the end'} is not in "
            f"input #{number}, whose timecodes run from {origin} to {end}.",
        )
    start = zero + first if clip.first else Fraction(0)
    return Clip(start, zero + min(last, length) - start)


def input_timecode(source: InputSpec, facts: MediaFacts) -> Timecode:
    """Of its first frame, which is shown at the start of its video."""
    zero = Timecode(0, facts.video.timecode_rate if facts.video else _RATE_WITHOUT_VIDEO)
    if source.timecode_start:
        return _read(source.timecode_start, zero)
    return facts.timecode or zero


def job_timecode(timeline: Timeline) -> Timecode:
    """Of the outputs' first frame, counted at an input's frame rate."""
    cut = timeline.cuts[0]
    facts, lead = timeline.inputs[cut.input], timeline.inputs[timeline.leading_input or 0].video
    zero = Timecode(0, lead.rate if lead else _RATE_WITHOUT_VIDEO)
    if timeline.spec.timecode_start:
        return _read(timeline.spec.timecode_start, zero)
    if not (facts.video and (own := facts.timecode)):
        return zero
    return replace(
        own, frames=own.frames + max(nearest((cut.start - facts.video.start) * own.rate), 0)
    )


def output_timecode(timeline: Timeline, rate: Fraction, drop_frame: bool) -> Timecode:
    """The job's, at an output's frame rate."""
    origin = job_timecode(timeline)
    hours, minutes, seconds, frame = origin.label
    frame = frame * nearest(rate) // nearest(origin.rate)
    return Timecode.at(hours, minutes, seconds, frame, rate, drop_frame and rate % _NTSC == 0)


def seconds_until(timecode: str, origin: Timecode) -> Fraction:
    return _read(timecode, origin).seconds - origin.seconds


def _read(text: str, like: Timecode) -> Timecode:
    """`HH:MM:SS:FF`, which may end in `@rate`, counted as another timecode is.

    Only a count from zero leaves it to the text whether frames are dropped.
    """
    label, _, given = text.partition("@")
    rate = _named_rate(given) if given else like.rate
    hours, minutes, seconds, frame = map(int, re.split("[:;]", label))
    if frame >= nearest(rate):
        cause = f"The timecode {text} names a frame that {format_rate(rate)} frames a second lack."
        raise JobError(Fault.INVALID, cause)
    drop_frame = like.drop_frame or (";" in label and not like.frames)
    return Timecode.at(hours, minutes, seconds, frame, rate, drop_frame and rate % _NTSC == 0)


def _named_rate(text: str) -> Fraction:
    """Such as "25", "29.97" or "30000:1001"."""
    count, _, seconds = text.partition(":")
    rate = Fraction(count) / max(int(seconds or 1), 1)
    slowed = nearest(rate) * Fraction(1000, 1001)
    return slowed if rate.denominator > 1 and abs(rate - slowed) < Fraction(1, 100) else rate
