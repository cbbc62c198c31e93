"""H.264 through x264: the promises of the preset and of the level."""

import math

from reelastic.media.video.encoders.chunk_settings import (
    Buffer,
    ChunkSettings,
    Options,
    parameter_list,
    x26x_rate,
)
from reelastic.media.video.encoders.h264_tuning import tuning
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.levels import LEVELS, vbv_limits

_HEADROOM = 3  # a level with this many times a stream's rate is seldom overrun


def options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    preset, parameters = tuning(chunk)
    if spec.b_frames is not None:
        parameters["bframes"] = spec.b_frames
    parameters |= _references(spec, parameters) | _keyframes(chunk)
    if spec.profile == "main" and (parameters.get("bframes") == 0 or spec.gop == 1):
        # x264 declares the lowest profile that has the tools in use.
        parameters["weightp" if spec.cabac is False else "cabac"] = 1
    if spec.cabac is not None:
        parameters["cabac"] = int(spec.cabac)
    if spec.timecode:
        parameters["pic-struct"] = 1  # picture timing messages, which then get the timecodes
    if spec.level:
        parameters["level"] = spec.level  # x264 declares it even where the stream exceeds it
    if spec.field_order != "progressive":
        parameters["tff" if spec.field_order == "top" else "bff"] = 1
    if chunk.joined:
        parameters["stitchable"] = 1  # parameter sets that do not depend on the content
    return {
        "preset": preset,
        "profile": spec.profile or "high",
        "forced-idr": 1,  # a segment must decode on its own
        "a53cc": 0,  # captions are written only where the job asks for them
        "x264-params": parameter_list(parameters),
        **({} if spec.field_order == "progressive" else {"flags": "+ildct+ilme"}),
        **x26x_rate(chunk, _minded_buffer(chunk)),
    }


def _references(spec: VideoEncode, tuned: Options) -> Options:
    """Keeps the reference frames that the stream declares within the preset and the level."""
    allowed = 16 if spec.reference_frames is None else spec.reference_frames
    stored = 16
    if spec.level:
        blocks = math.ceil(spec.size.width / 16) * math.ceil(spec.size.height / 16)
        # Where none fits, the stream is beyond its level anyway.
        stored = LEVELS["H.264"][spec.level].stored // (256 * blocks) or stored
    allowed = min(allowed, stored)
    limits: Options = {"ref": max(1, min(int(tuned["ref"]), allowed))}
    if allowed < 2 or spec.profile == "baseline":
        limits["bframes"] = 0  # a B-frame needs a reference on each side
    elif allowed < 3 or stored < 4:
        limits["b-pyramid"] = "none"
    elif allowed < 4:
        limits["b-pyramid"] = "strict"  # declares three references; the normal kind, four
    return limits


def _keyframes(chunk: ChunkSettings) -> Options:
    if chunk.spec.reference_frames == 0:
        return {"keyint": 1}  # with nothing to refer to, every frame stands alone
    if chunk.spec.fixed_gop:
        return {"keyint": "infinite", "scenecut": 0}
    return {"keyint": chunk.spec.gop}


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


def _minded_buffer(chunk: ChunkSettings) -> Buffer | None:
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
