"""Requests for the jobs that people start by hand: from a file, or from an earlier job."""

import secrets
from collections.abc import Sequence

import msgspec

from reelastic.console.uploads import plain_name
from reelastic.frontends.elastictranscoder.operations.presets import find_presets
from reelastic.frontends.elastictranscoder.rules.drafts import draft_job, short_stem
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput
from reelastic.frontends.elastictranscoder.wire.messages import CreateJobRequest
from reelastic.frontends.elastictranscoder.wire.options import PREFIX
from reelastic.refusals import Refusal, invalid
from reelastic.service.context import Context
from reelastic.spec.failures import Fault
from reelastic.spec.locations import COUNTER_MODES
from reelastic.spec.result import JobResult

_SEGMENT_SECONDS = 6


def file_request(
    context: Context,
    pipeline_id: str,
    input_key: str,
    preset_ids: Sequence[str],
    playlist: str | None,
    prefix: str,
) -> CreateJobRequest:
    """An output for each preset, and for video a poster and thumbnails."""
    if not input_key:
        raise invalid("Choose a file, or give the key of one in the input bucket.")
    if not preset_ids:
        raise invalid("Choose at least one preset.")
    with context.database.reading() as connection:
        found = find_presets(context, connection, preset_ids)
    if missing := [each for each in preset_ids if each not in found]:
        raise context.refusal(Refusal.PRESET_NOT_FOUND, id=missing[0])
    presets = [found[each] for each in dict.fromkeys(preset_ids)]
    stem = short_stem(plain_name(input_key))
    draft = draft_job(stem, presets, playlist, _SEGMENT_SECONDS)
    for output, preset in zip(draft["Outputs"], presets, strict=True):
        if preset.video:
            output["ThumbnailPattern"] = f"{stem}-{{count}}" if preset.thumbnails else None
            draft["UserMetadata"][PREFIX + "poster"] = f"{stem}-poster"
            break
    given = {"PipelineId": pipeline_id, "Input": {"Key": input_key}}
    return check_request(CreateJobRequest, draft | given | {"OutputKeyPrefix": prefix or None})


def repeat_prefix(job: Job, result: JobResult) -> str:
    """The job's own prefix, unless files that are there would fail it again."""
    taken = any(failure.kind == Fault.EXISTS for failure in result.failures)
    prefix = job.output_key_prefix or ""
    return f"{prefix}again-{secrets.token_hex(3)}/" if taken or _half_made(job) else prefix


def repeat_request(job: Job, prefix: str) -> CreateJobRequest:
    """Under the job's own prefix, what did not complete; under another, everything."""
    if job.status not in ("Error", "Canceled"):
        raise invalid("Only a job that failed or was canceled can be run again.")
    outputs, playlists = job.outputs, job.playlists
    metadata = dict(job.user_metadata or {})
    metadata.pop(PREFIX + "idempotency-key", None)
    done = [output for output in outputs if output.status == "Complete"]
    if prefix == (job.output_key_prefix or ""):
        if _half_made(job):
            raise invalid("A playlist needs all its outputs made again; give another prefix.")
        outputs = [output for output in outputs if output not in done]
        playlists = [playlist for playlist in playlists if playlist.status != "Complete"]
        if any(output.width for output in done):  # they were made with that video
            metadata.pop(PREFIX + "poster", None)
            metadata.pop(PREFIX + "sprites", None)
    elif any(map(_has_key_stream, done)):
        raise invalid(
            "This would use a key and initialization vector twice, which in aes-ctr and aes-gcm "
            "gives the contents away. Create a new job with new ones."
        )
    request = {
        "PipelineId": job.pipeline_id,
        "Inputs": job.inputs,
        "Outputs": outputs,
        "Playlists": playlists,
        "OutputKeyPrefix": prefix or None,
        "UserMetadata": metadata or None,
    }
    return check_request(CreateJobRequest, msgspec.to_builtins(request))


def _half_made(job: Job) -> bool:
    done = {output.key for output in job.outputs if output.status == "Complete"}
    return any(done.intersection(p.output_keys) for p in job.playlists if p.status != "Complete")


def _has_key_stream(output: JobOutput) -> bool:
    formats = (output.captions and output.captions.caption_formats) or []
    used = (output.encryption, output.thumbnail_encryption, *(each.encryption for each in formats))
    return any(each and each.mode in COUNTER_MODES for each in used)
