"""How an H.264 stream is kept within the rate and buffer of its level.

An encoder that minds a buffer is slower and starves its keyframes. So a stream far below its
level's rate is only watched, and is encoded again in the rare case that it overruns.
"""

from reelastic.media.video.encoders.chunk_settings import Buffer, ChunkSettings
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.levels import LEVELS, vbv_limits

_HEADROOM = 3  # a level with this many times a stream's rate is seldom overrun


class Overrun(JobError):
    """A watched stream has emptied its buffer. The next try takes this failure's place."""

    def __init__(self) -> None:
        super().__init__(Fault.INTERNAL)


class LevelWatch:
    def __init__(self, chunk: ChunkSettings) -> None:
        watched = chunk.has_watched_buffer or _is_watched(chunk)
        self._buffer = chunk.buffer(_ceiling(chunk.spec)) if watched else None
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
    if spec.codec != "H.264" or not spec.level:
        return None
    rate, size = vbv_limits(LEVELS["H.264"][spec.level], spec.profile, False)
    return (rate, size) if max(spec.bit_rate, spec.max_bit_rate or 0) <= rate else None
