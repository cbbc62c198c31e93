"""H.264's levels, and how a stream is kept within the rate and buffer of its own.

An encoder that minds a buffer is slower and starves its keyframes. So a stream far below its
level's rate is only watched, and is encoded again in the rare case that it overruns.
"""

from reelastic.media.video.encoders.chunk_settings import Buffer, ChunkSettings
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError

# Table A-1 of H.264: kbit/s, kbit of coded buffer, macroblocks of decoded buffer.
LEVELS = {
    "1": (64, 175, 396),
    "1b": (128, 350, 396),
    "1.1": (192, 500, 900),
    "1.2": (384, 1000, 2376),
    "1.3": (768, 2000, 2376),
    "2": (2000, 2000, 2376),
    "2.1": (4000, 4000, 4752),
    "2.2": (4000, 4000, 8100),
    "3": (10000, 10000, 8100),
    "3.1": (14000, 14000, 18000),
    "3.2": (20000, 20000, 20480),
    "4": (20000, 25000, 32768),
    "4.1": (50000, 62500, 32768),
}
_HEADROOM = 3  # a level with this many times a stream's rate is seldom overrun


class Overrun(JobError):
    """A watched stream has emptied its level's buffer. The next try takes this failure's place."""

    def __init__(self) -> None:
        super().__init__(Fault.INTERNAL)


class LevelWatch:
    def __init__(self, chunk: ChunkSettings) -> None:
        self._buffer = chunk.buffer(_ceiling(chunk.spec)) if _is_watched(chunk) else None
        self._rate = float(chunk.spec.rate)
        self._bits: float = self._buffer.initial if self._buffer else 0

    def admits(self, size: int) -> bool:
        """Whether the buffer holds the next frame, of `size` bytes, when it is due."""
        if self._buffer is None:
            return True
        left = self._bits - 8 * size
        self._bits = min(self._buffer.size, left + self._buffer.rate / self._rate)
        return left >= 0


def minded_buffer(chunk: ChunkSettings) -> Buffer | None:
    return None if _is_watched(chunk) else chunk.buffer(_ceiling(chunk.spec))


def _is_watched(chunk: ChunkSettings) -> bool:
    spec = chunk.spec
    if chunk.overran or chunk.buffer():
        return False
    ceiling = _ceiling(spec)
    return ceiling is not None and _HEADROOM * spec.bit_rate <= ceiling[0]


def _ceiling(spec: VideoEncode) -> tuple[int, int] | None:
    """The level's rate and buffer, unless the preset chose to exceed them."""
    if spec.level not in LEVELS:
        return None
    unit = 1250 if spec.profile == "high" else 1000
    rate, size, _ = LEVELS[spec.level]
    within = max(spec.bit_rate, spec.max_bit_rate or 0) <= rate * unit
    return (rate * unit, size * unit) if within else None
