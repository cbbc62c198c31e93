"""A mix is some tracks added up: each at its time, through a matrix to the output's channels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import mul
from typing import TYPE_CHECKING, Any, NamedTuple

import av

from reelastic.media.filters import Chain
from reelastic.spec.audio import Matrix
from reelastic.spec.facts import AudioFacts
from reelastic.spec.failures import Fault, JobError

if TYPE_CHECKING:
    from numpy.typing import NDArray

# What so many channels are in an output, and in an input that does not say.
LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")
HALF_POWER = 0.5**0.5
NO_SPEAKER = "DATA"  # for a channel that is not to be heard
_MOST_CHANNELS = 64  # that FFmpeg mixes

# Where a speaker's signal goes if the output lacks it: to the first set of speakers that the
# output has, or else by way of the last. These are the gains of ITU-R BS.775, which keep the
# centre's loudness; that standard drops the low-frequency channel.
_FOLDS: dict[str, list[tuple[tuple[str, ...], float]]] = {
    "FL": [(("FC",), HALF_POWER)],
    "FR": [(("FC",), HALF_POWER)],
    "FC": [(("FL", "FR"), HALF_POWER)],
    "LFE": [(("FC",), 0.5)],
    "BL": [(("SL",), 1), (("BC",), HALF_POWER), (("FL",), HALF_POWER)],
    "BR": [(("SR",), 1), (("BC",), HALF_POWER), (("FR",), HALF_POWER)],
    "SL": [(("BL",), 1)],
    "SR": [(("BR",), 1)],
    "BC": [(("BL", "BR"), HALF_POWER)],
}
# The speakers that no output has, by the nearest that one may have.
_NEAREST = {
    **dict.fromkeys(("DL", "FLC", "WL", "TFL", "BFL", "BIL"), "FL"),
    **dict.fromkeys(("DR", "FRC", "WR", "TFR", "BFR", "BIR"), "FR"),
    **dict.fromkeys(("SDL", "SSL", "TSL", "TTL"), "SL"),
    **dict.fromkeys(("SDR", "SSR", "TSR", "TTR"), "SR"),
    "TBL": "BL",
    "TBR": "BR",
    "TBC": "BC",
    "LFE2": "LFE",
}

BLOCK_SECONDS = 0.5
_LARGEST_BATCH = 48_000  # samples; an input may have 64 channels at 768 kHz
_ANY_TICK = av.AVRational(1, 1)  # a FIFO refuses frames whose time bases differ


def speakers_of(layout: av.AudioLayout) -> tuple[str, ...]:
    """Channels without names take the usual order, and those past the eighth the centre."""
    names = tuple(channel.name for channel in layout.channels)
    if set(names) <= {"NONE", "UNK"}:
        usual = av.AudioLayout(LAYOUTS[min(len(names), len(LAYOUTS)) - 1])
        return speakers_of(usual) + ("FC",) * (len(names) - len(LAYOUTS))
    return names


def _fold(speaker: str, outputs: Sequence[str]) -> dict[str, float]:
    if speaker in outputs:
        return {speaker: 1}
    if speaker == NO_SPEAKER:
        return {}
    if speaker.startswith("AMBI") and speaker != "AMBI0":
        return {}  # the first ambisonic channel holds the audio from all directions
    choices = _FOLDS.get(speaker, [((_NEAREST.get(speaker, "FC"),), 1)])
    targets, gain = next((each for each in choices if set(each[0]) <= set(outputs)), choices[-1])
    folds = [_fold(target, outputs) for target in targets]
    return {output: gain * sum(fold.get(output, 0) for fold in folds) for output in outputs}


class Route(NamedTuple):
    """How one track enters a mix. The matrix follows its layout, which may change mid-stream."""

    speakers: tuple[str, ...] = ()  # in place of those that its frames name
    gain: float = 1.0
    remix: Matrix | None = None  # comes first, and gives the usual layout of so many channels

    @classmethod
    def of(cls, track: AudioFacts, remix: Matrix | None = None) -> "Route":
        return cls(track.speakers, track.gain, remix)

    def matrix(self, layout: av.AudioLayout, channels: int) -> list[list[float]]:
        if self.remix:
            between = av.AudioLayout(f"{len(self.remix)} channels")
            columns = list(zip(*self.remix, strict=True))[: layout.nb_channels]
            return [
                [sum(map(mul, row, column)) for column in columns]
                for row in Route(gain=self.gain).matrix(between, channels)
            ]
        is_part = len(self.speakers) == layout.nb_channels
        inputs = self.speakers if is_part else speakers_of(layout)
        if not is_part and len(inputs) == 2:
            inputs = ("FL", "FR")  # whatever a faulty channel mask says
        outputs = speakers_of(av.AudioLayout(LAYOUTS[channels - 1]))
        if not is_part and channels <= 2 and (len(inputs) == 1 or inputs[0] == "AMBI0"):
            # Players give mono to both speakers at its own level.
            first: dict[str, float] = dict.fromkeys(outputs, 1)
            folds = [first, *(_fold(speaker, outputs) for speaker in inputs[1:])]
        elif not is_part and channels == 1 and len(inputs) == 2:
            folds = [{"FC": 0.5}, {"FC": 0.5}]  # so the reverse keeps the level too
        else:
            # Masters carry a downmix beside their surround channels: the same sound again.
            repeats = ("DL", "DR") if "FL" in inputs else ()
            folds = [{} if speaker in repeats else _fold(speaker, outputs) for speaker in inputs]
        return [[self.gain * fold.get(output, 0) for fold in folds] for output in outputs]


def converter(frame: av.AudioFrame, route: Route, sample_rate: int, channels: int) -> Chain:
    """Takes frames like this one into a mix. Its samples are floats, so nothing clips yet."""
    if frame.layout.nb_channels > _MOST_CHANNELS:
        cause = f"Its audio has {frame.layout.nb_channels} channels; keep at most {_MOST_CHANNELS}."
        raise JobError(Fault.UNSUPPORTED, cause)
    layout = LAYOUTS[channels - 1]
    steps = []
    if route != Route() or frame.layout.name != layout:
        rows = (
            f"c{number}=" + "+".join(f"{g:.9f}*c{n}" for n, g in enumerate(row))
            for number, row in enumerate(route.matrix(frame.layout, channels))
        )
        if frame.layout.nb_channels == channels:
            # Else pan, asked only to move channels, would also remix them by their names.
            steps.append(f"channelmap={'|'.join(map(str, range(channels)))}:{layout}")
        steps += ["aformat=fltp", f"pan={layout}|{'|'.join(rows)}"]
    return Chain(frame, [*steps, f"aformat=fltp:{sample_rate}:{layout}"])


def summed(tracks: Sequence[Iterable[av.AudioFrame]]) -> Iterator[av.AudioFrame]:
    """Of tracks that come in blocks of the same format and lengths."""
    for first, *others in zip(*tracks, strict=True):
        if others:
            yield frame_like(first, sum((each.to_ndarray() for each in others), first.to_ndarray()))
        else:
            yield first


def frame_like(model: av.AudioFrame, samples: "NDArray[Any]") -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples, "fltp", model.layout)
    frame.sample_rate = model.sample_rate
    return frame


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
