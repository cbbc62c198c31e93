"""VMAF-NEG and SSIM of an output, on a sample of its frames."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import av
import msgspec
from av.filter import Graph
from av.filter.context import FilterContext

from reelastic.media.video.vmaf import WIDTH_STEP


class Quality(msgspec.Struct):
    vmaf: float
    ssim: float


def sampling(frames: int) -> str:
    """An FFmpeg filter that keeps some 20 frames, each with the neighbours that VMAF needs."""
    # A prime step cannot fall into step with B-frames, GOPs or repeated frames.
    step = next((prime for prime in (7, 13, 19, 37, 97, 199, 283) if frames <= 20 * prime), 997)
    return f"select='lt(mod(n,{step}),3)*gt(n,0)'"


def score(sample: Path, reference: Path) -> Quality:
    """Compares two Y4M files that were made with `sampling`."""
    log = sample.with_suffix(".json")
    # The middle one of each three frames is scored.
    vmaf = {"model": "version=vmaf_v0.6.1neg", "n_subsample": "3", "n_threads": "2"}
    for _ in _compare(sample, reference, "libvmaf", log_path=str(log), log_fmt="json", **vmaf):
        pass
    ssims = [float(f.metadata["lavfi.ssim.All"]) for f in _compare(sample, reference, "ssim")]
    return Quality(json.loads(log.read_text())["pooled_metrics"]["vmaf"]["mean"], fmean(ssims))


def _compare(sample: Path, reference: Path, metric: str, **options: str) -> Iterator[av.VideoFrame]:
    with av.open(sample) as distorted, av.open(reference) as original:
        graph = Graph()
        meter = graph.add(metric, **options)
        inputs = [graph.add_buffer(template=original.streams.video[0]) for _ in range(2)]
        for pad, source in enumerate(inputs):
            crop = graph.add("crop", f"w=floor(iw/{WIDTH_STEP})*{WIDTH_STEP}")
            source.link_to(crop)
            crop.link_to(meter, 0, pad)
        sink = graph.add("buffersink")
        meter.link_to(sink)
        graph.configure()
        for pair in zip(distorted.decode(video=0), original.decode(video=0), strict=False):
            pair[0].pts, pair[0].color_range = pair[1].pts, pair[1].color_range
            for source, frame in zip(inputs, pair, strict=True):
                source.push(frame)
            yield from _ready(sink)
        for source in inputs:
            source.push(None)
        yield from _ready(sink)


def _ready(sink: FilterContext) -> Iterator[av.VideoFrame]:
    with suppress(av.BlockingIOError, av.EOFError):
        while isinstance(frame := sink.pull(), av.VideoFrame):
            yield frame
