"""The last stages: verify and mux each output, write the manifests, publish, and report."""

import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from msgspec.structs import replace

from reelastic.engine import encode
from reelastic.engine.audio import loudness_logs
from reelastic.engine.captions import JobCaptions, job_captions
from reelastic.engine.context import Inputs, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.prepare import Prepared
from reelastic.engine.publish import Publication, Reservations
from reelastic.engine.receipts import Receipt
from reelastic.engine.sandbox import calls
from reelastic.engine.uploads import (
    Name,
    Owner,
    PendingUpload,
    check_inputs_are_kept,
    pending_upload,
)
from reelastic.packaging import names
from reelastic.packaging.members import hls_peers
from reelastic.packaging.outputs import captured, image_tracks, package_output, package_playlists
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.drm import SampleEncryption
from reelastic.spec.failures import Failure, JobWarning, WarningKind, need
from reelastic.spec.job import JobSpec, ManifestSpec, OutputSpec
from reelastic.spec.locations import DataKey
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.result import JobResult, ManifestResult, OutputResult, StoredFile
from reelastic.spec.tasks import Encoded, TaskResult, first_failure, loss_warnings, video_scores
from reelastic.spec.values import find, mapped

log = logging.getLogger(__name__)


def finish(
    job: JobContext, prepared: Prepared, encoded: Sequence[Encoded], reservations: Reservations
) -> JobResult:
    plan = prepared.plan
    publication = Publication(job, plan, reservations)
    # What is still to be published must fit the keys of what is.
    job.spec = mapped(job.spec, DataKey, lambda key: publication.keys.get(key.name, key))
    outputs = [Owner("output", index) for index in range(len(job.spec.outputs))]
    failures = {outputs[index]: failure for index, failure in prepared.failures.items()}
    uploads: dict[Owner, list[PendingUpload]] = {}
    packager = None
    if plan and not publication.is_finished:
        made = attempt(_packager, job, prepared, plan, encoded)
        if isinstance(made, Failure):
            failures = dict.fromkeys(outputs, made) | failures
        else:
            packager = made
            packager.package()
            uploads, failures = packager.uploads, failures | packager.failures
    if not publication.is_finished:
        # A changed input is the true cause of whatever else it led to.
        changed = Inputs(job, prepared.versions).incomplete(plan.inputs if plan else ())
        failures |= {outputs[index]: failure for index, failure in changed.items()}

    def receipt(owner: Owner, sizes: Mapping[Name, int]) -> Receipt:
        assert packager, "only what was packaged is published"
        return replace(packager.receipt(owner, sizes), inputs=prepared.result.inputs)

    folder = packager.folder if packager else Path()
    return _result(job.spec, prepared, publication.publish(uploads, failures, folder, receipt))


def _result(
    spec: JobSpec, prepared: Prepared, parts: Mapping[Owner, Receipt | Failure]
) -> JobResult:
    outputs: dict[int, OutputResult | Failure] = {}
    manifests: dict[int, ManifestResult | Failure] = {}
    result = prepared.result
    for owner in sorted(parts, key=lambda owner: (owner.kind == "manifest", owner.number)):
        if isinstance(part := parts[owner], Failure):
            (outputs if owner.kind == "output" else manifests)[owner.number] = part
            continue
        if part.output:
            outputs[owner.number] = part.output
        elif part.manifest:
            manifests[owner.number] = part.manifest
        result = replace(
            result,
            inputs=part.inputs or result.inputs,
            keys=result.keys | {key.name: key for key in part.keys},
            files=result.files + part.files,
        )
    return result.concluded(spec, [outputs[n] for n in range(len(spec.outputs))], manifests)


