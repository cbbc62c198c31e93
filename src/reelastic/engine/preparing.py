"""The first stage: finds out all that can fail before any encoding, and makes the plan."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from reelastic.engine import work
from reelastic.engine.captioning import job_captions
from reelastic.engine.failures import attempt, need
from reelastic.engine.inputs import AT_ONCE, Inputs
from reelastic.engine.narrowing import narrowed
from reelastic.engine.parcels import Owner, Parcel, conflicts, wrap
from reelastic.engine.protection import KeyMaker, is_encrypted
from reelastic.engine.records import Prepared
from reelastic.engine.run import Run
from reelastic.frontends.elastictranscoder.wire.job import JobInput, JobWatermark
from reelastic.packaging.names import first_keys
from reelastic.plan.build import detected_properties, make_plan
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure, Fault
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.tasks import Artifact

_LEAST_BYTE_RATE = 1000  # bounds the length of a file whose length is not yet known


class Preparation:
    """Keeps what it has learnt, so that a job that fails still shows it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._inputs = Inputs(run)
        self._failures: dict[int, Failure] = {}

    def prepare(self) -> Prepared:
        plan = attempt(self._plan)
        if isinstance(plan, Failure):
            everything = dict.fromkeys(range(len(self._run.order.job.outputs)), plan)
            return Prepared(self._run.order, everything | self._failures)
        return Prepared(self._run.order, self._failures, plan, self._inputs.versions)

    def _plan(self) -> Plan | None:
        run = self._run
        facts = self._probe_inputs()
        if is_encrypted(run.order.job):
            self._make_keys()
        watermarks = [mark for output in run.order.job.outputs for mark in output.watermarks]
        marks = list({mark.input_key: mark for mark in watermarks}.values())
        sizes = run.each(lambda mark: attempt(self._probe_watermark, mark), marks)
        by_key = {mark.input_key: size for mark, size in zip(marks, sizes, strict=True)}
        whole = make_plan(run.order, facts, by_key, run.settings)
        self._lose(whole.failures)

        plan = narrowed(whole, self._failures)
        if plan:
            self._check_outputs(plan)
            plan = narrowed(plan, self._failures)
        if plan:
            captions = job_captions(run, plan, self._inputs).by_output
            self._lose({i: c for i, c in captions.items() if isinstance(c, Failure)})
            plan = narrowed(plan, self._failures)
        return plan

    def _lose(self, failures: Mapping[int, Failure]) -> None:
        self._failures = {**failures, **self._failures}

    def _update_job(self, **fields: object) -> None:
        order = self._run.order
        self._run.order = replace(order, job=replace(order.job, **fields))

    def _probe_inputs(self) -> list[MediaFacts]:
        run, inputs = self._run, self._run.order.job.inputs
        sizes = self._inputs.check_media(inputs)

        def probe(number: int) -> MediaFacts:
            source = self._inputs.source(inputs[number])
            longest = min(sizes[number] / _LEAST_BYTE_RATE, run.settings.max_input_seconds)
            copy = run.order.options.copy
            return run.chore(longest / 100, work.probe, source, inputs[number], run.limits, copy)

        found = run.each(lambda number: attempt(probe, number), range(len(inputs)))
        self._update_job(
            inputs=[
                given
                if isinstance(facts, Failure)
                else replace(given, detected_properties=detected_properties(facts))
                for given, facts in zip(inputs, found, strict=True)
            ]
        )
        return [
            need(_with_hints(facts, given, len(inputs)))
            for given, facts in zip(inputs, found, strict=True)
        ]

    def _probe_watermark(self, mark: JobWatermark) -> Size:
        run, source = self._run, self._inputs.check(mark)
        bucket = run.order.pipeline.input_bucket
        return run.chore(0, work.probe_watermark, source, run.limits, bucket, mark.input_key)

    def _make_keys(self) -> None:
        job, maker = self._run.order.job, KeyMaker(self._run.keys)
        outputs, playlists = list(job.outputs), list(job.playlists)
        for index, output in enumerate(outputs):
            if isinstance(keyed := attempt(maker.output, output), Failure):
                self._lose({index: keyed})
            else:
                outputs[index] = keyed
        for index, playlist in enumerate(playlists):
            protected = attempt(maker.playlist, playlist) if is_encrypted(playlist) else playlist
            if isinstance(protected, Failure):
                members = [i for i, o in enumerate(outputs) if o.key in playlist.output_keys]
                self._lose(dict.fromkeys(members, protected))
            else:
                playlists[index] = protected
        self._update_job(outputs=outputs, playlists=playlists)

    def _check_outputs(self, plan: Plan) -> None:
        """Publishing checks every file again; this spares the encoding for plain mistakes."""
        run, parcels = self._run, {}

        def check(output: OutputPlan) -> None:
            album_art = run.order.job.outputs[output.index].album_art
            for artwork in (album_art and album_art.artwork) or ():
                self._inputs.check(artwork)
            foreseen = list(_foreseen(run, plan, output))
            for parcel in foreseen:
                bucket, key = run.bucket(parcel.name[0]), parcel.upload.key
                if bucket.is_taken(key, run.order.job.id) and not run.order.options.overwrite:
                    raise bucket.error(Fault.EXISTS, key)
            parcels[Owner("output", output.index)] = foreseen

        outcomes = run.each(lambda output: attempt(check, output), plan.outputs, AT_ONCE)
        self._lose({o.index: bad for o, bad in zip(plan.outputs, outcomes, strict=True) if bad})
        clashing = conflicts(dict(sorted(parcels.items())))
        self._lose({owner.number: failure for owner, failure in clashing.items()})


def _with_hints(facts: MediaFacts | Failure, given: JobInput, count: int) -> MediaFacts | Failure:
    if not isinstance(facts, Failure):
        return facts
    if count > 1:
        facts = facts.adding(f"The input at fault is {given.key}.")
    if facts.kind == Fault.UNRECOGNISED and given.encryption and given.encryption.key:
        facts = facts.adding("A wrong key or initialization vector also gives this.")
    return facts


def _foreseen(run: Run, plan: Plan, output: OutputPlan) -> Iterator[Parcel]:
    """An output's first files. They do not exist yet: their paths only tell which are equal."""
    pipeline, request = run.order.pipeline, run.order.job.outputs[output.index]
    for number, key in enumerate(first_keys(output)):
        artifact = Artifact(key, f"{output.index}-{number}", "", "playlist" if number else "media")
        yield wrap(run, pipeline.content_config, artifact, Path(), request.encryption)
    for files in output.stills:
        encode = plan.stills[files.encode]
        for count in (1, 2) if encode.kind == "thumbnails" and encode.count > 1 else (1,):
            key = files.key(encode, count)
            artifact = Artifact(key, f"{files.encode}-{count}", "", "thumbnail")
            encryption = request.thumbnail_encryption
            yield wrap(run, pipeline.thumbnail_config, artifact, Path(), encryption)
