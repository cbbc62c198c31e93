"""The operations on presets."""

from collections.abc import Collection

from sqlalchemy import Connection

from reelastic.db import presets
from reelastic.db.database import lock
from reelastic.db.keys import AccessKey
from reelastic.db.tables import decoded
from reelastic.frontends.elastictranscoder.frontend import NAME
from reelastic.frontends.elastictranscoder.operations.paging import page, window
from reelastic.frontends.elastictranscoder.rules.codecs import level_warning
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.system_presets import current_presets, system_preset
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.pipeline import arn
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import Refusal
from reelastic.service.context import Context
from reelastic.service.rights import require
from reelastic.spec.times import new_id, now_millis
from reelastic.spec.values import dumps


def create_preset(
    context: Context, key: AccessKey, request: m.CreatePresetRequest
) -> m.CreatePresetResponse:
    require(key, "CreatePreset")
    preset = new_preset(request, new_id(now_millis()), context.settings)
    reply = m.CreatePresetResponse(preset=preset, warning=level_warning(preset))
    with context.database.writing() as connection:
        add_presets(context, connection, [preset], key.quota_owner)
    return reply


def add_presets(
    context: Context, connection: Connection, new: list[Preset], owner: str | None = None
) -> None:
    lock(connection, "presets")
    maximum = context.settings.max_presets
    if new and presets.count_presets(connection, NAME, owner) + len(new) > maximum:
        raise context.refusal(Refusal.TOO_MANY_PRESETS, maximum=maximum)
    for preset in new:
        presets.insert_preset(connection, NAME, preset.id, dumps(preset).decode(), owner)


def read_preset(context: Context, key: AccessKey, request: m.IdRequest) -> m.PresetResponse:
    require(key, "ReadPreset", arn(context.settings, "preset", request.id))
    with context.database.reading() as connection:
        found = find_presets(context, connection, [request.id])
    if not found:
        raise context.refusal(Refusal.PRESET_NOT_FOUND, id=request.id)
    return m.PresetResponse(preset=found[request.id])


def list_presets(context: Context, key: AccessKey, request: m.ListRequest) -> m.PresetPage:
    """The system presets count as the oldest, and keep their own order either way."""
    require(key, "ListPresets")
    wanted = window(request)
    system = list(current_presets(context.settings))
    among_system = system_preset(wanted.after or "", context.settings) is not None
    if among_system:
        system = [preset for preset in system if preset.id > (wanted.after or "")]
        wanted = wanted._replace(after=None)
    with context.database.reading() as connection:
        custom = [decoded(each, Preset) for each in presets.list_presets(connection, NAME, wanted)]
    if wanted.ascending:
        items, token = page(custom if wanted.after else system + custom)
    else:
        items, token = page(system if among_system else custom + system)
    return m.PresetPage(presets=items, next_page_token=token)


def delete_preset(context: Context, key: AccessKey, request: m.IdRequest) -> m.Deleted:
    require(key, "DeletePreset", arn(context.settings, "preset", request.id))
    if system_preset(request.id, context.settings):
        raise context.refusal(Refusal.SYSTEM_PRESET, id=request.id)
    with context.database.writing() as connection:
        if not presets.delete_preset(connection, NAME, request.id):
            raise context.refusal(Refusal.PRESET_NOT_FOUND, id=request.id)
    return m.Deleted()


def find_presets(
    context: Context, connection: Connection, ids: Collection[str]
) -> dict[str, Preset]:
    """Those that exist, system or custom."""
    system = {each: preset for each in ids if (preset := system_preset(each, context.settings))}
    custom = presets.find_presets(connection, NAME, set(ids) - system.keys())
    return system | {each: decoded(document, Preset) for each, document in custom.items()}