def _packager(
    job: JobContext, prepared: Prepared, plan: Plan, encoded: Sequence[Encoded]
) -> "Packager":
    inputs = Inputs(job, prepared.versions)
    hopeless = prepared.is_hopeless(encoded)
    for output in plan.outputs if job.spec.atomic else ():
        need(first_failure(output, [task.result for task in encoded]))

    def pieces(index: int) -> TaskResult:
        task = encoded[index]
        if not hopeless and not encode.receive(job, task):
            log.warning("The pieces of task %d are lost; encoding them again", index)
            task = encode.encode(job, plan, inputs, index, lambda fraction: None)
        return encode.moved(task.result, "..")

    results = job.each(pieces, range(len(encoded)))
    captions = job_captions(job, plan, inputs)
    folder = job.scratch.new_attempt(job.spec)
    return Packager(job, plan, inputs, results, captions, folder, prepared.result.keys.keys())


@dataclass
class Packager:
    """Turns the encoded pieces into the files of each output and manifest."""

    job: JobContext
    plan: Plan
    inputs: Inputs
    results: Sequence[TaskResult]  # their paths are relative to `folder`
    captions: JobCaptions
    folder: Path
    generated_keys: Set[str]  # their names

    def __post_init__(self) -> None:
        self.uploads: dict[Owner, list[PendingUpload]] = {}
        self.failures: dict[Owner, Failure] = {}
        self._renditions: dict[int, Rendition] = {}

    def package(self) -> None:
        outputs = self.plan.outputs
        made = self.job.each(lambda output: attempt(self._output, output), outputs)
        peers = hls_peers(self.job.spec.manifests)
        for output, files in zip(outputs, made, strict=True):
            if not isinstance(files, Failure):
                files = attempt(self._with_playlists, output.index, files, peers.get(output.index))
            self._keep(Owner("output", output.index), files)
        for index, manifest in enumerate(self.job.spec.manifests):
            if all(Owner("output", number) in self.uploads for number in manifest.outputs):
                self._keep(Owner("manifest", index), attempt(self._manifest, manifest))

    def receipt(self, owner: Owner, sizes: Mapping[Name, int]) -> Receipt:
        files = tuple(_stored_files(self.job, owner, self.uploads[owner]))
        if owner.kind == "manifest":
            opened = ManifestResult(key=files[-1].key, content_type=files[-1].content_type)
            return Receipt(manifest=opened, files=files)
        used = find(self.job.spec.outputs[owner.number], DataKey)
        keys = tuple(dict.fromkeys(key for key in used if key.name in self.generated_keys))
        return Receipt(output=self._result(owner.number, sizes), files=files, keys=keys)

    def _result(self, index: int, sizes: Mapping[Name, int]) -> OutputResult:
        rendition, files = self._renditions[index], self.uploads[Owner("output", index)]
        output = next(each for each in self.plan.outputs if each.index == index)
        video, playlist = rendition.video, names.media_playlist_key(rendition)
        counted = "thumbnail" if self.job.spec.outputs[index].capture else "media"
        return OutputResult(
            warnings=rendition.warnings,
            key=playlist or names.media_key(rendition),
            content_type=names.HLS_TYPE if playlist else names.content_type(rendition),
            file_size=sum(sizes[file.name] for file in files if file.artifact.role == counted),
            duration=rendition.duration if output.encodes else Fraction(0),  # of captions alone
            size=video.size if video else None,
            frame_rate=video.rate if video else None,
            video_bit_rate=video.bit_rate or rendition.bit_rate if video else 0,
            vmaf=video_scores(output, self.results),
            colour_conversion=output.colour_conversion,
            padding=output.padding,
        )

    def _keep(self, owner: Owner, files: list[PendingUpload] | Failure) -> None:
        failure = (
            files if isinstance(files, Failure) else attempt(check_inputs_are_kept, self.job, files)
        )
        if failure:
            self.failures[owner] = failure
        else:
            self.uploads[owner] = need(files)

    def _with_playlists(
        self, index: int, files: list[PendingUpload], peers: Set[int] | None
    ) -> list[PendingUpload]:
        """They come after all muxing, since a stream's playlists share one target duration."""
        others = [self._renditions[peer] for peer in peers or () if peer in self._renditions]
        others = [each for each in others if not each.text]  # subtitles may have their own
        playlists = package_playlists(self._renditions[index], others, self.folder)
        destination = self.job.spec.outputs[index].destination
        return [*files, *(pending_upload(self.job, destination, p, self.folder) for p in playlists)]

    def _output(self, output: OutputPlan) -> list[PendingUpload]:
        job, folder, spec = self.job, self.folder, self.job.spec.outputs[output.index]
        need(first_failure(output, self.results))
        losses = loss_warnings(output, self.results)
        captions = need(self.captions.by_output.get(output.index))
        embedded = captions.embedded(self.captions.folder) if captions else EmbeddedCaptions()
        seconds = float(output.cuts[-1].end)
        home = folder
        if captions and captions.alone:
            rendition, home = captions.alone, self.captions.folder
        elif spec.capture:
            rendition = captured(self.plan, output)
        else:
            rendition = job.call(
                seconds, calls.assemble, self.plan, output, self.results, folder, embedded
            )
        rendition = self._with_album_art(rendition, spec)
        protection = None
        if isinstance(drm := spec.protection, SampleEncryption):
            from reelastic.engine.drm import encrypted  # slow to load

            rendition = encrypted(job, self.plan, output, self.results, folder, embedded, rendition)
        elif drm:
            protection = (drm, job.keys.unwrap(drm.key))
        rendition, artifacts = package_output(rendition, folder, protection)
        files = [pending_upload(job, spec.destination, each, home) for each in artifacts]
        logs = loudness_logs(output, self.results)
        files += (pending_upload(job, spec.destination, each, folder) for each in logs)
        if output.stills:
            stills = job.call(seconds, calls.finish_stills, self.plan, output, self.results, folder)
            destination = spec.still_destination or spec.destination
            files += (pending_upload(job, destination, each, folder) for each in stills)
            rendition = replace(rendition, images=image_tracks(self.plan, output, stills, folder))
        for sidecar in captions.sidecars if captions else ():
            files.append(
                pending_upload(job, sidecar.destination, sidecar.artifact, self.captions.folder)
            )
        warnings = [
            *output.warnings,
            *losses,
            *(w for n in output.encodes for r in self.results for w in r.warnings.get(n, ())),
            *(JobWarning(WarningKind.CAPTIONS, w) for w in (captions.warnings if captions else ())),
            *rendition.warnings,
        ]
        self._renditions[output.index] = replace(
            rendition,
            captions=captions.renditions if captions else (),
            warnings=tuple(dict.fromkeys(warnings)),
        )
        return files

    def _with_album_art(self, rendition: Rendition, spec: OutputSpec) -> Rendition:
        if not (art := spec.album_art):
            return rendition
        first = self.inputs.media(self.job.spec.inputs[0])
        images = {each.image.path: self.inputs.source(each.image) for each in art.artwork}
        seconds = float(rendition.duration)
        return self.job.call(
            seconds, calls.add_album_art, rendition, art, first, images, self.folder
        )

    def _manifest(self, manifest: ManifestSpec) -> list[PendingUpload]:
        from reelastic.packaging.manifests import package_manifest  # most jobs have none

        renditions = [self._renditions[number] for number in manifest.outputs]
        protection = self.job.spec.outputs[manifest.outputs[0]].protection
        files = package_manifest(manifest, renditions, protection, self.folder)
        return [pending_upload(self.job, manifest.destination, each, self.folder) for each in files]


def _stored_files(
    job: JobContext, owner: Owner, files: Sequence[PendingUpload]
) -> Iterator[StoredFile]:
    protected = owner.kind == "output" and job.spec.outputs[owner.number].protection is not None
    for file in files:
        made = file.artifact
        encrypted = file.cipher is not None or (protected and made.role == "media")
        yield StoredFile(
            file.name[0], made.key, made.content_type, made.role, owner.number, encrypted, made.time
        )
