"""Puts packets whose timestamps are far out of line back between their neighbours.

A stray is a packet, or a run of them, after which the track goes on as if nothing had happened.
That is decided from nearby packets alone, so it comes out the same wherever reading began.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from statistics import median
from typing import Any

import av
from av.stream import Stream
from av.video.stream import VideoStream

Packet = av.Packet[Any]

# A smaller step is left to the stages after decoding, where frames are in order.
STEP = 0.5
# In H.264 and HEVC a frame is stored before at most 16 that are shown earlier; encoders store
# at most 8 before it that are shown later.
_MOST_EARLIER = 16
_MOST_LATER = 8
_LOOKAHEAD_PACKETS = 1500
_LOOKAHEAD_BYTES = 64 * 2**20
_SLOWEST_STEADY = 0.11  # seconds a frame


def reorders(stream: Stream) -> bool:
    if not isinstance(stream, VideoStream) or not stream.cctx or not stream.cctx.codec.reorder:
        return False
    # An MP4 is opened without the trial decoding that tells the depth.
    return stream.cctx.reorder_depth > 0 or stream.container.format.name.startswith("mov")


class Recent:
    """A track's latest timestamps, in seconds and in the order of storage."""

    def __init__(self, stream: Stream) -> None:
        self.tick = float(stream.time_base or 0)
        self.earlier, self.later = (_MOST_EARLIER, _MOST_LATER) if reorders(stream) else (0, 0)
        self.times: deque[float] = deque(maxlen=_MOST_EARLIER + 1)
        self.top = 0.0
        self.stride = 0.0  # by which `top` last rose

    def goes_back(self, time: float) -> bool:
        """Further than reordering explains."""
        if time >= self.top - STEP:
            return False
        self.top = max(self.times, default=time)
        return time < self.top - STEP and sum(each > time for each in self.times) > self.later

    def add(self, time: float) -> None:
        if not self.times:
            self.top = time
        elif time > self.top:
            self.top, self.stride = time, time - self.top
        self.times.append(time)


class _Lookahead:
    def __init__(self, packets: Iterable[Packet]) -> None:
        self._packets = iter(packets)
        self._waiting: deque[Packet] = deque()
        self.ended = False

    def __iter__(self) -> Iterator[Packet]:
        for packet in self._packets:
            yield packet
            while self._waiting:
                yield self._waiting.popleft()

    def of(self, index: int) -> Iterator[Packet]:
        """The timed packets of one stream that come next."""
        size = 0
        for number in range(_LOOKAHEAD_PACKETS):
            if number == len(self._waiting):
                self._waiting.extend(islice(self._packets, 1))
                if number == len(self._waiting):
                    self.ended = True
                    return
            packet = self._waiting[number]
            if packet.stream_index == index and packet.pts is not None and not packet.is_discard:
                yield packet
            size += packet.size
            if size > _LOOKAHEAD_BYTES:
                return


def without_strays(
    packets: Iterable[Packet], streams: Iterable[Stream], on_stray: Callable[[], None] | None
) -> Iterator[Packet]:
    """Only the packets of `streams` are looked at."""
    tracks = {stream.index: Recent(stream) for stream in streams}
    ahead = _Lookahead(packets)
    for packet in ahead:
        track, pts = tracks.get(packet.stream_index), packet.pts
        # What an edit list hides overlaps in time with what it shows.
        if track and pts is not None and not packet.is_discard:
            time, moved = pts * track.tick, False
            if not track.times:
                later = islice(ahead.of(packet.stream_index), track.earlier + 2)
                moved = _mend_first(track, packet, list(later))
            elif (back := track.goes_back(time)) or time > track.top + STEP + 2 * track.stride:
                run = [packet, *ahead.of(packet.stream_index)]
                moved = _mend_run(track, run, ahead.ended)
                if back and not moved:
                    track.times.clear()  # the clock itself has gone back
            if moved and on_stray:
                on_stray()
            track.add((packet.pts or 0) * track.tick if moved else time)
        yield packet


