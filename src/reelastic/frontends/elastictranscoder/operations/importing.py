"""Loads pipelines and presets from saved List and Read replies, under their old IDs."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reelastic.db.database import lock
from reelastic.frontends.elastictranscoder.operations.pipelines import add_pipelines, find_pipeline
from reelastic.frontends.elastictranscoder.operations.presets import add_presets, find_presets
from reelastic.frontends.elastictranscoder.rules.imports import imported_pipeline, imported_preset
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import ApiError, invalid
from reelastic.service.context import Context
from reelastic.settings import Settings

Resource = Pipeline | Preset

_VALUE_START = re.compile(r"\S")
_KINDS = {"Pipeline": "Pipeline", "Pipelines": "Pipeline", "Preset": "Preset", "Presets": "Preset"}
_NOT_A_REPLY = "Expected the JSON reply of ListPipelines, ReadPipeline, ListPresets or ReadPreset."


class Imported(NamedTuple):
    added: list[Resource]
    present: list[Resource]  # here already, and left as they are
    differing: list[Resource]  # those of `present` that are not as the files have them


def import_replies(context: Context, files: Mapping[str, bytes]) -> Imported:
    """All or nothing. `files` has each file's content under the name to blame it by."""
    wanted = _wanted(files, context.settings)
    result = Imported([], [], [])
    with context.database.writing() as connection:
        lock(connection, "import")
        for each in wanted:
            stored: Resource | None = (
                find_pipeline(connection, each.id)
                if isinstance(each, Pipeline)
                else find_presets(context, connection, [each.id]).get(each.id)
            )
            (result.added if stored is None else result.present).append(each)
            if stored not in (None, each):
                result.differing.append(each)
        add_pipelines(context, connection, [p for p in result.added if isinstance(p, Pipeline)])
        add_presets(context, connection, [p for p in result.added if isinstance(p, Preset)])
    return result


def _wanted(files: Mapping[str, bytes], settings: Settings) -> list[Resource]:
    """Refuses with a line for each thing that is wrong, so that all can be mended at once."""
    wanted: dict[tuple[str, str], Resource] = {}
    problems = []
    for name, content in files.items():
        try:
            saved = list(_saved(content))
        except ApiError as error:
            problems.append(f"{name}: {error}")
            continue
        for kind, raw in saved:
            if kind == "Preset" and system_preset(str(raw.get("Id")), settings):  # built in
                continue
            try:
                each = (imported_preset if kind == "Preset" else imported_pipeline)(raw, settings)
                if wanted.setdefault((kind, each.id), each) != each:
                    raise invalid("It is given twice, with different contents.")
            except ApiError as error:
                problems.append(f"{name}: {kind.lower()} {raw.get('Id')!r}: {error}")
    if problems:
        raise invalid("\n".join([*problems, "Nothing was imported."]))
    return list(wanted.values())


def _saved(content: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each resource with its kind, in a reply or picked out of one by `--query` or `jq`."""
    for reply in _replies(content):
        if "Container" in reply:
            yield "Preset", reply
        elif "InputBucket" in reply:
            yield "Pipeline", reply
        elif members := [name for name in reply if name in _KINDS]:
            yield from ((_KINDS[name], raw) for name in members for raw in _objects(reply[name]))
        else:
            raise invalid(_NOT_A_REPLY)


def _replies(content: bytes) -> list[dict[str, Any]]:
    """A file may hold several replies, in a list or one after another."""
    replies, position = [], 0
    try:
        # PowerShell saves a command's output as UTF-16.
        text = content.decode(json.detect_encoding(content))
        while start := _VALUE_START.search(text, position):
            value, position = json.JSONDecoder().raw_decode(text, start.start())
            replies += _objects(value)
    except (ValueError, RecursionError) as error:
        raise invalid(f"This is not JSON: {error}") from None
    if not replies:
        raise invalid(_NOT_A_REPLY)
    return replies


def _objects(value: Any) -> list[dict[str, Any]]:
    values = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in values):
        raise invalid(_NOT_A_REPLY)
    return values
