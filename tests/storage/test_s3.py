"""Against Ceph, which enforces roles and keeps grants; against moto for what Ceph lacks."""

import gc
import random
from datetime import UTC, datetime

import pytest

from reelastic.spec.locations import Grant
from reelastic.storage import buckets, s3_source
from reelastic.storage.buckets import open_bucket, scratch_bucket
from reelastic.storage.s3_upload import PART
from tests.support.service import eventually

LARGE = bytes(PART + 1)


def completing(request):
    return request.command == "POST" and "uploadId" in request.path


@pytest.fixture
def bucket(ceph, proxy, reach):
    return open_bucket(reach(proxy), ceph.bucket(), ceph.role())


def test_a_role_that_trusts_another_is_2000(ceph, reach, fails):
    role, name = ceph.role(trusts="another"), ceph.bucket()
    with fails(2000, f"role={role}. STS answered 403. The role's trust policy"):
        open_bucket(reach(ceph), name, role).stat("a")
    assert "trust policy" in buckets.bucket_problem(reach(ceph), name, role)
    assert buckets.bucket_region(reach(ceph), name, role) is None
    assert buckets.bucket_problem(reach(ceph, assume_role=False), name, role) is None


def test_a_role_is_assumed_once_and_again_near_its_end(bucket, proxy):
    bucket.exists("a")
    bucket.exists("a")
    assert proxy.requests.count(("POST", "/")) == 1
    credentials = bucket._api.client()._request_signer._credentials
    credentials._expiry_time = datetime.now(UTC)
    bucket.exists("a")
    assert proxy.requests.count(("POST", "/")) == 2


def test_refusals_are_3003_and_3004(ceph, reach, upload, fails):
    name, settings = ceph.bucket(), reach(ceph)
    ceph.write(name, "a", b"content")
    role = ceph.role(deny=["s3:GetObject", "s3:PutObject", "s3:ListBucket"])
    bucket = open_bucket(settings, name, role)
    with fails(3003, "s3:GetObject"):
        bucket.stat("a")
    with fails(3004, "s3:PutObject"):
        bucket.put([upload("b")], "job")


@pytest.mark.parametrize("right", ["s3:ListBucket", "s3:GetObject", "s3:PutObject"])
def test_a_missing_right_is_named_and_nothing_is_stored(ceph, reach, right):
    name, settings = ceph.bucket(), reach(ceph)
    ceph.write(name, "a", b"content")
    assert buckets.bucket_problem(settings, name, ceph.role(), write=True) is None
    assert right in buckets.bucket_problem(settings, name, ceph.role(deny=[right]), write=True)
    assert (ceph.keys(name), ceph.open_uploads(name)) == (["a"], [])


def test_credentials_that_come_late_are_found(ceph, reach, monkeypatch, fails):
    bucket = open_bucket(reach(ceph), ceph.bucket(), ceph.role())
    with monkeypatch.context() as without:
        without.delenv("AWS_ACCESS_KEY_ID")
        with fails(2000, "no AWS credentials"):
            bucket.exists("a")
    assert not bucket.exists("a")


