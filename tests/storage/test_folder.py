import errno
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reelastic.settings import Settings
from reelastic.storage.bucket import Upload
from reelastic.storage.buckets import open_bucket
from reelastic.storage.folder import FolderBucket
from tests.support.needs import need


@pytest.fixture
def root(tmp_path):
    (tmp_path / "bucket").mkdir()
    return tmp_path / "bucket"


@pytest.fixture
def bucket(root):
    return FolderBucket("bucket", root)


@pytest.fixture
def other_disk(tmp_path):
    memory = Path("/dev/shm")
    need(memory.is_dir() and memory.stat().st_dev != tmp_path.stat().st_dev, "a second file system")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Path(folder)


def test_extra_slashes_are_harmless(bucket, root, upload):
    bucket.put([upload("/a//./b")], "job")
    assert (root / "a" / "b").read_bytes() == b"content"
    assert bucket.canonical("/a//./b") == "a/b"
    assert bucket.stat("//a/b").size == len(b"content")


@pytest.mark.parametrize("key", ["../outside/file", "a/../../outside/file", "door/file", "link"])
def test_a_key_never_leaves_its_bucket(bucket, root, upload, fails, key):
    outside = root.parent / "outside"
    outside.mkdir()
    (outside / "file").write_bytes(b"private")
    (root / "door").symlink_to(outside)
    (root / "link").symlink_to(outside / "file")
    with fails(3003, "out of its bucket"):
        bucket.stat(key)
    with fails(3004, "out of its bucket"):
        bucket.put([upload(key)], "job", overwrite=True)
    with fails(3004):
        bucket.delete([key])
    assert [path.read_bytes() for path in outside.iterdir()] == [b"private"]


def test_links_inside_a_bucket_and_to_a_bucket_work(root, upload):
    (root.parent / "alias").symlink_to(root)
    (root / "latest").symlink_to("a")
    bucket = FolderBucket("alias", root.parent / "alias")
    bucket.put([upload("a")], "job")
    assert bucket.stat("latest").size == len(b"content")


@pytest.mark.parametrize("name", [".", ".."])
def test_the_data_folder_is_no_bucket(tmp_path, fails, name):
    (tmp_path / "buckets").mkdir()
    with fails(3005):
        open_bucket(Settings(data=tmp_path), name)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("é" * 128, "too long"),
        ("new/" + "x" * 256 + "/a", "too long"),
        ("file/a", "both a file and a folder"),
        ("file/a/b", "both a file and a folder"),
        ("folder", "both a file and a folder"),
        ("new/", "both a file and a folder"),
        ("/", "both a file and a folder"),
        ("a\0b", "NUL"),
    ],
)
def test_a_key_that_no_folder_can_hold_is_named(bucket, root, upload, fails, key, cause):
    bucket.put([upload("file"), upload("folder/a")], "job")
    with fails(3000, cause):
        bucket.present([key])
    with fails(3000, cause):
        bucket.put([upload(key)], "job")
    assert sorted(path.name for path in root.iterdir()) == ["file", "folder"]


def test_a_pipe_is_not_opened(bucket, root, fails):
    os.mkfifo(root / "pipe")
    with fails(3001):
        bucket.source("pipe")


def test_server_side_encryption_is_never_silently_skipped(bucket, upload, fails):
    with fails(3000, "no server-side encryption"):
        bucket.put([upload("a", encryption_mode="s3")], "job")
    bucket.put([upload("a.key", secret=True)], "job")
    assert list(bucket.list_keys()) == ["a.key"]


def test_a_file_is_linked_once_and_copied_after_that(bucket, root, upload):
    first = upload("a")
    first.path.chmod(0o600)
    bucket.put([first, Upload("b", first.path)], "job")
    (root / "plain").touch()
    assert sorted((root / key).samefile(first.path) for key in "ab") == [False, True]
    assert {(root / key).stat().st_mode for key in "ab"} == {(root / "plain").stat().st_mode}


