"""What an encoder is asked for, and the limits on its bit rate that follow."""

import math
from collections.abc import Mapping

from reelastic.spec.encodes import VideoEncode
from reelastic.spec.facts import Mastering
from reelastic.spec.values import Value

Options = dict[str, str | int | float]

# A keyframe interval that no input reaches: 24 hours at 60 frames a second is half of it.
NEVER = 10_000_000
TRIAL_QUANTISER = 26
_SWING_SECONDS = 4
_LOAN_SECONDS = 3
_AMPLE_BITS = 0.2
_LARGEST_BUFFER = 2_000_000_000  # FFmpeg keeps it in 32 bits
_LOWEST_X26X_RATE = 1000  # they count in kbit/s, and take zero for none
# What a score lacks of its ceiling grows by about a tenth with each step of CRF.
_USUAL_CEILING, LOSS_GROWTH = 101, 0.105
_USUAL_CRF, _USUAL_SCORE = 26, 91  # only where a search starts


class Buffer(Value, frozen=True):
    """A decoder's buffer: filled at `rate` bit/s up to `size` bits, with `initial` at the start."""

    rate: int
    size: int
    initial: int


class ChunkSettings(Value, frozen=True):
    """`frames` frames of an encode; if `joined`, one of several that will be concatenated."""

    spec: VideoEncode
    frames: int
    threads: int
    joined: bool
    overran: bool = False  # an earlier try broke the buffer that was watched
    scene_crf: float | None = None  # on x264's scale, for an encoder that starts anew at a scene
    # The bit rate that its first frames need at TRIAL_QUANTISER, over the one that it is given.
    demand: float | None = None

    @property
    def crf(self) -> float | None:
        """On x264's scale, if the stream aims at a quality."""
        return self.spec.vmaf and (self.scene_crf or usual_crf(self.spec.vmaf))

    @property
    def seconds(self) -> float:
        return float(max(self.frames, 1) / self.spec.rate)

    @property
    def pixel_rate(self) -> float:
        return float(self.spec.size.width * self.spec.size.height * self.spec.rate)

    @property
    def has_ample_bits(self) -> bool:
        """Twice what streaming presets give each pixel, or more."""
        return self.spec.bit_rate >= _AMPLE_BITS * self.pixel_rate

    @property
    def keyframe_interval(self) -> int:
        """The caller forces every keyframe of a fixed GOP, so the encoder must add none."""
        return NEVER if self.spec.fixed_gop else self.spec.gop

    @property
    def has_tight_buffer(self) -> bool:
        """Too small for the swings of an encoder that minds only its average."""
        spec = self.spec
        if spec.rate_mode in ("cbr", "cvbr"):
            return self.overran
        return spec.buffer_size is not None and spec.buffer_size < _SWING_SECONDS * spec.bit_rate

    @property
    def has_watched_buffer(self) -> bool:
        """libvpx and SVT-AV1 lose much quality by minding a buffer, so they first try without."""
        spec = self.spec
        checked = spec.rate_mode in ("cbr", "cvbr") and not self.overran
        return checked and spec.codec in ("vp8", "vp9", "av1")

    def buffer(self, ceiling: tuple[int, int] | None = None) -> Buffer | None:
        """The buffer to encode for, within a level's `ceiling` of rate and size."""
        spec = self.spec
        limits = [ceiling] if ceiling else []
        if spec.buffer_size:
            limits.append((spec.max_bit_rate or spec.bit_rate, spec.buffer_size))
        if spec.rate_mode in ("qvbr", "cbr"):
            limits.append((spec.bit_rate, spec.buffer_size or 2 * spec.bit_rate))
        if not limits:
            return None
        rate, size = min(rate for rate, _ in limits), min(size for _, size in limits)
        size = min(size, _LARGEST_BUFFER)
        size = max(size, math.ceil(rate / spec.rate) + 1)  # no encoder works with less than a frame
        # Only the loan keeps the average of a short stream of constant quality under its maximum.
        if not self.joined and spec.rate_mode != "qvbr":
            return Buffer(rate, size, size * 9 // 10)
        # A chunk cannot know how full the one before left the buffer. So each borrows a buffer
        # of its own, less than half of the real one, and repays it over its length. That starts
        # nearly full, since encoders starve the picture until theirs is half full.
        own = int(min(size / 2, rate * _LOAN_SECONDS, rate * self.seconds / 4))
        loan = own * 9 // 10
        return Buffer(rate - math.ceil(loan / self.seconds), own, loan)

    def average_rate(self, buffer: Buffer | None) -> int:
        return min(self.spec.bit_rate, buffer.rate) if buffer else self.spec.bit_rate


def x26x_rate(chunk: ChunkSettings, buffer: Buffer | None, crf_offset: float = 0) -> Options:
    """Rate control for x264 and x265."""
    if chunk.crf:
        return {"b": 0, "crf": round(chunk.crf + crf_offset, 2), **buffer_options(buffer)}
    # Given the maximum itself they stop watching the average, and spend the buffer on top of it.
    rate = min(chunk.spec.bit_rate, buffer.rate - 1000) if buffer else chunk.spec.bit_rate
    return {"b": max(rate, _LOWEST_X26X_RATE), **buffer_options(buffer)}


def usual_crf(target: float) -> float:
    loss = (_USUAL_CEILING - target) / (_USUAL_CEILING - _USUAL_SCORE)
    return _USUAL_CRF + math.log(loss) / LOSS_GROWTH


def own_crf(crf: float, usual: float, slope: float) -> int:
    """x264's CRF on the scale of libvpx or SVT-AV1, where `usual` is worth its usual one."""
    return min(max(round(usual + slope * (crf - _USUAL_CRF)), 4), 63)


def buffer_options(buffer: Buffer | None) -> Options:
    if buffer is None:
        return {}
    return {"maxrate": buffer.rate, "bufsize": buffer.size, "rc_init_occupancy": buffer.initial}


def mastering_display(mastering: Mastering, step: float, nits: float) -> str:
    """As x265 and SVT-AV1 take it. Their units differ: these are what one of ours is worth."""
    points = [f"{value * step:.10g}" for value in mastering.chromaticities]
    levels = (
        f"{value * nits:.10g}" for value in (mastering.max_luminance, mastering.min_luminance)
    )
    return "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({8},{9})".format(*points, *levels)


def parameter_list(parameters: Mapping[str, object]) -> str:
    """The form in which FFmpeg hands options on to x264, x265 and SVT-AV1."""
    return ":".join(f"{name}={value}" for name, value in parameters.items())
