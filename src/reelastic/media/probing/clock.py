"""Finds where an input's clock jumps, and the shifts that put its tracks on one timeline.

A clock that goes back has restarted, in any format. A gap that no track has anything in may be a
jump or a real pause, and is closed only on good evidence. A gap in one track is real.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from av.stream import Stream

from reelastic.media.demux import position_of
from reelastic.media.strays import STEP, Packet, Recent, usual_step
from reelastic.spec.timing import Loss, Shift

# All in seconds.
_SHORTEST_GAP = 1.0
_JUMP = 10.0  # the same bound as FFmpeg's own
_LONGEST_PAUSE = 600.0  # in a file's only track
_NEAR = 2.0  # within which tracks stop or resume together
# Formats of live streams, whose senders keep sending through a pause.
_LIVE = ("mpegts", "mpeg", "flv", "live_flv", "ogg", "wtv")
# Video with this many frames in a row, at this rate, is motion and not slides.
_MOTION_FRAMES, _MOTION_RATE = 10, 5


def longest_pause(tracks: int) -> float:
    """In a file with an index: no shorter gap is closed in the middle of so many tracks."""
    return _JUMP if tracks > 1 else _LONGEST_PAUSE


@dataclass
class _Stretch:
    """Packets with no gap between them."""

    start: float
    last: float
    end: float
    packets: int = 1


@dataclass
class _Epoch:
    """A track's packets from one restart of its clock to the next."""

    position: int
    opens_part: bool
    in_step: bool  # its first timestamp agrees with the other tracks' at that place
    anchor: int = 0  # a position that is safely inside it, however tracks are interleaved
    last_position: int = 0
    stretches: list[_Stretch] = field(default_factory=list)
    offset: float = 0.0

    @property
    def start(self) -> float:
        start = min(stretch.start for stretch in self.stretches)
        return max(start, 0) if self.opens_part else start  # before zero is an encoder's priming

    @property
    def end(self) -> float:
        return max(stretch.end for stretch in self.stretches)


class _Track:
    def __init__(self, stream: Stream) -> None:
        self.is_audio = stream.type == "audio"
        self.recent = Recent(stream)
        self.epochs: list[_Epoch] = []
        self.position = 0
        self.length = 0.02 if self.is_audio else 0.04  # of its latest packet
        self.gaps: list[tuple[float, float]] = []  # closed: the middle and the length

    def stretches(self) -> list[_Stretch]:
        """With the epochs joined, and the gaps closed that have been so far."""
        moved = []
        for epoch in self.epochs:
            for each in epoch.stretches:
                closed = sum(length for at, length in self.gaps if at < each.start + epoch.offset)
                by = epoch.offset - closed
                moved.append(_Stretch(each.start + by, each.last + by, each.end + by, each.packets))
        return _joined(moved)


class Jump(NamedTuple):
    time: float  # on the new timeline
    length: float  # negative where the clock went back


