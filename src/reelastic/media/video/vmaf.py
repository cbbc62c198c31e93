"""VMAF-NEG of single frames, through FFmpeg's libvmaf filter."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import av
from av.filter import Graph

SHORTEST_SIDE = 48  # its coarsest scale needs some pixels to work on
_MODEL = "version=vmaf_v0.6.1neg:disable_clip=true"
_STILL_CEILING, _MOTION_GAIN, _MOST_MOTION_GAIN = 97.4, 1.25, 24


class Sample(NamedTuple):
    """A decoded frame and its source. The neighbours give the motion, which hides errors."""

    decoded: av.VideoFrame
    before: av.VideoFrame
    source: av.VideoFrame
    after: av.VideoFrame


class Score(NamedTuple):
    unclipped: float  # the model's own value, which passes 100 in fast motion
    motion: float

    @property
    def value(self) -> float:
        return min(max(self.unclipped, 0), 100)

    @property
    def ceiling(self) -> float:
        """About what the model gives a frame that has lost nothing."""
        return _STILL_CEILING + min(_MOTION_GAIN * self.motion, _MOST_MOTION_GAIN)


def vmaf(samples: Sequence[Sample], folder: Path) -> list[Score]:
    """It costs one frame more than there are samples, since libvmaf always scores the first."""
    pairs = [(samples[0].before, samples[0].before)] * 2
    for decoded, before, source, after in samples:
        pairs += [(before, before), (decoded, source), (after, after)]
    with NamedTemporaryFile(dir=folder) as log:
        _run(pairs, log.name)
        frames = [frame["metrics"] for frame in json.load(log)["frames"][1:]]
    return [Score(each["vmaf"], each["integer_motion2"]) for each in frames]


def _run(pairs: Sequence[tuple[av.VideoFrame, av.VideoFrame]], log: str) -> None:
    """Scores every third pair. The filter writes its log when it is freed, on return."""
    graph, first = Graph(), pairs[0][0]
    graph.threads = 1
    options = {"model": _MODEL, "log_fmt": "json", "n_subsample": "3"}
    meter = graph.add("libvmaf", log_path=log, **options)
    shape = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base=1"
    inputs = [graph.add("buffer", shape) for _ in range(2)]
    for number, each in enumerate(inputs):
        counter = graph.add("setpts", "N")  # the frames' own times belong to the encoder
        each.link_to(counter)
        counter.link_to(meter, 0, number)
    sink = graph.add("buffersink")
    meter.link_to(sink)
    graph.configure()
    for pair in [*pairs, (None, None)]:
        for each, frame in zip(inputs, pair, strict=True):
            each.push(frame)
    for _ in pairs:
        sink.pull()
