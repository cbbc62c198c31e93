"""Measures loudness and true peaks as ITU-R BS.1770 does, and limits those peaks.

Audio is reduced to an energy and a peak for each step of 10 ms. These also tell what any gain and
the limiter would make of it, so finding the gain takes one pass.
"""

import csv
import math
from array import array
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from reelastic.media.audio.mixing import Format, frame_like, speakers_of
from reelastic.media.filters import Chain

Floats = NDArray[np.floating[Any]]

_STEPS = 100  # in a second
_BATCH = 50  # steps that are worked on at once
_BLOCK, _BLOCK_HOP, _SHORT_TERM = 40, 10, 300  # in steps
_ABSOLUTE_GATE, _RELATIVE_GATE = -70, -10
_K_OFFSET = -0.691  # undoes the weighting's gain at 997 Hz
_SURROUND_WEIGHT = 1.41
_OVERSAMPLED_RATE = 176_400  # at least
_RELEASE = 1.0  # dB in a step
_MOST_LIMITING = 20  # dB of gain that may be added to make up for the limiter
_HIGHEST = 64  # samples above this are garbage
_SILENT = 1e-20


def decibels(energy: Floats | float) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(energy, _SILENT)))


def _k_weighting(rate: int) -> list[str]:
    """The standard's shelf and high-pass, from their analogue forms so that any rate fits."""

    def poles(frequency: float, q: float) -> tuple[float, float, str]:
        k = math.tan(math.pi * frequency / rate)
        a0 = 1 + k / q + k * k
        return k, a0, f"r=f64:a0=1:a1={2 * (k * k - 1) / a0}:a2={(1 - k / q + k * k) / a0}"

    q, high = 0.7071752369554196, 10 ** (3.999843853973347 / 20)
    k, a0, shelf = poles(1681.974450955533, q)
    band = high**0.4996667741545416 * k / q
    zeros = [(high + band + k * k) / a0, 2 * (k * k - high) / a0, (high - band + k * k) / a0]
    return [
        "biquad={}:b0={}:b1={}:b2={}".format(shelf, *zeros),
        f"biquad={poles(38.13547087602444, 0.5003270373238773)[2]}:b0=1:b1=-2:b2=1",
    ]


def _channel_weights(layout: str) -> list[float]:
    speakers = speakers_of(av.AudioLayout(layout))
    surround = ("SL", "SR") if "SL" in speakers else ("BL", "BR")
    return [0 if s == "LFE" else _SURROUND_WEIGHT if s in surround else 1 for s in speakers]


def _windows(energies: Floats, length: int, hop: int) -> Floats:
    """The mean of each run of that length. Audio that is shorter is one run."""
    length = min(length, len(energies))
    sums = np.concatenate([[0], np.cumsum(energies, dtype=np.float64)])
    return np.asarray((sums[length::hop] - sums[: len(sums) - length : hop]) / length)


def _integrated(energies: Floats, gated: bool) -> float:
    """In LUFS; minus infinity for silence."""
    blocks = _windows(energies, _BLOCK, _BLOCK_HOP)
    audible = blocks[decibels(blocks) + _K_OFFSET > _ABSOLUTE_GATE]
    if not len(audible):
        return -math.inf
    counted = audible[audible > audible.mean() * 10 ** (_RELATIVE_GATE / 10)] if gated else energies
    return float(decibels(counted.mean()) + _K_OFFSET)


def _reductions(excess: Floats, before: float = 0) -> Floats:
    """By how many dB each step is turned down: at once, and then less and less."""
    ramp = _RELEASE * np.arange(1, len(excess) + 1)
    return np.asarray(
        np.maximum(np.maximum.accumulate(np.maximum(excess, 0) + ramp), before) - ramp
    )


