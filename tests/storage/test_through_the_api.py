"""Jobs on S3, with roles that Ceph enforces and with moto's SNS, SQS and KMS."""

import hashlib
import json
import urllib.request
from base64 import b64decode, b64encode
from uuid import uuid4

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.support.media import make_clip
from tests.support.presets import HLS_400K, SMALL_MP4
from tests.support.receiver import check_signature
from tests.support.service import Service, eventually

CONTEXT = {"service": "elastictranscoder.amazonaws.com"}
QUEUED_TOPIC = "arn:aws:sns:us-east-1:000000000000:straight-to-a-queue"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    make_clip(path, 2)
    return path.read_bytes()


@pytest.fixture(scope="module")
def queue(moto):
    return new_queue(moto)


def new_queue(moto):
    sqs = moto.client("sqs")
    url = sqs.create_queue(QueueName=uuid4().hex)["QueueUrl"]
    return url, sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"][
        "QueueArn"
    ]


def envelopes(moto, url, count):
    found = []

    def arrived():
        reply = moto.client("sqs").receive_message(QueueUrl=url, VisibilityTimeout=600)
        found.extend(json.loads(message["Body"]) for message in reply.get("Messages", []))
        return len(found) >= count

    eventually(arrived, "notifications")
    return found


def serve(tmp_path_factory, server, **settings):
    service = Service(
        tmp_path_factory.mktemp("s3"), workers=1, storage="s3", env=server.env, **settings
    )
    try:
        yield service.start()
    finally:
        service.close()


@pytest.fixture(scope="module")
def on_ceph(tmp_path_factory, ceph):
    yield from serve(tmp_path_factory, ceph, sns=False)


@pytest.fixture(scope="module")
def on_moto(tmp_path_factory, moto, queue):
    yield from serve(tmp_path_factory, moto, kms="aws", topics={QUEUED_TOPIC: queue[1]})


def pipeline(service, server, clip, **fields):
    """The ID of a pipeline whose input bucket holds `clip.mp4`, and its fields."""
    defaults = {
        "Role": server.role(),
        "InputBucket": server.bucket(),
        "OutputBucket": server.bucket(),
    }
    server.write(defaults["InputBucket"], "clip.mp4", clip)
    fields = {name: value for name, value in (defaults | fields).items() if value}
    return service.pipeline(**fields), fields


def detail(service, pipeline_id, source=None, **output):
    source = {"Key": "clip.mp4", **(source or {})}
    job = service.run(
        pipeline_id, Input=source, Output={"Key": "a", "PresetId": SMALL_MP4, **output}
    )
    assert job["Status"] == "Error"
    return job["Output"]["StatusDetail"]


def as_job_fields(wrapped, iv):
    values = {"Key": wrapped, "KeyMd5": hashlib.md5(wrapped).digest(), "InitializationVector": iv}
    return {name: b64encode(value).decode() for name, value in values.items()}


def test_a_job_runs_with_a_role_that_may_not_delete(on_ceph, ceph, clip):
    pipeline_id, fields = pipeline(on_ceph, ceph, clip, Role=ceph.role(deny=["s3:DeleteObject"]))
    request = {
        "Input": {"Key": "clip.mp4"},
        "OutputKeyPrefix": "out/",
        "Outputs": [
            {"Key": "a.mp4", "PresetId": SMALL_MP4, "ThumbnailPattern": "t{count}"},
            {"Key": "v", "PresetId": HLS_400K, "SegmentDuration": "5"},
        ],
        "Playlists": [{"Name": "all", "Format": "HLSv3", "OutputKeys": ["v"]}],
    }
    job = on_ceph.run(pipeline_id, **request)
    assert job["Status"] == "Complete", job
    out = fields["OutputBucket"]
    heads = {key: ceph.client("s3").head_object(Bucket=out, Key=key) for key in ceph.keys(out)}
    assert {key: head["ContentType"] for key, head in heads.items()} == {
        "out/a.mp4": "video/mp4",
        "out/all.m3u8": "application/x-mpegURL",
        "out/t00001.png": "image/png",
        "out/v.m3u8": "application/x-mpegURL",
        "out/v00000.ts": "video/MP2T",
    }
    assert heads["out/a.mp4"]["ContentLength"] == job["Output"]["FileSize"]
    again = on_ceph.run(pipeline_id, **request)
    assert [output["StatusDetail"][:4] for output in again["Outputs"]] == ["3002", "3002"]


@pytest.mark.parametrize(
    ("role", "code", "remedy"),
    [
        pytest.param({"trusts": "another"}, 2000, "trust policy", marks=pytest.mark.causes(2000)),
        pytest.param(
            {"deny": ["s3:GetObject"]}, 3003, "s3:GetObject", marks=pytest.mark.causes(3003)
        ),
        pytest.param(
            {"deny": ["s3:PutObject"]}, 3004, "s3:PutObject", marks=pytest.mark.causes(3004)
        ),
    ],
)
def test_a_role_that_lacks_a_right_is_told_which(on_ceph, ceph, clip, role, code, remedy):
    pipeline_id, fields = pipeline(on_ceph, ceph, clip, Role=ceph.role(**role))
    found = detail(on_ceph, pipeline_id)
    assert found.startswith(f"{code} ")
    assert remedy in found
    assert ceph.keys(fields["OutputBucket"]) == []


@pytest.mark.causes(3005)
@pytest.mark.parametrize("field", ["InputBucket", "OutputBucket"])
def test_a_missing_bucket_is_3005(on_ceph, ceph, clip, field):
    pipeline_id, _ = pipeline(on_ceph, ceph, clip, **{field: "missing"})
    assert detail(on_ceph, pipeline_id).endswith("bucket does not exist: bucket=missing.")


