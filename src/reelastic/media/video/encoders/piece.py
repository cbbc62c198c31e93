"""What an encoder is asked for, and the limits on its bit rate that follow."""

from collections.abc import Mapping

from reelastic.model.encodes import VideoEncode
from reelastic.model.values import Value

Options = dict[str, str | int | float]

# A keyframe interval that no input reaches: 24 hours at 60 frames a second is half of it.
NEVER = 10_000_000


class Buffer(Value, frozen=True):
    """A decoder's buffer: filled at `rate` bit/s up to `size` bits, with `initial` at the start."""

    rate: int
    size: int
    initial: int


class Piece(Value, frozen=True):
    """`frames` frames of an encode; if `joined`, one of several that will be concatenated."""

    spec: VideoEncode
    frames: int
    threads: int
    joined: bool

    @property
    def seconds(self) -> float:
        return float(max(self.frames, 1) / self.spec.rate)

    @property
    def bits_per_pixel(self) -> float:
        spec = self.spec
        return float(spec.bit_rate / (spec.size.width * spec.size.height * spec.rate))

    @property
    def keyframe_interval(self) -> int:
        """The caller forces every keyframe of a fixed GOP, so the encoder must add none."""
        return NEVER if self.spec.fixed_gop else self.spec.gop

    def buffer(self, ceiling: tuple[int, int] | None = None) -> Buffer | None:
        """The buffer to encode for, within a level's `ceiling` of rate and size."""
        spec = self.spec
        limits = [ceiling] if ceiling else []
        if spec.max_bit_rate:
            limits.append((spec.max_bit_rate, spec.buffer_size or 10 * spec.max_bit_rate))
        if spec.quality is not None:
            limits.append((spec.bit_rate, spec.buffer_size or 2 * spec.bit_rate))
        if not limits:
            return None
        rate, size = min(rate for rate, _ in limits), min(size for _, size in limits)
        if not self.joined:
            return Buffer(rate, size, size * 9 // 10)
        # A chunk cannot know how full the one before left the buffer. So each borrows a little
        # at its start, repays that over its length, and leaves as much again untouched.
        loan = int(min(size / 3, rate, rate * self.seconds / 4))
        return Buffer(rate - int(loan / self.seconds), size - loan, loan)

    def average_rate(self, buffer: Buffer | None) -> int:
        return min(self.spec.bit_rate, buffer.rate) if buffer else self.spec.bit_rate


def quality_scale(quality: int, worst: int, best: int) -> int:
    """Our quality of 1 to 100 on an encoder's own scale."""
    return round(worst + (best - worst) * (quality - 1) / 99)


def buffer_options(buffer: Buffer | None) -> Options:
    if buffer is None:
        return {}
    return {"maxrate": buffer.rate, "bufsize": buffer.size, "rc_init_occupancy": buffer.initial}


def parameter_list(parameters: Mapping[str, object]) -> str:
    """The form in which FFmpeg hands options on to x264, x265 and SVT-AV1."""
    return ":".join(f"{name}={value}" for name, value in parameters.items())
