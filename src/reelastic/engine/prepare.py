"""The first stages: probe, analyse and plan. They find out all that can fail before encoding."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from reelastic.engine.audio import LEAST_BYTE_RATE, probe_audio_files, with_gains
from reelastic.engine.captions import captions_end, job_captions
from reelastic.engine.context import AT_ONCE, Inputs, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.receipts import find_published, published_keys
from reelastic.engine.sandbox import calls
from reelastic.engine.uploads import (
    Owner,
    PendingUpload,
    check_inputs_are_kept,
    conflicts,
    pending_upload,
)
from reelastic.packaging.names import first_keys
from reelastic.plan.audio import audio_selectors
from reelastic.plan.build import pruned
from reelastic.spec.drm import SampleEncryption
from reelastic.spec.facts import BT709, Colour, Headers, MediaFacts, Rect, Size, VideoFacts
from reelastic.spec.failures import Failure, Fault, JobError, need
from reelastic.spec.job import JobSpec, OutputSpec, PlayReady
from reelastic.spec.locations import DataKey, Destination, Location
from reelastic.spec.plan import Analysis, OutputPlan, Plan
from reelastic.spec.quality import fitted_indexes
from reelastic.spec.result import InputResult, JobResult
from reelastic.spec.tasks import Artifact, Encoded, first_failure
from reelastic.spec.values import Value, find, mapped
from reelastic.storage.buckets import email_grantee_problem

_PLAYREADY_IV_BYTES = 8
_EXCERPT_SECONDS = 15  # the most that fitting a ladder decodes


class Prepared(Value, frozen=True):
    """It is stored, so that a resumed job never plans again. It holds no plain key."""

    spec: JobSpec  # with the rungs that were fitted, and the keys that were generated
    result: JobResult  # as far as it is known
    failures: dict[int, Failure]  # outputs that are already lost, by index
    plan: Plan | None = None  # for the others, if there are any
    versions: dict[str, str] = {}  # of the files that were probed, by path

    @property
    def weights(self) -> list[float]:
        """Each task's share of the work."""
        return [task.weight for task in self.plan.tasks] if self.plan else []

    def is_hopeless(self, encoded: Sequence[Encoded]) -> bool:
        """Whether these tasks have failed every output, so that the others need not run."""
        results = [task.result for task in encoded]
        enough = any if self.spec.atomic else all
        return not self.plan or enough(first_failure(o, results) for o in self.plan.outputs)


