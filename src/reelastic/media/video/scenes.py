"""Follows a video's motion, and tells where what was learnt of its content no longer holds."""

from functools import lru_cache
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

_CELLS, _POINTS = 12, 3  # each side of a thumbnail, and the samples along each side of a cell
# In 8-bit luma. A cut changes the thumbnail by this much, and far more than motion has lately.
_LEAST_CUT, _CUT_OVER_MOTION = 8, 2.5
# Fades and pans have no cut, and show in the detail: the step from each pixel to the next.
_DETAIL_FACTOR, _LEAST_DETAIL = 1.7, 0.5
_BLUR = np.full(9, 1 / 9, np.float32)  # about the one through which VMAF sees motion

Samples = NDArray[np.float32]


class Look(NamedTuple):
    frame: av.VideoFrame
    motion: float  # since the frame before, as VMAF counts it
    starts_scene: bool
    is_strange: bool  # unlike its scene, which is too young to end


class SceneDetector:
    def __init__(self, shortest_scene: int) -> None:
        """In frames."""
        self._shortest = self._age = shortest_scene
        self._last: tuple[Samples, Samples] | None = None
        self._unrest = self._scene_detail = 0.0
        self._changed = True

    def look(self, frame: av.VideoFrame) -> Look:
        extra_bits = frame.format.components[0].bits - 8
        luma: NDArray[np.uint16 | np.uint8]
        luma = np.asarray(frame.planes[0]).view(np.uint16 if extra_bits else np.uint8)
        places = _places(frame.width, frame.height, luma.size // frame.height)
        pixels = (luma.take(places) >> extra_bits).astype(np.float32)
        points = _BLUR @ pixels
        thumbnail = points.reshape(_POINTS**2, -1).sum(0) / _POINTS**2
        detail, motion = _distance(pixels[:2], pixels[1:3]) + _LEAST_DETAIL, 0.0
        if self._last:
            motion, change = map(_distance, (points, thumbnail), self._last)
            less, more = sorted((detail, self._scene_detail))
            cut = change > max(_LEAST_CUT, _CUT_OVER_MOTION * self._unrest)
            self._changed |= cut or more > _DETAIL_FACTOR * less
            # It falls slowly, so that repeated frames do not make the others look like cuts.
            self._unrest = max(change, 0.8 * self._unrest)
        self._last = points, thumbnail
        if starts := self._changed and self._age >= self._shortest:
            self._changed, self._scene_detail, self._age = False, detail, 0
        self._age += 1
        return Look(frame, motion, starts, self._changed)


def _distance(one: Samples, other: Samples) -> float:
    return float(np.abs(one - other).sum()) / one.size


@lru_cache(maxsize=32)
def _places(width: int, height: int, stride: int) -> NDArray[np.intp]:
    """Of the nine pixels around each point. Points are by place in a cell, then by cell."""
    rows, columns = (
        np.linspace(1, side - 2, _CELLS * _POINTS).astype(np.intp) for side in (height, width)
    )
    grid = np.add.outer(rows * stride, columns).reshape(_CELLS, _POINTS, _CELLS, _POINTS)
    around = np.add.outer([-stride, 0, stride], [-1, 0, 1])
    return np.add.outer(around.ravel(), grid.transpose(1, 3, 0, 2).ravel())
