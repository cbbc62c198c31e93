"""Tells where a video's content changes so much that what was learnt of it no longer holds."""

import av
import numpy as np
from numpy.typing import NDArray

_CELLS, _POINTS = 16, 4  # each side of a thumbnail, and the samples along each side of a cell
# In 8-bit luma. A cut changes the thumbnail by this much, and far more than motion has lately.
_LEAST_CUT, _CUT_OVER_MOTION = 8, 2.5
# Fades and pans have no cut, and show in the detail: the step from each pixel to the next.
_DETAIL_FACTOR, _LEAST_DETAIL = 1.7, 0.5
# VMAF forgives errors in proportion to this much plus the change of a pixel from frame to frame,
# so a CRF that was found in fast motion is too coarse when that stops.
_STILL_MASKING, _MOST_MASKING, _MASKING_FACTOR = 5, 25, 1.6
_SMOOTHING = 0.2


class SceneDetector:
    def __init__(self) -> None:
        self._thumbnail: NDArray[np.float32] | None = None
        self._motion = self._detail = self._scene_detail = 0.0
        self._rows: NDArray[np.int16] | None = None
        self._masking = self._scene_masking = 0.0
        self.changed = True  # since `start_scene`

    def feed(self, frame: av.VideoFrame) -> None:
        extra_bits = frame.format.components[0].bits - 8
        samples = np.asarray(frame.planes[0]).view(np.uint16 if extra_bits else np.uint8)
        luma = samples.reshape(frame.height, -1)
        rows = luma[_spread(frame.height), : frame.width].astype(np.int16) >> extra_bits
        points = rows[:, _spread(frame.width)].reshape(_CELLS, _POINTS, _CELLS, _POINTS)
        thumbnail = points.mean((1, 3), np.float32)
        self._detail = float(np.abs(np.diff(rows)).mean()) + _LEAST_DETAIL
        if self._thumbnail is not None:
            change = float(np.abs(thumbnail - self._thumbnail).mean())
            less, more = sorted((self._detail, self._scene_detail))
            cut = change > max(_LEAST_CUT, _CUT_OVER_MOTION * self._motion)
            self.changed |= cut or more > _DETAIL_FACTOR * less
            # It falls slowly, so that repeated frames do not make the others look like cuts.
            self._motion = max(change, 0.8 * self._motion)
        if self._rows is not None:
            masking = min(_STILL_MASKING + float(np.abs(rows - self._rows).mean()), _MOST_MASKING)
            self._masking += (masking - self._masking) * (_SMOOTHING if self._masking else 1)
            less, more = sorted((self._masking, self._scene_masking))
            self.changed |= 0 < _MASKING_FACTOR * less < more
        self._thumbnail, self._rows = thumbnail, rows

    def start_scene(self) -> None:
        self.changed, self._scene_detail = False, self._detail
        self._masking = self._scene_masking = 0

    def settle(self) -> None:
        """The scene's motion is that of its frames so far."""
        self._scene_masking = self._masking


def _spread(length: int) -> NDArray[np.intp]:
    return np.linspace(0, length - 1, _CELLS * _POINTS).astype(np.intp)
