"""How each kind of database is connected to."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from reelastic.settings import SettingError, Settings

TIMEOUT_SECONDS = 5  # for a lock or a connection
READ_ONLY = "25006"  # PostgreSQL's code for a write to a standby, or to a server held read-only

_POOL = {"pool_size": 10, "max_overflow": 20, "pool_timeout": TIMEOUT_SECONDS}


def sqlite_path(settings: Settings) -> Path:
    return settings.data.resolve() / "reelastic.db"


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(sqlite_path(settings)))
    try:
        url = make_url(settings.database_url)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise SettingError(
        "REELASTIC_DATABASE_URL: expected postgresql://USER:PASSWORD@HOST/NAME, "
        "or no value for SQLite"
    )


def make_engine(url: URL) -> Engine:
    return _sqlite(url) if url.drivername == "sqlite" else _postgresql(url)


def _sqlite(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING
        raise SettingError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Reelastic needs 3.35 or later. "
            "Use a newer Python, or set REELASTIC_DATABASE_URL to a PostgreSQL database."
        )
    _create_file(Path(str(url.database)))
    engine = create_engine(
        url,
        connect_args={"timeout": TIMEOUT_SECONDS, "isolation_level": "IMMEDIATE"},
        hide_parameters=True,
        **_POOL,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous=FULL")  # a commit outlives a power cut
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def _create_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite fails rather than waits when two processes switch to WAL at once.
    with folder_lock(path.parent):
        path.touch(mode=0o600)  # it holds secrets
        with closing(sqlite3.connect(path, timeout=TIMEOUT_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Held while the SQLite file in the folder is created or replaced."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _postgresql(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={
            "client_encoding": "utf8",
            "connect_timeout": TIMEOUT_SECONDS,
            "tcp_user_timeout": 4 * TIMEOUT_SECONDS * 1000,
            "keepalives_idle": 2 * TIMEOUT_SECONDS,
            # One plan cannot suit both a pipeline with ten jobs and one with a million.
            "prepare_threshold": None,
        },
        hide_parameters=True,
        pool_pre_ping=True,
        **_POOL,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = '{TIMEOUT_SECONDS}s'")
        # A machine that freezes in a transaction must not keep its pipelines locked.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{2 * TIMEOUT_SECONDS}s'")
        connection.commit()

    @event.listens_for(engine, "handle_error")
    def reconnect(context: ExceptionContext) -> None:
        """After a failover, only a new connection reaches the server that takes writes."""
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
            context.is_disconnect = True

    return engine
