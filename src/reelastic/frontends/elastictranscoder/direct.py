"""A CreateJob request that is run at once, with no server."""

from collections.abc import Mapping

from reelastic.frontends.elastictranscoder.rules.jobs import new_job
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreateJobRequest,
    CreatePresetRequest,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.service.capabilities import capabilities_of
from reelastic.settings import Settings
from reelastic.spec.times import new_id, now_millis


def accept(
    fields: Mapping[str, object],
    pipeline: Pipeline,
    presets: Mapping[str, Preset],
    settings: Settings,
) -> ResolvedJob:
    """Puts the request through the API's rules. Raises ApiError."""
    request = check_request(CreateJobRequest, {**fields, "PipelineId": pipeline.id})
    now = now_millis()
    job = new_job(request, pipeline, presets, capabilities_of(settings), new_id(now), now, settings)
    return ResolvedJob(job, pipeline, dict(presets))


def preset_from(saved: Mapping[str, object], settings: Settings) -> Preset:
    """From a CreatePreset request, or a preset as a reply shows it. Raises ApiError."""
    return new_preset(check_request(CreatePresetRequest, saved), new_id(now_millis()), settings)