class Meter:
    """Takes a mix's blocks, and None at its end."""

    def __init__(self, form: Format) -> None:
        self.step = form.sample_rate // _STEPS  # in samples
        self._form, self._position = form, 0
        self._weights = np.array(_channel_weights(form.layout))
        self._energies, self._peaks = array("f"), array("f")
        model = form.silence(1)
        model.time_base = Fraction(1, form.sample_rate)
        self._factor = min(4, math.ceil(_OVERSAMPLED_RATE / form.sample_rate))
        batch = self.step * _BATCH
        self._weighted = Chain(model, [f"asetnsamples={batch}", *_k_weighting(form.sample_rate)])
        self._oversampled = Chain(
            model,
            [
                f"aresample={form.sample_rate * self._factor}",
                f"asetnsamples={batch * self._factor}",
            ],
        )

    def feed(self, block: av.AudioFrame | None) -> Floats | None:
        """Gives the block's samples, without those that are not numbers."""
        samples = None
        if block:
            samples = np.nan_to_num(block.to_ndarray()).clip(-_HIGHEST, _HIGHEST)
            block = frame_like(block, samples)
            block.pts, block.time_base = self._position, Fraction(1, block.sample_rate)
            self._position += block.samples
        for frame in self._weighted.feed(block):
            steps = frame.to_ndarray().reshape(self._form.channels, _BATCH, -1)
            energies = np.einsum("csn,csn,c->s", steps, steps, self._weights) / self.step
            self._energies.extend(energies.tolist())
        for frame in self._oversampled.feed(block):
            steps = frame.to_ndarray().reshape(self._form.channels, _BATCH, -1)
            self._peaks.extend(np.abs(steps).max(axis=2).max(axis=0).tolist())
        if block is None:  # the last batch was filled up with silence
            count = math.ceil(self._position / self.step)
            for values in (self._energies, self._peaks):
                values[:] = (values + array("f", [0] * _BATCH))[:count]
        return samples

    def peaks(self, first: int = 0) -> Floats:
        """In dBTP, for each step that has been measured."""
        return decibels(np.square(np.array(self._peaks[first:], np.float64)))

    def loudness(self, gated: bool) -> float:
        return _integrated(np.array(self._energies), gated)

    def limited_loudness(self, gain: float, ceiling: float, gated: bool) -> float:
        """After that gain and the limiter, both in dB."""
        reductions = _reductions(self.peaks() + gain - ceiling)
        edges = np.maximum(np.append(0, reductions), np.append(reductions, 0))
        gains = gain - (edges[:-1] + edges[1:]) / 2
        return _integrated(np.array(self._energies) * 10 ** (gains / 10), gated)

    def gain_for(self, target: float, ceiling: float, gated: bool) -> float:
        """In dB: what gives that loudness after the limiter. The audio must not be silent."""
        linear = target - self.loudness(gated)
        low, high = linear + _RELATIVE_GATE, linear + _MOST_LIMITING
        while high - low > 0.01:
            middle = (low + high) / 2
            short = self.limited_loudness(middle, ceiling, gated) < target
            low, high = (middle, high) if short else (low, middle)
        return round(low, 2)

    def write_log(self, path: Path, gated: bool, with_peak: bool) -> None:
        """A row for each second. The last has the values of the whole programme."""
        energies, peaks = np.array(self._energies), np.maximum.accumulate(self.peaks())
        header = ["Seconds", "IntegratedLoudness", "ShortTermLoudness", "MomentaryLoudness"]
        history, per_second = _History(), self._form.sample_rate / self.step
        blocks = _windows(energies, _BLOCK, _BLOCK_HOP) if gated else energies
        counted = 0
        with path.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(header + ["TruePeak"] * with_peak)
            for second in range(1, math.ceil(self._position / self._form.sample_rate) + 1):
                stop = min(round(second * per_second), len(energies))
                ended = max(1, (stop - _BLOCK) // _BLOCK_HOP + 1) if gated else stop
                history.add(blocks[counted:ended])
                counted = ended
                recent = (energies[max(0, stop - n) : stop].mean() for n in (_SHORT_TERM, _BLOCK))
                levels = [decibels(e) + _K_OFFSET for e in (history.mean(gated), *recent)]
                levels += [peaks[stop - 1]] * with_peak
                rows.writerow([second, *(f"{max(float(v), _ABSOLUTE_GATE):.1f}" for v in levels)])


class _History:
    """Energies by their level, so that gating takes no longer as the programme goes on."""

    _EDGES = np.arange(_ABSOLUTE_GATE - _K_OFFSET, 40, 0.05)

    def __init__(self) -> None:
        self._counts, self._sums = np.zeros((2, len(self._EDGES) + 1))

    def add(self, energies: Floats) -> None:
        bins = np.searchsorted(self._EDGES, decibels(energies))
        np.add.at(self._counts, bins, 1)
        np.add.at(self._sums, bins, energies)

    def mean(self, gated: bool) -> float:
        def above(first: int) -> float:
            return float(self._sums[first:].sum() / max(self._counts[first:].sum(), 1))

        if not gated:
            return above(0)
        return above(max(1, int(np.searchsorted(self._EDGES, decibels(above(1)) + _RELATIVE_GATE))))


class Normaliser:
    """One gain, and less only around the true peaks that would pass the ceiling.

    It keeps the number of samples and their times.
    """

    def __init__(self, form: Format, gain: float, ceiling: float) -> None:
        self.meter = Meter(form)  # of the mix as it comes
        self._gain, self._ceiling = gain, ceiling
        self._model = form.silence(1)
        self._waiting: Floats = np.zeros((form.channels, 0), np.float32)
        self._done, self._reduction = 0, 0.0  # steps, and by how much the last was turned down

    def feed(self, block: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
        """Runs a block or two behind; None ends the stream."""
        if (samples := self.meter.feed(block)) is not None:
            self._waiting = np.concatenate([self._waiting, samples], axis=1)
        excess = self.meter.peaks(self._done) + self._gain - self._ceiling
        # A step's gain falls towards that of the next, so the last one known has to wait.
        reductions = _reductions(excess if block else np.append(excess, 0), self._reduction)
        if (steps := len(reductions) - 1) < 1:
            return
        edges = np.maximum(np.append(self._reduction, reductions[:-1]), reductions)
        self._done, self._reduction = self._done + steps, float(reductions[-2])
        step = self.meter.step
        ready, self._waiting = np.split(self._waiting, [steps * step], axis=1)
        gains = 10 ** ((self._gain - edges) / 20)
        curve = np.interp(np.arange(ready.shape[1]), np.arange(steps + 1) * step, gains)
        yield frame_like(self._model, ready * curve.astype(np.float32))
