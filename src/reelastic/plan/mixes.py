"""Turns what a job selects from its inputs into the parts of each mix."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.spec.audio import AudioSelector, AudioSource, Matrix, MixPart
from reelastic.spec.facts import MediaFacts, channels_of
from reelastic.spec.failures import Failure, Fault, JobError, need
from reelastic.spec.job import AudioSpec, JobSpec

_DEFAULT: AudioSource = (AudioSelector(),)
_SURROUND = (2, 6, 8)  # so many mono tracks are taken for the channels of one layout

AudioFiles = Mapping[str, MediaFacts | Failure]


class Signal(NamedTuple):
    """Parts that add up to some channels. Those without a matrix go by their own layouts."""

    parts: tuple[MixPart, ...] = ()
    channels: int = 0


# Signals side by side, whose channels are counted through.
Selection = list[Signal]


def audio_selectors(spec: JobSpec, number: int) -> list[AudioSelector]:
    """All that the outputs use for one input."""
    tracks = (audio for output in spec.outputs for audio in output.audio if audio.sources != ())
    sources = (audio.sources[number] if audio.sources else _DEFAULT for audio in tracks)
    return list(dict.fromkeys(selector for source in sources for selector in source))


def selections(
    audio: AudioSpec, inputs: Sequence[MediaFacts], files: AudioFiles
) -> list[tuple[Selection, ...]]:
    """For each track that the spec makes, what it takes from each input."""
    sources = (_DEFAULT,) * len(inputs) if audio.sources is None else audio.sources
    if not sources:
        cause = "An output has audio, and no input has an audio selector; add one."
        raise JobError(Fault.INVALID, cause)
    by_input = [
        _of_input(source, number, facts, files)
        for number, (source, facts) in enumerate(zip(sources, inputs, strict=True), 1)
    ]
    return list(zip_longest(*by_input, fillvalue=[]))


def _of_input(
    source: AudioSource, number: int, facts: MediaFacts, files: AudioFiles
) -> list[Selection]:
    selection: Selection = []
    for selector in source:
        path, offset, holder = None, selector.offset, facts
        name = f"Input #{number}"
        if selector.file:
            name, path = selector.file.address, selector.file.path
            holder = need(files[path])
            offset += facts.video.start if facts.video else Fraction(0)
            if not holder.audio:
                raise JobError(Fault.NO_TRACK, f"That input is {name}.", track="audio")
        signals = [
            Signal(tuple(MixPart(track, path, offset) for track in tracks), channels_of(tracks))
            for tracks in selector.select(holder, name)
        ]
        if selector.separate:
            return [[signal] for signal in signals]
        selection += [_remixed(signals, selector.remix)] if selector.remix and signals else signals
    return [selection]


def channels_in(selection: Selection) -> int:
    return sum(signal.channels for signal in selection)


def mixed(selection: Selection, remix: Matrix | None, channels: int) -> Signal:
    """For a mix of so many channels. The result may have more, which are then mixed down."""
    if remix and selection:
        return _remixed(selection, remix)
    total = channels_in(selection)
    are_channels = total == channels or (total == len(selection) and total in _SURROUND)
    if len(selection) > 1 and are_channels:
        return _remixed(selection, _identity(total))
    # Whole programmes, such as dialogue and music, are heard together.
    parts = tuple(part for signal in selection for part in signal.parts)
    return Signal(parts, max((signal.channels for signal in selection), default=0))


def _remixed(selection: Selection, matrix: Matrix) -> Signal:
    total = channels_in(selection)
    if any(any(row[total:]) for row in matrix):
        cause = f"The audio is remixed from {len(matrix[0])} channels, and the input gives {total}."
        raise JobError(Fault.INVALID, cause)
    parts = []
    firsts = accumulate((signal.channels for signal in selection), initial=0)
    for signal, first in zip(selection, firsts, strict=False):
        for part in signal.parts:
            own = _product([row[first : first + signal.channels] for row in matrix], part, signal)
            if any(map(any, own)):
                parts.append(replace(part, remix=own))
    return Signal(tuple(parts), len(matrix))


def _product(outer: Sequence[Sequence[float]], part: MixPart, signal: Signal) -> Matrix:
    """From the part's own channels, by way of the signal's, to the rows of `outer`."""
    inner = part.remix or _placement(part, signal)
    return tuple(
        tuple(
            sum(gain * line[column] for gain, line in zip(row, inner, strict=False))
            for column in range(part.track.channels)
        )
        for row in outer
    )


def _placement(part: MixPart, signal: Signal) -> Matrix:
    """Tracks that are the channels of one layout count in their order; others overlap."""
    earlier = signal.parts[: signal.parts.index(part)] if part.track.speakers else ()
    first = sum(len(each.track.speakers) for each in earlier) % signal.channels
    columns = range(first, first + part.track.channels)
    return tuple(tuple(float(row == n) for n in columns) for row in range(signal.channels))


def _identity(size: int) -> Matrix:
    return tuple(tuple(float(row == column) for column in range(size)) for row in range(size))
