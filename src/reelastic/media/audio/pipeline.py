"""Decodes each audio track that a task needs once, and makes every mix from them."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain, tee, zip_longest
from typing import TypeVar

import av
from av.container import InputContainer
from msgspec.structs import replace

from reelastic.media.audio.mixing import (
    BLOCK_SECONDS,
    LAYOUTS,
    Format,
    Route,
    TimedFrame,
    batched,
    blocks,
    summed,
)
from reelastic.media.audio.timing import retimed
from reelastic.media.demux import Damage, decode, stamp_of, time_base, track_parts
from reelastic.media.late_tracks import with_all_tracks
from reelastic.spec.audio import AudioMix, MixPart
from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.plan import Cut, Plan
from reelastic.spec.sources import Source, Sources
from reelastic.spec.times import nearest
from reelastic.spec.timing import Loss

T = TypeVar("T")

# Decoders need a run-up after a seek.
_RUN_UP = 1
_UNNOTICED_SHORTFALL = 2  # seconds by which decoding may end before the last packet does
_READ_AHEAD = 4  # batches or blocks
# Short of this, reading from the start is as quick, and exact in every format.
_WORTH_SEEKING = 30
# Formats in which a seek keeps the times exact; an MP3's are only estimated.
_INDEXED = ("mov", "matroska", "mxf", "wav", "flac", "mpegts", "ogg")
_INTEGER_CODECS = ("flac", "alac", "pcm_s", "pcm_u")

# A file, the index of a track in it, and its offset. At another offset it is decoded again,
# since all that lies between the two would have to be kept.
_Decode = tuple[str | None, int, Fraction]


def _decode_of(part: MixPart) -> _Decode:
    return part.file, part.track.index, part.offset


def _passes_integers(part: MixPart, mix: AudioMix) -> bool:
    track = part.track
    return (
        track.codec.startswith(_INTEGER_CODECS)
        and track.sample_rate == mix.sample_rate
        and Route.of(track, part.remix) == Route()
        and (track.channels <= 2 or track.layout.replace("(side)", "") == LAYOUTS[mix.channels - 1])
    )


class Mixer:
    """Of one timeline."""

    def __init__(self, plan: Plan, cuts: Sequence[Cut], sources: Sources) -> None:
        self._plan, self._cuts, self._sources = plan, cuts, sources
        self._damages: list[Damage] = []
        self.losses: dict[AudioMix, list[Loss]] = {}

    @property
    def packets(self) -> int:
        """Changes for as long as reading goes on."""
        return sum(damage.packets for damage in list(self._damages))

    def parts(self, mix: AudioMix) -> Iterator[tuple[MixPart, ...]]:
        """During each cut."""
        return (mix.parts(cut.input, self._plan.inputs[cut.input]) for cut in self._cuts)

    def passes_integers(self, mix: AudioMix) -> bool:
        """Whether its samples are the input's own integers, which are never above full scale."""
        return all(
            len(parts) == 1
            and _passes_integers(part, mix)
            and len(self._file(cut, part)[1].parts) == 1  # a later one may have another format
            for cut, parts in zip(self._cuts, self.parts(mix), strict=True)
            for part in parts
        )

    def blocks(self, mixes: Sequence[AudioMix]) -> Iterator[tuple[AudioMix, av.AudioFrame | None]]:
        """The mixes advance together, so that little has to wait. None ends each."""
        self.losses |= {mix: [] for mix in mixes}
        for cut, *parts in zip(self._cuts, *map(self.parts, mixes), strict=True):
            yield from self._cut(cut, dict(zip(mixes, parts, strict=True)))
        yield from ((mix, None) for mix in mixes)

    def _cut(
        self, cut: Cut, mixes: dict[AudioMix, tuple[MixPart, ...]]
    ) -> Iterator[tuple[AudioMix, av.AudioFrame]]:
        used = [part for parts in mixes.values() for part in parts]
        decodes, readers = {_decode_of(p): p for p in used}, Counter(map(_decode_of, used))
        damages = {key: Damage() for key in decodes}
        self._damages = list(damages.values())
        counts = {mix: self._samples(cut, mix) for mix in mixes}
        seconds = max(counts[mix] / mix.sample_rate for mix in mixes) + BLOCK_SECONDS
        # The slower step gets a thread to itself: decoding or, with none to do, resampling.
        compressed = any(not part.track.codec.startswith("pcm_") for part in used)
        with ExitStack() as stack:
            copies = {}
            for key, part in decodes.items():
                start = cut.start - part.offset
                frames = _timed_frames(*self._file(cut, part), part.track, start, damages[key])
                batches = batched(stack.enter_context(closing(frames)), start + seconds)
                if compressed:
                    batches = stack.enter_context(closing(_read_ahead(batches)))
                copies[key] = list(tee(batches, readers[key]))
            streams = []
            for mix, parts in mixes.items():
                wanted, samples = Format(mix.sample_rate, mix.channels), counts[mix]
                tracks = [
                    blocks(
                        copies[_decode_of(p)].pop(),
                        cut.start - p.offset,
                        samples,
                        wanted,
                        Route.of(p.track, p.remix),
                    )
                    for p in parts
                ]
                streams.append(summed(tracks or [blocks((), cut.start, samples, wanted, Route())]))
            rows = zip_longest(*streams)
            for row in rows if compressed else stack.enter_context(closing(_read_ahead(rows))):
                yield from ((mix, block) for mix, block in zip(mixes, row, strict=True) if block)
        for key, part in decodes.items():
            heard = replace(cut, start=cut.start - part.offset)
            damages[key].end_cut(heard, "audio", self._file(cut, part)[1].losses)
        for mix, parts in mixes.items():
            self.losses[mix] += (loss for p in parts for loss in damages[_decode_of(p)].losses)

    def _samples(self, cut: Cut, mix: AudioMix) -> int:
        stop = mix.samples if cut is self._cuts[-1] else nearest(cut.end * mix.sample_rate)
        return stop - nearest(cut.position * mix.sample_rate)

    def _file(self, cut: Cut, part: MixPart) -> tuple[Source, MediaFacts]:
        if not part.file:
            return self._sources.inputs[cut.input], self._plan.inputs[cut.input]
        facts = self._plan.audio_files[part.file]
        return with_all_tracks(self._sources.audio_files[part.file], facts), facts


