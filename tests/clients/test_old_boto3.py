"""All 17 operations, through the last boto3 that had the service."""

import re
from unittest.mock import ANY

import pytest
from botocore.exceptions import ClientError

from tests.support.presets import system
from tests.support.sdk import old_client
from tests.support.service import ROLE

ARN = "arn:aws:elastictranscoder:us-east-1:000000000000"
TOPIC = "arn:aws:sns:us-east-1:000000000000:events"


@pytest.fixture(scope="module")
def old(service, tmp_path_factory):
    with old_client(service.url, tmp_path_factory.mktemp("home")) as client:
        yield client


def body(reply, status=200):
    metadata = reply.pop("ResponseMetadata")
    assert (metadata["HTTPStatusCode"], len(metadata["RequestId"])) == (status, 36)
    return reply


def error(call, **parameters):
    with pytest.raises(ClientError) as caught:
        call(**parameters)
    reply = caught.value.response
    status = reply["ResponseMetadata"]["HTTPStatusCode"]
    return status, reply["Error"]["Code"], reply["Error"]["Message"]


def listed(call, key, **parameters):
    while True:
        page = body(call(**parameters))
        yield from page[key]
        if "NextPageToken" not in page:
            return
        parameters["PageToken"] = page["NextPageToken"]


def test_pipelines(old):
    fields = {"Name": "old", "InputBucket": "a", "OutputBucket": "b", "Role": ROLE}
    created = body(old.create_pipeline(**fields), 201)
    id = created["Pipeline"]["Id"]
    pipeline = fields | {
        "Id": id,
        "Arn": f"{ARN}:pipeline/{id}",
        "Status": "Active",
        "Notifications": dict.fromkeys(["Progressing", "Completed", "Warning", "Error"], ""),
        "ContentConfig": {"Bucket": "b", "Permissions": []},
        "ThumbnailConfig": {"Bucket": "b", "Permissions": []},
    }
    assert created == body(old.read_pipeline(Id=id)) == {"Pipeline": pipeline, "Warnings": []}
    assert pipeline in listed(old.list_pipelines, "Pipelines")

    pipeline["Name"] = "renamed"
    assert body(old.update_pipeline(Id=id, Name="renamed"))["Pipeline"] == pipeline
    pipeline["Status"] = "Paused"
    assert body(old.update_pipeline_status(Id=id, Status="Paused")) == {"Pipeline": pipeline}
    pipeline["Notifications"]["Error"] = TOPIC
    changed = old.update_pipeline_notifications(Id=id, Notifications={"Error": TOPIC})
    assert body(changed) == {"Pipeline": pipeline}

    assert body(old.delete_pipeline(Id=id), 202) == {}
    assert error(old.read_pipeline, Id=id) == (
        404,
        "ResourceNotFoundException",
        f"The specified pipeline was not found: account=000000000000, pipelineId={id}.",
    )


def test_role(old, place):
    buckets = {"InputBucket": place.inputs.name, "OutputBucket": place.outputs.name}
    passed = body(old.test_role(Role=ROLE, Topics=[], **buckets))
    assert passed == {"Success": "true", "Messages": []}
    failed = body(old.test_role(Role=ROLE, Topics=[], **buckets | {"InputBucket": "absent"}))
    assert failed["Success"] == "false"
    assert failed["Messages"][0].startswith(
        f"The role {ROLE} does not have access to the bucket: absent"
    )


def test_presets(old):
    model = body(old.read_preset(Id=system("000001")))["Preset"]
    fields = {key: model[key] for key in ("Container", "Audio", "Video", "Thumbnails")}
    created = body(old.create_preset(Name="copy", **fields), 201)
    id = created["Preset"]["Id"]
    preset = fields | {"Id": id, "Arn": f"{ARN}:preset/{id}", "Name": "copy", "Type": "Custom"}
    assert created == {"Preset": preset, "Warning": ""}

    presets = list(listed(old.list_presets, "Presets"))
    assert preset in presets[:-62]
    assert presets[-62] == model

    assert body(old.delete_preset(Id=id), 202) == {}
    assert error(old.read_preset, Id=id)[:2] == (404, "ResourceNotFoundException")
    assert error(old.delete_preset, Id=model["Id"])[:2] == (403, "AccessDeniedException")
    assert error(old.create_preset, Name="bad", Container="avi")[:2] == (400, "ValidationException")