class Preparation:
    """Keeps what it has learnt, so that a job that fails still shows it."""

    def __init__(self, job: JobContext) -> None:
        self._job = job
        self._inputs = Inputs(job)
        self._result = JobResult()
        self._failures: dict[int, Failure] = {}

    def prepare(self) -> Prepared:
        plan = attempt(self._plan)
        spec, versions = self._job.spec, self._inputs.versions
        if spec.atomic and self._failures:
            plan = self._failures[min(self._failures)]
        if isinstance(plan, Failure):
            everything = dict.fromkeys(range(len(spec.outputs)), plan)
            return Prepared(spec, self._result, everything | self._failures, None, versions)
        return Prepared(spec, self._result, self._failures, plan, versions)

    def _plan(self) -> Plan | None:
        job = self._job
        facts = self._probe()
        if any(output.ladder for output in job.spec.outputs):
            self._fit_ladders(facts)
        if job.spec.encrypted:
            self._make_keys()
        analysis = self._analyse(facts)
        whole = job.call(0, calls.make_plan, job.spec, facts, analysis, job.limits)
        self._lose(whole.failures)
        plan = pruned(whole, self._failures)
        if plan:
            self._check_outputs(plan)
            plan = pruned(plan, self._failures)
        if plan:
            captions = job_captions(job, plan, self._inputs).by_output
            self._lose({i: c for i, c in captions.items() if isinstance(c, Failure)})
            plan = pruned(plan, self._failures)
        if plan and any(output.key_server for output in job.spec.outputs):
            from reelastic.engine.drm import with_served_keys  # slow to load

            job.spec = with_served_keys(job, plan)
        return plan

    def _lose(self, failures: Mapping[int, Failure]) -> None:
        self._failures = {**failures, **self._failures}

    def _probe(self) -> list[MediaFacts]:
        job, inputs = self._job, self._job.spec.inputs
        files = [each.location for each in inputs if each.location]
        sizes = dict(zip(files, self._inputs.check_media(files), strict=True))

        tracks = (each for output in job.spec.outputs for each in (output.video, *output.audio))
        copy = job.spec.copy or any(track and track.passthrough for track in tracks)

        def probe(number: int) -> MediaFacts:
            given = inputs[number]
            if not given.location:
                return self._black(number)
            source, overrides = self._inputs.media(given), given.overrides
            own = [each for each in audio_selectors(job.spec, number) if not each.file]
            longest = min(sizes[given.location] / LEAST_BYTE_RATE, job.settings.max_input_seconds)
            return job.call(longest / 100, calls.probe, source, overrides, job.limits, copy, own)

        found = job.each(lambda number: attempt(probe, number), range(len(inputs)))
        results = list(map(_input_result, found))
        if job.spec.list_tracks:
            results = job.each(lambda n: self._with_tracks(n, results[n]), range(len(inputs)))
        self._result = replace(self._result, inputs=tuple(results))
        return [
            need(_with_hints(facts, given.location, len(inputs)))
            for given, facts in zip(inputs, found, strict=True)
        ]

    def _black(self, number: int) -> MediaFacts:
        """It is read as a still image that stays."""
        given = self._job.spec.inputs[number]
        assert given.black
        size, rate = given.black.size, given.black.rate
        whole = Rect(0, 0, size.width, size.height)
        video = VideoFacts(
            index=0,
            codec="rawvideo",
            coded=size,
            visible=whole,
            colour=Colour(BT709, BT709, BT709),
            still=True,
            rate=rate,
            end=given.black.duration or self._length_of_files(number),
            bit_rate=0,
        )
        if video.end <= 0:
            cause = f"Input #{number + 1} has no file, and no audio or captions give it a length."
            raise JobError(Fault.INVALID, cause)
        return MediaFacts(container="yuv4mpegpipe", size=0, video=video)

    def _length_of_files(self, number: int) -> Fraction:
        """Of the audio that goes with an input, or else of its captions."""
        job, given = self._job, self._job.spec.inputs[number]
        ends = [
            track.end + selector.offset
            for selector in audio_selectors(job.spec, number)
            if (file := selector.file)
            for tracks in selector.select(need(self._audio_files[file.path]), file.address)
            for track in tracks
        ]
        for each in () if ends else given.captions.named:
            if each.file:
                source = self._inputs.check(each.file.location, "captions")
                ends.append(job.call(0, captions_end, each.file, source, each.scc_rate))
        return max(ends, default=Fraction(0))

    @cached_property
    def _audio_files(self) -> dict[str, MediaFacts | Failure]:
        return probe_audio_files(self._job, self._inputs)

    def _with_tracks(self, number: int, result: InputResult | None) -> InputResult | None:
        if not (file := self._job.spec.inputs[number].location):
            return result
        source = self._inputs.source(file)
        headers = attempt(lambda: self._job.call(0, calls.read_headers, source)) if result else None
        return (
            replace(result, tracks=headers.tracks)
            if result and isinstance(headers, Headers)
            else result
        )

    def _fit_ladders(self, facts: Sequence[MediaFacts]) -> None:
        """From here on each rung is an output like any other."""
        job = self._job
        sources = list(map(self._inputs.media, job.spec.inputs))
        seconds = min(float(sum(each.duration for each in facts)), _EXCERPT_SECONDS)
        folder = job.scratch.folder(job.spec)
        found = job.call(seconds, calls.fit_ladders, job.spec, facts, sources, job.limits, folder)
        ladders = {index: rungs for index, rungs in found.items() if isinstance(rungs, tuple)}
        for index, failure in found.items():
            if isinstance(failure, Failure):
                self._lose({fitted_indexes(ladders, index).start: failure})
        job.spec = job.spec.fitted(ladders)
        self._result = replace(self._result, ladders=ladders)

    def _analyse(self, facts: Sequence[MediaFacts]) -> Analysis:
        """Decodes what the plan depends on, each thing once for all outputs."""
        job = self._job

        def measure(image: Location) -> Size:
            source = self._inputs.check(image, "overlay")
            return job.call(0, calls.probe_watermark, source, job.limits, image.bucket, image.key)

        images = job.spec.overlay_images
        sizes = job.each(lambda image: attempt(measure, image), list(images.values()))
        analysis = Analysis(dict(zip(images, sizes, strict=True)), audio_files=self._audio_files)
        return with_gains(job, self._inputs, facts, analysis)

    def _make_keys(self) -> None:
        job, outputs = self._job, list(self._job.spec.outputs)
        job.keys.generated |= published_keys(find_published(job))  # of a job that runs again
        for index, output in enumerate(outputs):
            if isinstance(keyed := attempt(self._with_keys, output), Failure):
                self._lose({index: keyed})
            else:
                outputs[index] = keyed
        job.spec = replace(job.spec, outputs=tuple(outputs))
        self._result = replace(self._result, keys=dict(job.keys.generated))

    def _with_keys(self, output: OutputSpec) -> OutputSpec:
        """Generates the keys that it leaves out, and tries them all."""
        from reelastic.packaging import shaka
        from reelastic.packaging.outputs import check_key

        keys = self._job.keys
        if isinstance(drm := output.protection, PlayReady):
            drm = replace(drm, key=keys.completed(drm.key, _PLAYREADY_IV_BYTES))
            output = replace(output, protection=drm)
        output = cast(OutputSpec, mapped(output, DataKey, keys.completed))
        for destination in find(output, Destination):
            self._job.cipher(destination.encryption)
        if isinstance(drm, SampleEncryption) and not shaka.is_installed():
            raise JobError(Fault.ENCRYPTION_FAILED, shaka.NOT_INSTALLED)
        if output.protection and not output.key_server:
            check_key(output.protection, keys.unwrap(output.protection.key))
        return output

    def _check_outputs(self, plan: Plan) -> None:
        """Publishing checks every file again; this spares the encoding for plain mistakes."""
        job, uploads = self._job, {}

        def check(output: OutputPlan) -> None:
            album_art = job.spec.outputs[output.index].album_art
            for artwork in album_art.artwork if album_art else ():
                self._inputs.check(artwork.image, "artwork")
            foreseen = list(_foreseen(job, plan, output))
            check_inputs_are_kept(job, foreseen)
            for file in foreseen:
                bucket, key = job.bucket(file.name[0]), file.upload.key
                by_email = any(g.grantee_type == "emailAddress" for g in file.upload.grants)
                if by_email and (problem := email_grantee_problem(job.settings)):
                    raise bucket.error(Fault.STORAGE, key, problem)
                if bucket.is_taken(key, job.spec.id) and not job.spec.overwrite:
                    raise bucket.error(Fault.EXISTS, key)
            uploads[Owner("output", output.index)] = foreseen

        outcomes = job.each(lambda output: attempt(check, output), plan.outputs, AT_ONCE)
        self._lose({o.index: bad for o, bad in zip(plan.outputs, outcomes, strict=True) if bad})
        clashing = conflicts(dict(sorted(uploads.items())))
        self._lose({owner.number: failure for owner, failure in clashing.items()})