class Clock:
    """Sees every packet, and then tells the shifts. Only the `chosen` tracks decide them."""

    def __init__(self, streams: Iterable[Stream], chosen: Sequence[int], demuxer: str) -> None:
        self._tracks = {stream.index: _Track(stream) for stream in streams}
        self._chosen = [self._tracks[index] for index in chosen]
        self._order = [*chosen, *(index for index in self._tracks if index not in chosen)]
        self._live = demuxer in _LIVE
        self._part = 0
        self.jumps: list[Jump] = []

    def start_part(self, position: int) -> None:
        self._part = position
        for track in self._tracks.values():
            track.position = position
            track.recent.times.clear()

    def add(self, packet: Packet, stamp: int) -> None:
        track = self._tracks.get(packet.stream_index)
        if track is None:
            return
        recent = track.recent
        time = stamp * recent.tick
        if (position := position_of(packet)) is not None:
            track.position = self._part + position
        if not recent.times:
            track.epochs.append(_Epoch(self._part, bool(self._part), False, track.position))
        elif recent.goes_back(time):
            others = [t.recent.top for t in self._chosen if t is not track and t.recent.times]
            in_step = any(abs(time - top) < abs(recent.top - top) for top in others)
            track.epochs.append(_Epoch(track.position, False, in_step, track.position))
            recent.times.clear()
        length = (packet.duration or 0) * recent.tick or min(recent.stride, _SHORTEST_GAP)
        if length > _SHORTEST_GAP and length > 4 * usual_step(recent.times):
            length = track.length  # in MP4 a gap is one very long packet
        track.length = length
        recent.add(time)
        epoch = track.epochs[-1]
        epoch.last_position = track.position
        stretch = epoch.stretches[-1] if epoch.stretches else None
        if stretch and stretch.start - _SHORTEST_GAP <= time <= stretch.last + _SHORTEST_GAP:
            stretch.packets += 1
            if time > stretch.last:
                stretch.last, stretch.end = time, time + length
            elif time < stretch.start:
                stretch.start = time
        else:
            epoch.stretches.append(_Stretch(time, time, time + length))
        if time < epoch.stretches[0].start + _SHORTEST_GAP:
            epoch.anchor = track.position

    def shifts(self, holes: Iterable[tuple[int, Loss]]) -> tuple[Shift, ...]:
        """None at all for a steady clock. The `holes`, each at a position, stay open."""
        self._chosen = [track for track in self._chosen if track.epochs]
        if not self._chosen:
            return ()
        self._join_epochs()
        epochs = self._chosen[0].epochs
        damaged = []
        for position, hole in holes:
            number = max(0, bisect_right(epochs, position, key=lambda epoch: epoch.position) - 1)
            damaged.append((hole.start + epochs[number].offset, hole.end + epochs[number].offset))
        self._close_own_jumps()
        self._close_common_gaps(damaged)
        if not any(track.gaps or any(e.offset for e in track.epochs) for track in self._chosen):
            return ()
        return tuple(
            _shift(index, epoch, self._tracks[index].gaps)
            for index in self._order
            for epoch in self._tracks[index].epochs
        )

    def _join_epochs(self) -> None:
        """Epochs that were recorded together get one offset, which keeps them in sync."""
        lead = max(self._chosen, key=lambda track: len(track.epochs))
        positions = [epoch.position for epoch in lead.epochs]
        recordings: list[dict[_Track, list[_Epoch]]] = [{} for _ in lead.epochs]
        for track in self._tracks.values():
            for number, epoch in enumerate(track.epochs):
                if len(track.epochs) != len(lead.epochs):
                    number = max(0, bisect_right(positions, epoch.anchor) - 1)
                recordings[number].setdefault(track, []).append(epoch)
        latest: dict[_Track, _Epoch] = {}
        offset = 0.0
        for recording, own in zip(recordings, lead.epochs, strict=True):
            if latest:
                offset = self._offset(recording, own, latest, offset)
            for track, epochs in recording.items():
                epochs[0].offset = offset
                for before, epoch in pairwise(epochs):
                    epoch.offset = before.end + before.offset - epoch.start
                if track in self._chosen:
                    latest[track] = epochs[-1]

    def _offset(
        self,
        recording: Mapping[_Track, Sequence[_Epoch]],
        lead: _Epoch,
        latest: Mapping[_Track, _Epoch],
        previous: float,
    ) -> float:
        """The least at which no track overlaps what came before."""
        starts = {track: recording[track][0].start for track in self._chosen if track in recording}
        ended = {
            track: epoch.end + epoch.offset
            for track, epoch in latest.items()
            if track in starts or epoch.last_position <= lead.anchor
        }
        running = (
            e for t, e in latest.items() if t not in starts and e.last_position > lead.position
        )
        if lead.in_step and any(running):
            return previous  # the other tracks run on, and this one has come back to their clock
        first = min(starts.values())
        offset = max(end - starts.get(track, first) for track, end in ended.items())
        if lead.opens_part and abs(offset - previous) < STEP / 10:
            return previous  # segments of one recording, each with the header
        if not lead.opens_part:
            self.jumps.append(Jump(first + offset, previous - offset))
        return offset

    def _close_own_jumps(self) -> None:
        """A track whose clock jumped alone: without the gap it ends where the others do."""
        stretches = {track: track.stretches() for track in self._chosen}
        for track, own in stretches.items():
            others = [each[-1].end for other, each in stretches.items() if other is not track]
            if not others or len(own) < 2 or not _is_dense(track, own):
                continue
            before, after = max(pairwise(own), key=lambda pair: pair[1].start - pair[0].end)
            length, end = after.start - before.end, max(others)
            beyond = after.start > end + _JUMP and before.end < end - STEP
            if beyond and abs(own[-1].end - length - end) < STEP:
                track.gaps.append((before.end + length / 2, length))
                self.jumps.append(Jump(before.end, length))
                return

    def _close_common_gaps(self, holes: Sequence[tuple[float, float]]) -> None:
        if any(track.gaps for track in self._chosen):
            return
        stretches = {track: track.stretches() for track in self._chosen}
        dense = {track for track, own in stretches.items() if _is_dense(track, own)}
        covered = _joined(each for own in stretches.values() for each in own) if dense else []
        gaps: list[tuple[float, float]] = []
        for number, (before, after) in enumerate(pairwise(covered)):
            middle, length = (before.end + after.start) / 2, after.start - before.end
            # For each track, its stretches on either side, if it has any.
            sides = {}
            for track, own in stretches.items():
                at = bisect_right(own, middle, key=lambda stretch: stretch.start)
                sides[track] = (own[at - 1] if at else None, own[at] if at < len(own) else None)
            across = {t: b.start - a.end for t, (a, b) in sides.items() if a and b}
            stop = {t for t, (a, _) in sides.items() if a and a.end > before.end - _NEAR}
            resume = {t for t, (_, b) in sides.items() if b and b.start < after.start + _NEAR}
            several = len({track.is_audio for track in dense}) == 2
            lone_first = not number and before.packets == 1 and resume >= dense
            lone_last = after is covered[-1] and _is_lone(after, resume) and stop >= dense
            witnessed = dense <= stop | resume and any(track.is_audio for track in across)
            if not dense & across.keys():
                longest = _LONGEST_PAUSE if several and not across else float("inf")
            elif several and lone_last:
                longest = _SHORTEST_GAP
            elif self._live or (several and (witnessed or lone_first)):
                longest = _JUMP
            else:
                longest = _LONGEST_PAUSE
            if length <= longest or any(start < middle < end for start, end in holes):
                continue
            # Tracks stop at slightly different times, and each should run on without a break.
            if (exact := min(across.values(), default=length)) < length + STEP:
                length = exact
            self.jumps.append(Jump(before.end, length))
            gaps.append((middle, length))
        for track in self._tracks.values():
            track.gaps = gaps
        self.jumps = sorted(
            Jump(time - sum(length for at, length in gaps if at < time), length)
            for time, length in self.jumps
        )


