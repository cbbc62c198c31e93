import sqlite3
import stat
from contextlib import closing

import pytest

from reelastic.cli.commands import run
from reelastic.db.database import open_database
from reelastic.db.installation import shared_value
from reelastic.settings import Settings
from reelastic.storage.master_key import master_key_fingerprint
from tests.support.media import make_clip
from tests.support.presets import SMALL_MP4

KMS_KEY = "arn:aws:kms:us-east-1:000000000000:key/test"


def command(*arguments):
    """Its error message, or None."""
    with pytest.raises(SystemExit) as ended:
        run([str(each) for each in arguments])
    return ended.value.code or None


def install(folder, name="first"):
    settings = Settings(data=folder)
    with closing(open_database(settings)) as database:
        shared_value(database, "master_key", lambda: master_key_fingerprint(settings))
        shared_value(database, "name", lambda: name)
    return folder


def name_in(folder):
    with closing(sqlite3.connect(folder / "reelastic.db")) as database:
        return dict(database.execute("SELECT name, value FROM installation"))["name"]


def is_private(path):
    return not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_jobs_that_ended_after_a_backup_end_the_same_after_its_restore(start_service, tmp_path):
    service, backup = start_service(), tmp_path / "backup.db"
    pipeline, out = service.pipeline(AwsKmsKeyArn=KMS_KEY), service.bucket("out")
    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    ids = []
    for name in ("stays", "goes"):
        make_clip(service.bucket("in") / f"{name}.mp4", 1)
        output = {"Key": name, "PresetId": SMALL_MP4, "Encryption": {"Mode": "aes-gcm"}}
        ids.append(service.submit(pipeline, Input={"Key": f"{name}.mp4"}, Output=output))

    def results():
        service.client.update_pipeline_status(Id=pipeline, Status="Active")
        jobs = [service.wait(each) for each in ids]
        files = {path.name: (path.read_bytes(), path.stat().st_ino) for path in out.iterdir()}
        return [(job["Status"], job["Output"], job["Input"]) for job in jobs], files

    assert command("backup", backup, "--data", service.data) is None
    before = results()
    assert "is in use" in command("restore", backup, "--data", service.data)
    service.kill()
    (service.bucket("in") / "goes.mp4").unlink()
    (service.data / "master.key").unlink()
    assert command("restore", backup, "--data", service.data) is None
    service.start()
    assert [service.job(each)["Status"] for each in ids] == ["Submitted"] * 2
    assert results() == before
    assert [status for status, *_ in before[0]] == ["Complete"] * 2


def test_a_restore_keeps_secrets_private_and_what_it_replaced(tmp_path):
    first, second = install(tmp_path / "first"), install(tmp_path / "second", "second")
    keys = [(folder / "master.key").read_bytes() for folder in (first, second)]
    assert command("backup", tmp_path / "b?#%.db", "--data", first) is None
    assert command("restore", tmp_path / "b?#%.db", "--data", second) is None
    [aside] = second.glob("before-restore-*")
    assert [(folder / "master.key").read_bytes() for folder in (second, aside)] == keys
    assert (name_in(second), name_in(aside)) == ("first", "second")
    assert keys[0].strip() not in (second / "reelastic.db").read_bytes()
    assert all(map(is_private, [tmp_path / "b?#%.db", *second.iterdir()]))


def test_a_restore_brings_no_revoked_key_back(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("reelastic.service.keys.TRUSTED_SECONDS", 0)
    data, backup = ("--data", install(tmp_path / "first")), tmp_path / "backup.db"
    for name in ("leaked", "kept"):
        command("keys", "create", "--name", name, *data)
    leaked = capsys.readouterr().out.split()[1].partition("=")[2]
    for words in (("backup", backup), ("keys", "revoke", leaked), ("restore", backup)):
        assert command(*words, *data) is None
    assert "not valid UTF-8" in command("keys", "revoke", "\udcff", *data)
    command("keys", "list", *data)
    listed = capsys.readouterr().out
    assert "leaked  revoked" in listed and "kept  actions: all" in listed


def test_a_backup_without_the_master_key_needs_it(tmp_path):
    first, backup = install(tmp_path / "first"), tmp_path / "backup.db"
    assert command("backup", backup, "--no-master-key", "--data", first) is None
    assert (first / "master.key").read_bytes().strip() not in backup.read_bytes()
    assert "master key" in command("restore", backup, "--data", tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == []
    (first / "reelastic.db").write_bytes(b"damaged" * 1000)
    assert command("restore", backup, "--data", first) is None
    assert name_in(first) == "first"


def test_a_copy_made_with_sqlites_own_backup_is_restored(tmp_path):
    first = install(tmp_path / "first")
    with (
        closing(sqlite3.connect(first / "reelastic.db")) as database,
        closing(sqlite3.connect(tmp_path / "copy.db")) as copy,
    ):
        database.backup(copy)
        database.execute("UPDATE installation SET value = 'later' WHERE name = 'name'")
        database.commit()
    assert command("restore", tmp_path / "copy.db", "--data", first) is None
    assert name_in(first) == "first"


@pytest.mark.parametrize("harm", ["empty", "text", "cut"])
def test_what_is_no_whole_backup_replaces_nothing(tmp_path, harm):
    first, backup = install(tmp_path / "first"), tmp_path / "backup.db"
    command("backup", backup, "--data", first)
    contents = {"empty": b"", "text": b"hello" * 100, "cut": backup.read_bytes()[:10_000]}
    backup.write_bytes(contents[harm])
    before = sorted(first.iterdir())
    assert "backup.db" in command("restore", backup, "--data", first)
    assert (sorted(first.iterdir()), name_in(first)) == (before, "first")


def test_a_backup_replaces_no_file_unasked_and_never_the_installations(tmp_path, monkeypatch):
    first, backup = install(tmp_path / "first"), tmp_path / "backup.db"
    backup.write_text("precious")
    assert "--overwrite" in command("backup", backup, "--data", first)
    assert "no database" in command("backup", backup, "--overwrite", "--data", tmp_path / "none")
    assert backup.read_text() == "precious"
    assert "another name" in command("backup", first / "master.key", "--overwrite", "--data", first)
    assert command("backup", backup, "--overwrite", "--data", first) is None
    assert is_private(backup)
    monkeypatch.setenv("REELASTIC_DATABASE_URL", "postgresql://127.0.0.1:0/none")
    assert "pg_dump" in command("backup", tmp_path / "other.db", "--data", first)
