"""Notices what is missing from an input: what the demuxer skips, and what does not decode."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import av
from av.container import InputContainer
from msgspec.structs import replace

from reelastic.media.strays import Packet
from reelastic.spec.plan import Cut
from reelastic.spec.timing import Loss, LossKind, Part, TrackKind, merged

# These store packets back to back. The others may pad, and their packets come out of byte order.
_UNPADDED = ("matroska", "flv", "live_flv", "nut", "mov", "ivf")
_WITH_DECODING_TIMES = ("mpegts", "flv", "live_flv", "mov")
_LONGEST_DROPOUT = 10.0  # seconds; a longer gap in a transport stream is a jump of its clock
# In bytes: more than the headers of a cluster and a block, or than a few packs or pages.
_SMALLEST_SKIP, _SMALLEST_PADDED_SKIP = 96, 8192
_LONGEST_REORDERING = 0.75  # seconds by which a frame may be stored early
_PADDED_LAG = 4.0  # seconds that a track may go on after a skip, before its gap shows
# These have no timestamps, and their parsers pass junk on inside a packet.
RAW_AUDIO = ("mp3", "aac", "ac3", "eac3", "loas")
RAW_VIDEO = ("h264", "hevc")
_LARGEST_AUDIO_FRAME = 8192
_TAGS = (b"ID3", b"APETAGEX")
ZEROS = bytes(1024)
# A skip explains a gap if it could have held it at this share of the file's bit rate.
_LEANEST = 1 / 8
# With frame threads and reordering, this many frames may come out between an error and its gap.
_ERROR_REACH = 34
# Second fields and hidden reference frames give no frame either, but never this many in a row.
_SURELY_DROPPED = 5


@dataclass
class Damage:
    """What one half of a task found missing."""

    packets: int = 0  # read so far, as a sign of progress
    losses: list[Loss] = field(default_factory=list)  # within the cuts that are done
    origin: float = 0  # the timestamp of the current input's time zero
    reached: float = 0  # the end of its latest frame
    _found: list[Loss] = field(default_factory=list)

    def add(self, track: TrackKind, kind: LossKind, start: float, end: float) -> None:
        self._found.append(Loss(track, kind, start, end))

    def end_cut(self, cut: Cut, track: TrackKind, probed: Iterable[Loss]) -> None:
        """Keeps what lies in the cut, of what was found and of what probing knew."""
        start, end = float(cut.start), float(cut.start + cut.duration)
        for loss in merged([*self._found, *probed]):
            if loss.track != track or loss.start > end:
                continue
            # What was lost before the first frame counts where the cut begins with that frame.
            first, last = max(loss.start, start) if start else loss.start, min(loss.end, end)
            if loss.kind == "skipped":
                if first == loss.start:
                    self.losses.append(replace(loss, input=cut.input))
            elif first < last:
                self.losses.append(replace(loss, start=first, end=last, input=cut.input))
        self._found.clear()


class DecodeWatch:
    """Turns one decoder's errors into stretches of time.

    An error says little about its place when frames decode in parallel. So video is lost where
    packets went in and their frames never came out, which no thread count changes.
    """

    def __init__(self, damage: Damage, track: TrackKind, tick: float, timed: bool, sought: bool):
        self._damage, self._track, self._tick, self._sought = damage, track, tick, sought
        self._timed = timed  # whether the packets have presentation times
        self._waiting: dict[int, bool] = {}  # whether a keyframe, by timestamp, in stored order
        self._started = False
        self._length = 0.04  # of the latest packet that stated one
        self._lost_until = -float("inf")
        self._suspect = 0  # frames for which an error may still explain a gap
        self._unexplained: float | None = None  # when an error came that has shown no gap yet

    def sent(self, packet: Packet) -> None:
        watched = self._track == "video" and self._timed and not packet.is_discard
        if watched and packet.pts is not None:
            self._waiting[packet.pts] = packet.is_keyframe

    def failed(self, packet: Packet | None) -> None:
        if self._sought and not self._started:
            return  # these refer to packets before the place that was sought
        if packet is not None and packet.is_discard:
            return
        if packet is not None and packet.duration:
            self._length = packet.duration * self._tick
        pts = packet.pts if packet is not None and self._timed else None
        time = self._damage.reached if pts is None else self._time(pts)
        if self._waiting:
            self._suspect = _ERROR_REACH
            self._unexplained = time if self._unexplained is None else self._unexplained
        else:
            start = max(time, self._lost_until)
            self._lost_until = start + self._length
            self._damage.add(self._track, "lost", start, self._lost_until)

    def changed(self, last: Packet | None) -> None:
        """Where the codec changes, FFmpeg's parser spoils the old one's last two pictures."""
        if self._track == "video" and self._started:
            time = (
                self._damage.reached if last is None or last.pts is None else self._time(last.pts)
            )
            self._damage.add("video", "concealed", time - self._length, time + self._length)

    def received(self, frame: av.VideoFrame | av.AudioFrame) -> None:
        pts = frame.pts if self._timed else None
        if pts in self._waiting and pts is not None:
            dropped = []
            for each in self._waiting:
                if each == pts:
                    break
                if each < pts:
                    dropped.append(each)
            del self._waiting[pts]
            if dropped:
                self._drop(dropped, self._time(pts))
        elif pts is None:
            self._waiting.clear()
        if frame.is_corrupt or frame.decode_error_flags:
            time = self._damage.reached if pts is None else self._time(pts)
            length = frame.duration * self._tick or self._length
            self._damage.add(self._track, "concealed", time, time + length)
        self._started = True
        if self._suspect:
            self._suspect -= 1
            if not self._suspect:
                self._explain()

    def ended(self) -> None:
        if self._waiting:
            self._drop(list(self._waiting), self._time(max(self._waiting)) + self._length)
        self._explain()

    def _time(self, pts: int) -> float:
        return pts * self._tick - self._damage.origin

    def _drop(self, stamps: list[int], until: float) -> None:
        keyframes = [self._waiting.pop(each) for each in stamps]
        if self._suspect or (self._started and len(stamps) >= _SURELY_DROPPED):
            # A capture that begins between keyframes is not damaged, though that much is lost.
            kind: LossKind = "lost" if self._started or any(keyframes) else "concealed"
            self._damage.add("video", kind, self._time(min(stamps)), until)
            self._unexplained = None

    def _explain(self) -> None:
        if (time := self._unexplained) is not None:
            self._damage.add("video", "concealed", time, time + self._length)
            self._unexplained = None


class Skip(NamedTuple):
    """Bytes that gave no packets, and left no gap in the timestamps."""

    time: float
    size: int


@dataclass
class _Track:
    kind: TrackKind
    tick: float
    top: float | None = None  # its latest time
    step: float = 0.0  # from one packet to the next
    length: float = 0.0  # that its latest packet states
    stride: float = 0.0  # the most that `top` has lately risen by
    seconds: float = 0.0  # without its gaps
    skipped: int = 0  # bytes that a gap would be blamed on
    skip_middle: int = 0
    lag: float = 0.0
    delay: int | None = None  # from decoding to showing, in ticks
    packets: int = 0
    fell: bool = False  # its latest packet did not raise `top`
    reorders: bool = False  # its frames are stored out of order, with no decoding times
    gaps: list[Loss] = field(default_factory=list)  # with no skip to explain them


class Holes:
    """Finds where the demuxer passed over damage, which it does without an error.

    It must see the packets of every stream. Bytes that belong to no packet are a hole if a
    track's timestamps have a gap at the same place. A gap alone is a pause or a jump of the
    clock, and such bytes alone are padding or an index.
    """

    def __init__(
        self,
        container: InputContainer,
        tracks: Iterable[int],
        part: Part,
        is_padding: Callable[[int], bool] | None = None,
    ) -> None:
        """`is_padding` looks at the bytes around a position."""
        self._is_padding = is_padding
        self._format = container.format.name.split(",")[0]
        self._padded = self._format not in _UNPADDED
        self._raw = self._format in (*RAW_AUDIO, *RAW_VIDEO)
        self._smallest = _SMALLEST_PADDED_SKIP if self._padded else _SMALLEST_SKIP
        if self._raw or self._format == "avi":
            self._smallest = 2 * len(ZEROS)
        streams = (container.streams[index] for index in tracks)
        self._tracks = {
            s.index: _Track("video" if s.type == "video" else "audio", float(s.time_base or 0))
            for s in streams
        }
        self._boxes = list(part.holes)
        self._previous: Packet | None = None
        self._padding = 0  # the largest skip that proved harmless
        self._bytes = 0
        self._resumed = 0  # the position after the latest skip
        self.first: Skip | None = None  # all that comes before the first packet
        self.reach = 0  # the end of the bytes that packets account for
        self.losses: list[Loss] = []  # in the file's own time
        self.skips: list[Skip] = []

    @property
    def byte_rate(self) -> float:
        seconds = max((track.seconds for track in self._tracks.values()), default=0)
        return self._bytes / seconds if seconds else 0

    @property
    def dropouts(self) -> list[Loss]:
        """A transport stream loses packets without a trace, but for rare gaps in a steady rate."""
        tracks = self._tracks.values()
        steady = (t for t in tracks if t.packets > 25 and len(t.gaps) <= 2 + t.packets // 50)
        return [
            gap for track in steady for gap in track.gaps if gap.end - gap.start < _LONGEST_DROPOUT
        ]

    @property
    def _now(self) -> float:
        tracks = self._tracks.values()
        return max((t.seconds if t.top is None else t.top + t.step for t in tracks), default=0)

    def add(self, packet: Packet) -> None:
        position, size = packet.pos, packet.size
        if self._format == "mov":  # its packets come in order of time, and its boxes tell
            while self._boxes and (position or 0) >= self._boxes[0][1]:
                start, stop = self._boxes.pop(0)
                self._skip(stop - start)
        elif position is not None and position > self.reach:
            skipped = position - self.reach
            if not self.reach:
                skipped += size if self._format == "flac" else 0  # junk stays inside a packet
                self.first = Skip(float((packet.pts or 0) * packet.time_base), skipped)
            elif skipped >= self._smallest and self._previous is not None:
                self._skip(skipped - sum(d.data_size for d in self._previous.iter_sidedata()))
                self._resumed = position
            self.reach = position
        elif position is not None and position < self._resumed and self._padded:
            for each in self._tracks.values():  # it began earlier, so some of the skip was its own
                each.skipped = each.skipped - size if each.skipped - size >= self._smallest else 0
        self.reach += size if self.reach or position is not None else 0
        self._previous = packet
        track = self._tracks.get(packet.stream_index)
        if track and self._raw and size > 2 * len(ZEROS) and (junk := self._junk(packet)):
            self._skip(junk)
            size -= junk
        self._bytes += size if track or position is not None else 0  # cover art has no position
        if track and not packet.is_discard:
            self._advance(track, packet)

    def _junk(self, packet: Packet) -> int:
        data = bytes(packet)
        if self._format in RAW_VIDEO:
            return data.count(ZEROS) * len(ZEROS)
        oversized = len(data) > _LARGEST_AUDIO_FRAME or ZEROS * 2 in data[-4096:]
        return len(data) if oversized and not any(tag in data for tag in _TAGS) else 0

    def _skip(self, size: int) -> None:
        if size < self._smallest or (self._padded and size <= 4 * self._padding):
            return
        self.skips.append(Skip(self._now, size))
        for track in self._tracks.values():
            if size > 2 * track.skipped:
                track.lag = _PADDED_LAG if self._padded else 0
            if size > track.skipped:
                track.skipped, track.skip_middle = size, self.reach + size // 2

    def _advance(self, track: _Track, packet: Packet) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if self._format in _WITH_DECODING_TIMES and packet.dts is not None:
            # These rise evenly, also where frames are reordered.
            if track.delay is None:
                track.delay = (stamp or 0) - packet.dts
            stamp = packet.dts + track.delay
        track.packets += 1
        if stamp is None or track.top is None:
            track.step = track.length = (packet.duration or 0) * track.tick
            if stamp is not None:
                track.top, track.stride = stamp * track.tick, 4 * track.step
            else:
                track.seconds += track.step
                track.top = None if track.top is None else track.top + track.step
            return
        rise = stamp * track.tick - track.top
        length, track.length = track.length, (packet.duration or 0) * track.tick
        fell, track.fell = track.fell, rise <= 0
        if rise <= 0:
            track.reorders = track.kind == "video" and self._format not in _WITH_DECODING_TIMES
            if track.gaps and track.gaps[-1].end == track.top:
                track.gaps.pop()  # that was a stray timestamp
            if rise < -_LONGEST_REORDERING - 4 * track.stride:
                track.top, track.skipped = track.top + rise, 0  # a clock that went back
            return
        # Where damage is certain, a single missing frame counts, unless it may yet come.
        is_certain = track.skipped and not (self._padded or track.reorders)
        usual = track.step if is_certain else track.stride
        if self._format == "mpegts" and track.kind == "video" and length:
            usual = min(usual, length)
        if track.kind == "audio" and self._format != "mov":  # where a length includes any gap
            usual = max(usual, length)
        if rise <= 1.5 * usual:
            track.seconds += rise
            track.step = min(rise, track.length or rise)
        elif self._is_hole(track, rise):
            self.losses.append(Loss(track.kind, "lost", track.top + track.step, track.top + rise))
            if self.skips and self.skips[-1].size == track.skipped:
                self.skips.pop()
            track.top, track.skipped = track.top + rise, 0
            return
        else:
            gap = Loss(track.kind, "gap", track.top + track.step, track.top + rise)
            if self._format == "mpegts" and track.kind == "video" and not fell:
                track.gaps.append(gap)
            elif track.skipped and not self._padded and rise < _LONGEST_DROPOUT:
                self.losses.append(gap)  # bytes were taken out, and the rest of a block skipped
            track.seconds += min(rise, 2 * track.stride or rise)
        track.top += rise
        track.stride = max(min(rise, 4 * track.stride or rise), track.stride * 0.9)
        if track.skipped:
            track.lag -= rise
            if track.lag < 0:
                if not self._raw and self._format != "avi":
                    self._padding = max(self._padding, track.skipped)
                track.skipped = 0

    def _is_hole(self, track: _Track, gap: float) -> bool:
        if self._format == "flac":
            return True  # its frames are numbered, and junk stays inside a packet
        if self._format in ("mpeg", "asf") and track.kind == "video" and gap < _LONGEST_REORDERING:
            return False  # the decoder will notice
        if not track.skipped or track.skipped < gap * self.byte_rate * _LEANEST:
            return False
        return not (self._is_padding and self._is_padding(track.skip_middle))
