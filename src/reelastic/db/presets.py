"""Custom presets. The system presets are not stored."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from reelastic.db.paging import Window, within
from reelastic.db.tables import presets
from reelastic.frontends.elastictranscoder.wire.preset import Preset


def insert_preset(connection: Connection, preset: Preset) -> None:
    connection.execute(presets.insert().values(id=preset.id, preset=preset))


def delete_preset(connection: Connection, preset_id: str) -> bool:
    return connection.execute(presets.delete().where(presets.c.id == preset_id)).rowcount == 1


def find_presets(connection: Connection, ids: Collection[str]) -> dict[str, Preset]:
    if not ids:
        return {}
    found = connection.scalars(select(presets.c.preset).where(presets.c.id.in_(ids)))
    return {preset.id: preset for preset in found}


def count_presets(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(presets)).scalar_one()


def list_presets(connection: Connection, window: Window) -> list[Preset]:
    return list(connection.scalars(within(window, select(presets.c.preset), presets.c.id)))
