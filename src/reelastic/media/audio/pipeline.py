"""Decodes a task's audio once, and feeds every audio encode from it."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain, tee, zip_longest

import av
from av.container import InputContainer

from reelastic.media.audio.matrix import Route, summed
from reelastic.media.audio.mixing import Format, Sound, blocks
from reelastic.media.audio.timing import steadied
from reelastic.media.demux import Damage, decode, time_base, track_parts
from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source
from reelastic.spec.times import nearest

# Decoders need a run-up after a seek.
_RUN_UP = 1
_UNNOTICED_SHORTFALL = 2  # seconds by which decoding may end before the last packet does
# Short of this, reading from the start is as quick, and exact in every format.
_WORTH_SEEKING = 30
# Formats in which a seek keeps the times exact; an MP3's are only estimated.
_INDEXED = ("mov", "matroska", "mxf", "wav", "flac", "mpegts", "ogg")

# A mix and how many samples of it are wanted.
Mix = tuple[Format, int]


def mixed_blocks(
    cut: Cut, is_last: bool, source: Source, facts: MediaFacts, mixes: Sequence[Mix], damage: Damage
) -> Iterator[tuple[Mix, av.AudioFrame]]:
    """The mixes advance together, so that little decoded audio has to wait."""
    with ExitStack() as stack:
        tracks = [
            tee(
                stack.enter_context(closing(_sounds(source, facts, t, cut.start, damage))),
                len(mixes),
            )
            for t in facts.audio
        ]
        streams = []
        for (wanted, total), *sounds in zip(mixes, *tracks, strict=True):
            stop = total if is_last else nearest(cut.end * wanted.sample_rate)
            samples = stop - nearest(cut.position * wanted.sample_rate)
            routed = zip(sounds, map(Route.of, facts.audio), strict=True)
            parts = [blocks(s, cut.start, samples, wanted, r) for s, r in routed]
            streams.append(summed(parts) if parts else _silence(wanted, samples))
        for row in zip_longest(*streams):
            yield from ((mix, block) for mix, block in zip(mixes, row, strict=True) if block)


def _silence(wanted: Format, samples: int) -> Iterator[av.AudioFrame]:
    for done in range(0, samples, wanted.sample_rate):
        yield wanted.silence(min(wanted.sample_rate, samples - done))


def _sounds(
    source: Source, facts: MediaFacts, track: AudioFacts, start: Fraction, damage: Damage
) -> Generator[Sound, None, None]:
    lead = Fraction(_RUN_UP)
    while facts.seekable and facts.container.startswith(_INDEXED) and start - lead > _WORTH_SEEKING:
        with closing(_decode_from(source, facts, track, start - lead, damage)) as sounds:
            first = next(sounds, None)
            if first and first.time is not None and first.time <= start - _RUN_UP / 2:
                yield from steadied(chain([first], sounds), damage, joined=False)
                return
        lead *= 4
    with closing(_decode_from(source, facts, track, None, damage)) as sounds:
        yield from steadied(sounds, damage, joined=bool(facts.shifts))


def _decode_from(
    source: Source, facts: MediaFacts, track: AudioFacts, seek: Fraction | None, damage: Damage
) -> Generator[Sound, None, None]:
    def find(container: InputContainer) -> None:
        if seek is not None:
            container.seek(int((seek + facts.origin) * av.time_base))

    origin = float(facts.origin)
    reached = None if seek is not None else float(track.start)
    started = False
    with closing(track_parts(source, facts, track.index, damage, find)) as parts:
        for stream, packets in parts:
            tick = float(time_base(stream))
            for frame in decode(stream, packets, damage, sought=seek is not None):
                stamp = frame.best_effort_timestamp
                time = stamp * tick - origin if stamp is not None else None if started else reached
                reached = reached if time is None else time
                if reached is not None:
                    damage.reached = reached = reached + frame.samples / frame.sample_rate
                started = True
                yield Sound(frame, time)
    if reached is not None and reached < track.end - _UNNOTICED_SHORTFALL:
        damage.add("audio", "lost", reached, float(track.end))
