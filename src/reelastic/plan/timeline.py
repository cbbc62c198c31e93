"""Which parts of the inputs an output shows, and for how long."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.job import JobSpec, OutputSpec
from reelastic.spec.plan import Cut

# An API's times have three decimals, so a length that it reported may be this much too long.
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
    spec: JobSpec, output: OutputSpec, inputs: Sequence[MediaFacts], longest: int
) -> Timeline:
    cuts: list[Cut] = []
    shortened = False
    for index, (source, facts) in enumerate(zip(spec.inputs, inputs, strict=True)):
        for clip in (output.clip,) if output.clip else source.clips:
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
    return Timeline(tuple(cuts), inputs, bool(output.streaming), (_SHORTENED,) * shortened)
