"""Sends pop-on captions down a line that takes a few bytes a frame.

Each is loaded out of sight ahead of its time, then shown and erased by one short command.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Run = tuple[bytes, ...]  # what goes out in consecutive frames, with nothing in between

_SHORTEST = 10  # frames for which even a late caption stays
_SLACK = 8  # frames, for the commands that interrupt a load
_SHARED_SLACK = 150  # and for the longest load of another channel
_LATE = 30  # frames


class PopOn(NamedTuple):
    start: int
    end: int
    load: Sequence[Run]
    show: Run  # also takes the caption before off the screen
    erase: Run
    resume: Run = ()  # returns to this load after another channel has spoken


class Schedule(NamedTuple):
    frames: dict[int, bytes]
    late: int  # how many captions are over a second late, or come after the last frame


class _Channel:
    def __init__(self, captions: Iterable[PopOn]) -> None:
        self._captions = iter(captions)
        self.erasing: tuple[int, Run] | None = None
        self._take_next()

    def _take_next(self) -> None:
        self.next = next(self._captions, None)
        self.unsent = deque(self.next.load if self.next else ())
        self.load_length = sum(map(len, self.unsent))

    def command(self) -> tuple[int, Run, bool] | None:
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
            (_, run, shows), channel = min(commands, key=lambda entry: entry[0][0])
            if shows:
                late += channel.shown(now) > _LATE or now > last_frame
            else:
                channel.erasing = None
        elif ready:
            caption, channel = min(ready, key=lambda entry: entry[0].start)
            interrupted = speaker is not channel and len(channel.unsent) < len(caption.load)
            run = (caption.resume if interrupted else ()) + channel.unsent[0]
            if due is not None and now + len(run) > due:
                now = due
                continue
            channel.unsent.popleft()
        else:
            now = min(begins if due is None else [*begins, due])
            continue
        frames.update(zip(range(now, last_frame + 1), run, strict=False))
        now, speaker = now + len(run), channel
