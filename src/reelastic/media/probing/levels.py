"""Measures decoded audio, for the few inputs whose headers do not settle the mix."""

import math
import re
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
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
_SYNC_WORDS = ((0xF8720000, 0x4E1F0000), (0x6F872000, 0x54E1F000), (0x96F87200, 0xA54E1F00))
_DATA_RATE, _DATA_SAMPLES = 48_000, 4096  # which hold two bursts of Dolby E, at any frame rate
_PLACES = 8  # at which tracks are compared
_PACKETS_EACH = 50  # the most that a file stores of one track before it turns to the next


def _frames(source: Source, track: Stream) -> Generator[av.AudioFrame, None, None]:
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


def data_channels(
    source: Source, track: Stream, first: av.AudioFrame, may_be_half: bool
) -> set[int]:
    """Those of a PCM track that carry Dolby E or the like (SMPTE 337), which plays as loud noise.

    It takes two channels, so a mono track counts only if it `may_be_half` of a pair.
    """
    count, size = first.layout.nb_channels, first.format.bytes
    is_pcm = (track.name or "").startswith(("pcm_s", "s302m")) and not first.format.is_planar
    if not is_pcm or first.sample_rate != _DATA_RATE or (count == 1 and not may_be_half):
        return set()
    data = bytearray()
    with closing(_frames(source, track)) as frames:
        for frame in frames:
            data += memoryview(frame.planes[0])[: frame.samples * count * size]
            if len(data) >= _DATA_SAMPLES * count * size:
                break
    stride, found = count * size, set()
    for pair in _SYNC_WORDS[: {2: 1, 4: 3}.get(size, 0)]:
        words = [(word >> 32 - 8 * size).to_bytes(size, sys.byteorder) for word in pair]
        for sync in words if count == 1 else [b"".join(words)]:
            for at in (each.start() for each in re.finditer(re.escape(sync), data)):
                # A burst comes after at least two samples of zero.
                before = (data[at - n * stride :][: len(sync)] for n in (1, 2))
                if at >= 2 * stride and not at % size and not any(map(any, before)):
                    found |= {n // size % count for n in range(at, at + len(sync))}
    return found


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
