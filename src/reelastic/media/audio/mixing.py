"""Brings a track's decoded audio to the format of a mix, with each sample at its time."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av

from reelastic.media.audio.matrix import LAYOUTS, Route, converter
from reelastic.media.filters import Chain

BLOCK_SECONDS = 0.5
_LARGEST_BATCH = 48_000  # samples; an input may have 64 channels at 768 kHz
_ANY_TICK = av.AVRational(1, 1)  # a FIFO refuses frames whose time bases differ


class TimedFrame(NamedTuple):
    frame: av.AudioFrame
    time: float | None  # from the input's time zero; None if it follows the frame before


class Format(NamedTuple):
    sample_rate: int
    channels: int

    @property
    def layout(self) -> str:
        return LAYOUTS[self.channels - 1]

    def silence(self, samples: int) -> av.AudioFrame:
        frame = av.AudioFrame("fltp", self.layout, samples)
        frame.sample_rate = self.sample_rate
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        return frame


def channel_of(block: av.AudioFrame, number: int) -> av.AudioFrame:
    mono, size = Format(block.sample_rate, 1).silence(block.samples), 4 * block.samples
    memoryview(mono.planes[0])[:size] = memoryview(block.planes[number])[:size]
    return mono


def batched(frames: Iterable[TimedFrame], until: float = math.inf) -> Iterator[TimedFrame]:
    """Joins frames that follow on, since a codec's own are so short that Python would dominate.

    Reading stops with the batch that passes the time `until`.
    """
    fifo, kind = av.AudioFifo(), None
    start: float | None = None
    reached = size = 0.0
    for frame, time in frames:
        rate = frame.sample_rate
        if kind != (own := (frame.format.name, frame.layout, rate)) or time is not None:
            if batch := fifo.read():
                yield TimedFrame(batch, start)
            fifo, kind, start = av.AudioFifo(), own, time
            size = min(rate * BLOCK_SECONDS, _LARGEST_BATCH)
            reached = reached if time is None else time
        frame.pts, frame.time_base = None, _ANY_TICK
        fifo.write(frame)
        if fifo.samples >= size and (batch := fifo.read()):
            yield TimedFrame(batch, start)
            start, reached = None, reached + batch.samples / rate
            if reached > until:
                return
    if batch := fifo.read():
        yield TimedFrame(batch, start)


def _continuous(
    frames: Iterable[TimedFrame], start: float, wanted: Format, route: Route
) -> Iterator[av.AudioFrame | int]:
    """Converted frames and, between them, how many samples to add (or to drop, if negative)."""
    filters: Chain | None = None
    kind = None
    reached = start
    for frame, time in frames:
        if time is not None:
            yield from filters.feed(None) if filters else ()
            filters = None
            yield round((time - reached) * wanted.sample_rate)
            reached = time
        reached += frame.samples / frame.sample_rate
        if filters is None or kind != (frame.format.name, frame.layout.name, frame.sample_rate):
            yield from filters.feed(None) if filters else ()
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            frame.time_base = Fraction(1, frame.sample_rate)
            filters = converter(frame, route, *wanted)
        frame.pts = None
        yield from filters.feed(frame)
    yield from filters.feed(None) if filters else ()


def blocks(
    frames: Iterable[TimedFrame], start: Fraction, samples: int, wanted: Format, route: Route
) -> Iterator[av.AudioFrame]:
    """Exactly `samples` samples from `start` on, a block at a time; gaps are silent."""
    size = int(wanted.sample_rate * BLOCK_SECONDS)
    fifo = av.AudioFifo()
    parts = _continuous(frames, float(start), wanted, route)
    owed = 0  # silence still to add or, if negative, audio still to drop
    while samples > 0:
        count = min(size, samples)
        while fifo.samples < count:
            part = wanted.silence(min(owed, size)) if owed > 0 else next(parts, size)
            if isinstance(part, int):
                owed += part
                continue
            kept = _drop(part, -owed) if owed < 0 else part
            owed = min(0, owed + part.samples) if owed < 0 else max(0, owed - part.samples)
            if kept:
                kept.pts, kept.time_base = None, Fraction(1, wanted.sample_rate)
                fifo.write(kept)
        block = fifo.read(count)
        assert block
        samples -= count
        yield block


def _drop(frame: av.AudioFrame, samples: int) -> av.AudioFrame | None:
    if samples >= frame.samples:
        return None
    fifo = av.AudioFifo()
    frame.pts = None
    fifo.write(frame)
    fifo.read(samples)
    return fifo.read()