def _times(track: Recent, packets: Sequence[Packet]) -> list[float]:
    return [(packet.pts or 0) * track.tick for packet in packets]


def usual_step(times: Iterable[float]) -> float:
    return median([b - a for a, b in pairwise(sorted(set(times)))] or [0])


def _mend_first(track: Recent, packet: Packet, later: Sequence[Packet]) -> bool:
    first, *times = _times(track, [packet, *later])
    if len(times) < track.earlier + 2 or max(times) >= first or min(times) >= first - STEP:
        return False
    _move(track, [packet], min(times) - usual_step(times) - first, later[0])
    return True


def _mend_run(track: Recent, packets: Sequence[Packet], ended: bool) -> bool:
    """The first packet is out of line. Looks for the one that is in line again."""
    times = _times(track, packets)
    step = usual_step([*track.times, *times[: 2 * _MOST_EARLIER]])
    for count, (last, time) in enumerate(pairwise(times), 1):
        leeway = STEP + (count / 8 + track.later / 2) * step
        expected = abs(time - track.top - (count + 1) * step) <= leeway
        if abs(time - last) < STEP / 2 or not (expected or _ends_gap(track, times, count, step)):
            continue
        run, after = times[:count], times[count : count + track.earlier + 2]
        if max(run) - min(run) > STEP + 2 * (count + track.later) * step:
            run = run[:1]  # each is wrong in its own way
        if times[0] < track.top:
            stray = time > last
        elif sum(each > time for each in times[:count]) > track.later:
            stray = True
        else:
            enough = len(after) > track.earlier or (ended and _lacks(track, count, after, step))
            stray = enough and max(after[: track.earlier + 1]) < last
        if stray:
            slot = _empty_slot(track, run, after, step)
            start = track.top + step if slot is None else slot
            _move(track, packets[: len(run)], start - min(run), packets[count])
            return True
    return False


def _ends_gap(track: Recent, times: Sequence[float], count: int, step: float) -> bool:
    """Whether a short run is out of line with a track that goes on after a gap of its own."""
    if count > _MOST_EARLIER or step >= _SLOWEST_STEADY:
        return False
    run, after = times[:count], times[count : count + _MOST_LATER]
    return min(after) > track.top and (max(run) < track.top or min(run) > max(after) + STEP)


def _lacks(track: Recent, count: int, after: Sequence[float], step: float) -> bool:
    """Whether a steady track lacks just so many frames.

    A last frame after a pause is stored early as a stray is, but it leaves no slot empty.
    """
    known = sorted({*track.times, *after})[_MOST_LATER // 2 :]  # the oldest are incomplete
    lacking = sum(round((b - a) / step) - 1 for a, b in pairwise(known)) if step else 0
    return step < _SLOWEST_STEADY and lacking == count


def _empty_slot(
    track: Recent, run: Sequence[float], after: Sequence[float], step: float
) -> float | None:
    """Where the run fits best among its neighbours, nearest to the packet before it."""
    known = sorted({*track.times, *after})
    slots = [a + step for a, b in pairwise(known) if b - a > 1.5 * step]
    if not track.later:
        slots = [slot for slot in slots if slot > track.top]
    spread = [time - min(run) for time in run[: 2 * _MOST_EARLIER]]

    def misfit(slot: float) -> tuple[int, float]:
        taken = sum(abs(slot + offset - time) < step / 2 for offset in spread for time in known)
        return taken, abs(slot - track.times[-1])

    return min(slots, key=misfit, default=None)


def _move(track: Recent, run: Sequence[Packet], seconds: float, following: Packet) -> None:
    ticks = round(seconds / track.tick)
    for packet in run:
        packet.pts = (packet.pts or 0) + ticks
        if packet.dts is not None:
            # The decoding time may have been right all along.
            near = packet.pts if following.dts is None else following.dts
            packet.dts = min(packet.dts, packet.dts + ticks, key=lambda dts: abs(dts - near))
