"""Stand-ins on loopback for what Amazon S3 and Backblaze B2 do, and Ceph and moto do not."""

import json
import socket
from urllib.parse import parse_qs, urlsplit

import botocore.session
import pytest
from msgspec.structs import replace

from reelastic import aws
from reelastic.engine import prepare
from reelastic.frontends.elastictranscoder.rules.pipelines import updated_pipeline
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import UpdatePipelineRequest
from reelastic.refusals import ApiError
from reelastic.spec.locations import Grant
from reelastic.storage import buckets
from reelastic.storage.buckets import open_bucket
from reelastic.storage.s3_upload import PART
from tests.engine.requests import SOUND
from tests.support.jobs import Jobs
from tests.support.media import make_clip
from tests.support.proxy import Proxy

DOMAIN = "aws.localhost"
EMAIL = Grant("emailAddress", "someone@example.com", "Read")


@pytest.fixture
def amazon(moto, reach, tmp_path, monkeypatch):
    """The SDK picks hosts by its own rules for AWS, but in a domain that leads to the proxy."""
    with Proxy(moto.url) as proxy:
        loader = botocore.session.Session().get_component("data_loader")
        partitions = json.dumps(loader.load_data("partitions"))
        rules = json.dumps(loader.load_service_model("s3", "endpoint-rule-set-1"))
        domain = f"{DOMAIN}:{urlsplit(proxy.url).port}"
        (tmp_path / "s3/2006-03-01").mkdir(parents=True)
        (tmp_path / "partitions.json").write_text(partitions.replace("amazonaws.com", domain))
        (tmp_path / "s3/2006-03-01/endpoint-rule-set-1.json").write_text(
            rules.replace("https://", "http://").replace("amazonaws.com", domain)
        )
        resolve = socket.getaddrinfo

        def loopback(host, *arguments, **options):
            assert host == "127.0.0.1" or host.endswith(DOMAIN), host
            return resolve("127.0.0.1", *arguments, **options)

        proxy.settings = reach(moto, assume_role=False, retry_seconds=0)
        monkeypatch.setattr(socket, "getaddrinfo", loopback)
        monkeypatch.setenv("AWS_DATA_PATH", str(tmp_path))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("AWS_ENDPOINT_URL")
        yield proxy


def only_in(region, elsewhere):
    """Answers as S3 does for a bucket in `region` that other hosts do not serve."""

    def answer(request):
        host = request.headers["Host"].partition(f".{DOMAIN}")[0]
        query = parse_qs(urlsplit(request.path).query)
        scope = request.headers.get("Authorization") or query["X-Amz-Credential"][0]
        if not (host.endswith(f"s3.{region}") and f"/{region}/" in scope):
            return *elsewhere, {"x-amz-bucket-region": region}
        if bucket := host.removesuffix(f"s3.{region}").rstrip("."):
            request.path = f"/{bucket}{request.path}"
        request.headers.replace_header("Host", "127.0.0.1")
        return None

    return answer


@pytest.mark.parametrize("own_region", [True, False], ids=["ours", "another"])
@pytest.mark.parametrize(
    ("region", "elsewhere"),
    [
        ("eu-west-1", (307, "TemporaryRedirect")),
        ("af-south-1", (400, "IllegalLocationConstraintException")),
    ],
    ids=["new bucket", "newer region"],
)
def test_an_input_is_read_from_its_regions_host(amazon, moto, region, elsewhere, own_region):
    name = moto.bucket(region)
    moto.write(name, "a", b"content")
    amazon.fault = only_in(region, elsewhere)
    settings = replace(amazon.settings, region=region) if own_region else amazon.settings
    source = open_bucket(settings, name).source("a")
    assert source.open().read() == b"content"
    assert buckets.bucket_problem(settings, name, None) is None


@pytest.mark.parametrize("objects", [{}, {"folder/": b""}, {"a": b"content"}], ids=str)
@pytest.mark.parametrize(
    ("reply", "said"),
    [((307, "TemporaryRedirect"), "TemporaryRedirect"), ((403, "AccessDenied"), "kms:Decrypt")],
)
def test_the_role_test_reads_as_a_job_does(moto, reach, objects, reply, said):
    name = moto.bucket()
    for key, content in objects.items():
        moto.write(name, key, content)
    with Proxy(moto.url) as proxy:
        settings = reach(proxy, assume_role=False)
        assert buckets.bucket_problem(settings, name, None) is None
        proxy.fault = lambda request: "X-Amz-Signature" in request.path and reply
        assert said in buckets.bucket_problem(settings, name, None)