@pytest.mark.causes(3000)
def test_a_server_that_cannot_encrypt_is_3000(on_ceph, ceph, clip):
    pipeline_id, fields = pipeline(on_ceph, ceph, clip)
    assert "server-side encryption" in detail(on_ceph, pipeline_id, Encryption={"Mode": "s3"})
    assert ceph.keys(fields["OutputBucket"]) == []


def test_test_role_says_what_is_missing(on_ceph, ceph):
    name = ceph.bucket()

    def test(role):
        reply = on_ceph.client.test_role(Role=role, InputBucket=name, OutputBucket=name, Topics=[])
        return reply["Success"], " ".join(reply["Messages"])

    assert test(ceph.role()) == ("true", "")
    success, message = test(role := ceph.role(trusts="another"))
    assert success == "false"
    assert message.startswith(f"The role {role} does not have access to the bucket: {name}")
    assert "trust policy" in message


def test_aws_kms_opens_the_input_and_makes_the_outputs_key(on_moto, moto, clip):
    kms = moto.client("kms")
    arn = kms.create_key()["KeyMetadata"]["Arn"]
    key = kms.generate_data_key(KeyId=arn, KeySpec="AES_256", EncryptionContext=CONTEXT)
    secret = AESGCM(key["Plaintext"]).encrypt(bytes(12), clip, None)
    pipeline_id, fields = pipeline(on_moto, moto, secret, AwsKmsKeyArn=arn)
    given = {"Mode": "aes-gcm", **as_job_fields(key["CiphertextBlob"], bytes(12))}
    job = on_moto.run(
        pipeline_id,
        Input={"Key": "clip.mp4", "Encryption": given},
        Output={"Key": "a", "PresetId": SMALL_MP4, "Encryption": {"Mode": "aes-gcm"}},
    )
    assert job["Status"] == "Complete", job
    made = job["Output"]["Encryption"]
    plain = kms.decrypt(CiphertextBlob=b64decode(made["Key"]), EncryptionContext=CONTEXT)[
        "Plaintext"
    ]
    stored = moto.read(fields["OutputBucket"], "a")
    assert (
        AESGCM(plain).decrypt(b64decode(made["InitializationVector"]), stored, None)[4:8] == b"ftyp"
    )


@pytest.mark.causes(4018)
def test_a_key_wrapped_without_the_context_is_4018(on_moto, moto, clip):
    kms = moto.client("kms")
    arn = kms.create_key()["KeyMetadata"]["Arn"]
    pipeline_id, _ = pipeline(on_moto, moto, clip, AwsKmsKeyArn=arn)
    wrapped = kms.encrypt(KeyId=arn, Plaintext=bytes(16))["CiphertextBlob"]
    encryption = {"Mode": "aes-ctr", **as_job_fields(wrapped, bytes(16))}
    assert "encryption context" in detail(on_moto, pipeline_id, {"Encryption": encryption})


@pytest.mark.causes(4019)
def test_a_kms_key_that_is_gone_is_4019(on_moto, moto, clip):
    arn = f"arn:aws:kms:us-east-1:123456789012:key/{uuid4()}"
    pipeline_id, _ = pipeline(on_moto, moto, clip, AwsKmsKeyArn=arn)
    assert f"ARN {arn}." in detail(on_moto, pipeline_id, Encryption={"Mode": "aes-ctr"})


@pytest.mark.causes(3006)
def test_a_bucket_far_from_its_key_is_warned_of_and_then_3006(on_moto, moto, clip):
    arn = moto.client("kms").create_key()["KeyMetadata"]["Arn"]
    far = moto.bucket("eu-west-1")
    pipeline_id, _ = pipeline(on_moto, moto, clip, AwsKmsKeyArn=arn, OutputBucket=far)
    warnings = on_moto.client.read_pipeline(Id=pipeline_id)["Warnings"]
    assert [warning["Code"] for warning in warnings] == ["6001", "6002", "6007", "6008"]
    assert "same region" in detail(on_moto, pipeline_id, Encryption={"Mode": "s3-aws-kms"})


def test_notifications_reach_sns_and_sqs(on_moto, moto, clip, queue):
    sns, (subscribed_url, subscribed_arn) = moto.client("sns"), new_queue(moto)
    topic = sns.create_topic(Name=uuid4().hex)["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=subscribed_arn)
    topics = {"Progressing": topic, "Completed": QUEUED_TOPIC}
    pipeline_id, _ = pipeline(on_moto, moto, clip, Notifications=topics)
    job = on_moto.run(
        pipeline_id, Input={"Key": "clip.mp4"}, Output={"Key": "a", "PresetId": SMALL_MP4}
    )

    (through_sns,), (straight,) = envelopes(moto, subscribed_url, 1), envelopes(moto, queue[0], 1)
    assert through_sns["Subject"].endswith(f"scheduled job {job['Id']} for transcoding.")
    assert json.loads(through_sns["Message"])["state"] == "PROGRESSING"
    assert (straight["TopicArn"], json.loads(straight["Message"])["state"]) == (
        QUEUED_TOPIC,
        "COMPLETED",
    )
    assert straight["SigningCertURL"].startswith(on_moto.url)
    with urllib.request.urlopen(straight["SigningCertURL"]) as certificate:
        check_signature(straight, certificate.read())


def test_test_role_publishes_to_each_topic(on_moto, moto):
    topic, name = moto.client("sns").create_topic(Name=uuid4().hex)["TopicArn"], moto.bucket()
    buckets = {"InputBucket": name, "OutputBucket": name}
    reply = on_moto.client.test_role(Role=moto.role(), **buckets, Topics=[topic, f"{topic}-gone"])
    (message,) = reply["Messages"]
    assert message.endswith(f"the topic: {topic}-gone. SNS answered NotFound.")
