"""Brings decoded sound to one rate and channel count, with each sample at its time."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, pairwise
from typing import NamedTuple

import av

from reelastic.media.filters import Chain

LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")

# Timestamps that are off by less than this are jitter; correcting them would click.
_TOLERANCE = 0.02
_CERTAIN_GAP = 0.25
# Every channel is heard, the low-frequency one too, and their sum cannot clip.
_DOWNMIX = "lfe_mix_level=0.5:rematrix_maxval=1"


class Sound(NamedTuple):
    frame: av.AudioFrame
    time: float | None  # from the input's time zero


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


def combine(planes: Iterable[av.audio.plane.AudioPlane], samples: int, rate: int) -> av.AudioFrame:
    """A frame with these channels."""
    channels = list(planes)
    frame = Format(rate, len(channels)).silence(samples)
    for target, source in zip(frame.planes, channels, strict=True):
        memoryview(target)[: 4 * samples] = memoryview(source)[: 4 * samples]
    return frame


def _converter(frame: av.AudioFrame, wanted: Format) -> Chain:
    # Floating-point files may hold what is not a number, which encoders refuse.
    first = ["aformat=s32"] if frame.format.name in ("flt", "dbl") else []
    last = [f"aresample={_DOWNMIX}", f"aformat=fltp:{wanted.sample_rate}:{wanted.layout}"]
    last.append(f"asetnsamples={wanted.sample_rate // 2}:p=0")  # fewer frames, less Python
    # The first channel of an ambisonic recording holds the sound from all directions.
    found = 1 if frame.layout.name.startswith("ambisonic") else frame.layout.nb_channels
    if 1 < found <= len(LAYOUTS):
        with suppress(av.ArgumentError):  # the resampler refuses lopsided sets of speakers
            return Chain(frame, [*first, *last])
    channels = [*range(min(found, len(LAYOUTS)))]
    if found == 1 and wanted.channels == 2:
        channels = [0, 0]  # the resampler would lower the level
    by_position = f"channelmap={'|'.join(map(str, channels))}:{LAYOUTS[len(channels) - 1]}"
    return Chain(frame, [*first, by_position, *last])


def _continuous(
    sounds: Iterable[Sound], start: float, wanted: Format
) -> Iterator[av.AudioFrame | int]:
    """Converted frames and, between them, how many samples to add (or to drop, if negative)."""
    converter: Chain | None = None
    kind = None
    reached: float | None = None
    for sound, following in pairwise(chain(sounds, [None])):
        assert sound
        frame = sound.frame
        length = frame.samples / frame.sample_rate
        if reached is None:
            reached = sound.time or 0
            yield round((reached - start) * wanted.sample_rate)
        elif sound.time is not None:
            drift = sound.time - reached
            if following and following.time is not None and drift < _CERTAIN_GAP:
                # One stray timestamp is not a gap: the next frame must be off too.
                drift = min(drift, following.time - reached - length, key=abs)
            if abs(drift) > _TOLERANCE:
                reached += drift
                yield from converter.feed(None) if converter else ()
                converter = None
                yield round(drift * wanted.sample_rate)
        reached += length
        if converter is None or kind != (frame.format.name, frame.layout.name, frame.sample_rate):
            yield from converter.feed(None) if converter else ()
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            frame.time_base = Fraction(1, frame.sample_rate)
            converter = _converter(frame, wanted)
        frame.pts = None
        yield from converter.feed(frame)
    yield from converter.feed(None) if converter else ()


def blocks(
    sounds: Iterable[Sound], start: Fraction, samples: int, wanted: Format
) -> Iterator[av.AudioFrame]:
    """Exactly `samples` samples from `start` on, half a second at a time; gaps are silent."""
    size = wanted.sample_rate // 2
    fifo = av.AudioFifo()
    parts = _continuous(sounds, float(start), wanted)
    owed = 0  # silence still to add or, if negative, sound still to drop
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