def test_an_input_under_a_kms_key_that_the_role_lacks_names_the_right(moto, reach, fails):
    name = moto.bucket()
    moto.write(name, "a", b"content")
    with Proxy(moto.url) as proxy:
        proxy.fault = lambda request: request.command == "GET" and (403, "AccessDenied")
        source = open_bucket(reach(proxy), name).source("a")  # HEAD needs no key
        with fails(3003, "kms:Decrypt"):
            source.open().read()


def like_b2(request):
    return "If-None-Match" in request.headers and (501, "NotImplemented")


@pytest.mark.parametrize("content", [b"small", bytes(PART + 1)], ids=["small", "large"])
def test_a_server_without_conditional_writes_stores_and_spares(
    ceph, proxy, reach, upload, fails, content
):
    refused = []
    proxy.fault = lambda request: like_b2(request) and (refused.append(1) or like_b2(request))
    bucket = open_bucket(reach(proxy), ceph.bucket())
    bucket.put([upload("a", content)], "job")
    bucket.put([upload("b")], "job")
    with fails(3002):
        bucket.put([upload("a", b"other")], "other")
    assert (ceph.read(bucket.name, "a"), ceph.open_uploads(bucket.name)) == (content, [])
    assert len(refused) == 1


def test_without_conditions_an_object_that_cannot_be_seen_is_not_replaced(
    ceph, proxy, reach, upload, fails
):
    proxy.fault = like_b2
    bucket = open_bucket(reach(proxy), ceph.bucket(), ceph.role(deny=["s3:GetObject"]))
    ceph.write(bucket.name, "a", b"theirs")
    with fails(3004):
        bucket.put([upload("a")], "job")
    assert ceph.read(bucket.name, "a") == b"theirs"


def test_an_email_grantee_that_reaches_s3_is_explained(moto, reach, upload, fails):
    with Proxy(moto.url) as proxy:
        proxy.fault = lambda request: request.command == "PUT" and (405, "MethodNotAllowed")
        with fails(3000, "canonical user ID"):
            open_bucket(reach(proxy), moto.bucket()).put([upload("a", grants=[EMAIL])], "job")


def test_an_email_grantee_is_refused_early_where_s3_is_amazons(amazon, moto, reach, tmp_path):
    grant = {"GranteeType": "Email", "Grantee": EMAIL.grantee, "Access": ["Read"]}
    name = moto.bucket()
    configs = {"ContentConfig": {"Bucket": name}, "ThumbnailConfig": {"Bucket": name}}
    configs["ContentConfig"]["Permissions"] = [grant]
    jobs = Jobs(tmp_path)
    plain = jobs.pipeline
    jobs.use_pipeline(**configs)  # folders take it
    jobs.settings = replace(amazon.settings, data=tmp_path)
    with pytest.raises(ApiError, match="October 2025"):
        jobs.use_pipeline(**configs)
    update = check_request(UpdatePipelineRequest, {"Id": plain.id} | configs)
    with pytest.raises(ApiError, match="canonical user ID"):
        updated_pipeline(plain, update, amazon.settings)
    assert updated_pipeline(plain, update, reach(moto)).content_config.permissions


def test_a_stored_email_grantee_fails_its_job_before_the_encode(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare, "email_grantee_problem", lambda _: aws.NO_EMAIL_GRANTEES)
    grant = {"GranteeType": "Email", "Grantee": EMAIL.grantee, "Access": ["Read"]}
    jobs, config = Jobs(tmp_path), {"Bucket": "out", "Permissions": [grant]}
    jobs.use_pipeline(ContentConfig=config, ThumbnailConfig=config)
    key = jobs.add(make_clip(tmp_path / "clip.mp4", 1))
    prepared = jobs.engine.prepare(jobs.spec(Input={"Key": key}, Output=SOUND))
    assert prepared.plan is None
    assert "October 2025" in prepared.failures[0].message


def test_every_storage_class_and_a_canned_acl_are_set(moto, reach, upload, fails):
    classes = ["REDUCED_REDUNDANCY", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING"]
    classes += ["GLACIER", "GLACIER_IR", "DEEP_ARCHIVE"]
    s3, bucket = moto.client("s3"), open_bucket(reach(moto), moto.bucket())
    uploads = [upload(name, storage_class=name, canned_acl="public-read") for name in classes]
    for _ in range(2):  # an archived object cannot be read, yet is known again
        bucket.put(uploads, "job")
    listed = s3.list_objects_v2(Bucket=bucket.name)["Contents"]
    assert {each["Key"]: each["StorageClass"] for each in listed} == {c: c for c in classes}
    grants = s3.get_object_acl(Bucket=bucket.name, Key="STANDARD_IA")["Grants"]
    assert [g["Permission"] for g in grants if "AllUsers" in str(g["Grantee"])] == ["READ"]
    with fails(3000, "not both"):
        bucket.put([upload("a", canned_acl="public-read", grants=[EMAIL])], "job")
