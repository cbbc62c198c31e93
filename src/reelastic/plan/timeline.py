"""Which parts of the inputs an output shows, and for how long."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput, TimeSpan
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.plan import Cut
from reelastic.spec.times import parse_time

# The API's times have three decimals, so a length that it reported may be this much too long.
_ROUNDING = Fraction(1, 1000)
# Streaming players stall at a segment that lacks one of the tracks.
_TOLERATED_SHORTFALL = Fraction(1, 2)
_SHORTENED = JobWarning(
    WarningKind.CLIP_SHORTENED, "A clip runs past the end of its input, so the output is shorter."
)


class Timeline(NamedTuple):
    cuts: tuple[Cut, ...]
    inputs: Sequence[MediaFacts]
    segmented: bool
    warnings: tuple[JobWarning, ...]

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
    job: Job, output: JobOutput, inputs: Sequence[MediaFacts], segmented: bool
) -> Timeline:
    own_span = output.composition[0].time_span if output.composition else None
    cuts: list[Cut] = []
    shortened = False
    for index, (request, facts) in enumerate(zip(job.inputs, inputs, strict=True)):
        span = own_span or request.time_span or TimeSpan()
        start = parse_time(span.start_time or "0")
        rest = facts.duration - start
        if rest <= 0:
            length = f"{float(facts.duration):.3f}"
            raise JobError(
                Fault.CLIP_OUTSIDE, f"Input #{index + 1} is {length} s long; lower StartTime."
            )
        wanted = parse_time(span.duration) if span.duration else rest
        if not wanted:
            raise JobError(Fault.INVALID, "The Duration of a clip must be greater than zero.")
        shortened |= wanted > rest + _ROUNDING
        cuts.append(Cut(index, start, min(wanted, rest), cuts[-1].end if cuts else Fraction(0)))
    return Timeline(tuple(cuts), inputs, segmented, (_SHORTENED,) * shortened)
