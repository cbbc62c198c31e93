"""Access keys."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from reelastic.db.database import upsert
from reelastic.db.tables import access_keys
from reelastic.spec.scope import Scope
from reelastic.spec.times import now_millis
from reelastic.spec.values import Value


class AccessKey(Value, frozen=True):
    id: str
    secret: str
    name: str = ""
    actions: frozenset[str] | None = None  # None: all
    pipelines: frozenset[str] | None = None  # None: all
    created_at: int = 0
    revoked_at: int | None = None
    scope: Scope | None = None  # None: every file

    def __repr__(self) -> str:
        return f"AccessKey({self.id!r})"


def insert_key(connection: Connection, key: AccessKey) -> None:
    """Leaves a key that is there already as it is."""
    insert = upsert(connection, access_keys).values(
        {column.name: getattr(key, column.name) for column in access_keys.c}
    )
    connection.execute(insert.on_conflict_do_nothing())


def find_keys(connection: Connection, ids: Collection[str]) -> dict[str, AccessKey]:
    """Those that exist and are not revoked."""
    query = select(access_keys).where(access_keys.c.id.in_(ids), access_keys.c.revoked_at.is_(None))
    return {row.id: AccessKey(**row._asdict()) for row in connection.execute(query)}


def list_keys(connection: Connection) -> list[AccessKey]:
    query = select(access_keys).order_by(access_keys.c.created_at)
    return [AccessKey(**row._asdict()) for row in connection.execute(query)]


def revoke_key(connection: Connection, key_id: str) -> bool:
    """False if there is no such key."""
    revoked_at = func.coalesce(access_keys.c.revoked_at, now_millis())
    update = access_keys.update().where(access_keys.c.id == key_id).values(revoked_at=revoked_at)
    return connection.execute(update).rowcount == 1
