"""Brings a database's tables up to date, and rids SQLite's files of deleted secrets."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, select, text

from reelastic.db.engines import TIMEOUT_SECONDS, folder_lock
from reelastic.db.tables import installation
from reelastic.settings import SettingError, Settings

REVISION = "0002"

log = logging.getLogger(__name__)

_SCRUBBING = "needs_scrubbing"


def is_current(connection: Connection) -> bool:
    return (
        inspect(connection).has_table("alembic_version")
        and connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION
    )


def migrate(connection: Connection, settings: Settings) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command, config, util

    options = config.Config(attributes={"connection": connection, "settings": settings})
    folder = Path(__file__).with_name("migrations")
    options.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        command.upgrade(options, "head")
    except util.CommandError as error:
        raise SettingError(
            f"The database belongs to a newer Reelastic or to another program: {error}."
        ) from None


def ask_for_scrubbing(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(installation.insert().values(name=_SCRUBBING, value=""))


def needs_scrubbing(connection: Connection) -> bool:
    return bool(connection.scalar(select(installation.c.name).filter_by(name=_SCRUBBING)))


def scrub(path: Path) -> None:
    """A full disk or a lasting reader does not stop the service: the next start tries again."""
    try:
        with (
            folder_lock(path.parent),
            closing(sqlite3.connect(path, TIMEOUT_SECONDS, isolation_level=None)) as file,
        ):
            if not file.execute(
                "SELECT 1 FROM installation WHERE name = ?", (_SCRUBBING,)
            ).fetchall():
                return  # another process came first
            file.execute("VACUUM")
            [(busy, _, _)] = file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if busy:
                raise sqlite3.OperationalError("another program is reading the database")
            file.execute("DELETE FROM installation WHERE name = ?", (_SCRUBBING,))
    except sqlite3.OperationalError as error:
        log.warning("Old plain secrets stay in %s until the next start: %s", path, error)
