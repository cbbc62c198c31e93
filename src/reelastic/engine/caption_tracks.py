"""Reads a job's caption tracks, each file once, and puts them on an output's timeline."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from reelastic.captions import notices
from reelastic.captions.merging import InputTrack, merge, repeated_languages, stitch
from reelastic.captions.read.cc_data import read_cc_data
from reelastic.captions.read.files import read_captions
from reelastic.captions.read.text import plain
from reelastic.frontends.elastictranscoder.wire.job import Captions, CaptionSource, InputCaptions
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.media.captions.extract import find_captions
from reelastic.spec.captions import UNDETERMINED, CaptionTrack, Cue
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.plan import Cut, Plan
from reelastic.spec.sources import Source
from reelastic.spec.times import parse_time
from reelastic.spec.values import dumps

T = TypeVar("T")


class Gathered(NamedTuple):
    tracks: Sequence[CaptionTrack]
    warnings: Sequence[str]


class Once(Generic[T]):
    """Does each piece of work once, and repeats its result or its JobError."""

    def __init__(self) -> None:
        self._results: dict[Hashable, T | JobError] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self._results:
            try:
                self._results[key] = work()
            except JobError as error:
                self._results[key] = error
        if isinstance(result := self._results[key], JobError):
            raise result
        return result


class TrackGatherer:
    def __init__(
        self,
        order: Order,
        plan: Plan,
        inputs: Sequence[Source],
        files: Mapping[str, Source | Failure],
    ) -> None:
        self._order, self._plan, self._inputs, self._files = order, plan, inputs, files
        self._read = Once[Sequence[CaptionTrack]]()
        self._gathered = Once[Gathered]()

    def gather(self, wanted: Captions, cuts: Sequence[Cut]) -> Gathered:
        return self._gathered.get(identity(wanted, cuts), lambda: self._gather(wanted, cuts))

    def _gather(self, wanted: Captions, cuts: Sequence[Cut]) -> Gathered:
        clips = []
        warnings: list[str] = []
        for cut in cuts:
            given = self._order.job.inputs[cut.input].input_captions or InputCaptions()
            policy = wanted.merge_policy or given.merge_policy or "MergeOverride"
            own = wanted.caption_sources if cut.input == 0 else None
            sources = (*(own or ()), *(given.caption_sources or ()))
            sidecars = [self._sidecar(source) for source in sources]
            embedded = [] if policy == "Override" else self._embedded(cut.input)
            tracks = merge(policy, embedded, sidecars)
            clips.append((cut, tracks))
            for kind in (sidecars, embedded):
                warnings += map(notices.repeated, repeated_languages(kind, tracks))
        joined = stitch(clips)
        have_cues = {
            entry.track.language for _, each in clips for entry in each if entry.track.cues
        }
        warnings += (
            notices.out_of_range(track.language)
            for track in joined
            if not track.cues and track.language in have_cues
        )
        return Gathered(joined, warnings if joined else [notices.NO_TRACKS])

    def _sidecar(self, source: CaptionSource) -> InputTrack:
        language = source.language or UNDETERMINED

        def read() -> list[CaptionTrack]:
            file = self._files[source.key]
            if isinstance(file, Failure):
                raise JobError.of(file)
            with file.open() as reader:
                data = reader.read()
            bucket = self._order.pipeline.input_bucket
            return [CaptionTrack(language, read_captions(data, language, bucket, source.key))]

        [track] = self._read.get((source.key, language), read)
        labelled = CaptionTrack(language, track.cues, plain(source.label or "") or None)
        return InputTrack(labelled, parse_time(source.time_offset or "0"))

    def _embedded(self, index: int) -> list[InputTrack]:
        def read() -> list[CaptionTrack]:
            cuts = (cut for output in self._plan.outputs for cut in output.cuts)
            until = max(cut.start + cut.duration for cut in cuts if cut.input == index)
            found = find_captions(self._inputs[index], self._plan.inputs[index], until)
            closed = CaptionTrack(UNDETERMINED, read_cc_data(found.cc_data))
            return [track for track in (*map(_cleaned, found.tracks), closed) if track.cues]

        return [InputTrack(track) for track in self._read.get(index, read)]


def identity(wanted: Captions, cuts: Sequence[Cut]) -> bytes:
    """Equal for outputs that have the same tracks."""
    return dumps([wanted.merge_policy, wanted.caption_sources or [], cuts])


def _cleaned(track: CaptionTrack) -> CaptionTrack:
    cues = (Cue(cue.start, cue.end, text) for cue in track.cues if (text := plain(cue.text)))
    in_order = tuple(sorted(cues, key=lambda cue: cue.start))
    return CaptionTrack(track.language, in_order, plain(track.label or "") or None)
