"""From a job's request and its result to the job that the API shows."""

import math
from base64 import b64encode

from reelastic.frontends.elastictranscoder.errors import error_message, error_number
from reelastic.frontends.elastictranscoder.translate import written_keys
from reelastic.frontends.elastictranscoder.warnings import warning_message
from reelastic.frontends.elastictranscoder.wire.job import (
    DetectedProperties,
    Job,
    JobOutput,
    Playlist,
    Progress,
    Timing,
)
from reelastic.spec.failures import Failure
from reelastic.spec.quality import fitted_indexes
from reelastic.spec.result import InputResult, JobRecord, OutputResult
from reelastic.spec.times import format_rate, nearest

_CONVERSIONS = {"601-to-709": "Bt601ToBt709", "709-to-601": "Bt709ToBt601"}


def render(job: Job, record: JobRecord) -> Job:
    """Fills in the job as it was accepted, in place."""
    result = record.result
    job.status = record.status
    job.timing = Timing(
        submit_time_millis=record.submitted_at,
        start_time_millis=record.started_at,
        finish_time_millis=record.finished_at,
    )
    if progress := record.progress:
        job.progress = Progress(
            percent=progress.percent, remaining_millis=progress.remaining_millis
        )
    for source, found in zip(job.inputs, result.inputs, strict=False):
        source.detected_properties = _detected(found) if found else None
    for name, settings in written_keys(job) if result.keys else ():
        if key := result.keys.get(name):
            settings.key, settings.key_md5 = b64encode(key.wrapped).decode(), key.md5
            settings.initialization_vector = b64encode(key.iv).decode()
    parts: list[JobOutput | Playlist] = [*job.outputs, *job.playlists]
    for part in parts:
        part.status = record.status
    for index, output in enumerate(job.outputs[: len(result.outputs)]):
        # A ladder is told of by a rung that failed, or else by its largest.
        rungs = [result.outputs[n] for n in fitted_indexes(result.ladders, index)]
        made = next((rung for rung in rungs if rung.failure), rungs[0])
        _end(output, made.failure)
        if not made.failure:
            _measure(output, made)
    for playlist, manifest in zip(job.playlists, result.manifests, strict=False):
        _end(playlist, manifest.failure)
    return job


def _end(part: JobOutput | Playlist, failure: Failure | None) -> None:
    part.status = "Error" if failure else "Complete"
    if failure:
        part.status_detail = f"{error_number(failure)} {failure.id}: {error_message(failure)}"


def _detected(found: InputResult) -> DetectedProperties:
    return DetectedProperties(
        width=found.size.width if found.size else None,
        height=found.size.height if found.size else None,
        frame_rate=format_rate(found.frame_rate) if found.frame_rate else None,
        file_size=found.file_size,
        duration_millis=nearest(found.duration * 1000),
    )


def _measure(output: JobOutput, made: OutputResult) -> None:
    output.status_detail = " ".join(dict.fromkeys(map(warning_message, made.warnings))) or None
    output.duration_millis = millis = nearest(made.duration * 1000)
    output.duration = math.ceil(millis / 1000)
    output.file_size = made.file_size
    if made.size and made.frame_rate:
        output.width, output.height = made.size.width, made.size.height
        output.frame_rate = format_rate(made.frame_rate)
    output.applied_color_space_conversion = _CONVERSIONS.get(made.colour_conversion or "")
