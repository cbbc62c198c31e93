"""Reads a job's caption tracks and writes each output's files. It runs in a media process."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from reelastic.captions import embedding, named
from reelastic.captions.languages import standard_tag
from reelastic.captions.read.collector import Parsed
from reelastic.captions.read.files import read_captions
from reelastic.captions.renditions import caption_document, text_rendition
from reelastic.captions.sidecars import KINDS, Layout, Sidecars, layout_of
from reelastic.captions.tracks import (
    CutCaptions,
    InputTrack,
    embedded_tracks,
    output_tracks,
    sidecar_track,
)
from reelastic.captions.write.cea708 import Slot
from reelastic.engine.captions import BURN_IN, OutputCaptions, Sidecar
from reelastic.media.captions.extract import find_captions
from reelastic.plan.streaming import name_fields
from reelastic.plan.timeline import input_timecode
from reelastic.spec.captions import UNDETERMINED, BurnIn, CaptionTrack, FoundCaptions, NamedTrack
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Failure, Fault, JobError, need
from reelastic.spec.job import CaptionFile, CaptionOutput, Captions, CaptionSource, JobSpec
from reelastic.spec.locations import Location
from reelastic.spec.plan import Cut, OutputPlan, Plan
from reelastic.spec.sources import Source
from reelastic.spec.tasks import Artifact
from reelastic.spec.values import dumps

if TYPE_CHECKING:
    from reelastic.engine.burn_in import BurnInMaker

T = TypeVar("T")

_FOLDER = "captions"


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
        spec: JobSpec,
        plan: Plan,
        inputs: Sequence[Source],
        files: Mapping[str, Source | Failure],
    ) -> None:
        self._spec, self._plan, self._inputs, self._files = spec, plan, inputs, files
        self._sidecars = Once[Parsed]()
        self._inside = Once[tuple[list[InputTrack], Sequence[tuple[str, str]]]]()
        self._found = Once[FoundCaptions]()
        self._sources = Once[InputTrack]()
        self._gathered = Once[Gathered]()

    def gather(self, wanted: Captions, cuts: Sequence[Cut]) -> Gathered:
        return self._gathered.get(identity(wanted, cuts), lambda: self._gather(wanted, cuts))

    def _gather(self, wanted: Captions, cuts: Sequence[Cut]) -> Gathered:
        clips = []
        for cut in cuts:
            given, own = self._spec.inputs[cut.input].captions, wanted.selector
            policy = own.merge or given.merge or "prefer-sidecar"
            files = (*(own.files if cut.input == 0 else ()), *given.files)
            facts = self._plan.inputs[cut.input]
            sidecars = [sidecar_track(file, self._sidecar(file), facts) for file in files]
            embedded, unsupported = (
                ([], ()) if policy == "sidecar-only" else self._embedded(cut.input)
            )
            clips.append(CutCaptions(cut, policy, sidecars, embedded, unsupported))
        return Gathered(*output_tracks(clips))

    def named(self, wanted: NamedTrack, cuts: Sequence[Cut]) -> tuple[CaptionTrack, list[str]]:
        """With warnings."""
        parts = [
            (cut, self._source(cut.input, replace(source, channel=channel)))
            for cut in cuts
            for source in self._spec.inputs[cut.input].captions.named
            if source.name == wanted.source
            for channel in [source.channel and (wanted.channel or source.channel)]
        ]
        track, warnings = named.joined(wanted, parts)
        # Manifests and TTML take BCP 47, which has "en" and no "eng".
        return replace(track, language=standard_tag(track.language)), warnings

    def file(self, where: Location) -> Source:
        return need(self._files[where.path])

    def _source(self, index: int, source: CaptionSource) -> InputTrack:
        def read() -> InputTrack:
            facts = self._plan.inputs[index]
            if not source.file:
                return named.inner_track(source, self._find(index), facts, index + 1)
            timecode = (
                input_timecode(self._spec.inputs[index], facts) if source.on_timecode else None
            )
            captions = self._sidecar(source.file, source.scc_rate)
            return named.file_track(source, captions, facts, timecode)

        return self._sources.get((index, source), read)

    def _sidecar(self, source: CaptionFile, scc_rate: Fraction | None = None) -> Parsed:
        language, where = source.language or UNDETERMINED, source.location

        def read() -> Parsed:
            with self.file(where).open() as reader:
                return read_captions(reader.read(), language, where.bucket, where.key, scc_rate)

        return self._sidecars.get((where.path, language, scc_rate), read)

    def _embedded(self, index: int) -> tuple[list[InputTrack], Sequence[tuple[str, str]]]:
        def read() -> tuple[list[InputTrack], Sequence[tuple[str, str]]]:
            found = self._find(index)
            return embedded_tracks(found, self._plan.inputs[index]), found.unsupported

        return self._inside.get(index, read)

    def _find(self, index: int) -> FoundCaptions:
        def read() -> FoundCaptions:
            cuts = (cut for output in self._plan.outputs for cut in output.cuts)
            until = max(cut.start + cut.duration for cut in cuts if cut.input == index)
            return find_captions(self._inputs[index], self._plan.inputs[index], until)

        return self._found.get(index, read)


def identity(wanted: Captions, cuts: Sequence[Cut]) -> bytes:
    """Equal for outputs that have the same tracks."""
    return dumps([wanted.selector, cuts])


class CaptionMaker:
    def __init__(
        self,
        spec: JobSpec,
        plan: Plan,
        gatherer: TrackGatherer,
        font_folders: Sequence[Path],
        folder: Path,
    ) -> None:
        self._spec, self._plan, self._gatherer, self._folder = spec, plan, gatherer, folder
        self._font_folders = font_folders
        self._made = Once[OutputCaptions]()
        self._keys: set[tuple[str, str]] = set()
        self._numbers = count()
        (folder / _FOLDER).mkdir(parents=True, exist_ok=True)

    def make(self, output: OutputPlan, wanted: Captions) -> OutputCaptions | Failure:
        try:
            parts = [*self._selected(output, wanted), *self._named(output, wanted)]
        except JobError as error:
            return error.failure
        return OutputCaptions(
            tuple(sidecar for part in parts for sidecar in part.sidecars),
            tuple(rendition for part in parts for rendition in part.renditions),
            tuple(dict.fromkeys(text for part in parts for text in part.warnings)),
            next((part.embedded_path for part in parts if part.embedded_path), None),
            next((part.alone for part in parts if part.alone), None),
        )

    def _selected(self, output: OutputPlan, wanted: Captions) -> Iterator[OutputCaptions]:
        """The formats that take every track that the selectors give."""
        if formats := [each for each in wanted.outputs if not each.track]:
            tracks, warnings = self._gatherer.gather(wanted, output.cuts)
            yield OutputCaptions(warnings=tuple(warnings))
            same_tracks = identity(wanted, output.cuts)
            for each in formats:
                for layout in self._layouts(output, each):
                    yield self._format(output, each, layout, tracks, same_tracks)

    def _named(self, output: OutputPlan, wanted: Captions) -> Iterator[OutputCaptions]:
        closed = []
        for each in wanted.outputs:
            if not each.track:
                continue
            track, warnings = self._gatherer.named(each.track, output.cuts)
            yield OutputCaptions(warnings=tuple(warnings))
            if each.format == "cea-708":
                closed.append((track, Slot(each.channel, each.service)))
            else:
                yield (self._beside if output.encodes else self._alone)(output, each, track)
        if output.video and closed:
            video = self._plan.video[output.video]
            yield self._made.get(
                (tuple(closed), video.rate, video.frames),
                lambda: self._keep(embedding.in_slots(closed, video)),
            )
        if (name := output.video) and (style := wanted.burned):
            yield self._made.get(name, lambda: self._burn(name, style, output.cuts))

    def _beside(
        self, output: OutputPlan, wanted: CaptionOutput, track: CaptionTrack
    ) -> OutputCaptions:
        video = self._plan.video.get(output.video or "")
        key = wanted.name.format(**name_fields(video, [self._plan.audio[a] for a in output.audio]))
        content, warnings = caption_document(track, track.cues, wanted)
        artifact = Artifact(key, self._save(content), KINDS[wanted.format][1], "caption")
        return OutputCaptions((Sidecar(artifact, wanted.destination),), (), tuple(warnings))

    def _alone(
        self, output: OutputPlan, wanted: CaptionOutput, track: CaptionTrack
    ) -> OutputCaptions:
        specs = self._spec.outputs
        peers = [
            each
            for each in self._plan.outputs
            if specs[each.index].group == specs[output.index].group and (each.video or each.audio)
        ]
        peer = min(peers, key=lambda each: not each.video, default=None)
        video = self._plan.video[peer.video] if peer and peer.video else None
        rendition, warnings = text_rendition(track, wanted, output, peer, video, self._save)
        return OutputCaptions(warnings=tuple(warnings), alone=rendition)

    def _burn(self, encode: str, style: BurnIn, cuts: Sequence[Cut]) -> OutputCaptions:
        track, warnings = self._gatherer.named(style.track, cuts)
        warnings += self._burn_ins.make(encode, track, style, self._plan.video[encode], cuts)
        return OutputCaptions(warnings=tuple(warnings))

    @cached_property
    def _burn_ins(self) -> "BurnInMaker":
        from reelastic.engine.burn_in import BurnInMaker  # fontTools is slow to load

        return BurnInMaker(self._folder / BURN_IN, self._font_folders, self._gatherer.file)

    def _layouts(self, output: OutputPlan, wanted: CaptionOutput) -> list[Layout]:
        """An MPD cannot name an HLS playlist, so an output that is in both has a file as well."""
        formats = {each.format for each in self._spec.manifests if output.index in each.outputs}
        both = wanted.format == "webvtt" and formats >= {"hls", "dash"}
        return [layout_of(output), "whole"] if both else [layout_of(output)]

    def _format(
        self,
        output: OutputPlan,
        wanted: CaptionOutput,
        layout: Layout,
        tracks: Sequence[CaptionTrack],
        same_tracks: bytes,
    ) -> OutputCaptions:
        assert output.video, "audio-only outputs are refused captions"
        video = self._plan.video[output.video]
        if wanted.format == "mov-text":
            return self._made.get(same_tracks, lambda: self._keep(embedding.mov_text(tracks)))
        if wanted.format == "cea-708":
            listed = any(output.index in each.outputs for each in self._spec.manifests)
            return self._made.get(
                (same_tracks, video.rate, video.frames, listed),
                lambda: self._keep(embedding.cea708(tracks, video, listed)),
            )
        # Members of a playlist share the first one's files, even if their frame rates differ.
        segments = (
            None if layout == "whole" else output.streaming and output.streaming.segment_duration
        )
        return self._made.get(
            (same_tracks, wanted, layout, segments),
            lambda: self._write(layout, wanted, tracks, _bounds(video)),
        )

    def _keep(self, made: embedding.Embedding) -> OutputCaptions:
        path = self._save(dumps(made.captions))
        return OutputCaptions((), tuple(made.renditions), tuple(made.warnings), path)

    def _write(
        self,
        layout: Layout,
        wanted: CaptionOutput,
        tracks: Sequence[CaptionTrack],
        bounds: Sequence[Fraction],
    ) -> OutputCaptions:
        sidecars, renditions, warnings = [], [], []
        for track in tracks:
            files = Sidecars(track, wanted.format, wanted.name)
            for file in files.files(layout, bounds):
                self._claim(wanted.destination.bucket, file.key)
                artifact = Artifact(
                    file.key, self._save(file.content), file.content_type, file.role
                )
                sidecars.append(Sidecar(artifact, wanted.destination))
            renditions += [files.rendition] if files.rendition else []
            warnings += files.warnings
        return OutputCaptions(tuple(sidecars), tuple(renditions), tuple(warnings))

    def _claim(self, bucket: str, key: str) -> None:
        if (bucket, key) in self._keys:
            cause = "This job makes different captions of that name; give each its own pattern."
            raise JobError(Fault.EXISTS, cause, bucket=bucket, key=key)
        self._keys.add((bucket, key))

    def _save(self, content: bytes) -> str:
        path = f"{_FOLDER}/{next(self._numbers)}"
        (self._folder / path).write_bytes(content)
        return path


def _bounds(video: VideoEncode) -> list[Fraction]:
    """Where the video's segments start, and its end. Smooth Streaming has one for each GOP."""
    starts = video.segment_starts() if video.segment_duration else video.gop_starts()
    return [frame / video.rate for frame in (*starts, video.frames)]
