"""Lays cues out on the grid of broadcast captions, and sends them a few bytes a frame.

Each is a pop-on caption: loaded out of sight ahead of its time, then shown and erased by one
short command.
"""

import math
import textwrap
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, zip_longest
from typing import NamedTuple

from reelastic.captions.text import italics_in
from reelastic.captions.timeline import screens
from reelastic.spec.captions import Cue
from reelastic.spec.times import nearest

Burst = tuple[bytes, ...]  # what goes out in consecutive frames, with nothing in between

COLUMNS, ROWS = 32, 4

_SHORTEST = 10  # frames for which even a late caption stays
_SLACK = 8  # frames, for the commands that interrupt a load
_SHARED_SLACK = 150  # and for the longest load of another channel
_LATE = 30  # frames


class Row(NamedTuple):
    text: str
    italic: Sequence[bool]  # for each character
    top: bool

    @property
    def indent(self) -> int:
        return (COLUMNS - len(self.text)) // 2


class Page(NamedTuple):
    start: int  # frames
    end: int
    top: Sequence[Row]
    bottom: Sequence[Row]


def paginate(
    cues: Sequence[Cue], rate: Fraction, last_frame: int, spell: Callable[[str], str]
) -> Iterator[Page]:
    """A cue with too many rows is shown in parts. `spell` gives text that the format can hold."""
    shown = list(screens(cues))
    for (since, until, stack), following in zip_longest(shown, shown[1:]):
        # A flash is lengthened if it has room. One that leads into the next cue may vanish.
        if following is None or following[0] >= since + 1 / rate:
            until = max(until, since + 1 / rate)
        rows = _rows(stack, spell, keep_lines=True)
        if len(rows) > ROWS:
            rows = _rows(stack, spell, keep_lines=False)
        count = math.ceil(len(rows) / ROWS)
        for page in range(count):
            first, stop = len(rows) * page // count, len(rows) * (page + 1) // count
            start, end = (
                nearest((since + (until - since) * row / len(rows)) * rate) for row in (first, stop)
            )
            if (end := min(end, last_frame)) > start:
                part = rows[first:stop]
                yield Page(start, end, [r for r in part if r.top], [r for r in part if not r.top])


def _rows(stack: Sequence[Cue], spell: Callable[[str], str], keep_lines: bool) -> list[Row]:
    rows = []
    for top, cues in groupby(stack, key=lambda cue: cue.top):
        spans = [
            (spell(text), italic) for cue in cues for text, italic in (*cue.spans(), ("\n", False))
        ]
        text = "".join(text for text, _ in spans)
        lines = text.split("\n") if keep_lines else [text.replace("\n", " ")]
        wrapped = [row for line in lines for row in _wrap(line.strip())]
        slices = italics_in("\n".join(wrapped), spans)
        italic = {at for first, stop in slices for at in range(first, stop)}
        first = 0
        for row in wrapped:
            rows.append(Row(row, [first + at in italic for at in range(len(row))], top))
            first += len(row) + 1
    return rows


def _wrap(line: str) -> list[str]:
    if len(line) <= COLUMNS:
        return [line] if line else []
    return textwrap.wrap(line, COLUMNS, break_on_hyphens=False)


class PopOn(NamedTuple):
    start: int
    end: int
    load: Sequence[Burst]
    show: Burst  # also takes the caption before off the screen
    erase: Burst
    resume: Burst = ()  # returns to this load after another channel has spoken


class Schedule(NamedTuple):
    frames: dict[int, bytes]
    late: int  # how many captions are over a second late, or come after the last frame


class _Channel:
    def __init__(self, captions: Iterable[PopOn]) -> None:
        self._captions = iter(captions)
        self.erasing: tuple[int, Burst] | None = None
        self._take_next()

    def _take_next(self) -> None:
        self.next = next(self._captions, None)
        self.unsent = deque(self.next.load if self.next else ())
        self.load_length = sum(map(len, self.unsent))

    def command(self) -> tuple[int, Burst, bool] | None:
        """The next timed command: when it is due, and whether it shows a caption."""
        if self.next and not self.unsent:
            show = self.next.start, self.next.show, True
            if not self.erasing or self.next.start < self.erasing[0] + len(self.erasing[1]):
                return show
        return (*self.erasing, False) if self.erasing else None

    def shown(self, frame: int) -> int:
        """Notes that the next caption has appeared, and returns how late it is."""
        assert self.next
        start, end = self.next.start, self.next.end
        self.erasing = max(end, frame + min(end - start, _SHORTEST)), self.next.erase
        self._take_next()
        return frame - start


def schedule(captions: Sequence[Iterable[PopOn]], last_frame: int) -> Schedule:
    """Timed commands go first; the frames between go to the load that is needed soonest."""
    channels = [_Channel(each) for each in captions]
    slack = _SLACK if len(channels) == 1 else _SHARED_SLACK
    frames: dict[int, bytes] = {}
    now = late = 0
    speaker = None
    while True:
        commands = [(command, c) for c in channels if (command := c.command())]
        loads = [(c.next, c) for c in channels if c.next and c.unsent]
        if not commands and not loads:
            return Schedule(frames, late)
        # Loading no earlier than needed lets a viewer who seeks to a pause see the next caption.
        begins = [caption.start - c.load_length - slack for caption, c in loads]
        ready = [load for load, begin in zip(loads, begins, strict=True) if begin <= now]
        due = min((command[0] for command, _ in commands), default=None)
        if due is not None and due <= now:
            (_, burst, shows), channel = min(commands, key=lambda entry: entry[0][0])
            if shows:
                late += channel.shown(now) > _LATE or now > last_frame
            else:
                channel.erasing = None
        elif ready:
            caption, channel = min(ready, key=lambda entry: entry[0].start)
            interrupted = speaker is not channel and len(channel.unsent) < len(caption.load)
            burst = (caption.resume if interrupted else ()) + channel.unsent[0]
            if due is not None and now + len(burst) > due:
                now = due
                continue
            channel.unsent.popleft()
        else:
            now = min(begins if due is None else [*begins, due])
            continue
        frames.update(zip(range(now, last_frame + 1), burst, strict=False))
        now, speaker = now + len(burst), channel
