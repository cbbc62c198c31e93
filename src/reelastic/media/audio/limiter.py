"""Turns a mix down around the peaks that would clip, and leaves every other sample as it is."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import zip_longest

import av

from reelastic.media.audio.mixing import frame_like
from reelastic.media.filters import Chain
from reelastic.spec.audio import MixPart
from reelastic.spec.facts import channels_of

# -1 dBFS, which leaves room for the overshoot of a lossy encoder.
HEADROOM = 10 ** (-1 / 20)
# Samples above this are garbage, and the limiter's gain would be too coarse for them.
_HIGHEST = 64
# The level comes back well within one block of half a second.
_ALIMITER = "alimiter=limit={ceiling}:attack=5:release=100:level=0:latency=1"


def ceiling_for(mixes: Iterable[Sequence[MixPart]], channels: int) -> float:
    """Full scale where the channels only pass through, so that lossless outputs stay so."""
    for parts in mixes:
        tracks = [part.track for part in parts if not part.remix]
        added = len(tracks) > 1 and not all(track.speakers for track in tracks)
        scaled = any(part.track.gain != 1 for part in parts)
        remixed = [part.remix for part in parts if part.remix]
        sums = (sum(map(sum, rows)) for rows in zip_longest(*remixed, fillvalue=()))
        found = max([channels_of(tracks), *map(len, remixed)])
        if added or scaled or found > max(channels, 2) or any(gain > 1 for gain in sums):
            return HEADROOM
    return 1


def _may_pass(block: av.AudioFrame, ceiling: float) -> bool:
    """A quick look at the two high bytes of each float, which spares most jobs loading numpy."""
    high, low = _marks(ceiling)
    for plane in block.planes:
        data = bytes(plane)[: 4 * block.samples]
        highs = data[3::4].translate(high)
        if 2 in highs:
            return True
        if 1 in highs and int.from_bytes(highs) & int.from_bytes(data[2::4].translate(low)):
            return True
    return False


@cache
def _marks(ceiling: float) -> tuple[bytes, bytes]:
    """Tables that mark a first byte above the ceiling's with 2, and what only reaches it with 1."""
    first, second = struct.pack(">f", ceiling)[:2]
    high = bytes((byte & 0x7F >= first) + (byte & 0x7F > first) for byte in range(256))
    return high, bytes(byte >= second for byte in range(256))


class Limiter:
    """A look-ahead limiter that keeps the number of samples and their times.

    It runs only on a block above the ceiling and on that block's two neighbours. With no ceiling
    it does not look at the samples.
    """

    def __init__(self, ceiling: float | None) -> None:
        self._ceiling = ceiling
        self._held: av.AudioFrame | None = None
        self._over = (False, False)  # of the block before the held one, and of that one
        self._chain: Chain | None = None
        self._position = 0

    def feed(self, block: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
        """Runs one block behind; None ends the stream."""
        over = False
        if block and self._ceiling and _may_pass(block, self._ceiling):
            import numpy as np

            samples = block.to_ndarray()
            # Floating-point files may hold what is not a number, which encoders refuse.
            if over := not np.abs(samples).max() <= self._ceiling:
                block = frame_like(block, np.nan_to_num(samples).clip(-_HIGHEST, _HIGHEST))
        held, self._held = self._held, block
        limited, self._over = over or any(self._over), (self._over[1], over)
        if held and limited:
            # Its place in the mix, which is the time that any other reader gives it too.
            held.pts, held.time_base = self._position, Fraction(1, held.sample_rate)
            steps = [_ALIMITER.format(ceiling=self._ceiling), "aformat=fltp"]
            self._chain = self._chain or Chain(held, steps)
            yield from self._chain.feed(held)
        if self._chain and not (limited and block):
            yield from self._chain.feed(None)
            self._chain = None
        if held and not limited:
            yield held
        self._position += held.samples if held else 0
