"""Moves, cuts and joins cues in time."""

import bisect
import heapq
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, pairwise

from msgspec.structs import replace

from reelastic.captions.text import FOREVER, stacked
from reelastic.spec.captions import Cue
from reelastic.spec.plan import Cut

_MAX_STACKED = 10  # cues; more would cover the picture
_MILLISECOND = Fraction(1, 1000)


def place(cues: Iterable[Cue], offset: Fraction, cut: Cut) -> Iterator[Cue]:
    """Delays an input's cues by `offset`, and moves what `cut` shows of them to the output."""
    shift = offset - cut.start + cut.position
    first, last = cut.position - shift, cut.end - shift
    for cue in cues:
        start, end = max(cue.start, first), min(cue.end, last)
        if end - start >= _MILLISECOND:  # less would be written as no time at all
            yield replace(cue, start=start + shift, end=end + shift)


def _sweep(cues: Sequence[Cue]) -> Iterator[tuple[Fraction, Fraction, dict[int, Cue]]]:
    waiting = sorted(range(len(cues)), key=lambda index: cues[index].start)[::-1]
    shown: dict[int, Cue] = {}  # by index, in order of appearance
    ends: list[tuple[Fraction, int]] = []
    now = Fraction(0)
    while waiting or ends:
        starts = bool(waiting) and (not ends or cues[waiting[-1]].start < ends[0][0])
        time = cues[waiting[-1]].start if starts else ends[0][0]
        if shown and time > now:
            yield now, time, shown
        now = time
        if not starts:
            del shown[heapq.heappop(ends)[1]]
        elif (cue := cues[index := waiting.pop()]).end > cue.start:
            shown[index] = cue
            heapq.heappush(ends, (cue.end, index))


def stretches(cues: Sequence[Cue]) -> Iterator[tuple[Fraction, Fraction, list[Cue]]]:
    """Each stretch of time in which the same cues are shown, and those in their given order."""
    for start, end, shown in _sweep(cues):
        yield start, end, [shown[index] for index in sorted(shown)]


def screens(cues: Sequence[Cue]) -> Iterator[tuple[Fraction, Fraction, list[Cue]]]:
    """For formats that show one caption at a time: the latest cues of each stretch, top first."""
    for start, end, shown in _sweep(cues):
        latest = list(islice(reversed(shown.values()), _MAX_STACKED))[::-1]
        yield start, end, sorted(latest, key=lambda cue: not cue.top)


def flatten(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Overlapping cues become lines of one."""
    return (stacked(*screen) for screen in screens(cues))


def close_open_ends(cues: Sequence[Cue]) -> list[Cue]:
    """A caption with no end gives way to the next one."""
    starts = [*sorted(cue.start for cue in cues), FOREVER]
    return [
        replace(cue, end=starts[bisect.bisect_right(starts, cue.start)])
        if cue.start < cue.end == FOREVER
        else cue
        for cue in cues
    ]


def segment(cues: Sequence[Cue], bounds: Sequence[Fraction]) -> Iterator[list[Cue]]:
    """The cues shown between each two bounds. One that spans a bound is whole on both sides."""
    shown: list[Cue] = []
    taken = 0
    for start, end in pairwise(bounds):
        begun = bisect.bisect_left(cues, end, lo=taken, key=lambda cue: cue.start)
        shown = [cue for cue in (*shown, *cues[taken:begun]) if cue.end > start]
        taken = begun
        yield shown
