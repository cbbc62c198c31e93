"""Film whose 3:2 pulldown is baked into interlaced frames: every fifth field is a repeat."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from statistics import median
from typing import Literal

import av

from reelastic.media.video.decoding import Decoded

CYCLE = 5
FORMATS = ("yuv420p", "yuv422p", "yuv411p", "yuv444p")  # in which FFmpeg matches fields
# A repeat differs by coding noise alone, which is at most this share of what new pictures do.
_REPEAT = 1 / 4
_STILL = 1  # a mean squared difference of one level


def _changes(frames: Iterable[av.VideoFrame], rows: Sequence[slice]) -> list[float]:
    """The mean squared difference of luma from each frame to the next, for each set of rows."""
    import numpy as np  # slow to load

    lumas = (
        np.frombuffer(memoryview(plane), np.uint8)
        .reshape(-1, plane.line_size)[:, : plane.width : 2]
        .astype(np.float32)
        for plane in (frame.planes[0] for frame in frames)
    )
    return [float(np.square(a[r] - b[r]).mean()) for a, b in pairwise(lumas) for r in rows]


def cadence(frames: Iterable[av.VideoFrame], top_first: bool) -> Literal["film", "video", "still"]:
    """Of a few cycles of frames that are alike in size and format."""
    fields = [slice(0, None, 2), slice(1, None, 2)]
    changes = _changes(frames, fields if top_first else fields[::-1])
    least, second, *_, most = sorted(median(changes[phase::CYCLE]) for phase in range(CYCLE))
    return "still" if most < _STILL else "film" if least < _REPEAT * second else "video"


def decimated(pictures: Iterable[Decoded], start: Fraction, rate: Fraction) -> Iterator[Decoded]:
    """Of matched frames at the video's `rate`: drops each cycle's repeat and spaces out the rest.

    Cycles are counted by time, so that chunks agree. One without a repeat is video, and stays.
    """

    def place(picture: Decoded) -> tuple[int, int]:
        return divmod(round((picture.time - start) * rate), CYCLE)

    previous: list[Decoded] = []
    for cycle, group in groupby(pictures, lambda picture: place(picture)[0]):
        kept = list(group)
        frames, previous = [each.frame for each in previous + kept], kept[-1:]
        alike = len({(frame.width, frame.height, frame.format.name) for frame in frames}) == 1
        if alike and [place(each)[1] for each in kept] == list(range(len(kept))):
            changes = _changes(frames, [slice(None)])
            if len(changes) > 1 and min(changes) <= _REPEAT * median(changes):
                del kept[changes.index(min(changes)) - len(changes)]
            if len(kept) < CYCLE:
                kept = [
                    each._replace(time=start + (cycle + Fraction(n, CYCLE - 1)) * CYCLE / rate)
                    for n, each in enumerate(kept)
                ]
        yield from kept
