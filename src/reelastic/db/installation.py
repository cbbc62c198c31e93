"""Values that the first process makes and every process of the installation then shares."""

from collections.abc import Callable

from sqlalchemy import select

from reelastic.db.database import Database, upsert
from reelastic.db.tables import installation


def shared_value(database: Database, name: str, make: Callable[[], str]) -> str:
    """The stored value, made now if there is none. Of several first callers, one wins."""
    stored = select(installation.c.value).where(installation.c.name == name)
    with database.reading() as connection:
        value: str | None = connection.scalar(stored)
    if value is not None:
        return value
    made = make()
    with database.writing() as connection:
        insert = upsert(connection, installation).values(name=name, value=made)
        connection.execute(insert.on_conflict_do_nothing())
        return str(connection.scalar(stored))
