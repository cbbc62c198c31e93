"""HDR and wide-gamut pictures to BT.709.

A three-dimensional table is exact but slow, so it runs at the chroma's half size. Luma keeps its
detail through a plain curve, and the table adds what that curve misses in colourful areas.
"""

from functools import cache
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from reelastic.media.filters import Chain
from reelastic.media.video.conversion import retag
from reelastic.spec.facts import BT709, BT2020, DCI_P3, DISPLAY_P3, HLG, PQ, Colour

Floats = NDArray[np.float32]

_LEVEL = 7  # of the Hald table: 49 points a side, an odd number, so that grey lies on the grid
_REFERENCE_WHITE = 203  # nits, by ITU-R BT.2408
_KNEE = 0.5  # light below this share of white is left as it is
_NO_CORRECTION = 512  # in the table, which holds corrections halved so that any fits
_BT709_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_P3_TO_BT709 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]
_TO_BT709 = {
    BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DCI_P3: _P3_TO_BT709,
    DISPLAY_P3: _P3_TO_BT709,
}


def _light(signal: Floats, transfer: int) -> Floats:
    """Linear light, with 1 as the white of paper (ITU-R BT.2100 and BT.1886)."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return np.asarray(ratio ** (1 / 0.1593017578125) * (10000 / _REFERENCE_WHITE))
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        return np.asarray(
            scene * (scene @ _BT2020_LUMA)[:, None] ** 0.2 * (1000 / _REFERENCE_WHITE)
        )
    return np.asarray(signal**2.4)


def _convert(codes: Floats, colour: Colour) -> Floats:
    """Rows of ten-bit Y, Cb and Cr, from the BT.2020 matrix to BT.709."""
    y, cb, cr = (codes[:, 0] - 64) / 876, (codes[:, 1] - 512) / 896, (codes[:, 2] - 512) / 896
    signal = np.stack([y + 1.4746 * cr, y - 0.16455 * cb - 0.57135 * cr, y + 1.8814 * cb], axis=1)
    light = _light(signal.clip(0, 1), colour.transfer)
    light = light @ np.array(_TO_BT709.get(colour.primaries, np.eye(3)), np.float32).T
    light = light.clip(0)
    if colour.hdr:
        # Highlights approach white without reaching it; scaling all channels alike keeps the hue.
        peak = light.max(axis=1, keepdims=True)
        excess = np.maximum(peak - _KNEE, 0) / (1 - _KNEE)
        light *= np.minimum(peak, _KNEE + (1 - _KNEE) * excess / (1 + excess)) / (peak + 1e-9)
    signal = light.clip(0, 1) ** (1 / 2.4)
    y = signal @ _BT709_LUMA
    cb, cr = (signal[:, 2] - y) / 1.8556, (signal[:, 0] - y) / 1.5748
    return np.stack([64 + 876 * y, 512 + 896 * cb, 512 + 896 * cr], axis=1)


def _pixels(frame: av.VideoFrame, number: int, kind: str, channels: int = 1) -> NDArray[Any]:
    """A writable view of one plane."""
    plane = frame.planes[number]
    rows = np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)
    rows = rows[:, : plane.width * channels]
    return rows.reshape(plane.height, plane.width, channels) if channels > 1 else rows


@cache
def _tables(colour: Colour) -> tuple[NDArray[np.int16], NDArray[np.uint16]]:
    greys = np.full((1024, 3), 512, np.float32)
    greys[:, 0] = np.arange(1024)
    curve = _convert(greys, colour)[:, 0]
    axis = np.linspace(0, 1024, _LEVEL**2, dtype=np.float32)
    # Y, Cb and Cr stand in for red, green and blue; in a Hald table red varies fastest.
    cr, cb, y = (each.ravel() for each in np.meshgrid(axis, axis, axis, indexing="ij"))
    table = _convert(np.stack([y, cb, cr], axis=1), colour)
    table[:, 0] = (table[:, 0] - np.interp(y, np.arange(1024), curve)) / 2 + _NO_CORRECTION
    side = _LEVEL**3
    table = (table * 64).round().clip(0, 65535).reshape(side, side, 3)
    return curve.round().astype(np.int16), table.astype(np.uint16)


class ToneMapper:
    """From yuv420p10le with the BT.2020 matrix to yuv420p in BT.709."""

    def __init__(self, colour: Colour) -> None:
        self._curve, table = _tables(colour)
        # Packed, since haldclut mixes up the channels of a planar table.
        self._table = av.VideoFrame.from_ndarray(table, "rgb48le")
        self._table.pts = 0
        self._chain: Chain | None = None
        self._count = 0

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        luma = _pixels(frame, 0, "<u2")
        half = av.VideoFrame(frame.width // 2, frame.height // 2, "rgb48le")
        half.pts, self._count = self._count, self._count + 1
        codes = _pixels(half, 0, "<u2", 3)
        codes[..., 0] = (luma[::2, ::2] + luma[1::2, 1::2]) << 5
        for number in (1, 2):
            codes[..., number] = _pixels(frame, number, "<u2") << 6
        self._chain = self._chain or Chain(half, [("haldclut=clut=first", self._table)])
        mapped = _pixels(self._chain(half), 0, "<u2", 3)

        result = av.VideoFrame(frame.width, frame.height, "yuv420p")
        bright = self._curve.take(luma, mode="clip")
        correction = (mapped[..., 0] >> 5).view(np.int16) + (2 - 2 * _NO_CORRECTION)
        bright.reshape(-1, 2, frame.width)[:] += correction.repeat(2, axis=1)[:, None]
        _pixels(result, 0, "u1")[:] = bright.clip(64, 941, out=bright) >> 2
        for number in (1, 2):
            _pixels(result, number, "u1")[:] = (mapped[..., number] + 128) >> 8
        retag(result, Colour(BT709, BT709, BT709))
        return result
