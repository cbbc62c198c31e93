"""An input's pictures with their times, from any point on."""

from collections.abc import Generator
from fractions import Fraction
from itertools import dropwhile
from typing import NamedTuple

import av
from av.video.stream import VideoStream

from reelastic.media.demux import Damage, check_end, decode, stamp_of, time_base, track_packets
from reelastic.media.opening import reopen_media
from reelastic.media.probing.picture import fraction
from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source

_MOST_THREADS = 16  # FFmpeg advises against more


class Decoded(NamedTuple):
    frame: av.VideoFrame
    time: Fraction  # from the input's time zero
    coded_pixel_aspect: Fraction


def decode_video(
    source: Source, facts: MediaFacts, start: Fraction, threads: int, damage: Damage
) -> Generator[Decoded, None, None]:
    """Begins with the picture that is showing at `start`, or with an earlier one."""
    assert facts.video
    # A seek may land late (on a time that is a DTS, or past the last keyframe), so it is checked.
    lead = Fraction(0)
    while facts.seekable and start - lead > facts.video.start:
        pictures = _decode_from(source, facts, start - lead, threads, damage)
        first = next(pictures, None)
        if first and first.time <= start:
            yield first
            yield from pictures
            return
        pictures.close()
        lead = lead * 4 or Fraction(1)
    yield from _decode_from(source, facts, None, threads, damage)


def _decoding_threads(cores: int) -> int:
    """Frames wait for those that they refer to, so it takes spare threads to fill the cores."""
    return 1 if cores == 1 else min(cores + 2, _MOST_THREADS)


def _decode_from(
    source: Source, facts: MediaFacts, seek: Fraction | None, threads: int, damage: Damage
) -> Generator[Decoded, None, None]:
    video = facts.video
    assert video
    with reopen_media(source, facts.container) as container:
        stream = container.streams[video.index]
        assert isinstance(stream, VideoStream)
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", _decoding_threads(threads)
        tick = time_base(stream)
        if seek is not None:
            try:
                container.seek(int((seek + facts.origin) / tick), stream=stream)
            except av.FFmpegError:
                return
        packets = track_packets(container, facts, video.index)
        if seek is not None:
            packets = dropwhile(lambda p: not p.is_keyframe or p.dts is p.pts is None, packets)
        following: Fraction | None = None if seek is not None else video.start
        for frame in decode(stream, packets, damage, sought=seek is not None):
            stamp = stamp_of(frame, stream)
            if following is None and (stamp is None or not frame.key_frame):
                continue
            time = following if stamp is None else stamp * tick - facts.origin - video.lag
            assert time is not None
            following = time + 1 / video.rate
            yield Decoded(frame, time, fraction(stream.cctx.sample_aspect_ratio) or Fraction(1))
        if following is not None:
            check_end("video", float(following), float(video.last_frame))
