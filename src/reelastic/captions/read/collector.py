"""Takes the cues of one file or track from its reader, and accounts for the faulty ones."""

import heapq
from collections.abc import Callable
from fractions import Fraction
from operator import itemgetter
from typing import NamedTuple

from reelastic.captions.text import MAX_SHOWN, stacked
from reelastic.spec.captions import Cue
from reelastic.spec.times import Timecode

REVERSED = "has a caption that ends before it starts"
TOO_LONG = f"has a caption of more than {MAX_SHOWN} characters"

_NAMED_FAULTS = 5


class Unreadable(Exception):
    """Nothing can be used. Its text is a sentence for the user."""

    @classmethod
    def at(cls, line: int, problem: str) -> "Unreadable":
        return cls(f"Line {line} {problem}.")


class Parsed(NamedTuple):
    cues: tuple[Cue, ...]  # in order of their start
    warning: str | None = None
    counting: Timecode | None = None  # where times are timecodes: one with their rate and kind


class Collector:
    """A place is a line's number, or whatever else `name_place` can put into words."""

    def __init__(self, source: str, name_place: Callable[[int], str] = "Line {}".format) -> None:
        self.counting: Timecode | None = None
        self._source, self._name_place = source, name_place
        self._cues: list[tuple[int, Cue, float | None]] = []
        self._faults: list[tuple[int, str]] = []

    def add(self, place: int, cue: Cue, row: float | None = None) -> None:
        """Cues that have a `row`, and the same times, are lines of one caption in that order."""
        if not cue.text:
            return
        if cue.end < cue.start:
            self.fault(place, REVERSED)
        elif cue.end == cue.start:
            self.fault(place, "has a caption that ends as it starts")
        elif len(cue.text) > MAX_SHOWN:
            self.fault(place, TOO_LONG)
        else:
            self._cues.append((place, cue, row))

    def fault(self, place: int, problem: str) -> None:
        self._faults.append((place, problem))

    def finish(self) -> Parsed:
        """Raises Unreadable if there were faults and nothing else."""
        cues = self._those_that_fit()
        if not self._faults:
            return Parsed(cues, None, self.counting)
        named = heapq.nsmallest(_NAMED_FAULTS, self._faults)
        sentences = [f"{self._name_place(place)} {problem}." for place, problem in named]
        if more := len(self._faults) - len(named):
            sentences.append(f"There are {more} more.")
        if not cues:
            raise Unreadable(" ".join(sentences))
        warning = " ".join([f"Faulty captions in {self._source} were left out.", *sentences])
        return Parsed(cues, warning, self.counting)

    def _those_that_fit(self) -> tuple[Cue, ...]:
        captions: dict[object, list[tuple[float, Cue]]] = {}
        shown: list[tuple[Fraction, int]] = []
        characters = 0
        for place, cue, row in sorted(self._cues, key=lambda entry: entry[1].start):
            while shown and shown[0][0] <= cue.start:
                characters -= heapq.heappop(shown)[1]
            if characters + len(cue.text) > MAX_SHOWN:
                self.fault(place, f"would put more than {MAX_SHOWN} characters on screen at once")
                continue
            heapq.heappush(shown, (cue.end, len(cue.text) + 1))
            characters += len(cue.text) + 1
            # Players stack separate cues upwards, which would reverse the lines.
            key = len(captions) if row is None else (cue.start, cue.end, cue.top)
            captions.setdefault(key, []).append((row or 0, cue))
        lines = ([cue for _, cue in sorted(rows, key=itemgetter(0))] for rows in captions.values())
        return tuple(stacked(cues[0].start, cues[0].end, cues) for cues in lines)
