"""Puts a job's plan together, sharing what its outputs have in common."""

import math
from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from typing import Generic, TypeVar

from msgspec.structs import replace

from reelastic.plan.audio import audio_selectors, normalised, plan_audio, track_warnings, with_role
from reelastic.plan.chunks import make_tasks
from reelastic.plan.copying import can_copy_audio, can_copy_video, passed_through
from reelastic.plan.framing import pictures_of
from reelastic.plan.stills import (
    plan_capture,
    plan_poster,
    plan_sprites,
    plan_thumbnails,
    plan_trick_play,
)
from reelastic.plan.streaming import (
    as_long_as,
    check_mxf_rate,
    name_fields,
    resolved,
    segmented,
    with_time_of_day,
)
from reelastic.plan.timeline import Timeline, check_stitching, make_timeline
from reelastic.plan.video import padding_of, plan_video, sized_overlays
from reelastic.settings import Settings
from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Failure, Fault, JobError, JobWarning, WarningKind
from reelastic.spec.job import JobSpec, OutputSpec
from reelastic.spec.names import fill
from reelastic.spec.plan import Analysis, Cut, OutputPlan, Plan, StillFiles, Task

E = TypeVar("E")

_ONE_TRACK = (
    "aac",
    "ac3",
    "eac3",
    "flac",
    "flv",
    "fmp4",
    "ismv",
    "mp2",
    "mp3",
    "oga",
    "ogg",
    "wav",
)
_NO_AUDIO = JobWarning(WarningKind.NO_AUDIO, "The input has no audio, so the output has none.")
_SILENCE = JobWarning(WarningKind.OTHER, "The input has no audio, so this rendition is silence.")


