"""What runs in media processes. Importing inside each function keeps PyAV out of the parent."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from reelastic.frontends.elastictranscoder.wire.job import JobAlbumArt, JobInput
from reelastic.settings import Settings
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.facts import InputOverrides, MediaFacts, Size
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.sources import Source, Sources
from reelastic.spec.tasks import Artifact, TaskResult
from reelastic.spec.times import parse_rate


def probe(source: Source, request: JobInput, settings: Settings, copy: bool) -> MediaFacts:
    from reelastic.media.probe import probe

    def given(value: str | None) -> str | None:
        return None if value == "auto" else value

    rate, shape = given(request.frame_rate), given(request.aspect_ratio)
    overrides = InputOverrides(
        given(request.container),
        parse_rate(rate) if rate else None,
        Fraction(shape.replace(":", "/")) if shape else None,
        {"true": True, "false": False}.get(request.interlaced or ""),
    )
    return probe(source, overrides, settings, copy)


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
