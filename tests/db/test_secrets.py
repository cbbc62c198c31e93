"""Access keys' secrets are sealed under the master key, and old plain ones leave no trace."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from reelastic.cli.keys import app
from reelastic.db import schema
from reelastic.db.database import open_database
from reelastic.frontends.access_keys import create_key
from reelastic.service.context import Context
from reelastic.service.keys import find_keys
from reelastic.settings import SettingError, Settings

DUMPS = Path(__file__).with_name("release_0_1")
FACTS = json.loads((DUMPS / "sqlite.json").read_text())
SECRETS = [secret for _, secret in FACTS["access_keys"].values()]
OTHER_KEY = "not the master key of this database"
# As a build of SQLite that does not wipe deleted text leaves it, in a process that is killed.
LOAD = """
import os, sqlite3, sys
file = sqlite3.connect(sys.argv[1], isolation_level=None)
file.executescript("PRAGMA journal_mode=WAL; PRAGMA secure_delete=OFF;" + sys.stdin.read())
file.executescript('''
    CREATE TABLE freed AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 9000)
        SELECT secret FROM access_keys, n;
    PRAGMA wal_checkpoint; DROP TABLE freed; UPDATE access_keys SET name = name || 'longer';
''')
os._exit(0)
"""


@pytest.fixture
def old(tmp_path):
    dump = (DUMPS / "sqlite.sql").read_bytes()
    subprocess.run([sys.executable, "-c", LOAD, tmp_path / "reelastic.db"], input=dump, check=True)
    (tmp_path / "master.key").write_text(FACTS["master_key"])
    assert holding(tmp_path, SECRETS) == {"reelastic.db", "reelastic.db-wal"}
    return Settings(data=tmp_path)


def holding(folder, secrets):
    """The files with any of them. Closing a file here would drop SQLite's locks on it."""
    patterns = [f"--regexp={secret}" for secret in secrets]
    found = subprocess.run(["grep", "-rlF", *patterns, folder], capture_output=True, text=True)
    return {Path(line).name for line in found.stdout.splitlines()}


def contents(folder):
    with closing(sqlite3.connect(folder / "reelastic.db")) as file:
        rows = list(file.iterdump())
    return rows, sorted(folder.iterdir())


def keys_command(folder, *arguments, master_key=None):
    command, env = [*arguments, "--data", str(folder)], {"REELASTIC_MASTER_KEY": master_key}
    return CliRunner().invoke(app, command, env=env, catch_exceptions=False)


def test_a_secret_is_stored_sealed_and_fits_only_its_own_key(context):
    one, other = create_key(context), create_key(context)
    assert find_keys(context, [one.id, other.id]) == [one, other]
    with context.database.writing() as connection:
        rows = connection.execute(text("SELECT * FROM access_keys")).all()
        assert one.secret not in repr(rows)
        moved = "(SELECT sealed_secret FROM access_keys WHERE id = :one) WHERE id = :other"
        update = text(f"UPDATE access_keys SET sealed_secret = {moved}")
        connection.execute(update, {"one": one.id, "other": other.id})
    assert find_keys(context, [one.id, other.id]) == [one, None]


def test_after_the_upgrade_no_file_holds_a_plain_secret(old):
    key_id, secret = FACTS["access_keys"]["limited"]
    with closing(open_database(old)) as database:
        assert holding(old.data, SECRETS) == set()
        assert find_keys(Context(old, database), [key_id])[0].secret == secret


def test_scrubbing_that_a_reader_prevents_is_done_at_the_next_start(old, monkeypatch, caplog):
    monkeypatch.setattr(schema, "TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(old.data / "reelastic.db", isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM access_keys;")
        open_database(old).close()
        assert "until the next start" in caplog.text
        assert holding(old.data, SECRETS)
        reader.execute("COMMIT")
        open_database(old).close()
        assert holding(old.data, SECRETS) == set()


@pytest.mark.parametrize("master_key", [OTHER_KEY, None])
def test_without_its_master_key_an_old_database_stays_as_it_is(old, master_key):
    (old.data / "master.key").unlink()
    before = contents(old.data)
    with pytest.raises(SettingError, match="REELASTIC_MASTER_KEY"):
        keys_command(old.data, "list", master_key=master_key)
    assert contents(old.data)[0] == before[0]
    assert not (old.data / "master.key").exists()


def test_commands_refuse_another_master_key_and_make_none(tmp_path):
    right = "the master key of this database"
    made = keys_command(tmp_path, "create", master_key=right)
    key_id = made.stdout.split()[1].partition("=")[2]
    before = contents(tmp_path)
    for arguments in (["create"], ["list"], ["revoke", key_id]):
        with pytest.raises(SettingError, match="another master key"):
            keys_command(tmp_path, *arguments, master_key=OTHER_KEY)
    with pytest.raises(SettingError, match="there is none in"):
        keys_command(tmp_path, "create")
    assert key_id in keys_command(tmp_path, "list").stdout
    assert contents(tmp_path) == before
