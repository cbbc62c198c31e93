"""Converts pictures between SDR, wide-gamut SDR, PQ and HLG.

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
from reelastic.spec.encodes import REFERENCE_WHITE
from reelastic.spec.facts import BT709, BT2020, DCI_P3, DISPLAY_P3, HLG, PQ, Colour

Floats = NDArray[np.floating[Any]]

_LEVEL = 7  # of the Hald table: 49 points a side, an odd number, so that grey lies on the grid
_HLG_PEAK, _PQ_PEAK = 1000 / REFERENCE_WHITE, 10000 / REFERENCE_WHITE
_M1, _M2, _C1, _C2, _C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875  # of PQ
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073  # of HLG
_SDR = Colour(BT709, BT709, BT709)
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
        root = signal ** (1 / _M2)
        ratio = np.maximum(root - _C1, 0) / (_C2 - _C3 * root)
        return np.asarray(ratio ** (1 / _M1) * _PQ_PEAK)
    if transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - _C) / _A) + _B) / 12)
        return np.asarray(scene * (scene @ _BT2020_LUMA)[:, None] ** 0.2 * _HLG_PEAK)
    return np.asarray(signal**2.4)


def _signal(light: Floats, transfer: int) -> Floats:
    """The inverse of `_light`."""
    if transfer == PQ:
        power = (light / _PQ_PEAK).clip(0, 1) ** _M1
        return np.asarray(((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2)
    if transfer == HLG:
        shown = light / _HLG_PEAK
        scene = (shown * (shown @ _BT2020_LUMA + 1e-9)[:, None] ** (-0.2 / 1.2)).clip(0, 1)
        bright = _A * np.log(np.maximum(12 * scene - _B, 1e-9)) + _C
        return np.asarray(np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright))
    return np.asarray(light.clip(0, 1) ** (1 / 2.4))


def _rolled_off(light: Floats, knee: float, white: float) -> Floats:
    """Highlights approach white without reaching it; scaling all channels alike keeps the hue."""
    peak = light.max(axis=1, keepdims=True)
    excess = np.maximum(peak - knee, 0) / (white - knee)
    limit = knee + (white - knee) * excess / (1 + excess)
    return np.asarray(light * (np.minimum(peak, limit) / (peak + 1e-9)))


def _recoded(signal: Floats, source: Colour, target: Colour, sdr_white: int) -> Floats:
    """Rows of red, green and blue."""
    light = _light(signal.clip(0, 1), source.transfer)
    gamut = np.array(_TO_BT709.get(source.primaries, np.eye(3)))
    if target.wide_gamut:
        gamut = np.linalg.inv(_TO_BT709[target.primaries]) @ gamut
    light = (light @ gamut.astype(np.float32).T).clip(0)
    if source.hdr and not target.hdr:
        light = _rolled_off(light, _KNEE, 1)
    elif source.transfer == PQ and target.transfer == HLG:
        light = _rolled_off(light, _KNEE * _HLG_PEAK, _HLG_PEAK)
    elif not source.hdr and target.transfer == PQ:  # HLG has its own place for white, at 75%
        light *= sdr_white / REFERENCE_WHITE
    return _signal(light, target.transfer)


def _convert(codes: Floats, source: Colour, target: Colour, sdr_white: int) -> Floats:
    """Rows of ten-bit Y, Cb and Cr, from the BT.2020 matrix. SDR comes out with BT.709's."""
    y, cb, cr = (codes[:, 0] - 64) / 876, (codes[:, 1] - 512) / 896, (codes[:, 2] - 512) / 896
    signal: Floats = np.stack(
        [y + 1.4746 * cr, y - 0.16455 * cb - 0.57135 * cr, y + 1.8814 * cb], axis=1
    )
    signal = _recoded(signal, source, target, sdr_white)
    luma, blue, red = (
        (_BT2020_LUMA, 1.8814, 1.4746) if target.hdr else (_BT709_LUMA, 1.8556, 1.5748)
    )
    y = signal @ luma
    cb, cr = (signal[:, 2] - y) / blue, (signal[:, 0] - y) / red
    return np.stack([64 + 876 * y, 512 + 896 * cb, 512 + 896 * cr], axis=1)


