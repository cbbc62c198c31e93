"""Creating jobs. Storage is not consulted: what it lacks fails the job later."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from reelastic.frontends.elastictranscoder.rules.encryption import (
    encryption_problems,
    protection_problems,
    tidy_encryption,
)
from reelastic.frontends.elastictranscoder.rules.metadata import (
    extension_problems,
    metadata_problems,
)
from reelastic.frontends.elastictranscoder.rules.outputs import (
    caption_problems,
    clip_problems,
    output_problems,
)
from reelastic.frontends.elastictranscoder.rules.playlists import playlist_problems
from reelastic.frontends.elastictranscoder.rules.problems import Problems, refuse
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import (
    CreateJobOutput,
    Job,
    JobOutput,
    Playlist,
    Timing,
)
from reelastic.frontends.elastictranscoder.wire.messages import CreateJobRequest
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, arn
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import ApiError, Refusal
from reelastic.service.capabilities import Capabilities
from reelastic.settings import Settings


def preset_ids(request: CreateJobRequest) -> list[str]:
    return list(dict.fromkeys(output.preset_id for output in _outputs(request)))


def new_job(
    request: CreateJobRequest,
    pipeline: Pipeline,
    presets: Mapping[str, Preset],
    capabilities: Capabilities,
    id: str,
    now_millis: int,
    settings: Settings,
) -> Job:
    """The job takes over the request's parts, so the request is not to be used again."""
    refuse(_request_problems(request))
    for preset_id in preset_ids(request):
        if preset_id not in presets:
            raise ApiError(Refusal.PRESET_NOT_FOUND, account=settings.account_id, id=preset_id)
    job = Job(
        id=id,
        arn=arn(settings, "job", id),
        pipeline_id=pipeline.id,
        inputs=[request.input] if request.input else request.inputs,
        outputs=[_job_output(output, n) for n, output in enumerate(_outputs(request), 1)],
        output_key_prefix=request.output_key_prefix,
        playlists=[Playlist(**asdict(playlist)) for playlist in request.playlists],
        user_metadata=request.user_metadata,
        timing=Timing(submit_time_millis=now_millis),
    )
    tidy_encryption(job)
    refuse(_job_problems(ResolvedJob(job, pipeline, dict(presets)), capabilities))
    return job


def echo(job: Job) -> Job:
    """Replies carry the singular forms too, whichever was sent."""
    return replace(job, input=job.inputs[0], output=job.outputs[0])


def _outputs(request: CreateJobRequest) -> list[CreateJobOutput]:
    return [request.output] if request.output else request.outputs


def _job_output(output: CreateJobOutput, number: int) -> JobOutput:
    made = JobOutput(id=str(number), **asdict(output))
    if made.segment_duration:
        made.segment_duration = str(float(made.segment_duration))
    return made


def _request_problems(request: CreateJobRequest) -> Problems:
    for name, one, several in (
        ("Input", request.input, request.inputs),
        ("Output", request.output, request.outputs),
    ):
        if one and several:
            yield f"{name} and {name}s are mutually exclusive."
        elif not (one or several):
            yield f"A job needs {name} or {name}s."
    yield from metadata_problems(request.user_metadata or {})


def _job_problems(resolved: ResolvedJob, capabilities: Capabilities) -> Problems:
    yield from playlist_problems(resolved)
    yield from output_problems(resolved, capabilities)
    yield from clip_problems(resolved.job)
    yield from caption_problems(resolved)
    yield from encryption_problems(resolved, capabilities)
    yield from protection_problems(resolved)
    yield from extension_problems(resolved)