def test_a_share_without_links_or_attributes_works(bucket, root, upload, fails, monkeypatch):
    def unsupported(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "")

    monkeypatch.setattr(os, "link", unsupported)
    monkeypatch.setattr(os, "setxattr", unsupported, raising=False)
    bucket.put([upload("a"), upload("b")], "job")
    restarted = FolderBucket("bucket", root)
    restarted.put([upload("a")], "job")
    with fails(3002):
        restarted.put([upload("b", b"other")], "other")
    restarted.put([upload("b", b"other")], "other", overwrite=True)
    assert bucket.withdraw(["a", "b"], "job") == []
    assert {path.name: path.read_bytes() for path in root.iterdir()} == {"b": b"other"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_resumed_job_leaves_its_equal_file_alone(bucket, root, upload, overwrite):
    first = upload("a")
    for each in (first, upload("a")):
        bucket.put([each], "job", overwrite=overwrite)
    assert (root / "a").samefile(first.path)


def test_two_writers_of_one_key_on_a_share_never_mix(bucket, root, upload, fails, monkeypatch):
    """The second begins while the first copies, and dies half way."""
    copy, first, second = shutil.copyfileobj, upload("a", b"first"), upload("a", b"second")
    halted, ended = threading.Event(), threading.Event()

    def interleaved(source, target, length):
        if source.name == str(first.path):
            rivals.append(threads.submit(bucket.put, [second], "second"))
            halted.wait()
            return copy(source, target, length)
        halted.set()
        ended.wait()
        raise OSError(errno.EIO, "")

    os.link(first.path, first.path.with_suffix(".too"))  # so that both are copied
    os.link(second.path, second.path.with_suffix(".too"))
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    monkeypatch.setattr(shutil, "copyfileobj", interleaved)
    rivals = []
    with ThreadPoolExecutor(1) as threads:
        try:
            bucket.put([first], "first")
        finally:
            ended.set()
    with fails(3000):
        rivals[0].result()
    assert {path.name: path.read_bytes() for path in root.iterdir()} == {"a": b"first"}


def test_withdrawing_leaves_no_empty_folder(bucket, root, upload):
    bucket.put([upload("a/b/c")], "job")
    bucket.withdraw(["a/b/c"], "job")
    assert list(root.iterdir()) == []


def test_a_disk_that_takes_no_more_is_named_and_nothing_is_left(root, other_disk):
    (other_disk / "big").write_bytes(bytes(2**20))
    script = """
import resource, sys
from pathlib import Path
from reelastic.storage.bucket import Upload
from reelastic.storage.folder import FolderBucket
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
FolderBucket("b", Path(sys.argv[1])).put([Upload("new/a", Path(sys.argv[2]))], "job")
"""
    command = [sys.executable, "-c", script, root, other_disk / "big"]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    assert "key=new/a. The file is larger than the file system allows." in stderr
    assert list(root.iterdir()) == []


def test_a_kill_leaves_only_whole_objects(root, other_disk):
    """From another file system, where each object has to be copied."""
    content = bytes(2**20)
    (other_disk / "piece").write_bytes(content)
    script = """
import itertools, sys
from pathlib import Path
from reelastic.storage.bucket import Upload
from reelastic.storage.folder import FolderBucket
bucket, piece = FolderBucket("b", Path(sys.argv[1])), Path(sys.argv[2])
for turn in itertools.count():
    bucket.put([Upload(str(n), piece) for n in range(4)], "job", overwrite=bool(turn % 2))
    print(flush=True)
"""
    chance = random.Random(0)
    for _ in range(4):
        command = [sys.executable, "-c", script, root, other_disk / "piece"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            assert writer.stdout.readline()
            for _ in range(chance.randrange(200)):
                assert {path.name for path in root.iterdir()} <= set("0123")
            writer.kill()
        assert {path.name: path.read_bytes() for path in root.iterdir()} == dict.fromkeys(
            "0123", content
        )
