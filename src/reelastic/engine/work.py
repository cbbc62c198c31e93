"""What runs in media processes. Importing inside each function keeps PyAV out of the parent."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from reelastic.model.captions import EmbeddedCaptions
from reelastic.model.facts import MediaFacts, Size
from reelastic.model.job import JobAlbumArt, JobInput
from reelastic.model.plan import OutputPlan, Plan
from reelastic.model.rendition import Rendition
from reelastic.model.results import Artifact, TaskResult
from reelastic.model.sources import Source, Sources
from reelastic.settings import Settings


def probe(source: Source, request: JobInput, settings: Settings, copy: bool) -> MediaFacts:
    from reelastic.media.probe import probe

    return probe(source, request, settings, copy)


def probe_watermark(source: Source, settings: Settings, bucket: str, key: str) -> Size:
    from reelastic.media.images import probe_watermark

    return probe_watermark(source, settings, bucket, key)


def encode(plan: Plan, index: int, sources: Sources, folder: Path, threads: int) -> TaskResult:
    from reelastic.engine.child import report
    from reelastic.media.encode import run_task

    return run_task(plan, index, sources, folder, threads, report)


def assemble(
    plan: Plan,
    output: OutputPlan,
    results: Sequence[TaskResult],
    folder: Path,
    captions: EmbeddedCaptions,
) -> Rendition:
    from reelastic.media.mux.assemble import assemble

    return assemble(plan, output, results, folder, captions)


def finish_stills(
    plan: Plan, output: OutputPlan, results: Sequence[TaskResult], folder: Path
) -> list[Artifact]:
    from reelastic.media.stills import finish_stills

    return finish_stills(plan, output, results, folder)


def add_album_art(
    rendition: Rendition,
    request: JobAlbumArt,
    first_input: Source,
    images: Mapping[str, Source],
    folder: Path,
) -> Rendition:
    from reelastic.media.artwork import add_album_art
    from reelastic.plan.geometry import fit

    return add_album_art(rendition, request, first_input, images, folder, fit)
