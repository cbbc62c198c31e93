"""VMAF-NEG of a few frames, through FFmpeg's libvmaf filter."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import av
from av.filter import Graph

SHORTEST_SIDE = 48  # its coarsest scale needs some pixels to work on
SCORED_FRAMES = 4  # one of each kind in a run of B-frames
LEAST_LOSS = 1  # the ceiling is known no better
_NARROWEST_CUT = 320  # strips of a narrower picture say too little, and it costs little whole
# On Arm, libvmaf 3.2 reads stale pixels at widths that 8 divides and this does not.
WIDTH_STEP = 16
_MODEL = "version=vmaf_v0.6.1neg:disable_clip=true:adm.debug=true"
_DETAIL = "integer_adm_den_egl_1"  # how much of it the source has; only `debug` logs it
_STILL_CEILING, _MOST_GAIN, _GAIN_MOTION = 97.4, 60, 42  # a curve through the model's own values


class Score(NamedTuple):
    unclipped: float  # the model's own value, which passes 100 in fast motion
    motion: float

    @property
    def value(self) -> float:
        return min(max(self.unclipped, 0), 100)

    @property
    def loss(self) -> float:
        """What encoding took."""
        return max(ceiling(self.motion) - self.unclipped, LEAST_LOSS)


def ceiling(motion: float) -> float:
    """About what the model gives a frame that has lost nothing."""
    return _STILL_CEILING - _MOST_GAIN * math.expm1(-motion / _GAIN_MOTION)


def vmaf(
    decoded: Sequence[av.VideoFrame], sources: Sequence[av.VideoFrame], turn: int, folder: Path
) -> Score:
    """Of frames in a row. `sources` has one more on each side, for the motion that hides errors.

    Each frame gives one upright strip, from strip `turn` on, so together they cost as much as one.
    Scenes differ less from left to right than from sky to ground, and tiles put side by side would
    add edges that flatter the score. As in a whole frame, the parts with most detail count most:
    bars and plain backgrounds lose nothing, and would hide what the subject loses.
    """
    # libvmaf always scores the first pair, and from there every third.
    pairs = [(sources[0], sources[0])] * 2
    for frame, before, source, after in zip(
        decoded, sources, sources[1:], sources[2:], strict=False
    ):
        pairs += [(before, before), (frame, source), (after, after)]
    width = sources[0].width
    strips = len(decoded) if width >= _NARROWEST_CUT else 1
    middle = f"(mod(floor((n+1)/3)+{turn},{strips})+0.5)*iw/{strips}"
    strip = f"w={width // strips // WIDTH_STEP * WIDTH_STEP}:x='{middle}-ow/2'"
    with NamedTemporaryFile(dir=folder) as log:
        _run(pairs, strip, log.name)
        frames = [frame["metrics"] for frame in json.load(log)["frames"][1:]]
    return Score(
        fmean([each["vmaf"] for each in frames], [each[_DETAIL] ** 2 for each in frames]),
        fmean(each["integer_motion2"] for each in frames),
    )


def _run(pairs: Sequence[tuple[av.VideoFrame, av.VideoFrame]], crop: str, log: str) -> None:
    """The filter writes its log when it is freed, on return."""
    graph, first = Graph(), pairs[0][0]
    graph.threads = 1
    options = {"model": _MODEL, "log_fmt": "json", "n_subsample": "3"}
    meter = graph.add("libvmaf", log_path=log, **options)
    shape = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base=1"
    inputs = [graph.add("buffer", shape) for _ in range(2)]
    for number, each in enumerate(inputs):
        counter = graph.add("setpts", "N")  # the frames' own times belong to the encoder
        part = graph.add("crop", crop)
        each.link_to(counter)
        counter.link_to(part)
        part.link_to(meter, 0, number)
    sink = graph.add("buffersink")
    meter.link_to(sink)
    graph.configure()
    for pair in [*pairs, (None, None)]:
        for each, frame in zip(inputs, pair, strict=True):
            each.push(frame)
    for _ in pairs:
        sink.pull()