class _Shared(Generic[E]):
    """Gives equal encodes of one timeline the same name."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._names: dict[tuple[tuple[Cut, ...], E], str] = {}

    def name(self, cuts: tuple[Cut, ...], encode: E) -> str:
        return self._names.setdefault((cuts, encode), f"{self._kind}{len(self._names)}")

    def encodes(self, only: tuple[Cut, ...] | None = None) -> dict[str, E]:
        return {name: e for (cuts, e), name in self._names.items() if only in (None, cuts)}


def make_plan(
    spec: JobSpec, inputs: Sequence[MediaFacts], analysis: Analysis, settings: Settings
) -> Plan:
    """Raises when no output can be made for a reason common to all of them."""
    if not spec.fill_gaps:
        check_stitching(inputs)
    return _Planner(spec, inputs, analysis, settings).plan()


class _Planner:
    def __init__(
        self, spec: JobSpec, inputs: Sequence[MediaFacts], analysis: Analysis, settings: Settings
    ) -> None:
        self._spec, self._inputs, self._analysis, self._settings = spec, inputs, analysis, settings
        self._video = _Shared[VideoEncode]("video")
        self._audio = _Shared[AudioEncode]("audio")
        self._audio_selectors = [audio_selectors(spec, n) for n in range(len(inputs))]
        self._stills = _Shared[StillEncode]("stills")
        self._first_videos: dict[int, VideoEncode] = {}  # by group

    def plan(self) -> Plan:
        outputs, failures = [], {}
        # Video goes first, since audio alone may follow its group's.
        for index, output in sorted(enumerate(self._spec.outputs), key=lambda o: not o[1].video):
            try:
                outputs.append(self._output(index, output))
            except JobError as error:
                failures[index] = error.failure
        outputs.sort(key=lambda output: output.index)
        self._add_poster_and_sprites(outputs)
        timelines = tuple(dict.fromkeys(output.cuts for output in outputs))
        seekable = all(facts.seekable for facts in self._inputs)
        tasks = [
            task
            for number, cuts in enumerate(timelines)
            for task in make_tasks(
                number,
                cuts[-1].end,
                self._video.encodes(cuts),
                self._stills.encodes(cuts),
                [*self._audio.encodes(cuts)],
                self._settings.chunk_seconds if seekable else None,
            )
        ]
        return Plan(
            inputs=tuple(self._inputs),
            audio_files={
                path: f
                for path, f in self._analysis.audio_files.items()
                if isinstance(f, MediaFacts)
            },
            timelines=timelines,
            video=self._video.encodes(),
            audio=self._audio.encodes(),
            stills=self._stills.encodes(),
            tasks=_weighted(tasks),
            outputs=tuple(outputs),
            failures=failures,
        )

    def _output(self, index: int, output: OutputSpec) -> OutputPlan:
        timeline = make_timeline(self._spec, output, self._inputs, self._settings.max_input_seconds)
        video = conversion = thumbnails = captures = None
        if wanted := output.video:
            pictures = pictures_of(timeline, wanted.rotation)
            video, conversion = plan_video(wanted, pictures, timeline, self._analysis.images)
            video = segmented(video, output)
            video = replace(video, captions=output.captions and output.captions.burned)
            self._first_videos.setdefault(output.group, video)
            if wanted.passthrough:
                video = passed_through(video, timeline)
            elif self._spec.copy and can_copy_video(video, timeline):
                video = replace(video, copy=True)
            if output.thumbnails:
                overlays = sized_overlays(wanted, self._analysis.images)
                thumbnails = plan_thumbnails(output.thumbnails, video, pictures, overlays)
        if output.capture:
            captures = plan_capture(output.capture, timeline, self._analysis.images)
        audio, warnings = self._audio_tracks(index, output, timeline)
        streaming = output.streaming and with_role(output.streaming, audio)
        lead = video or (self._first_videos.get(output.group) if streaming else None)
        if lead and output.container_options.match_video_duration:
            audio = as_long_as(lead, audio)
        if video and output.container == "mxf":
            check_mxf_rate(video)
        if video and audio and output.container == "mxf":
            video, audio = _in_whole_frames(video, audio)
        if not (video or audio or captures or output.captions):
            raise JobError(
                Fault.INVALID, "The preset has no video and no audio channels, so it makes nothing."
            )
        audio, about_level = normalised(audio, timeline.cuts, self._analysis)
        warnings += about_level
        for facts, selectors in zip(self._inputs, self._audio_selectors, strict=True):
            warnings += facts.warnings
            warnings += facts.video.warnings if video and facts.video else ()
            warnings += track_warnings(facts, selectors) if audio else ()
        cuts, stills = timeline.cuts, []
        if thumbnails and output.thumbnails:
            size = thumbnails.size
            name = fill(output.thumbnails.name, width=size.width, height=size.height)
            stills.append(StillFiles(self._stills.name(cuts, thumbnails), name))
        names = output.names.filled(**name_fields(video, audio, captures))
        if captures:
            encode = self._stills.name(cuts, captures)
            stills.append(StillFiles(encode, names.media, first_number=names.first_number))
        if video and streaming:
            for sheets in streaming.trick_play:
                encode = self._stills.name(cuts, plan_trick_play(sheets, video))
                stills.append(StillFiles(encode, sheets.name, trick_play=sheets))
        return OutputPlan(
            index=index,
            names=names,
            container=output.container,
            container_options=output.container_options,
            streaming=streaming and with_time_of_day(resolved(streaming, lead), timeline),
            cuts=cuts,
            video=self._video.name(cuts, video) if video else None,
            audio=tuple(self._audio.name(cuts, track) for track in audio),
            stills=tuple(stills),
            colour_conversion=conversion,
            padding=padding_of(timeline) if video else Fraction(0),
            warnings=tuple(dict.fromkeys([*timeline.warnings, *warnings])),
        )

    def _audio_tracks(
        self, index: int, output: OutputSpec, timeline: Timeline
    ) -> tuple[list[AudioEncode], list[JobWarning]]:
        encodes: list[AudioEncode] = []
        warnings: list[JobWarning] = []
        if output.audio and not (self._inputs[0].audio or self._spec.fill_gaps):
            if self._spec.require_audio or not (output.video or self._plays_with_video(index)):
                cause = "Use a preset without audio for this input."
                raise JobError(Fault.NO_TRACK, cause, track="audio")
            if output.video:
                return [], [_NO_AUDIO]
            warnings.append(_SILENCE)
        for audio in output.audio:
            tracks, about = plan_audio(
                audio, output.container, timeline, self._analysis.audio_files
            )
            if self._spec.copy and len(tracks) == 1 and can_copy_audio(tracks[0], timeline):
                tracks = [replace(tracks[0], copy=True)]
            encodes += tracks
            warnings += about
        if output.audio and not (encodes or output.video):
            raise JobError(Fault.NO_TRACK, "Its selector finds no track.", track="audio")
        if sum(each.pick == "all" for each in encodes) > 1 and output.container in _ONE_TRACK:
            cause = f"{output.container} holds one audio track, and {len(encodes)} were selected."
            raise JobError(Fault.INVALID, cause)
        return encodes, warnings

    def _plays_with_video(self, index: int) -> bool:
        listings = (each.outputs for each in self._spec.manifests if index in each.outputs)
        return any(self._spec.outputs[member].video for members in listings for member in members)

    def _add_poster_and_sprites(self, outputs: list[OutputPlan]) -> None:
        """They belong to the job, and are made with its largest video output."""
        encodes, poster, sprites = self._video.encodes(), self._spec.poster, self._spec.sprites
        videos = [(n, encodes[output.video]) for n, output in enumerate(outputs) if output.video]
        if not videos:
            return
        number, video = max(videos, key=lambda each: each[1].size.width * each[1].size.height)
        cuts, stills = outputs[number].cuts, list(outputs[number].stills)
        if poster:
            stills.append(StillFiles(self._stills.name(cuts, plan_poster(video)), poster.name))
        if sprites:
            encode = self._stills.name(cuts, plan_sprites(video, sprites.interval))
            stills.append(StillFiles(encode, sprites.name, sprites.index))
        outputs[number] = replace(outputs[number], stills=tuple(stills))


def _in_whole_frames(
    video: VideoEncode, audio: list[AudioEncode]
) -> tuple[VideoEncode, list[AudioEncode]]:
    """MXF stores each frame with its audio, and drops what one track has more than another."""
    per_frame = audio[0].sample_rate / video.rate
    frames = max(video.frames, math.ceil(audio[0].samples / per_frame))
    if video.copy:  # it cannot grow, so audio that ends within the next frame is cut
        if frames > video.frames + 1:
            cause = "MXF needs audio no longer than video that is copied; give the output a codec."
            raise JobError(Fault.INVALID, cause)
        frames = video.frames
    samples = math.ceil(frames * per_frame)
    return replace(video, frames=frames), [replace(track, samples=samples) for track in audio]


def _weighted(tasks: Sequence[Task]) -> tuple[Task, ...]:
    total = sum(task.cost for task in tasks)
    return tuple(replace(task, weight=task.cost / total) for task in tasks)


def only(task: Task, names: Set[str]) -> Task:
    """The task, with none but these encodes."""
    return replace(
        task,
        video=tuple(span for span in task.video if span.encode in names),
        stills=tuple(span for span in task.stills if span.encode in names),
        audio=tuple(name for name in task.audio if name in names),
    )


def pruned(plan: Plan, failures: Mapping[int, Failure]) -> Plan | None:
    """Without the failed outputs, so that nothing is encoded for them. None if none is left."""
    outputs = tuple(output for output in plan.outputs if output.index not in failures)
    if not outputs:
        return None
    if len(outputs) == len(plan.outputs):
        return plan
    used = {name for output in outputs for name in output.encodes}
    tasks = [task for task in (only(each, used) for each in plan.tasks) if task.encodes]
    return replace(
        plan,
        video={name: encode for name, encode in plan.video.items() if name in used},
        audio={name: encode for name, encode in plan.audio.items() if name in used},
        stills={name: encode for name, encode in plan.stills.items() if name in used},
        tasks=_weighted(tasks),
        outputs=outputs,
        failures=plan.failures | dict(failures),
    )
