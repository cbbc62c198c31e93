"""Measures decoded audio, for the few inputs whose headers do not settle the mix."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

import av
from av.stream import Stream

from reelastic.media.audio.mixing import Format, Route, TimedFrame, blocks
from reelastic.media.demux import Damage, decode, read_packets
from reelastic.media.opening import reopen_media
from reelastic.spec.sources import Source

if TYPE_CHECKING:  # it is slow to load, so each function imports it
    import numpy as np
    from numpy.typing import NDArray

Samples: TypeAlias = "NDArray[np.float64]"

_RATE = 8000  # of an excerpt
EXCERPT_SECONDS = 60
_SILENCE = 10 ** (-60 / 20)
_LARGEST_DELAY = _RATE // 10  # between two encodes of one signal
# At this correlation two signals share about two thirds of their energy.
_ALIKE = 0.8
_STEPS_PER_DECADE = 200  # 0.1 dB each
_STEPS = 10 * _STEPS_PER_DECADE
# SMPTE 337's two sync words for 16, 20 and 24 bits. A mono track holds only one of the two.
_SYNC_WORDS = (0xF8720000, 0x4E1F0000, 0x6F872000, 0x54E1F000, 0x96F87200, 0xA54E1F00)
_PLACES = 8  # at which tracks are compared
_PACKETS_EACH = 50  # the most that a file stores of one track before it turns to the next


def _frames(source: Source, track: Stream) -> Iterator[av.AudioFrame]:
    with reopen_media(source, track.container.format.name) as container:
        packets = read_packets(container, [track.index])
        yield from decode(container.streams[track.index], packets, Damage())


def is_audible(source: Source, tracks: Sequence[Stream], seconds: float = math.inf) -> bool:
    """Within so many seconds of their start. Decoding stops at the first sign."""
    for track in tracks:
        time = 0.0
        for frame in _frames(source, track):
            samples = frame.to_ndarray()
            full_scale = 1 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
            if float(samples.max()) - float(samples.min()) > 2 * _SILENCE * full_scale:
                return True
            time += frame.samples / frame.sample_rate
            if time > seconds:
                break
    return False


def excerpt(source: Source, tracks: Sequence[Stream]) -> Samples:
    """The sum of the tracks' first minutes."""
    import numpy as np

    total = np.zeros(EXCERPT_SECONDS * _RATE)
    for track in tracks:
        decoded = (TimedFrame(frame, None) for frame in _frames(source, track))
        mono = blocks(decoded, Fraction(0), len(total), Format(_RATE, 1), Route())
        total += np.nan_to_num(np.concatenate([block.to_ndarray()[0] for block in mono]))
    return total


def delay_between(first: Samples, second: Samples) -> int | None:
    """In an excerpt's samples, if the two are much the same signal."""
    import numpy as np

    size = 2**19  # an excerpt and the largest delay
    products = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())
    near = np.roll(products, _LARGEST_DELAY)[: 2 * _LARGEST_DELAY + 1]
    if near.max() <= _ALIKE * np.linalg.norm(first) * np.linalg.norm(second):
        return None
    return int(near.argmax()) - _LARGEST_DELAY


def gain_of_sum(excerpts: Sequence[Samples]) -> float:
    """What keeps a signal that is on several tracks at its own level.

    It is 1 for unrelated tracks, 1/n for n copies, and 1/2 for a mix beside its parts.
    """
    import numpy as np

    apart = sum(np.square(each).sum() for each in excerpts)
    together = np.square(np.sum(excerpts, axis=0)).sum()
    return float(apart / together) if together > 1.1 * apart else 1.0


def is_data(track: Stream, frame: av.AudioFrame) -> bool:
    """Whether PCM carries Dolby E or the like (SMPTE 337), which would be played as loud noise."""
    import numpy as np

    if not (track.name or "").startswith("pcm_s") or frame.layout.nb_channels > 2:
        return False
    samples = frame.to_ndarray()[0]
    words = samples.astype(np.int64) << 32 - 8 * samples.itemsize & 0xFFFFFFFF
    return bool((np.isin(words[2:], _SYNC_WORDS) & (words[:-2] == 0) & (words[1:-1] == 0)).any())


def copies(source: Source, tracks: Sequence[Stream]) -> list[Stream]:
    """PCM that has an earlier track's bytes at places all over the file, and is not silent."""
    if not all((track.name or "").startswith("pcm_") for track in tracks):
        return []
    found: dict[int, list[bytes]] = {track.index: [] for track in tracks}
    with reopen_media(source, tracks[0].container.format.name) as container:
        for place in range(1, _PLACES + 1):  # not the start, where all may have a line-up tone
            try:
                container.seek((container.duration or 0) * place // (_PLACES + 1))
            except av.FFmpegError:
                return []
            for packet in islice(read_packets(container, found), _PACKETS_EACH * len(tracks)):
                if len(found[packet.stream_index]) < place:
                    found[packet.stream_index].append(bytes(packet))
                elif min(map(len, found.values())) == place:
                    break
    data = [b"".join(found[track.index]) for track in tracks]
    return [track for n, track in enumerate(tracks) if any(data[n]) and data[n] in data[:n]]


def has_float_samples(track: Stream, frame: av.AudioFrame) -> bool:
    """Lossy codecs decode to floats too, but only overshoot, which the limiter mends."""
    stored = (track.name or "").startswith(("pcm_f", "wavpack"))
    return stored and frame.format.name.startswith(("flt", "dbl"))


def peak(source: Source, track: Stream) -> float:
    """Of the whole track, and at least 1. A click does not count, or it would mute the rest."""
    import numpy as np

    counts, total = np.zeros(_STEPS + 1, np.int64), 0  # of the samples above full scale, by level
    for frame in _frames(source, track):
        samples = np.abs(frame.to_ndarray())
        total += samples.size
        if not samples.max() <= 1:
            over = samples[(samples > 1) & np.isfinite(samples)]
            steps = np.ceil(np.log10(over) * _STEPS_PER_DECADE).clip(max=_STEPS)
            counts += np.bincount(steps.astype(int), minlength=len(counts))
    at_or_above = counts[::-1].cumsum()[::-1]
    reached = np.flatnonzero(at_or_above > max(total // 10_000, 16))
    return float(10 ** (reached.max(initial=0) / _STEPS_PER_DECADE))
