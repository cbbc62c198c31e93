"""Divides the encodes of one timeline into tasks."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from reelastic.spec.encodes import StillEncode, VideoEncode
from reelastic.spec.plan import Span, Task
from reelastic.spec.times import nearest

# Rate control and B-frames need a few frames to work with.
_SHORTEST_PIECE = 8
# What a second of audio costs, in pixels of video.
_AUDIO_COST = 2_000_000


def make_tasks(
    timeline: int,
    duration: Fraction,
    video: Mapping[str, VideoEncode],
    stills: Mapping[str, StillEncode],
    audio: Sequence[str],
    chunk_seconds: int | None,
) -> list[Task]:
    """With no `chunk_seconds` there is one."""
    count = max(1, nearest(duration / chunk_seconds)) if chunk_seconds and video else 1
    joins = _joins(video, [duration * n / count for n in range(1, count)])
    video_spans = [_video_spans(name, encode, joins) for name, encode in video.items()]
    still_spans = [_still_spans(name, encode, joins) for name, encode in stills.items()]

    def task(chunk: int | None, tracks: Sequence[str]) -> Task:
        spans = tuple(each[chunk] for each in video_spans if chunk in each and chunk is not None)
        pictures = tuple(each[chunk] for each in still_spans if chunk in each and chunk is not None)
        pixels = sum((s.stop - s.first) * _area(video[s.encode]) for s in spans)
        cost = pixels + float(duration) * len(tracks) * _AUDIO_COST
        return Task(timeline, spans, pictures, tuple(tracks), cost + 1)

    if not joins:
        return [task(0, audio)]
    # The audio goes first: it is whole, so it may be the longest task.
    tasks = [task(None, audio), *(task(chunk, ()) for chunk in range(len(joins) + 1))]
    return [each for each in tasks if each.video or each.stills or each.audio]


def _area(encode: VideoEncode) -> int:
    return encode.size.width * encode.size.height


def _cut_points(encode: VideoEncode) -> Sequence[int]:
    """The frames at which a piece may start."""
    # A GIF has one header, and MPEG-2's constant rate cannot be kept across a join.
    if encode.copy or encode.codec in ("gif", "mpeg2"):
        return [0]
    if encode.segment_duration:
        return encode.segment_starts()
    return range(0, encode.frames, encode.gop if encode.fixed_gop else 1)


def _closest(points: Sequence[int], frame: Fraction) -> int:
    after = bisect_left(points, frame)
    return min(points[max(0, after - 1) : after + 1], key=lambda point: abs(point - frame))


def _joins(video: Mapping[str, VideoEncode], times: Sequence[Fraction]) -> list[Fraction]:
    """Moves the times to where the choosiest encode can be cut, so that decodes overlap least."""
    divisible = [(_cut_points(encode), encode.rate) for encode in video.values()] if times else []
    divisible = [(points, rate) for points, rate in divisible if len(points) > 1]
    if not divisible:
        return []
    points, rate = min(divisible, key=lambda each: len(each[0]))
    return sorted({_closest(points, time * rate) / rate for time in times} - {Fraction(0)})


def _video_spans(name: str, encode: VideoEncode, joins: Sequence[Fraction]) -> dict[int, Span]:
    points = _cut_points(encode)
    edges = [0]
    for time in joins:
        frame = _closest(points, time * encode.rate)
        roomy = min(frame - edges[-1], encode.frames - frame) >= _SHORTEST_PIECE
        edges.append(frame if roomy else edges[-1])
    return _spans(name, [*edges, encode.frames])


def _still_spans(name: str, encode: StillEncode, joins: Sequence[Fraction]) -> dict[int, Span]:
    edges = [min(encode.count, math.ceil(time / encode.interval)) for time in joins]
    return _spans(name, [0, *edges, encode.count])


def _spans(name: str, edges: Sequence[int]) -> dict[int, Span]:
    """By chunk; a chunk that has nothing of this encode is left out."""
    return {n: Span(name, a, b) for n, (a, b) in enumerate(pairwise(edges)) if a < b}