def _is_lone(stretch: _Stretch, tracks: set[_Track]) -> bool:
    """One frame, or one container packet of audio."""
    if len(tracks) > 1:
        return False
    is_audio = any(track.is_audio for track in tracks)
    return stretch.last - stretch.start < STEP if is_audio else stretch.packets == 1


def _is_dense(track: _Track, stretches: Iterable[_Stretch]) -> bool:
    return track.is_audio or any(
        each.packets >= max(_MOTION_FRAMES, (each.last - each.start) * _MOTION_RATE)
        for each in stretches
    )


def _joined(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    result: list[_Stretch] = []
    for each in sorted(stretches, key=lambda stretch: stretch.start):
        if result and each.start <= result[-1].last + _SHORTEST_GAP:
            last = result[-1]
            ends = max(last.last, each.last), max(last.end, each.end)
            result[-1] = _Stretch(last.start, *ends, last.packets + each.packets)
        else:
            result.append(each)
    return result


def _shift(stream: int, epoch: _Epoch, gaps: Iterable[tuple[float, float]]) -> Shift:
    first = offset = epoch.offset
    start, end, steps = epoch.start + epoch.offset, epoch.end + epoch.offset, []
    for middle, length in gaps:
        if middle < end + length:  # subtitles that follow this stream may outlast it
            offset -= length
            if middle < start - length:
                first = offset
            else:
                steps.append((middle - epoch.offset, offset))
    return Shift(stream, epoch.position, first, tuple(steps))
