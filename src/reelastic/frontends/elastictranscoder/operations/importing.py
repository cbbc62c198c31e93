"""Loads pipelines and presets from saved List and Read replies, under their old IDs."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from reelastic.frontends.elastictranscoder.operations.pipelines import add_pipelines, find_pipeline
from reelastic.frontends.elastictranscoder.operations.presets import add_presets, find_presets
from reelastic.frontends.elastictranscoder.rules.pipelines import new_pipeline
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreatePipelineRequest,
    CreatePresetRequest,
    IdRequest,
    UpdatePipelineStatusRequest,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import invalid
from reelastic.service.context import Context
from reelastic.service.saved_replies import NOT_A_REPLY, objects_in
from reelastic.settings import Settings

Resource = Pipeline | Preset

_KINDS = {"Pipeline": "Pipeline", "Pipelines": "Pipeline", "Preset": "Preset", "Presets": "Preset"}


def saved_in(reply: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each resource with its kind, in a reply or picked out of one by `--query` or `jq`."""
    if "Container" in reply:
        return [("Preset", reply)]
    if "InputBucket" in reply:
        return [("Pipeline", reply)]
    if not (members := [name for name in reply if name in _KINDS]):
        raise invalid(NOT_A_REPLY)
    return [(_KINDS[name], raw) for name in members for raw in objects_in(reply[name])]


def imported(context: Context, kind: str, raw: dict[str, Any]) -> Resource | None:
    """None for what is built in."""
    if kind == "Pipeline":
        return imported_pipeline(raw, context.settings)
    if system_preset(str(raw.get("Id")), context.settings):
        return None
    return imported_preset(raw, context.settings)


def find(context: Context, connection: Connection, resource: Resource) -> Resource | None:
    """What is stored under its ID."""
    if isinstance(resource, Pipeline):
        return find_pipeline(connection, resource.id)
    return find_presets(context, connection, [resource.id]).get(resource.id)


def add(context: Context, connection: Connection, resources: Sequence[object]) -> None:
    add_pipelines(context, connection, [p for p in resources if isinstance(p, Pipeline)])
    add_presets(context, connection, [p for p in resources if isinstance(p, Preset)])


def imported_pipeline(saved: dict[str, Any], settings: Settings) -> Pipeline:
    state = check_request(UpdatePipelineStatusRequest, {"Status": "Active"} | saved)
    if saved.get("ContentConfig"):  # a reply repeats the bucket, which a request may not
        saved = saved | {"OutputBucket": None}
    pipeline = new_pipeline(check_request(CreatePipelineRequest, saved), state.id, settings)
    return replace(pipeline, status=state.status)


def imported_preset(saved: dict[str, Any], settings: Settings) -> Preset:
    id = check_request(IdRequest, saved).id
    return new_preset(check_request(CreatePresetRequest, saved), id, settings)
