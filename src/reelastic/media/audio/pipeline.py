"""Decodes a task's sound once, and feeds every audio encode from it."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import tee, zip_longest

import av

from reelastic.media.audio.matrix import Route, summed
from reelastic.media.audio.mixing import Format, Sound, blocks
from reelastic.media.demux import Damage, check_end, decode, time_base, track_packets
from reelastic.media.opening import reopen_media
from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source
from reelastic.spec.times import nearest

# Decoders need a run-up after a seek.
_RUN_UP = 1
_LONGEST_PACKET = 2
# Short of this, reading from the start is as quick, and exact in every format.
_WORTH_SEEKING = 30
# Formats in which a seek keeps the times exact; an MP3's are only estimated.
_INDEXED = ("mov", "matroska", "mxf", "wav", "flac", "mpegts", "ogg")

# A mix and how many samples of it are wanted.
Mix = tuple[Format, int]


def mixed_blocks(
    cut: Cut, is_last: bool, source: Source, facts: MediaFacts, mixes: Sequence[Mix], damage: Damage
) -> Iterator[tuple[Mix, av.AudioFrame]]:
    """The mixes advance together, so that little decoded sound has to wait."""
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
            streams.append(summed([blocks(s, cut.start, samples, wanted, r) for s, r in routed]))
        for row in zip_longest(*streams):
            yield from ((mix, block) for mix, block in zip(mixes, row, strict=True) if block)


def _sounds(
    source: Source, facts: MediaFacts, track: AudioFacts, start: Fraction, damage: Damage
) -> Generator[Sound, None, None]:
    lead = Fraction(_RUN_UP)
    while facts.seekable and facts.container.startswith(_INDEXED) and start - lead > _WORTH_SEEKING:
        with closing(_decode_from(source, facts, track, start - lead, damage)) as sounds:
            first = next(sounds, None)
            if first and first.time is not None and first.time <= start - _RUN_UP / 2:
                yield first
                yield from sounds
                return
        lead *= 4
    yield from _decode_from(source, facts, track, None, damage)


def _decode_from(
    source: Source, facts: MediaFacts, track: AudioFacts, seek: Fraction | None, damage: Damage
) -> Generator[Sound, None, None]:
    with reopen_media(source, facts.container) as container:
        stream = container.streams[track.index]
        tick, origin = float(time_base(stream)), float(facts.origin)
        if seek is not None:
            try:
                container.seek(int((seek + facts.origin) * av.time_base))
            except av.FFmpegError:
                return
        packets = track_packets(container, facts, track.index)
        time = None
        for number, frame in enumerate(decode(stream, packets, damage, sought=seek is not None)):
            stamp = frame.best_effort_timestamp
            time = None if stamp is None else stamp * tick - origin
            if time is None and number == 0 and seek is None:
                time = float(track.start)
            yield Sound(frame, time)
        if time is not None:
            check_end("audio", time, float(track.end) - _LONGEST_PACKET)
