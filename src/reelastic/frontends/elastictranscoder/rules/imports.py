"""Pipelines and presets from the original's saved replies, which keep their IDs."""

from typing import Any

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.rules.pipelines import new_pipeline
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreatePipelineRequest,
    CreatePresetRequest,
    IdRequest,
    UpdatePipelineStatusRequest,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.settings import Settings


def imported_pipeline(saved: dict[str, Any], settings: Settings) -> Pipeline:
    state = check_request(UpdatePipelineStatusRequest, {"Status": "Active"} | saved)
    if saved.get("ContentConfig"):  # a reply repeats the bucket, which a request may not
        saved = saved | {"OutputBucket": None}
    pipeline = new_pipeline(check_request(CreatePipelineRequest, saved), state.id, settings)
    return replace(pipeline, status=state.status)


def imported_preset(saved: dict[str, Any], settings: Settings) -> Preset:
    id = check_request(IdRequest, saved).id
    return new_preset(check_request(CreatePresetRequest, saved), id, settings)
