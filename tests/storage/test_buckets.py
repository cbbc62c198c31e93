"""What both back ends promise alike."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.failures import JobError
from reelastic.storage.s3_upload import PART


def read(bucket, key):
    source = bucket.source(key)
    with source.open() as file:
        return file.read()


@pytest.fixture
def bucket(buckets):
    return buckets()


def test_keys_are_used_literally(bucket, upload):
    keys = ["a b+c.mp4", "a%20b.mp4", "né/日本語", "q?x=1#&<>'\"", "-rf", "a\\b", "..a/b..", "~/x"]
    bucket.put([upload(key, key.encode()) for key in keys], "job")
    assert sorted(bucket.list_keys()) == sorted(keys)
    assert [read(bucket, key).decode() for key in keys] == keys


@pytest.mark.parametrize("size", [0, 5, 2 * PART + 5])
def test_an_object_comes_back_whole(bucket, upload, tmp_path, size):
    content = random.Random(size).randbytes(size)
    bucket.put([upload("a/b", content)], "job")
    bucket.download("a/b", tmp_path / "copy")
    assert bucket.stat("a/b").size == size
    assert (tmp_path / "copy").read_bytes() == read(bucket, "a/b") == content


def test_a_source_is_read_at_random_after_pickling(bucket, upload):
    chance = random.Random(1)
    content = chance.randbytes(3_000_000)
    bucket.put([upload("a", content)], "job")
    source = bucket.source("a")
    with pickle.loads(pickle.dumps(source)).open() as file:
        for _ in range(30):
            start, length = chance.randrange(3_100_000), chance.randrange(700_000)
            file.seek(start)
            assert file.read(length) == content[start : start + length]
        assert file.seek(-1, 2) == len(content) - 1


def test_a_missing_object_is_3001(bucket, upload, fails):
    bucket.put([upload("a/b")], "job")
    for key in ("nothing", "a", "a/b/c"):
        with fails(3001, f"bucket={bucket.name}, key={key}."):
            bucket.stat(key)
    assert bucket.exists("a/b")
    assert not bucket.exists("nothing")


def test_a_missing_bucket_is_3005(buckets, upload, fails):
    bucket = buckets("missing")
    for action in (
        lambda: bucket.missing_right(write=True),
        lambda: bucket.stat("a"),
        lambda: bucket.present(["a"]),
        lambda: bucket.put([upload("a")], "job"),
    ):
        with fails(3005, "bucket=missing."):
            action()
    assert bucket.withdraw(["a"], "job") == []


@pytest.mark.parametrize("size", [5, PART + 1])
def test_only_the_writer_or_an_overwrite_replaces_an_object(bucket, upload, fails, size):
    bucket.put([upload("a", b"first")], "one")
    with fails(3002, "key=a."):
        bucket.put([upload("a", b"x" * size)], "two")
    assert read(bucket, "a") == b"first"

    again = upload("a", b"y" * size)
    bucket.put([again], "one")
    bucket.put([again], "one")
    assert read(bucket, "a") == b"y" * size

    bucket.put([upload("a", b"z" * size)], "two", overwrite=True)
    assert read(bucket, "a") == b"z" * size
    assert list(bucket.list_keys()) == ["a"]


def test_equal_bytes_from_another_writer_are_still_3002(bucket, upload, fails):
    bucket.put([upload("a")], "one")
    with fails(3002):
        bucket.put([upload("a")], "two")


def test_of_racing_writers_one_wins(bucket, upload):
    uploads = [upload("a", b"%d" % number) for number in range(6)]

    def race(number):
        try:
            bucket.put([uploads[number]], f"job{number}")
        except JobError as error:
            return error_number(error.failure)

    with ThreadPoolExecutor(6) as pool:
        codes = list(pool.map(race, range(6)))
    assert codes.count(3002) == 5
    assert read(bucket, "a") == b"%d" % codes.index(None)


def test_taken_keys_are_found_in_order_with_their_writers(bucket, upload):
    keys = [f"out/{number:05}.ts" for number in range(60)]
    bucket.put([upload(key) for key in keys[:3]], "ours")
    bucket.put([upload(keys[50]), upload(keys[40])], "theirs")
    found = [(keys.index(key), marks.writer) for key, marks in bucket.present(keys).items()]
    assert found == [(0, "ours"), (1, "ours"), (2, "ours"), (40, "theirs"), (50, "theirs")]


def test_a_taken_key_is_found_behind_many_others(bucket, upload):
    bucket.put([upload(f"a{number}") for number in range(45)] + [upload("z")], "theirs")
    assert list(bucket.present(["a", "z"])) == ["z"]


def test_withdrawing_removes_only_the_writers_objects(bucket, upload):
    bucket.put([upload("x/theirs")], "theirs")
    bucket.put([upload("x/y/ours")], "ours")
    assert bucket.withdraw(["x/theirs", "x/y/ours", "x/never"], "ours") == []
    assert list(bucket.list_keys()) == ["x/theirs"]


def test_clearing_a_prefix_spares_its_neighbours(bucket, upload):
    bucket.put([upload("job/a"), upload("job/b/c"), upload("job2/a")], "job")
    bucket.clear("job/")
    bucket.clear("job/")
    bucket.delete(["absent"])
    assert list(bucket.list_keys()) == ["job2/a"]


def test_a_replaced_input_is_noticed(bucket, upload, fails, tmp_path):
    bucket.put([upload("a", b"old")], "user")
    version = bucket.stat("a").version
    source = bucket.source("a", version)
    bucket.put([upload("a", b"newer")], "user")
    for action in (
        lambda: bucket.source("a", version),
        lambda: bucket.download("a", tmp_path / "copy", version),
        lambda: source.open().read(),
    ):
        with fails(3000, "replaced or removed while the job was reading"):
            action()
