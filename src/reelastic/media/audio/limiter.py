"""Turns a mix down around the peaks that would clip, and leaves every other sample as it is."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np

from reelastic.media.audio.matrix import frame_like
from reelastic.media.filters import Chain
from reelastic.spec.facts import MediaFacts

# -1 dBFS, which leaves room for the overshoot of a lossy encoder.
HEADROOM = 10 ** (-1 / 20)
# Samples above this are garbage, and the limiter's gain would be too coarse for them.
_HIGHEST = 64
# The level comes back well within one block of half a second.
_ALIMITER = "alimiter=limit={ceiling}:attack=5:release=100:level=0:latency=1"


def ceiling_for(inputs: Iterable[MediaFacts], channels: int) -> float:
    """Full scale where the channels only pass through, so that lossless outputs stay so."""
    for facts in inputs:
        added = len(facts.audio) > 1 and not all(track.speakers for track in facts.audio)
        scaled = any(track.gain != 1 for track in facts.audio)
        if added or scaled or facts.audio_channels > max(channels, 2):
            return HEADROOM
    return 1


class Limiter:
    """A look-ahead limiter that keeps the number of samples and their times.

    It runs only on a block above the ceiling and on that block's two neighbours.
    """

    def __init__(self, ceiling: float) -> None:
        self._ceiling = ceiling
        self._held: av.AudioFrame | None = None
        self._over = (False, False)  # of the block before the held one, and of that one
        self._chain: Chain | None = None
        self._position = 0

    def feed(self, block: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
        """Runs one block behind; None ends the stream."""
        over = False
        if block:
            samples = block.to_ndarray()
            # Floating-point files may hold what is not a number, which encoders refuse.
            if over := not np.abs(samples).max() <= self._ceiling:
                block = frame_like(block, np.nan_to_num(samples).clip(-_HIGHEST, _HIGHEST))
        held, self._held = self._held, block
        limited, self._over = over or any(self._over), (self._over[1], over)
        if held and limited:
            held.pts, held.time_base = self._position, Fraction(1, held.sample_rate)
            self._position += held.samples
            steps = [_ALIMITER.format(ceiling=self._ceiling), "aformat=fltp"]
            self._chain = self._chain or Chain(held, steps)
            yield from self._chain.feed(held)
        if self._chain and not (limited and block):
            yield from self._chain.feed(None)
            self._chain = None
        if held and not limited:
            yield held