def test_an_endpoint_without_a_scheme_is_named(ceph, reach, monkeypatch, fails):
    settings = reach(ceph, assume_role=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", ceph.url.removeprefix("http://"))
    with fails(3000, "AWS_ENDPOINT_URL"):
        open_bucket(settings, "bucket").stat("a")


def test_slashes_and_dots_are_part_of_a_key(bucket, upload):
    keys = ["../a", "/a", "a", "a//b", "a/./b", "a/b"]
    bucket.put([upload(key, key.encode()) for key in keys], "job")
    sources = [bucket.source(key) for key in keys]
    assert [source.open().read().decode() for source in sources] == keys
    assert list(bucket.list_keys()) == sorted(keys)


def test_a_role_that_may_not_list_or_delete_still_publishes(ceph, reach, upload):
    role = ceph.role(deny=["s3:DeleteObject", "s3:ListBucket", "s3:ListBucketMultipartUploads"])
    bucket = open_bucket(reach(ceph), ceph.bucket(), role)
    assert bucket.present(["a", "b"]) == {}
    bucket.put([upload("a"), upload("b", LARGE)], "job")
    assert list(bucket.present(["new", "a"])) == ["a"]
    assert bucket.withdraw(["a", "b", "never"], "job") == ["a", "b"]


@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_type_and_grants_are_set(bucket, ceph, upload, content):
    permissions = [
        Grant("group", "AllUsers", "Read"),
        Grant("group", "AuthenticatedUsers", "Read"),
        Grant("group", "AuthenticatedUsers", "ReadACP"),
    ]
    bucket.put([upload("a", content, content_type="video/mp4", grants=permissions)], "job")
    s3, where = ceph.client("s3"), {"Bucket": bucket.name, "Key": "a"}
    grants = s3.get_object_acl(**where)["Grants"]
    assert sorted((g["Grantee"]["URI"].rpartition("/")[2], g["Permission"]) for g in grants) == [
        ("AllUsers", "READ"),
        ("AuthenticatedUsers", "READ"),
        ("AuthenticatedUsers", "READ_ACP"),
    ]


def test_a_grantee_cannot_add_grants(bucket, upload, fails):
    grantee = 'me", uri="http://acs.amazonaws.com/groups/global/AllUsers'
    permission = Grant("id", grantee, "Read")
    with fails(3000, "Grantee"):
        bucket.put([upload("a", grants=[permission])], "job")


def test_a_server_without_encryption_refuses_it_but_takes_a_stored_key(bucket, upload, fails):
    with fails(3000, "server-side encryption"):
        bucket.put([upload("a", encryption_mode="s3")], "job")
    bucket.put([upload("a.key", secret=True)], "job")
    assert list(bucket.list_keys()) == ["a.key"]


@pytest.mark.parametrize("fault", [409, 503, "lose"])
@pytest.mark.parametrize(
    ("content", "when"),
    [(b"small", lambda request: request.command == "PUT"), (LARGE, completing)],
    ids=["small", "large"],
)
def test_a_write_outlives_a_passing_fault(bucket, ceph, proxy, upload, content, when, fault):
    proxy.fail(fault, when)
    bucket.put([upload("a", content)], "job")
    assert ceph.read(bucket.name, "a") == content
    assert ceph.open_uploads(bucket.name) == []


@pytest.mark.parametrize("fault", [503, "lose", "cut"])
def test_a_read_outlives_a_passing_fault(bucket, ceph, proxy, tmp_path, fault):
    ceph.write(bucket.name, "a", b"content")
    proxy.fail(fault, lambda request: request.command == "GET")
    bucket.download("a", tmp_path / "copy")
    proxy.fail(fault, lambda request: request.command == "GET")
    source = bucket.source("a")
    assert source.open().read() == (tmp_path / "copy").read_bytes() == b"content"


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_a_resumed_job_stores_an_equal_object_once(ceph, reach, upload, content, overwrite):
    s3, bucket = ceph.client("s3"), open_bucket(reach(ceph), ceph.bucket())
    s3.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration={"Status": "Enabled"})
    for _ in range(2):
        bucket.put([upload("a", content)], "job", overwrite=overwrite)
    assert len(s3.list_object_versions(Bucket=bucket.name)["Versions"]) == 1


def test_a_large_object_spares_one_that_appears_meanwhile(bucket, ceph, proxy, upload, fails):
    proxy.fault = lambda request: (
        "partNumber=2" in request.path and ceph.write(bucket.name, "a", b"theirs")
    )
    with fails(3002):
        bucket.put([upload("a", LARGE)], "job")
    assert (ceph.read(bucket.name, "a"), ceph.open_uploads(bucket.name)) == (b"theirs", [])


def test_sts_may_be_away_for_a_moment(bucket, proxy):
    proxy.fail(503)
    bucket.exists("a")
    assert proxy.requests.count(("POST", "/")) == 2


