"""Transactions, alike on SQLite and PostgreSQL, and the ways in which they fail."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, Table, exc, func, select, text

from reelastic.db import schema
from reelastic.db.engines import READ_ONLY, TIMEOUT_SECONDS, database_url, make_engine, sqlite_path
from reelastic.db.schema import needs_scrubbing, scrub
from reelastic.retry import Backoff
from reelastic.settings import Settings

_MIGRATION_SECONDS = 600
_LOCK_NOT_AVAILABLE, _DEADLOCK, _DISK_FULL = "55P03", "40P01", "53100"
# A sort that is left looks so costly that it would be compiled, so that is turned off too.
_NO_SORTING = text(
    "SELECT set_config(name, 'off', true)"
    " FROM unnest(ARRAY['enable_sort', 'enable_incremental_sort', 'jit']) AS name"
)


class DatabaseError(Exception):
    """A fault that may pass. The message is the driver's, and is not for API callers."""


class DatabaseBusy(DatabaseError):
    """A lock or a connection did not come in time. Nothing was changed."""


class DatabaseUnavailable(DatabaseError):
    """The database cannot be reached, or its file cannot be read."""


class DatabaseFull(DatabaseError):
    """The database's disk takes no more: it is full, over its quota, read-only or failing."""


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._writer = threading.Lock()
        self.was_full = False  # at this process's latest write

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        with _named_faults(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One durable transaction. Do not nest them, and do nothing slow inside."""
        try:
            with _named_faults(), self._turn(), self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except DatabaseFull:
            self.was_full = True
            raise
        self.was_full = False

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(text("SELECT version_num FROM alembic_version")).all()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite has one writer, and its own way of waiting is to sleep and poll."""
        if not self.is_sqlite:
            yield
            return
        if not self._writer.acquire(timeout=TIMEOUT_SECONDS):
            raise DatabaseBusy("The database is locked")
        try:
            yield
        finally:
            self._writer.release()


def open_database(settings: Settings) -> Database:
    """Creates or upgrades the tables. Any number of processes may do so at once."""
    with _named_faults():
        database = Database(make_engine(database_url(settings)))
    # Another process may be in a long migration.
    Backoff(timeout=_MIGRATION_SECONDS).run(
        lambda: _upgrade(database, settings), lambda error: isinstance(error, DatabaseBusy)
    )
    if database.is_sqlite:
        with database.reading() as connection:
            needed = needs_scrubbing(connection)
        if needed:
            scrub(sqlite_path(settings))
    return database


def _upgrade(database: Database, settings: Settings) -> None:
    with database.reading() as connection:
        if schema.is_current(connection):
            return
    with database.writing() as connection:
        lock(connection, "schema")
        schema.migrate(connection, settings)


def lock(connection: Connection, name: str) -> None:
    """Holds `name` until the transaction ends. A writer on SQLite is alone already."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def avoid_sorting(connection: Connection) -> None:
    """For the rest of the transaction, has PostgreSQL walk an index that is in the right order.

    Its statistics lag behind a queue that fills quickly, and it then sorts the whole queue.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(_NO_SORTING)


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if connection.dialect.name == "postgresql":
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table)


@contextmanager
def _named_faults() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise DatabaseBusy("Every connection to the database is in use") from error
    except (sqlite3.Error, exc.DBAPIError) as error:
        cause = getattr(error, "orig", error)
        if fault := _fault(error, cause):
            raise fault(str(cause).strip()) from error
        raise


def _fault(error: Exception, cause: Exception) -> type[DatabaseError] | None:
    if isinstance(cause, sqlite3.Error):
        return {
            sqlite3.SQLITE_BUSY: DatabaseBusy,
            sqlite3.SQLITE_FULL: DatabaseFull,
            sqlite3.SQLITE_IOERR: DatabaseFull,
            sqlite3.SQLITE_CANTOPEN: DatabaseUnavailable,
            sqlite3.SQLITE_READONLY: DatabaseUnavailable,
            sqlite3.SQLITE_NOTADB: DatabaseUnavailable,
            sqlite3.SQLITE_CORRUPT: DatabaseUnavailable,
        }.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
    state = getattr(cause, "sqlstate", None)
    if state in (_LOCK_NOT_AVAILABLE, _DEADLOCK):
        return DatabaseBusy
    if state in (_DISK_FULL, READ_ONLY):
        return DatabaseFull
    lost = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return DatabaseUnavailable if lost or isinstance(error, exc.OperationalError) else None
