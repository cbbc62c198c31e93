"""Turns the encoded pieces into one output's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reelastic.engine import work
from reelastic.engine.captioning import JobCaptions
from reelastic.engine.failures import need
from reelastic.engine.inputs import Inputs
from reelastic.engine.narrowing import encodes_of, first_failure
from reelastic.engine.parcels import Parcel, wrap
from reelastic.engine.protection import content_key, protecting_playlist
from reelastic.engine.run import Run
from reelastic.frontends.elastictranscoder.wire.job import JobOutput
from reelastic.packaging.members import Member
from reelastic.packaging.outputs import package_output
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import TaskResult


@dataclass(frozen=True)
class Assembled:
    member: Member  # as playlists list it
    media: list[Parcel]
    parcels: list[Parcel]  # the media, and all that goes with it
    warnings: list[JobWarning]


@dataclass(frozen=True)
class Assembly:
    run: Run
    plan: Plan
    inputs: Inputs
    results: Sequence[TaskResult]  # their paths are relative to `folder`
    captions: JobCaptions
    folder: Path

    def assemble(self, output: OutputPlan) -> Assembled:
        run, folder = self.run, self.folder
        request, content = run.order.job.outputs[output.index], run.order.pipeline.content_config
        need(first_failure(output, self.results))
        captions = need(self.captions.by_output.get(output.index))
        embedded = captions.embedded(self.captions.folder) if captions else EmbeddedCaptions()
        seconds = float(output.cuts[-1].end)
        rendition = run.chore(
            seconds, work.assemble, self.plan, output, self.results, folder, embedded
        )
        rendition = self._with_album_art(rendition, request)

        playlist = protecting_playlist(run.order.job, request)
        protection = (playlist, content_key(run.keys, playlist)) if playlist else None
        rendition, artifacts = package_output(rendition, folder, protection)
        parcels = [wrap(run, content, file, folder, request.encryption) for file in artifacts]
        media = [p for p, file in zip(parcels, artifacts, strict=True) if file.role == "media"]
        parcels += self._stills(output, request, seconds)
        for sidecar in captions.sidecars if captions else ():
            file = sidecar.artifact
            parcels.append(wrap(run, content, file, self.captions.folder, sidecar.encryption))

        warnings = [
            *output.warnings,
            *(w for n in encodes_of(output) for r in self.results for w in r.warnings.get(n, ())),
            *(JobWarning(WarningKind.CAPTIONS, w) for w in (captions.warnings if captions else ())),
            *rendition.warnings,
        ]
        member = Member(rendition, captions.renditions if captions else ())
        return Assembled(member, media, parcels, list(dict.fromkeys(filter(None, warnings))))

    def _with_album_art(self, rendition: Rendition, request: JobOutput) -> Rendition:
        art = request.album_art
        if not art or art.artwork is None:
            return rendition
        first = self.inputs.source(self.run.order.job.inputs[0])
        images = {artwork.input_key: self.inputs.source(artwork) for artwork in art.artwork}
        seconds = float(rendition.duration)
        return self.run.chore(
            seconds, work.add_album_art, rendition, art, first, images, self.folder
        )

    def _stills(self, output: OutputPlan, request: JobOutput, seconds: float) -> list[Parcel]:
        if not output.stills:
            return []
        run, folder = self.run, self.folder
        files = run.chore(seconds, work.finish_stills, self.plan, output, self.results, folder)
        config = run.order.pipeline.thumbnail_config
        return [wrap(run, config, file, folder, request.thumbnail_encryption) for file in files]