def test_a_job_is_echoed_listed_and_cancelled(old, place):
    old.update_pipeline_status(Id=place.id, Status="Paused")
    source = {"Key": "in.mp4", "Container": "mp4"}
    source |= dict.fromkeys(["FrameRate", "Resolution", "AspectRatio", "Interlaced"], "auto")
    output = {"Key": "webm/out.webm", "Rotate": "0", "PresetId": system("100250")}
    fields = {"PipelineId": place.id, "OutputKeyPrefix": "o/", "UserMetadata": {"a key": "a value"}}
    job = body(old.create_job(Inputs=[source], Outputs=[output], **fields), 201)["Job"]
    id = job["Id"]
    output |= {"Id": "1", "Status": "Submitted", "Watermarks": []}
    assert job == fields | {
        "Id": id,
        "Arn": f"{ARN}:job/{id}",
        "Input": source,
        "Inputs": [source],
        "Output": output,
        "Outputs": [output],
        "Playlists": [],
        "Status": "Submitted",
        "Timing": {"SubmitTimeMillis": ANY},
    }
    assert list(listed(old.list_jobs_by_pipeline, "Jobs", PipelineId=place.id)) == [job]
    assert job in listed(old.list_jobs_by_status, "Jobs", Status="Submitted")
    assert error(old.delete_pipeline, Id=place.id)[:2] == (409, "ResourceInUseException")

    assert body(old.cancel_job(Id=id), 202) == {}
    cancelled = body(old.read_job(Id=id))["Job"]
    assert (cancelled["Status"], cancelled["Output"]["Status"]) == ("Canceled", "Canceled")
    assert set(cancelled["Timing"]) == {"SubmitTimeMillis", "FinishTimeMillis"}
    assert error(old.cancel_job, Id=id)[:2] == (409, "ResourceInUseException")


def test_a_complete_job(old, service, place, clip):
    output = {"Key": "hls/video", "PresetId": system("200050"), "SegmentDuration": "2"}
    created = old.create_job(PipelineId=place.id, Input={"Key": place.upload("in")}, Output=output)
    job = old.read_job(Id=service.wait(created["Job"]["Id"])["Id"])["Job"]

    picture = {"Width": 192, "Height": 108, "FrameRate": "25"}
    picture["DurationMillis"] = pytest.approx(4400, abs=60)
    detected = picture | {"FileSize": clip.stat().st_size}
    assert job["Inputs"] == [job["Input"]] == [{"Key": "in", "DetectedProperties": detected}]
    assert job["Outputs"] == [job["Output"]]
    job["Output"].pop("StatusDetail", None)  # a short segment may bring the bit-rate warning
    assert job["Output"] == output | picture | {
        "Id": "1",
        "SegmentDuration": "2.0",
        "Status": "Complete",
        "Duration": 5,
        "FileSize": sum(path.stat().st_size for path in place.outputs.glob("hls/*.ts")),
        "Watermarks": [],
    }
    times = [job["Timing"][f"{step}TimeMillis"] for step in ("Submit", "Start", "Finish")]
    assert times == sorted(times)


def test_a_failed_job(old, service, place):
    (place.inputs / "table.csv").write_text("name,size\nnot a video,3\n")
    output = {
        "Key": "f.mp4",
        "ThumbnailPattern": "",
        "Rotate": "auto",
        "PresetId": system("000010"),
    }
    created = old.create_job(PipelineId=place.id, Input={"Key": "table.csv"}, Output=output)
    job = old.read_job(Id=service.wait(created["Job"]["Id"])["Id"])["Job"]

    assert (job["Status"], job["Input"]) == ("Error", {"Key": "table.csv"})
    assert re.match(
        r"4000 [0-9a-f-]{36}: Amazon Elastic Transcoder could not interpret the media file\.",
        job["Output"].pop("StatusDetail"),
    )
    assert job["Output"] == output | {"Id": "1", "Status": "Error", "Watermarks": []}
