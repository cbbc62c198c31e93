"""What runs in media processes. Importing inside each function keeps PyAV out of the parent."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from reelastic.settings import Settings
from reelastic.spec.audio import AudioSelector
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.drm import SampleEncryption
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.facts import Headers, InputOverrides, MediaFacts, Size
from reelastic.spec.failures import Failure
from reelastic.spec.job import AlbumArt, JobSpec
from reelastic.spec.plan import Analysis, Cut, OutputPlan, Plan
from reelastic.spec.quality import Rung
from reelastic.spec.rendition import Rendition
from reelastic.spec.sources import Source, Sources
from reelastic.spec.tasks import Artifact, TaskResult


def probe(
    source: Source,
    overrides: InputOverrides,
    settings: Settings,
    copy: bool,
    selectors: Sequence[AudioSelector] = (),
) -> MediaFacts:
    from reelastic.media.probe import probe

    return probe(source, overrides, settings, copy, selectors)


def find_gains(
    plan: Plan, cuts: Sequence[Cut], encodes: Sequence[AudioEncode], sources: Sources
) -> list[float | None]:
    from reelastic.media.audio.normalising import find_gains

    return find_gains(plan, cuts, encodes, sources)


def fit_ladders(
    spec: JobSpec,
    inputs: Sequence[MediaFacts],
    sources: Sequence[Source],
    settings: Settings,
    folder: Path,
) -> dict[int, tuple[Rung, ...] | Failure]:
    from reelastic.media.video.complexity import measure_complexity
    from reelastic.plan.ladder import fit_ladders

    measure = cache(lambda cuts: measure_complexity(cuts, inputs, sources, folder))
    return fit_ladders(spec, inputs, measure, settings.max_input_seconds)


def read_headers(source: Source) -> Headers:
    from reelastic.media.probing.headers import read_headers

    return read_headers(source)


def make_plan(
    spec: JobSpec, inputs: Sequence[MediaFacts], analysis: Analysis, settings: Settings
) -> Plan:
    from reelastic.plan.build import make_plan

    return make_plan(spec, inputs, analysis, settings)


def probe_watermark(source: Source, settings: Settings, bucket: str, key: str) -> Size:
    from reelastic.media.images import probe_watermark

    return probe_watermark(source, settings, bucket, key)


def encode(plan: Plan, index: int, sources: Sources, folder: Path, threads: int) -> TaskResult:
    from reelastic.engine.sandbox.child import report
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


def encrypt_samples(
    rendition: Rendition,
    mp4: Rendition,
    tracks: int,
    settings: SampleEncryption,
    key: bytes,
    folder: Path,
    memory: int,
) -> Rendition:
    from reelastic.engine.sandbox.child import report
    from reelastic.packaging.drm import encrypt_samples

    return encrypt_samples(rendition, mp4, tracks, settings, key, folder, memory, lambda: report(0))


def finish_stills(
    plan: Plan, output: OutputPlan, results: Sequence[TaskResult], folder: Path
) -> list[Artifact]:
    from reelastic.media.stills import finish_stills

    return finish_stills(plan, output, results, folder)


def add_album_art(
    rendition: Rendition,
    art: AlbumArt,
    first_input: Source,
    images: Mapping[str, Source],
    folder: Path,
) -> Rendition:
    from reelastic.media.artwork import add_album_art
    from reelastic.plan.geometry import lay_out

    return add_album_art(rendition, art, first_input, images, folder, lay_out)
