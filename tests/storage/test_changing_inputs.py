"""A file in a folder bucket can change under its reader, as no S3 object can."""

import os
import time

import pytest

from reelastic.storage import folder_source
from reelastic.storage.folder import FolderBucket

SIZE = 2**20


@pytest.fixture
def path(tmp_path):
    (tmp_path / "in").write_bytes(b"a" * SIZE)
    return tmp_path / "in"


@pytest.fixture
def bucket(path):
    return FolderBucket("bucket", path.parent)


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"b" * SIZE)


def overwrite_keeping_times(path):
    before = path.stat()
    overwrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def grow(path):
    with path.open("ab") as file:
        file.write(b"b")


def truncate(path):
    os.truncate(path, 10)


CHANGES = pytest.mark.parametrize("change", [overwrite, overwrite_keeping_times, grow, truncate])


@CHANGES
@pytest.mark.parametrize("length", [SIZE // 2, -1])
def test_a_change_during_a_read_is_3000(bucket, path, fails, change, length):
    with bucket.source("in").open() as file:
        assert file.read(10) == b"a" * 10
        change(path)
        with fails(3000, "while the job was reading"):
            file.read(length)


@CHANGES
def test_a_change_between_reads_or_after_the_last_is_3000(bucket, path, fails, change):
    version = bucket.stat("in").version
    source = bucket.source("in", version)
    change(path)
    for action in (
        source.open,
        lambda: bucket.source("in", version),
        lambda: bucket.require_complete("in", version),
    ):
        with fails(3000, "while the job was reading"):
            action()


def test_a_new_link_or_mode_is_no_change(bucket, path):
    version = bucket.stat("in").version
    with bucket.source("in", version).open() as file:
        os.link(path, path.with_name("backup"))
        path.chmod(0o444)
        assert file.read() == b"a" * SIZE
    bucket.require_complete("in", version)


def test_an_upload_that_pauses_for_the_whole_job_is_3000(bucket, path, fails, monkeypatch):
    with path.open("ab", buffering=0) as upload:
        version = bucket.stat("in").version
        monkeypatch.setattr(folder_source, "_QUIET_SECONDS_IF_OPEN", 3600)
        monkeypatch.setattr(time, "sleep", lambda _: upload.write(b"more"))
        with fails(3000, "once the object is complete"):
            bucket.require_complete("in", version)


def test_a_file_that_is_merely_held_open_passes(bucket, path, monkeypatch):
    monkeypatch.setattr(folder_source, "_QUIET_SECONDS_IF_OPEN", 0.1)
    with path.open("ab"):
        bucket.require_complete("in", bucket.stat("in").version)


def test_a_closed_file_costs_no_wait(bucket, monkeypatch):
    monkeypatch.setattr(time, "sleep", pytest.fail)
    bucket.require_complete("in", bucket.stat("in").version)
