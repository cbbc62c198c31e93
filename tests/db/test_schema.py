import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from reelastic.db import schema
from reelastic.db.database import DatabaseFull, open_database
from reelastic.db.installation import check_writable, shared_value
from reelastic.db.tables import metadata
from reelastic.settings import SettingError, Settings

OPEN = """
import sys
from pathlib import Path
from reelastic.settings import Settings
from reelastic.db.database import open_database
print(flush=True)
sys.stdin.read()
open_database(Settings(data=Path(sys.argv[1]), database_url=sys.argv[2] or None))
print("alembic" in sys.modules)
"""


def open_at_once(settings, processes):
    """Whether each process had to import Alembic."""
    command = [sys.executable, "-c", OPEN, settings.data, settings.database_url or ""]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [subprocess.Popen(command, **pipes) for _ in range(processes)]
    for process in started:
        process.stdout.readline()
    for process in started:
        process.stdin.close()
    assert [process.wait() for process in started] == [0] * processes
    return [process.stdout.read() == "True\n" for process in started]


def test_the_migrations_make_the_schema(context):
    with context.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert schema.is_current(connection)


def test_processes_may_start_at_once_and_later_ones_need_no_alembic(empty_settings):
    assert any(open_at_once(empty_settings, 3))
    assert open_at_once(empty_settings, 1) == [False]


def test_a_database_from_a_newer_release_is_refused(context):
    with context.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SettingError, match="newer Reelastic"):
        open_database(context.settings)


def test_sqlite_is_durable_and_private(tmp_path):
    database = open_database(Settings(data=tmp_path))
    with database.writing() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(
    "url", ["mysql://user:hunter2@host/name", "hunter2", "postgres://h:hunter2"]
)
def test_another_kind_of_url_is_refused_without_quoting_it(url):
    with pytest.raises(SettingError, match="REELASTIC_DATABASE_URL") as refused:
        open_database(Settings(database_url=url))
    assert "hunter2" not in str(refused.value)


def test_all_callers_get_one_shared_value(context):
    def ask(_):
        return shared_value(context.database, "name", lambda: uuid4().hex)

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ask, range(16)))) == 1


def test_a_connection_that_turns_read_only_is_a_passing_fault_and_is_replaced(postgres_url):
    with closing(open_database(Settings(database_url=postgres_url))) as database:
        with database.writing() as connection:  # as a server that a failover has demoted
            connection.execute(text("SET default_transaction_read_only = on"))
        with pytest.raises(DatabaseFull):
            check_writable(database)
        check_writable(database)
