import json

from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.frontends.elastictranscoder.notifications import notifications_for
from reelastic.frontends.elastictranscoder.wire.job import (
    Encryption,
    Job,
    JobInput,
    JobOutput,
    Playlist,
)

TOPICS = {"PROGRESSING": "p", "COMPLETED": "c", "WARNING": "w", "ERROR": "e"}
FAILED = {"status": "Error", "status_detail": "3001 id: Gone."}


def job(status, *outputs, **fields):
    made = [
        JobOutput(**{"id": str(n), "key": "k", "preset_id": "P", "status": status} | output)
        for n, output in enumerate(outputs or [{}], 1)
    ]
    defaults = {"id": "J", "pipeline_id": "L", "inputs": [JobInput(key="in.mov")]}
    return Job(**defaults | fields, status=status, outputs=made)


def messages(job):
    return [json.loads(each.message) for each in notifications_for(job, TOPICS, "role")]


def test_the_layout_is_the_originals():
    secret = Encryption(mode="aes-ctr", key="c2VjcmV0")
    finished = job(
        "Complete",
        {
            "thumbnail_pattern": "",
            "segment_duration": "4",
            "duration": 9,
            "width": 64,
            "height": 36,
        },
        {"rotate": "auto", "encryption": secret, "file_size": 5},
        inputs=[JobInput(key="é.mov", container="auto", encryption=secret), JobInput(key="b")],
        output_key_prefix="out/",
        playlists=[Playlist(name="m", format="HLSv3", output_keys=["k", "l"], status="Complete")],
        user_metadata={"Owner": ""},
    )
    (notification,) = notifications_for(finished, TOPICS, "role")
    assert notification.subject == "Amazon Elastic Transcoder has finished transcoding job J."
    assert (
        notification.message
        == """{
  "state" : "COMPLETED",
  "version" : "2012-09-25",
  "jobId" : "J",
  "pipelineId" : "L",
  "input" : {
    "key" : "é.mov",
    "container" : "auto"
  },
  "inputCount" : 2,
  "outputKeyPrefix" : "out/",
  "outputs" : [ {
    "id" : "1",
    "presetId" : "P",
    "key" : "k",
    "thumbnailPattern" : "",
    "segmentDuration" : 4.0,
    "status" : "Complete",
    "duration" : 9,
    "width" : 64,
    "height" : 36
  }, {
    "id" : "2",
    "presetId" : "P",
    "key" : "k",
    "rotate" : "auto",
    "status" : "Complete"
  } ],
  "playlists" : [ {
    "name" : "m",
    "format" : "HLSv3",
    "outputKeys" : [ "k", "l" ],
    "status" : "Complete"
  } ],
  "userMetadata" : {
    "Owner" : ""
  }
}"""
    )


def test_a_lone_error_is_repeated_at_the_top():
    (message,) = messages(job("Error", FAILED, {"status": "Complete"}))
    assert list(message.items())[:3] == [
        ("state", "ERROR"),
        ("errorCode", 3001),
        ("messageDetails", "3001 id: Gone."),
    ]
    assert [output.get("errorCode") for output in message["outputs"]] == [3001, None]


def test_several_errors_are_not():
    playlist = Playlist(name="m", format="HLSv3", status="Error", status_detail="1001 id: No.")
    (message,) = messages(job("Error", FAILED, playlists=[playlist]))
    assert not {"errorCode", "messageDetails"} & {*message, *message["playlists"][0]}


def test_a_warning_comes_before_completion():
    warning, completed = messages(job("Complete", {"status_detail": "Short."}, {}))
    assert (warning["state"], completed["state"]) == ("WARNING", "COMPLETED")
    assert [output["status"] for output in warning["outputs"]] == ["Warning", "Complete"]
    assert completed["outputs"][0]["status"] == "Complete"
    assert completed["outputs"][0]["statusDetail"] == "Short."


def test_each_state_has_its_topic_and_a_stable_id():
    def sent():
        jobs = [
            job("Progressing"),
            job("Complete", {"status_detail": "Short."}),
            job("Error", FAILED),
        ]
        return {n.id: n.topic for each in jobs for n in notifications_for(each, TOPICS, "role")}

    assert sent() == sent()
    assert list(sent().values()) == ["p", "w", "c", "e"]


def test_nothing_is_sent_without_a_topic_or_for_a_cancelled_job():
    assert notifications_for(job("Complete"), {}, "role") == []
    assert messages(job("Canceled")) == messages(job("Submitted")) == []


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.text(), st.dictionaries(st.text(), st.text(), min_size=1, max_size=3))
def test_users_text_stays_text(key, metadata):
    (message,) = messages(job("Progressing", {"key": key}, user_metadata=metadata))
    assert (message["outputs"][0]["key"], message["userMetadata"]) == (key, metadata)