def _input_result(facts: MediaFacts | Failure) -> InputResult | None:
    if isinstance(facts, Failure):
        return None
    video = facts.video
    return InputResult(
        file_size=facts.size,
        duration=facts.duration,
        size=video.visible.size if video else None,
        frame_rate=video.rate if video else None,
    )


def _with_hints(
    facts: MediaFacts | Failure, given: Location | None, count: int
) -> MediaFacts | Failure:
    if not (given and isinstance(facts, Failure)):
        return facts
    if count > 1:
        facts = facts.adding(f"The input at fault is {given.key}.")
    if facts.kind == Fault.UNRECOGNISED and given.key.lower().endswith((".m3u8", ".mpd")):
        facts = facts.adding("Playlists are not read; give the media as one file.")
    if facts.kind == Fault.UNRECOGNISED and given.encryption and given.encryption.key:
        facts = facts.adding("A wrong key or initialization vector also gives this.")
    return facts


def _foreseen(job: JobContext, plan: Plan, output: OutputPlan) -> Iterator[PendingUpload]:
    """An output's first files. They do not exist yet: their paths only tell which are equal."""
    spec = job.spec.outputs[output.index]
    for number, key in enumerate(() if spec.capture else first_keys(output)):
        artifact = Artifact(key, f"{output.index}-{number}", "", "playlist" if number else "media")
        yield pending_upload(job, spec.destination, artifact, Path())
    for files in output.stills:
        encode = plan.stills[files.encode]
        for count in (1, 2) if encode.kind == "thumbnails" and encode.count > 1 else (1,):
            artifact = Artifact(files.key(count), f"{files.encode}-{count}", "", "thumbnail")
            yield pending_upload(job, spec.still_destination or spec.destination, artifact, Path())
