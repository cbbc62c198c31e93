"""Values that the first process makes and every process of the installation then shares."""

from collections.abc import Callable
from uuid import uuid4

from sqlalchemy import Connection, select

from reelastic.db.database import Database, upsert
from reelastic.db.tables import installation
from reelastic.settings import SettingError, Settings
from reelastic.storage.master_key import has_master_key, master_key_fingerprint, master_key_path

_MASTER_KEY = "master_key"  # the row of its fingerprint


def check_writable(database: Database) -> None:
    """Raises DatabaseError."""
    with database.writing() as connection:
        insert = upsert(connection, installation).values(name="write_check", value=uuid4().hex)
        changed = {"value": insert.excluded.value}
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=changed))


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


def check_master_key(connection: Connection, settings: Settings, *, needed: bool) -> bool:
    """Whether the database has a master key. Refuses another, and if it is `needed`, a lack of one.

    It makes no key file, which would be the wrong one.
    """
    stored = connection.scalar(select(installation.c.value).filter_by(name=_MASTER_KEY))
    if stored is None:
        return False
    if has_master_key(settings):
        if master_key_fingerprint(settings) == stored:
            return True
        problem = "the database was set up with another master key"
        if not settings.master_key:
            problem += f" than the one in {master_key_path(settings)}"
    elif needed:
        problem = f"the database has a master key, and there is none in {master_key_path(settings)}"
    else:
        return True
    raise SettingError(
        f"REELASTIC_MASTER_KEY: {problem}. Set it to the text of master.key in the data folder "
        "of the first machine."
    )


def adopt_master_key(connection: Connection, settings: Settings) -> None:
    """Before anything is sealed: ties the database to this master key, unless it has one."""
    if not check_master_key(connection, settings, needed=True):
        row = {"name": _MASTER_KEY, "value": master_key_fingerprint(settings)}
        connection.execute(upsert(connection, installation).values(row).on_conflict_do_nothing())
        check_master_key(connection, settings, needed=True)  # another machine may have been first


def require_master_key(database: Database, settings: Settings) -> None:
    """Writes only the first time."""
    with database.reading() as connection:
        if check_master_key(connection, settings, needed=True):
            return
    with database.writing() as connection:
        adopt_master_key(connection, settings)
