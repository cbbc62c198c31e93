"""The last stage: assembles and publishes the outputs, and says how each part ended."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from reelastic.engine import encoding
from reelastic.engine.assembling import Assembled, Assembly
from reelastic.engine.captioning import job_captions
from reelastic.engine.exchange import receive
from reelastic.engine.failures import attempt
from reelastic.engine.inputs import Inputs
from reelastic.engine.names import Name, Names
from reelastic.engine.parcels import Owner, Parcel, wrap
from reelastic.engine.publishing import Publication
from reelastic.engine.records import Encoded, Prepared
from reelastic.engine.run import Run
from reelastic.frontends.elastictranscoder.rules import status
from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput, Playlist
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan
from reelastic.spec.tasks import TaskResult
from reelastic.spec.times import format_rate, nearest, now_millis

log = logging.getLogger(__name__)


def finish(run: Run, prepared: Prepared, encoded: Sequence[Encoded], names: Names) -> Job:
    job, plan = prepared.job, prepared.plan
    failures = {Owner("output", index): failure for index, failure in prepared.failures.items()}
    outputs = list(job.outputs)
    if plan:
        folder, outcomes = _assemble(run, prepared, plan, encoded)
        made = {i: outcome for i, outcome in outcomes.items() if isinstance(outcome, Assembled)}
        parts: dict[Owner, Sequence[Parcel] | Failure] = {
            Owner("output", index): outcome if isinstance(outcome, Failure) else outcome.parcels
            for index, outcome in outcomes.items()
        }
        by_key = {job.outputs[index].key: output for index, output in made.items()}
        for index, playlist in enumerate(job.playlists):
            if all(key in by_key for key in playlist.output_keys):
                parts[Owner("playlist", index)] = attempt(_manifests, run, playlist, by_key, folder)
        parcels = {owner: part for owner, part in parts.items() if not isinstance(part, Failure)}
        publication = Publication(run, parcels, folder, names)
        publication.publish()
        failures |= {owner: part for owner, part in parts.items() if isinstance(part, Failure)}
        failures |= publication.failures
        for output in plan.outputs:
            if Owner("output", index := output.index) not in failures:
                measured = _measured(outputs[index], made[index], publication.sizes)
                outputs[index] = replace(
                    measured, applied_color_space_conversion=output.colour_conversion
                )
    return _concluded(replace(job, outputs=outputs), failures)


def _assemble(
    run: Run, prepared: Prepared, plan: Plan, encoded: Sequence[Encoded]
) -> tuple[Path, dict[int, Assembled | Failure]]:
    inputs = Inputs(run, prepared.versions)
    hopeless = prepared.is_hopeless(encoded)

    def pieces(index: int) -> TaskResult:
        task = encoded[index]
        if not hopeless and not receive(run, task):
            log.warning("The pieces of task %d are lost; encoding them again", index)
            task = encoding.encode(run, plan, inputs, index, lambda fraction: None)
        return encoding.moved(task.result, "..")

    def gather() -> Assembly:
        results = run.each(pieces, range(len(encoded)))
        captions = job_captions(run, plan, inputs)
        folder = run.scratch.new_attempt(run.order.job)
        return Assembly(run, plan, inputs, results, captions, folder)

    indexes = [output.index for output in plan.outputs]
    assembly = attempt(gather)
    if isinstance(assembly, Failure):
        return Path(), dict.fromkeys(indexes, assembly)
    outcomes = run.each(lambda output: attempt(assembly.assemble, output), plan.outputs)
    return assembly.folder, dict(zip(indexes, outcomes, strict=True))


def _manifests(
    run: Run, playlist: Playlist, outputs: Mapping[str, Assembled], folder: Path
) -> list[Parcel]:
    from reelastic.packaging.playlists import package_playlist  # most jobs have no playlist

    members = [outputs[key].member for key in playlist.output_keys]
    files = package_playlist(playlist, run.order.prefix, members, folder)
    return [wrap(run, run.order.pipeline.content_config, file, folder) for file in files]


def _measured(output: JobOutput, made: Assembled, sizes: Mapping[Name, int]) -> JobOutput:
    rendition = made.member.rendition
    video, millis = rendition.video, nearest(rendition.duration * 1000)
    return replace(
        status.completed(output, made.warnings),
        duration=math.ceil(millis / 1000),
        duration_millis=millis,
        file_size=sum(sizes[parcel.name] for parcel in made.media),
        width=video.size.width if video else None,
        height=video.size.height if video else None,
        frame_rate=format_rate(video.rate) if video else None,
    )


def _concluded(job: Job, failures: Mapping[Owner, Failure]) -> Job:
    outputs, playlists = list(job.outputs), list(job.playlists)
    lost = {outputs[owner.number].key for owner in failures if owner.kind == "output"}
    for (kind, index), failure in failures.items():
        if kind == "output":
            outputs[index] = status.failed(outputs[index], failure)
        elif lost.isdisjoint(playlists[index].output_keys):  # otherwise it is 1001
            playlists[index] = status.failed(playlists[index], failure)
    job = replace(job, outputs=outputs, playlists=playlists)
    return status.finish(job, now_millis())
