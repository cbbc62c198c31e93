"""The settings that users save for later jobs, as their front end's JSON."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from reelastic.db.paging import Window, within
from reelastic.db.tables import presets


def insert_preset(
    connection: Connection, kind: str, preset_id: str, document: str, owner: str | None
) -> None:
    row = {"kind": kind, "id": preset_id, "document": document, "owner": owner}
    connection.execute(presets.insert().values(row))


def update_preset(connection: Connection, kind: str, preset_id: str, document: str) -> None:
    connection.execute(
        presets.update().filter_by(kind=kind, id=preset_id).values(document=document)
    )


def delete_preset(connection: Connection, kind: str, preset_id: str) -> bool:
    return connection.execute(presets.delete().filter_by(kind=kind, id=preset_id)).rowcount == 1


def find_presets(connection: Connection, kind: str, ids: Collection[str]) -> dict[str, str]:
    if not ids:
        return {}
    query = select(presets.c.id, presets.c.document).filter_by(kind=kind)
    return dict(connection.execute(query.where(presets.c.id.in_(ids))).all())


def count_presets(connection: Connection, kind: str, owner: str | None) -> int:
    query = select(func.count()).select_from(presets).filter_by(kind=kind, owner=owner)
    return connection.execute(query).scalar_one()


def list_presets(connection: Connection, kind: str, window: Window) -> list[str]:
    query = select(presets.c.document).filter_by(kind=kind)
    return list(connection.scalars(within(window, query, presets.c.id)))
