"""Clips with the texture and motion of camera footage, and scores of what is made of them."""

import json
from fractions import Fraction
from statistics import fmean

import av
import numpy as np
from av.filter import Graph

from tests.support.media import add_video, encode_pictures

RATE = 25


def _layer(random, size, cell):
    coarse = random.integers(0, 256, (size[1] // cell + 2, size[0] // cell + 2, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(coarse, "rgb24")
    return frame.reformat(*size, interpolation="BICUBIC").to_ndarray() - 128.0


def scene(seed, frames, size=(320, 180), detail=0.3, grain=0.0, speed=1.0):
    """A pan in steps of half a pixel, behind an object that moves the other way."""
    random, (width, height) = np.random.default_rng(seed), size
    wide = (2 * width + int(2 * speed * frames) + 4, 2 * height)
    layers = 0.5 * _layer(random, wide, 96) + detail * _layer(random, wide, 8)
    canvas = np.clip(128 + layers, 0, 255).astype(np.uint8)
    thing = canvas[: height // 2, : height // 2][::-1].copy()
    for number in range(frames):
        left = int(2 * speed * number)
        picture = canvas[:, left : left + 2 * width].copy()
        x = 3 * number % (2 * width - len(thing))
        picture[height // 2 :][: len(thing), x : x + len(thing)] = thing
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        planes = frame.reformat(width, height, "yuv420p", interpolation="AREA").to_ndarray()
        if grain:
            noisy = planes[:height] + random.normal(0, grain, (height, width))
            planes[:height] = np.clip(noisy, 16, 235)
        yield av.VideoFrame.from_ndarray(planes, "yuv420p")


def make_film(path, *scenes):
    frames = [frame for each in scenes for frame in each]
    with av.open(str(path), "w") as container:
        size = frames[0].width, frames[0].height
        stream = add_video(container, size, RATE, options={"crf": "6"})
        times = [Fraction(number, RATE) for number in range(len(frames))]
        container.mux(encode_pictures(stream, frames, times))
    return path


def scores(made, source, log, every=3):
    """VMAF-NEG and SSIM of some frames against their sources, which have the same size."""
    graph = Graph()
    shape = f"video_size={made[0].width}x{made[0].height}:pix_fmt=yuv420p:time_base=1/{RATE}"
    inputs = [graph.add("buffer", shape) for _ in range(2)]
    options = {"model": "version=vmaf_v0.6.1neg", "feature": "name=float_ssim", "log_fmt": "json"}
    meter = graph.add("libvmaf", log_path=str(log), n_subsample=str(every), **options)
    for number, each in enumerate(inputs):
        each.link_to(meter, 0, number)
    sink = graph.add("buffersink")
    meter.link_to(sink)
    graph.configure()
    for number, pair in enumerate(zip(made, source, strict=True)):
        for each, frame in zip(inputs, pair, strict=True):
            plain = av.VideoFrame.from_ndarray(frame.to_ndarray(), "yuv420p")
            plain.pts = number
            each.push(plain)
    for each in inputs:
        each.push(None)
    for _ in made:
        sink.pull()
    del graph, inputs, meter, sink, each  # it writes its log when it is freed
    frames = [frame["metrics"] for frame in json.loads(log.read_text())["frames"]]
    return fmean(f["vmaf"] for f in frames), fmean(f["float_ssim"] for f in frames)