def test_a_lasting_fault_is_3000_and_leaves_no_upload_open(ceph, proxy, reach, upload, fails):
    bucket = open_bucket(reach(proxy, retry_seconds=0), ceph.bucket(), ceph.role())
    proxy.fail(503, lambda request: "partNumber=2" in request.path)
    with fails(3000, "S3 answered SlowDown."):
        bucket.put([upload("a", LARGE)], "job")
    assert ceph.open_uploads(bucket.name) == ceph.keys(bucket.name) == []


def test_uploads_that_a_crash_left_open_are_ended(bucket, ceph, upload):
    for key in ("resumed", "resumed-by-another", "withdrawn", "scratch/a"):
        ceph.client("s3").create_multipart_upload(Bucket=bucket.name, Key=key)
    bucket.put([upload("resumed", LARGE)], "job")
    bucket.withdraw(["withdrawn"], "job")
    bucket.clear("scratch/")
    assert [each["Key"] for each in ceph.open_uploads(bucket.name)] == ["resumed-by-another"]


def test_a_source_fetches_about_what_is_read(bucket, ceph, proxy):
    content = random.Random(0).randbytes(20_000_000)
    ceph.write(bucket.name, "a", content)
    source = bucket.source("a")
    with source.open() as file:
        file.seek(10_000_000)
        assert file.read(2_000_000) == content[10_000_000:12_000_000]
    assert proxy.bytes_down < 4_000_000


def test_a_sources_url_is_renewed_until_it_is_dropped(bucket, ceph, monkeypatch):
    monkeypatch.setattr(s3_source, "_RENEW_SECONDS", 0.05)
    ceph.write(bucket.name, "a", b"content")
    source = bucket.source("a")
    url_file = source.url_file
    url_file.write_text("expired")
    eventually(lambda: url_file.read_text() != "expired")
    assert source.open().read() == b"content"
    del source
    gc.collect()
    eventually(lambda: not url_file.parent.exists())


def test_scratch_is_reached_without_a_role(ceph, proxy, reach, upload):
    name = ceph.bucket()
    bucket, prefix = scratch_bucket(reach(proxy, storage="local", scratch=f"s3://{name}/work/"))
    bucket.put([upload(f"{prefix}a")], "job")
    assert ceph.keys(name) == ["work/reelastic-scratch/a"]
    assert ("POST", "/") not in proxy.requests


@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_class_and_server_side_encryption_are_set(moto, reach, upload, content):
    bucket = open_bucket(reach(moto), moto.bucket(), moto.role())
    key = moto.client("kms").create_key()["KeyMetadata"]["Arn"]
    uploads = [
        upload(
            "s3", content, encryption_mode="s3", kms_key=key, storage_class="REDUCED_REDUNDANCY"
        ),
        upload("kms", content, encryption_mode="s3-aws-kms", kms_key=key),
        upload("key", secret=True),
    ]
    bucket.put(uploads, "job")
    heads = [moto.client("s3").head_object(Bucket=bucket.name, Key=each.key) for each in uploads]
    assert [(head["ServerSideEncryption"], head.get("SSEKMSKeyId")) for head in heads] == [
        ("AES256", None),
        ("aws:kms", key),
        ("AES256", None),
    ]
    assert heads[0]["StorageClass"] == "REDUCED_REDUNDANCY"


def test_a_key_in_another_region_is_3006(moto, reach, upload, fails):
    settings, name, role = reach(moto), moto.bucket("eu-west-1"), moto.role()
    key = moto.client("kms").create_key()["KeyMetadata"]["Arn"]
    assert buckets.bucket_region(settings, name, role) == "eu-west-1"
    with fails(3006, f"key=a to bucket={name}"):
        open_bucket(settings, name, role).put(
            [upload("a", encryption_mode="s3-aws-kms", kms_key=key)], "job"
        )


def test_an_object_that_the_role_cannot_read_is_not_overwritten(ceph, reach, upload, fails):
    bucket = open_bucket(reach(ceph), ceph.bucket(), ceph.role(deny=["s3:GetObject"]))
    ceph.write(bucket.name, "a", b"old")
    assert list(bucket.present(["a", "b"])) == ["a"]
    with fails(3004, "s3:GetObject"):
        bucket.stage([upload("a")], "job")
