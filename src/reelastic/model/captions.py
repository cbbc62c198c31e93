"""Captions as plain timed text."""

from fractions import Fraction

from reelastic.model.values import Value


class Cue(Value, frozen=True):
    start: Fraction
    end: Fraction
    text: str  # no markup; lines are separated by "\n"


class CaptionTrack(Value, frozen=True):
    language: str
    cues: tuple[Cue, ...]
    label: str | None = None
