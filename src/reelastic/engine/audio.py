"""What a job's audio needs beside encoding: its own files, loudness measurements, and logs."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from reelastic.engine.context import Inputs, JobContext
from reelastic.engine.failures import attempt
from reelastic.engine.sandbox import calls
from reelastic.spec.audio import AudioSelector, Loudness, MixPart, loudness_log
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.facts import InputOverrides, MediaFacts
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.locations import Location
from reelastic.spec.names import Names
from reelastic.spec.plan import Analysis, Cut, Gain, OutputPlan
from reelastic.spec.sources import Source, Sources
from reelastic.spec.tasks import Artifact, TaskResult
from reelastic.spec.values import find

LEAST_BYTE_RATE = 1000  # bounds the length of a file whose length is not yet known


def _files(spec: JobSpec) -> dict[str, Location]:
    return {each.file.path: each.file for each in find(spec.outputs, AudioSelector) if each.file}


def probe_audio_files(job: JobContext, inputs: Inputs) -> dict[str, MediaFacts | Failure]:
    """By path."""
    files, selectors = _files(job.spec), set(find(job.spec.outputs, AudioSelector))

    def probe(file: Location) -> MediaFacts:
        [size] = inputs.check_media([file])
        longest = min(size / LEAST_BYTE_RATE, job.settings.max_input_seconds)
        own = [each for each in selectors if each.file and each.file.path == file.path]
        source = inputs.source(file)
        facts = attempt(
            job.call, longest / 100, calls.probe, source, InputOverrides(), job.limits, False, own
        )
        if isinstance(facts, Failure):
            raise JobError.of(facts.adding(f"The file at fault is {file.key}."))
        return facts

    found = job.each(lambda file: attempt(probe, file), list(files.values()))
    return dict(zip(files, found, strict=True))


def audio_files(spec: JobSpec, encodes: Iterable[AudioEncode], inputs: Inputs) -> dict[str, Source]:
    """Those that the encodes read, by path."""
    paths = {part.file for encode in encodes for part in find(encode.sources, MixPart) if part.file}
    files = _files(spec) if paths else {}
    return {path: inputs.source(files[path]) for path in paths}


def with_gains(
    job: JobContext, inputs: Inputs, facts: Sequence[MediaFacts], analysis: Analysis
) -> Analysis:
    """Measures the mixes that are to be normalised. A plan without gains says which they are."""
    if all(each.target is None for each in find(job.spec.outputs, Loudness)):
        return analysis
    draft = job.call(0, calls.make_plan, job.spec, facts, analysis, job.limits)
    media = list(map(inputs.media, job.spec.inputs))

    def measure(cuts: tuple[Cut, ...]) -> dict[tuple[tuple[Cut, ...], AudioEncode], Gain]:
        names = {name for output in draft.outputs if output.cuts == cuts for name in output.audio}
        if not (encodes := [draft.audio[name] for name in names if draft.audio[name].level]):
            return {}
        sources = Sources(media, audio_files=audio_files(job.spec, encodes, inputs))
        seconds = float(sum(cut.start + cut.duration for cut in cuts))
        found = attempt(job.call, seconds, calls.find_gains, draft, cuts, encodes, sources)
        gains: Sequence[Gain] = [found] * len(encodes) if isinstance(found, Failure) else found
        return {(cuts, encode): gain for encode, gain in zip(encodes, gains, strict=True)}

    measured = job.each(measure, draft.timelines)
    return analysis._replace(gains={key: gain for each in measured for key, gain in each.items()})


def loudness_logs(output: OutputPlan, results: Sequence[TaskResult]) -> Iterator[Artifact]:
    """Beside the output, and numbered if it has several tracks."""
    for number, name in enumerate(output.audio, 1):
        for result in results:
            if piece := result.pieces.get(loudness_log(name)):
                track = f".{number}" if len(output.audio) > 1 else ""
                key = f"{_stem(output.names)}_loudness{track}.csv"
                yield Artifact(key, piece.paths[0], "text/csv", "log")


def _stem(names: Names) -> str:
    if names.init:
        return posixpath.splitext(names.init.format())[0].removesuffix("init")
    return posixpath.splitext(names.playlist.format() or names.media_key())[0]