def _read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """On a thread of its own, and always equally far, so that decoding finds the same damage."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_READ_AHEAD))
        while item := coming.popleft().result():
            coming.append(thread.submit(next, items, None))
            yield item


def _timed_frames(
    source: Source, facts: MediaFacts, track: AudioFacts, start: Fraction, damage: Damage
) -> Generator[TimedFrame, None, None]:
    lead = Fraction(_RUN_UP)
    while facts.seekable and facts.container.startswith(_INDEXED) and start - lead > _WORTH_SEEKING:
        with closing(_decode_from(source, facts, track, start - lead, damage)) as frames:
            first = next(frames, None)
            if first and first.time is not None and first.time <= start - _RUN_UP / 2:
                yield from retimed(chain([first], frames), damage, joined=False)
                return
        lead *= 4
    with closing(_decode_from(source, facts, track, None, damage)) as frames:
        yield from retimed(frames, damage, joined=bool(facts.shifts))


def _decode_from(
    source: Source, facts: MediaFacts, track: AudioFacts, seek: Fraction | None, damage: Damage
) -> Generator[TimedFrame, None, None]:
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
                stamp = stamp_of(frame, stream)
                time = stamp * tick - origin if stamp is not None else None if started else reached
                reached = reached if time is None else time
                if reached is not None:
                    damage.reached = reached = reached + frame.samples / frame.sample_rate
                started = True
                yield TimedFrame(frame, time)
    if reached is not None and reached < track.end - _UNNOTICED_SHORTFALL:
        damage.add("audio", "lost", reached, float(track.end))
