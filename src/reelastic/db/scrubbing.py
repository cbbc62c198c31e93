"""Rids SQLite's files of secrets that a migration has deleted.

Deleted text stays in free pages, in the gaps of used ones and in the WAL. Only VACUUM reaches all
of it, and that cannot run in the migration's transaction. So a row asks for it until it is done.
"""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from reelastic.db.engines import TIMEOUT_SECONDS, folder_lock
from reelastic.db.tables import installation

log = logging.getLogger(__name__)

_ROW = "needs_scrubbing"


def ask_for_scrubbing(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(installation.insert().values(name=_ROW, value=""))


def needs_scrubbing(connection: Connection) -> bool:
    return bool(connection.scalar(select(installation.c.name).filter_by(name=_ROW)))


def scrub(path: Path) -> None:
    """A full disk or a lasting reader does not stop the service: the next start tries again."""
    try:
        with (
            folder_lock(path.parent),
            closing(sqlite3.connect(path, TIMEOUT_SECONDS, isolation_level=None)) as file,
        ):
            if not file.execute("SELECT 1 FROM installation WHERE name = ?", (_ROW,)).fetchall():
                return  # another process came first
            file.execute("VACUUM")
            [(busy, _, _)] = file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if busy:
                raise sqlite3.OperationalError("another program is reading the database")
            file.execute("DELETE FROM installation WHERE name = ?", (_ROW,))
    except sqlite3.OperationalError as error:
        log.warning("Old plain secrets stay in %s until the next start: %s", path, error)
