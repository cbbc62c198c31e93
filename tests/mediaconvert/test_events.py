"""Events: their targets, and what they tell of progress and of streams."""

import json
import time
from fractions import Fraction
from uuid import uuid4

import msgspec
import pytest

from reelastic.db import jobs, queues
from reelastic.frontends.mediaconvert.frontend import MediaConvert
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.notify.routes import check_topics
from reelastic.service.api import Request
from reelastic.settings import EventRule, SettingError, load_settings
from reelastic.spec.result import InputResult, JobResult, Progress
from tests.support.converting import Api, sdk_form
from tests.support.faults import held, sql
from tests.support.installation import ADMIN, context, empty_settings  # noqa: F401
from tests.support.media import make_clip
from tests.support.mediaconvert import job_settings, output
from tests.support.receiver import Receiver
from tests.support.service import ROLE, eventually

KEY = "00112233445566778899aabbccddeeff"


def test_queues_topics_and_buses_get_the_event(start_service, moto):
    sqs, sns, events = (moto.client(name) for name in ("sqs", "sns", "events"))
    urls = {name: sqs.create_queue(QueueName=uuid4().hex)["QueueUrl"] for name in "abcd"}
    arns = {
        name: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"][
            "QueueArn"
        ]
        for name, url in urls.items()
    }
    topic = sns.create_topic(Name=uuid4().hex)["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arns["c"])
    bus = events.create_event_bus(Name=(name := uuid4().hex))["EventBusArn"]
    pattern = json.dumps({"source": ["reelastic.mediaconvert"], "detail": {"status": ["ERROR"]}})
    events.put_rule(Name="all", EventBusName=name, EventPattern=pattern)
    events.put_targets(Rule="all", EventBusName=name, Targets=[{"Id": "d", "Arn": arns["d"]}])
    rules = {
        "a": {"target": arns["a"]},
        "b": {"target": arns["b"], "topic": topic},
        "c": {"target": topic},
        "d": {"target": bus},
    }
    rules = {name: rule | {"status": ["ERROR"]} for name, rule in rules.items()}
    api = Api(start_service(workers=1, event_rules=rules, env=moto.env))

    job = api.run(job_settings("missing.mp4"))

    for name, url in urls.items():
        [message] = eventually(lambda url=url: sqs.receive_message(QueueUrl=url).get("Messages"))
        body = json.loads(message["Body"])
        event = json.loads(body["Message"]) if name in "bc" else body
        assert (event["detail-type"], event["resources"]) == (
            "MediaConvert Job State Change",
            [job["Arn"]],
        )
        assert (event["detail"]["jobId"], event["detail"]["errorCode"]) == (job["Id"], 1404)


@pytest.mark.parametrize(
    "rule",
    [
        {"target": "ftp://a"},
        {"target": "http://a", "status": ["DONE"]},
        {"target": "http://a", "metadata": {}},
        {"target": "arn:aws:sns:us-east-1:000000000000:a", "topic": "b"},
    ],
)
def test_a_mistaken_rule_stops_the_start(rule):
    with pytest.raises(SettingError, match=r"^REELASTIC_EVENT_RULES: "):
        check_topics(load_settings({"REELASTIC_EVENT_RULES": json.dumps({"mine": rule})}))


@pytest.mark.parametrize("empty_settings", ["sqlite"], indirect=True)
def test_a_status_update_comes_at_the_job_s_interval_if_a_rule_wants_it(context):  # noqa: F811
    members = {"role": ROLE, "settings": job_settings("a"), "statusUpdateInterval": "SECONDS_12"}
    [reply] = create_jobs(context, [Request(ADMIN, members, {})])
    with context.database.reading() as connection:
        job = jobs.find_job(connection, reply["job"]["id"])
        [queue] = queues.all_queues(connection)

    def frontend(*statuses):
        rules = {"a": EventRule("http://127.0.0.1:1", statuses)}
        return MediaConvert(msgspec.structs.replace(context.settings, event_rules=rules))

    assert frontend("COMPLETE").translate(job, queue).progress_seconds is None
    assert frontend().translate(job, queue).progress_seconds == 12
    probed = JobResult((InputResult(file_size=1, duration=Fraction(8), frame_rate=Fraction(25)),))
    job = msgspec.structs.replace(job, result=probed, progress=Progress(30, phase="encoding"))
    [update] = frontend().notifications(job, "progress")
    detail = json.loads(update.message)["detail"]
    assert (detail["status"], detail["framesDecoded"]) == ("STATUS_UPDATE", 60)
    assert detail["jobProgress"] == {
        "jobPercentComplete": 30,
        "currentPhase": "TRANSCODING",
        "retryCount": 0,
        "phaseProgress": {
            "PROBING": {"status": "COMPLETE", "percentComplete": 100},
            "TRANSCODING": {"status": "PROGRESSING", "percentComplete": 30},
            "UPLOADING": {"status": "PENDING", "percentComplete": 0},
        },
    }


def test_a_running_job_sends_an_update_at_each_interval(start_service):
    with Receiver() as app:
        rule = {"target": app.url, "status": ["STATUS_UPDATE"]}
        service = start_service(workers=1, event_rules={"a": rule})
        api = Api(service)
        make_clip(api.inputs / "a.mp4", 0.4)
        api.run(job_settings("a.mp4"))  # which starts a media process
        api.update_queue(Name="Default", Status="PAUSED")
        job_id = api.submit(job_settings("a.mp4"))
        # The API's shortest interval is 10 seconds.
        sql(service, "UPDATE jobs SET request = replace(request, 'SECONDS_60', 'SECONDS_1')")
        with held(service):
            began = time.time()
            api.update_queue(Name="Default", Status="ACTIVE")
            eventually(lambda: len(app.requests) >= 2, "two updates")
        first, second = (event["detail"] for _, _, event in app.requests[:2])
    assert first["jobId"] == second["jobId"] == job_id
    assert first["timestamp"] / 1000 > began + 0.9 and second["timestamp"] / 1000 > began + 1.9


def test_streams_are_told_by_their_playlists_and_a_static_key_stays_secret(start_service):
    def group(kind, member, own, *outputs):
        settings = {"type": f"{kind}_GROUP_SETTINGS", f"{member}GroupSettings": own}
        return {"outputGroupSettings": settings, "outputs": list(outputs)}

    provider = {"staticKeyValue": KEY, "url": "https://keys.example/1"}
    hls = {"destination": "s3://out/h", "segmentLength": 1, "minSegmentLength": 0}
    hls["encryption"] = {
        "type": "STATIC_KEY",
        "encryptionMethod": "AES128",
        "staticKeyProvider": provider,
    }
    hls["additionalManifests"] = [{"manifestNameModifier": "_more", "selectedOutputs": ["_1"]}]
    cmaf = {"destination": "s3://out/c", "segmentLength": 1, "fragmentLength": 1}
    groups = [
        group("HLS", "hls", hls, output("M3U8", nameModifier="_1")),
        group("CMAF", "cmaf", cmaf, output("CMFC", nameModifier="_1", audioDescriptions=None)),
        group("MS_SMOOTH", "msSmooth", {"destination": "s3://out/s"}, output("ISMV")),
    ]
    with Receiver() as app:
        service = start_service(
            workers=1, log_level="debug", event_rules={"a": {"target": app.url}}
        )
        api = Api(service)
        make_clip(api.inputs / "a.mp4", 0.4)
        saved = sdk_form({"outputGroups": groups})
        api.create_job_template(Name="locked", Settings=saved)
        job = api.run({"inputs": job_settings("a.mp4")["inputs"]}, JobTemplate="locked")
        assert job["Status"] == "COMPLETE", job["ErrorMessage"]
        eventually(lambda: len(app.requests) == 3, "the events")

    first, second, smooth = app.requests[-1][2]["detail"]["outputGroupDetails"]
    assert (first["type"], second["type"]) == ("HLS_GROUP", "CMAF_GROUP")
    assert first["playlistFilePaths"] == ["s3://out/h.m3u8", "s3://out/h_more.m3u8"]
    assert first["outputDetails"][0]["outputFilePaths"] == ["s3://out/h_1.m3u8"]
    assert second["playlistFilePaths"] == ["s3://out/c.mpd", "s3://out/c.m3u8"]
    assert smooth["playlistFilePaths"] == ["s3://out/s.ism"]
    assert set(second["outputDetails"][0]) == {"durationInMs", "videoDetails"}

    assert job["Settings"]["OutputGroups"] == saved["OutputGroups"]
    assert api.get_job_template(Name="locked")["JobTemplate"]["Settings"] == saved
    assert KEY not in service.log + json.dumps([body for _, _, body in app.requests])
    for path in service.data.glob("reelastic.db*"):
        assert KEY.encode() not in path.read_bytes()
        assert bytes.fromhex(KEY) not in path.read_bytes()
