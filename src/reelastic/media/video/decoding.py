"""An input's pictures with their times, from any point on."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import dropwhile, islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelastic.media.demux import (
    Damage,
    Packet,
    decode,
    read_packets,
    stamp_of,
    time_base,
    track_parts,
)
from reelastic.media.probing.picture import fraction
from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source

_MOST_THREADS = 16  # FFmpeg advises against more
_UNNOTICED_SHORTFALL = 1  # seconds by which decoding may end before the last packet's time
_TELECINE_RUN_UP = 7  # frames: a cycle, the one before it, and the one which that is matched with
_REPORTED_OVERLAP = Fraction(1, 10)


class Decoded(NamedTuple):
    frame: av.VideoFrame
    time: Fraction  # from the input's time zero
    coded_pixel_aspect: Fraction


def decode_video(
    source: Source, facts: MediaFacts, start: Fraction, threads: int, damage: Damage
) -> Generator[Decoded, None, None]:
    """Begins with the picture that is showing at `start`, or with an earlier one."""
    assert facts.video
    if facts.video.telecine:
        start -= _TELECINE_RUN_UP / facts.video.telecine
    # A seek may land late (on a time that is a DTS, or past the last keyframe), so it is checked.
    lead = Fraction(0)
    while facts.seekable and start - lead > facts.video.start:
        with closing(_decode_from(source, facts, start - lead, threads, damage)) as pictures:
            first = next(pictures, None)
            if first and first.time <= start:
                yield from _in_order(first, pictures, facts.video.rate, damage)
                return
        lead = lead * 4 or Fraction(1)
    with closing(_decode_from(source, facts, None, threads, damage)) as pictures:
        yield from _in_order(next(pictures, None), pictures, facts.video.rate, damage)


def _in_order(
    picture: Decoded | None, rest: Iterator[Decoded], rate: Fraction, damage: Damage
) -> Iterator[Decoded]:
    """A picture whose time is a little out of line goes between its neighbours."""
    longest = Fraction(3, 2) / rate
    previous = latest = picture.time if picture else Fraction(0)
    while picture:
        following = None
        if not previous <= picture.time <= previous + longest:
            following = next(rest, None)
            until = following.time if following else previous
            if previous < until and not previous <= picture.time <= until:
                picture = picture._replace(time=(previous + until) / 2)
            if picture.time < min(previous, latest - _REPORTED_OVERLAP):
                damage.add("video", "overlap", float(picture.time), float(latest))
        previous = picture.time
        latest = max(latest, previous)
        yield picture
        picture = following or next(rest, None)


def _decoding_threads(cores: int) -> int:
    """Frames wait for those that they refer to, so it takes spare threads to fill the cores."""
    return 1 if cores == 1 else min(cores + 2, _MOST_THREADS)


def _learn_encoder(container: InputContainer, stream: VideoStream) -> None:
    """Before its build 151, x264 wrote 4:4:4 and lossless video in a way of its own.

    The decoder allows for that if it has seen the build's number, which only the first packet has.
    """
    if stream.name == "h264" and "4:4:4" in (stream.cctx.profile or ""):
        list(decode(stream, islice(read_packets(container, [stream.index]), 1), Damage()))


def _stamps(stream: VideoStream) -> Callable[[av.VideoFrame], int | None]:
    """Matroska stores no decoding times, and one wrong timestamp spoils FFmpeg's later guesses.

    They are needed only where a muxer has stamped the frames in the order of storage.
    """
    if not stream.container.format.name.startswith("matroska"):
        return lambda frame: stamp_of(frame, stream)
    frames = disordered = previous = 0

    def stamp(frame: av.VideoFrame) -> int | None:
        nonlocal frames, disordered, previous
        if frame.pts is None:
            return stamp_of(frame, stream)
        disordered += bool(frames) and frame.pts <= previous
        frames, previous = frames + 1, frame.pts
        return stamp_of(frame, stream) if disordered > 1 + frames // 32 else frame.pts

    return stamp


class _Slots:
    """For video that is stamped in the order of storage: each frame takes the first free time."""

    def __init__(self) -> None:
        self._free: deque[int] = deque()

    def noted(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        for packet in packets:
            if packet.pts is not None and not packet.is_discard:
                self._free.append(packet.pts)
            yield packet

    def take(self, frame: av.VideoFrame) -> int | None:
        while frame.key_frame and self._free and self._free[0] < (frame.pts or 0):
            self._free.popleft()  # its frame was lost
        return self._free.popleft() if self._free else None


def _decode_from(
    source: Source, facts: MediaFacts, seek: Fraction | None, threads: int, damage: Damage
) -> Generator[Decoded, None, None]:
    video = facts.video
    assert video

    def find(container: InputContainer) -> None:
        stream = container.streams[video.index]
        assert isinstance(stream, VideoStream)
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", _decoding_threads(threads)
        if seek is not None:
            _learn_encoder(container, stream)
            container.seek(int((seek + facts.origin) / time_base(stream)), stream=stream)

    zero, step = facts.origin + video.lag, 1 / (video.telecine or video.rate)
    following: Fraction | None = None if seek is not None else video.start
    with closing(track_parts(source, facts, video.index, damage, find)) as parts:
        for stream, packets in parts:
            assert isinstance(stream, VideoStream)
            tick, stamp_of_next = time_base(stream), _stamps(stream)
            if seek is not None:
                packets = dropwhile(lambda p: not p.is_keyframe or p.dts is p.pts is None, packets)
            if video.stamped_as_stored:
                slots = _Slots()
                packets, stamp_of_next = slots.noted(packets), slots.take
            for frame in decode(stream, packets, damage, sought=seek is not None):
                stamp = stamp_of_next(frame)
                if following is None and (stamp is None or not frame.key_frame):
                    continue
                time = following if stamp is None else stamp * tick - zero
                assert time is not None
                following = time + step
                damage.reached = float(following)
                yield Decoded(frame, time, fraction(stream.cctx.sample_aspect_ratio) or Fraction(1))
    if following is not None and following < video.last_frame - _UNNOTICED_SHORTFALL:
        damage.add("video", "lost", float(following), float(video.end))