def image_in_hdr(image: av.VideoFrame, colour: Colour, white: int) -> av.VideoFrame:
    """An sRGB image with alpha, as it looks on SDR video, with its white at so many nits."""
    pixels = image.to_ndarray(format="rgba", threads=1).astype(np.float32) / 255
    rows = pixels.reshape(-1, 4)
    rows[:, :3] = _recoded(rows[:, :3], _SDR, colour, white)
    result = av.VideoFrame.from_ndarray((pixels * 65535).round().astype(np.uint16), "rgba64le")
    result.pts = 0
    return result


def pixels_of(frame: av.VideoFrame, number: int, kind: str, channels: int = 1) -> NDArray[Any]:
    """A writable view of one plane."""
    plane = frame.planes[number]
    rows = np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)
    rows = rows[:, : plane.width * channels]
    return rows.reshape(plane.height, plane.width, channels) if channels > 1 else rows


@cache
def _tables(
    source: Colour, target: Colour, white: int
) -> tuple[NDArray[np.int16], NDArray[np.uint16]]:
    greys = np.full((1024, 3), 512, np.float32)
    greys[:, 0] = np.arange(1024)
    curve = _convert(greys, source, target, white)[:, 0]
    axis = np.linspace(0, 1024, _LEVEL**2, dtype=np.float32)
    # Y, Cb and Cr stand in for red, green and blue; in a Hald table red varies fastest.
    cr, cb, y = (each.ravel() for each in np.meshgrid(axis, axis, axis, indexing="ij"))
    table = _convert(np.stack([y, cb, cr], axis=1), source, target, white)
    table[:, 0] = (table[:, 0] - np.interp(y, np.arange(1024), curve)) / 2 + _NO_CORRECTION
    side = _LEVEL**3
    table = (table * 64).round().clip(0, 65535).reshape(side, side, 3)
    return curve.round().astype(np.int16), table.astype(np.uint16)


class ToneMapper:
    """From yuv420p10le with the BT.2020 matrix to yuv420p, or with `deep` to ten bits."""

    def __init__(
        self,
        source: Colour,
        target: Colour = _SDR,
        sdr_white: int = REFERENCE_WHITE,
        deep: bool = False,
    ) -> None:
        self._target, self._deep = target if target.hdr else _SDR, deep
        self._curve, table = _tables(source, self._target, sdr_white)
        # Packed, since haldclut mixes up the channels of a planar table.
        self._table = av.VideoFrame.from_ndarray(table, "rgb48le")
        self._table.pts = 0
        self._chain: Chain | None = None
        self._count = 0

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        luma = pixels_of(frame, 0, "<u2")
        half = av.VideoFrame(frame.width // 2, frame.height // 2, "rgb48le")
        half.pts, self._count = self._count, self._count + 1
        codes = pixels_of(half, 0, "<u2", 3)
        codes[..., 0] = (luma[::2, ::2] + luma[1::2, 1::2]) << 5
        for number in (1, 2):
            codes[..., number] = pixels_of(frame, number, "<u2") << 6
        self._chain = self._chain or Chain(half, [("haldclut=clut=first", self._table)])
        mapped = pixels_of(self._chain(half), 0, "<u2", 3)

        name, kind, spare = ("yuv420p10le", "<u2", 0) if self._deep else ("yuv420p", "u1", 2)
        result = av.VideoFrame(frame.width, frame.height, name)
        bright = self._curve.take(luma, mode="clip")
        correction = (mapped[..., 0] >> 5).view(np.int16) + (spare - 2 * _NO_CORRECTION)
        bright.reshape(-1, 2, frame.width)[:] += correction.repeat(2, axis=1)[:, None]
        pixels_of(result, 0, kind)[:] = bright.clip(64, 941, out=bright) >> spare
        for number in (1, 2):
            pixels_of(result, number, kind)[:] = (mapped[..., number] + (32 << spare)) >> 6 + spare
        retag(result, self._target)
        return result
