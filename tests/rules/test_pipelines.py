import pytest

from reelastic.frontends.elastictranscoder.operations.importing import imported_pipeline
from reelastic.frontends.elastictranscoder.rules.pipelines import region_warnings, updated_pipeline
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import UpdatePipelineRequest
from tests.rules.examples import ID, KMS_KEY, ROLE, SETTINGS, pipeline, refusal, wire

TOPIC = "arn:aws:sns:eu-west-1:123456789012:events"
PUBLIC = {"GranteeType": "Group", "Grantee": "AllUsers", "Access": ["Read"]}
SPLIT = {
    "OutputBucket": None,
    "ContentConfig": {"Bucket": "media", "StorageClass": "Standard", "Permissions": [PUBLIC]},
    "ThumbnailConfig": {"Bucket": "thumbs"},
}


def update(old, **fields):
    return updated_pipeline(
        old, check_request(UpdatePipelineRequest, {"Id": ID} | fields), SETTINGS
    )


def test_the_echo_fills_in_topics_and_configs():
    config = {"Bucket": "out", "StorageClass": None, "Permissions": []}
    assert wire(pipeline(Notifications={"Error": TOPIC})) == {
        "Id": ID,
        "Arn": f"arn:aws:elastictranscoder:eu-west-1:123456789012:pipeline/{ID}",
        "Name": "p",
        "Status": "Active",
        "InputBucket": "in",
        "OutputBucket": "out",
        "Role": ROLE,
        "AwsKmsKeyArn": None,
        "Notifications": {"Progressing": "", "Completed": "", "Warning": "", "Error": TOPIC},
        "ContentConfig": config,
        "ThumbnailConfig": config,
    }


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"Role": "", "Name": ""}, "Role cannot be blank"),
        ({"Role": "admin"}, "Role ARN is invalid: admin"),
        (
            {"OutputBucket": None},
            "[OutputBucket and ContentConfig:Bucket are not allowed to both be null.]",
        ),
        (
            {"ContentConfig": {"Bucket": "b"}},
            "[OutputBucket and ContentConfig are mutually exclusive.]",
        ),
        (
            SPLIT | {"ThumbnailConfig": None},
            "[ThumbnailConfig:Bucket is not allowed to be null if ContentConfig is specified.]",
        ),
    ],
)
def test_the_originals_messages(fields, message):
    assert refusal(pipeline, **fields) == message


@pytest.mark.parametrize("change", [{"Grantee": "Everyone"}, {"GranteeType": None}])
def test_a_grant_that_could_not_be_applied_is_refused(change):
    config = {"Permissions": [PUBLIC | change]}
    assert "Grantee" in refusal(update, pipeline(), ContentConfig=config)


def test_output_bucket_shows_only_while_the_buckets_are_one():
    split = pipeline(**SPLIT)
    assert split.output_bucket is None
    assert update(split, ThumbnailConfig={"Bucket": "media"}).output_bucket == "media"
    joined = update(split, OutputBucket="all")
    assert (joined.content_config.bucket, joined.thumbnail_config.bucket) == ("all", "all")


def test_an_update_merges_at_every_depth():
    old = pipeline(**SPLIT, AwsKmsKeyArn=KMS_KEY, Notifications={"Warning": TOPIC, "Error": TOPIC})
    assert update(old) == old
    new = update(
        old, AwsKmsKeyArn="", Notifications={"Warning": ""}, ContentConfig={"Permissions": []}
    )
    assert new.aws_kms_key_arn is None
    assert (new.notifications.warning, new.notifications.error) == ("", TOPIC)
    assert wire(new.content_config) == SPLIT["ContentConfig"] | {"Permissions": []}
    assert update(old, ContentConfig={"StorageClass": ""}).content_config.storage_class is None


def test_warnings_name_what_lies_in_another_region():
    far = {"Error": TOPIC.replace("eu-west-1", "us-east-1"), "Completed": TOPIC}
    made = pipeline(**SPLIT, AwsKmsKeyArn=KMS_KEY, Notifications=far)
    warnings = region_warnings(made, "eu-west-1", {"media": "eu-west-1", "thumbs": "us-west-2"})
    assert [warning.code for warning in warnings] == ["6002", "6006", "6008"]
    assert warnings[1].message.startswith("The SNS notification topic for Error events and the")


def test_a_saved_reply_imports_as_it_was():
    saved = wire(pipeline()) | {"Status": "Paused"}
    assert wire(imported_pipeline(saved, SETTINGS)) == saved


def test_a_grant_may_have_an_empty_list_of_rights():
    config = {"Permissions": [PUBLIC | {"Access": []}]}
    [grant] = update(pipeline(), ContentConfig=config).content_config.permissions
    assert grant.access == []
