"""Backs up and restores an SQLite installation. A backup is a database that its owner alone reads.

It also holds the master key's file, without which the service would refuse the database.
"""

import fcntl
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from reelastic.db.engines import TIMEOUT_SECONDS, folder_lock, sqlite_path
from reelastic.settings import SettingError, Settings
from reelastic.storage.master_key import master_key_fingerprint, master_key_path
from reelastic.storage.placing import sync_folder

_KEY_ROW = "backed_up_master_key"  # in the table `installation`, of a backup only
_REVOKED = "SELECT revoked_at, id FROM access_keys WHERE revoked_at IS NOT NULL"
_REVOKE = "UPDATE access_keys SET revoked_at = ? WHERE id = ?"


def back_up(settings: Settings, target: Path, *, with_master_key: bool) -> bool:
    """Safe while the service runs. Returns whether the master key is in it."""
    database, key_file = _database(settings), master_key_path(settings)
    if not database.exists():
        raise SettingError(
            f"There is no database in {database.parent}. Name the folder with --data."
        )
    if target.resolve().parent == database.parent and target.name.startswith(
        (database.name, key_file.name)
    ):
        raise SettingError(f"{target} is a file of the installation; choose another name.")
    with_key = with_master_key and not settings.master_key and key_file.exists()
    with _private_copy(database, target.parent) as (draft, copy):
        if with_key:
            row = (_KEY_ROW, key_file.read_text())
            copy.execute("INSERT INTO installation (name, value) VALUES (?, ?)", row)
        copy.close()
        draft.replace(target)
    sync_folder(target.parent)
    return with_key


def restore(settings: Settings, backup: Path) -> Path | None:
    """Returns the folder that now holds what was replaced, if anything was."""
    database, key_file = _database(settings), master_key_path(settings)
    database.parent.mkdir(parents=True, exist_ok=True)
    with _private_copy(backup, database.parent) as (draft, copy):
        key = _take_master_key(settings, copy)
        copy.executemany(_REVOKE, _revocations(database))
        copy.close()
        with folder_lock(database.parent), _not_in_use(database):
            new_key = key and not (key_file.exists() and key_file.read_text() == key)
            replaced = _set_aside(database, [key_file] if new_key else [])
            if key and new_key:
                with _private_file(database.parent) as key_draft:
                    with key_draft.open("w") as file:
                        print(key, end="", file=file, flush=True)
                        os.fsync(file.fileno())
                    _install(key_draft, key_file)
            _install(draft, database)
    return replaced


def _database(settings: Settings) -> Path:
    if settings.database_url:
        raise SettingError("REELASTIC_DATABASE_URL is set: use pg_dump and pg_restore.")
    return sqlite_path(settings)


def _reading(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", TIMEOUT_SECONDS, uri=True))


def _revocations(database: Path) -> list[tuple[int, str]]:
    """A key is revoked for good, so these outlast a restore, unless the database is lost."""
    with suppress(sqlite3.Error), _reading(database) as connection:
        return connection.execute(_REVOKED).fetchall()
    return []


@contextmanager
def _private_file(folder: Path) -> Iterator[Path]:
    """Readable by its owner alone from its first moment."""
    try:
        descriptor, name = tempfile.mkstemp(dir=folder, prefix=".reelastic~")
    except OSError as error:
        raise SettingError(f"{folder}: {error.strerror}") from None
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def _private_copy(source: Path, folder: Path) -> Iterator[tuple[Path, sqlite3.Connection]]:
    """A checked copy in one file. One step of SQLite's backup reads one snapshot."""
    try:
        with (
            _private_file(folder) as draft,
            closing(sqlite3.connect(draft, isolation_level=None)) as copy,
        ):
            with _reading(source) as original:
                original.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
            [verdict] = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise SettingError(f"{source} is damaged: {verdict}")
            if not copy.execute("SELECT 1 FROM sqlite_master WHERE name='installation'").fetchone():
                raise SettingError(f"{source} is not a database of Reelastic.")
            yield draft, copy
    except sqlite3.Error as error:
        raise SettingError(f"{source} cannot be copied to {folder}: {error}.") from None


def _take_master_key(settings: Settings, copy: sqlite3.Connection) -> str | None:
    """Moves the key out of the copy. Refuses a copy that the service would refuse."""
    values = dict(copy.execute("SELECT name, value FROM installation"))
    copy.execute("PRAGMA secure_delete=ON")
    copy.execute("DELETE FROM installation WHERE name = ?", (_KEY_ROW,))
    held: str | None = None if settings.master_key else values.get(_KEY_ROW)
    key_file = master_key_path(settings)
    key = settings.master_key or held or (key_file.read_text() if key_file.exists() else None)
    fingerprint = key and master_key_fingerprint(replace(settings, master_key=key))
    if values.get("master_key", fingerprint) != fingerprint:
        raise SettingError(
            f"The backup needs the master key that it was made under. Put that in {key_file} "
            "or in REELASTIC_MASTER_KEY."
        )
    return held


@contextmanager
def _not_in_use(database: Path) -> Iterator[None]:
    """In WAL mode a connection keeps a lock on the file for as long as it is open.

    We ask the system, not SQLite, which could not answer for a damaged file.
    """
    with ExitStack() as stack:
        if database.exists():
            file = stack.enter_context(database.open("r+b"))
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise SettingError(
                    f"{database} is in use. Stop `reelastic serve`, `worker` and `watch` first."
                ) from None
        yield


def _set_aside(database: Path, others: list[Path]) -> Path | None:
    """It may hold jobs that the backup lacks. Until `_install`, the database keeps its name too."""
    journals = [database.with_name(database.name + end) for end in ("-wal", "-shm")]
    files = [path for path in (database, *journals, *others) if path.exists()]
    if not files:
        return None
    prefix = time.strftime("before-restore-%Y%m%d-%H%M%S-")
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=database.parent))
    for path in files:
        (folder / path.name).hardlink_to(path)
    sync_folder(folder)
    for path in journals:
        path.unlink(missing_ok=True)
    return folder


def _install(draft: Path, target: Path) -> None:
    if os.geteuid() == 0:  # the service's own user must be able to open it
        owner = (target if target.exists() else target.parent).stat()
        os.chown(draft, owner.st_uid, owner.st_gid)
    draft.replace(target)
    sync_folder(target.parent)
