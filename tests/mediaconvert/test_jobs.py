"""A job's life through current boto3: replies, events and Probe."""

import json
import re
import time

import pytest
from botocore.exceptions import ClientError

from tests.support import wire
from tests.support.converting import Api, V, sdk_form
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import file_group, h264, job_settings, output, source
from tests.support.receiver import Receiver
from tests.support.service import ROLE, Service, eventually

ARN = "arn:aws:mediaconvert:us-east-1:000000000000"
TOPIC = "arn:aws:sns:us-east-1:000000000000:video"
# The members that AWS's replies always have.
ALWAYS = {
    *("arn", "id", "createdAt", "queue", "role", "settings", "status", "timing", "priority"),
    *("statusUpdateInterval", "accelerationSettings", "accelerationStatus", "messages"),
    "billingTagsSource",
}


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def api(tmp_path_factory, receiver):
    rules = {
        "all": {"target": f"{receiver.url}/all"},
        "mine": {
            "target": f"{receiver.url}/mine",
            "topic": TOPIC,
            "status": ["COMPLETE", "ERROR"],
            "queue": ["Default"],
            "userMetadata": {"app": ["shop"]},
        },
    }
    service = Service(tmp_path_factory.mktemp("events"), event_rules=rules)
    try:
        api = Api(service.start())
        make_clip(api.inputs / "a b.mov", 1)
        yield api
    finally:
        service.close()


def events(receiver, job_id, last, path="/all"):
    """The bodies that came for a job, once one with the status `last` has."""

    def detail(body):
        return (json.loads(body["Message"]) if "Message" in body else body)["detail"]

    def arrived():
        own = [b for p, _, b in receiver.requests if p == path and detail(b)["jobId"] == job_id]
        return own if any(detail(body)["status"] == last for body in own) else None

    return eventually(arrived, f"the {last} event")


def test_replies_and_events_of_a_job_that_completes(api, receiver):
    sound = output(videoDescription=None, nameModifier="_a")
    settings = job_settings("a b.mov", file_group(output(), sound, destination="s3://out/done/"))
    request = {"role": ROLE, "settings": settings, "clientRequestToken": "first"}
    created = wire.call(api.service, "POST", f"{V}/jobs", request)
    job = created.json["job"]
    assert (created.status, set(job)) == (201, ALWAYS | {"clientRequestToken"})
    assert re.fullmatch(r"\d{13}-[a-z0-9]{6}", job["id"])
    assert job["timing"] == {"submitTime": int(job["id"][:10])} == {"submitTime": job["createdAt"]}
    assert (job["arn"], job["queue"]) == (f"{ARN}:jobs/{job['id']}", f"{ARN}:queues/Default")
    assert (job["status"], job["settings"]) == ("SUBMITTED", settings)

    api.wait(job["id"])
    done = wire.call(api.service, "GET", f"{V}/jobs/{job['id']}").json["job"]
    assert set(done) == set(job) | {"userMetadata", "outputGroupDetails"}
    assert (done["status"], done["messages"]) == ("COMPLETE", {"info": [], "warning": []})
    assert list(done["timing"]) == ["submitTime", "startTime", "finishTime"]
    [[video, audio]] = [group["outputDetails"] for group in done["outputGroupDetails"]]
    assert video["videoDetails"] == {"widthInPx": 160, "heightInPx": 90}
    assert audio == {"durationInMs": pytest.approx(1000, abs=50)}
    assert decode(api.outputs / "done/a b.mp4").size == (160, 90)

    started, probed, complete = events(receiver, job["id"], "COMPLETE")
    assert list(started) == [
        *("version", "id", "detail-type", "source", "account", "time", "region", "resources"),
        "detail",
    ]
    assert (started["source"], started["resources"]) == ("aws.mediaconvert", [job["arn"]])
    assert started["detail"] == {
        "timestamp": pytest.approx(time.time() * 1000, abs=600_000),
        "accountId": "000000000000",
        "queue": job["queue"],
        "jobId": job["id"],
        "status": "PROGRESSING",
        "userMetadata": {},
    }
    assert probed["detail"]["inputDetails"] == [
        {
            "id": 1,
            "uri": "s3://in/a b.mov",
            "audio": [
                {
                    "channels": 2,
                    "codec": "AAC",
                    "language": "UND",
                    "sampleRate": 48000,
                    "streamId": 2,
                }
            ],
            "video": [
                {"bitDepth": 8, "codec": "H_264", "colorFormat": "YUV_420", "fourCC": "avc1"}
                | {"frameRate": 25, "height": 108, "width": 192, "interlaceMode": "PROGRESSIVE"}
                | {"sar": "1:1", "standard": "UNSPECIFIED", "streamId": 1}
            ],
        }
    ]
    assert complete["detail"]["paddingInserted"] == 0
    [group] = complete["detail"]["outputGroupDetails"]
    assert (set(group), group["type"]) == ({"type", "outputDetails"}, "FILE_GROUP")
    paths = [each["outputFilePaths"] for each in group["outputDetails"]]
    assert paths == [["s3://out/done/a b.mp4"], ["s3://out/done/a b_a.mp4"]]
    stored = (api.outputs / "done/a b.mp4").stat().st_size
    assert 0 < group["outputDetails"][0]["videoDetails"]["averageBitrate"] < 8 * stored


def test_an_event_names_the_last_frame_capture(api, receiver):
    each_half_second = {"framerateNumerator": 2, "framerateDenominator": 1}
    codec = {"codec": "FRAME_CAPTURE", "frameCaptureSettings": each_half_second}
    captures = output("RAW", videoDescription={"codecSettings": codec}, audioDescriptions=None)
    group = file_group(output(), captures, destination="s3://out/stills/a")
    complete = events(receiver, api.submit(job_settings("a b.mov", group)), "COMPLETE")[-1]
    detail = complete["detail"]["outputGroupDetails"][0]["outputDetails"][1]
    assert detail["outputFilePaths"] == ["s3://out/stills/a.0000001.jpg"]
    stored = sum(path.stat().st_size for path in api.outputs.glob("stills/*.jpg"))
    assert (detail["durationInMs"], detail["videoDetails"]["averageBitrate"]) == (1000, 8 * stored)


def test_a_rule_filters_and_can_wrap_in_the_sns_envelope(api, receiver):
    api.create_queue(Name="other")
    missing = job_settings("missing.mp4")
    passed_over = [
        api.submit(missing, UserMetadata={"app": "blog"}),
        api.submit(missing, UserMetadata={"app": "shop"}, Queue="other"),
    ]
    for job_id in passed_over:
        events(receiver, job_id, "ERROR")
    job = api.run(missing, UserMetadata={"app": "shop"})
    [envelope] = events(receiver, job["Id"], "ERROR", "/mine")
    assert (envelope["Type"], envelope["TopicArn"]) == ("Notification", TOPIC)
    assert "Subject" not in envelope
    detail = json.loads(envelope["Message"])["detail"]
    assert (detail["errorCode"], detail["errorMessage"]) == (1404, job["ErrorMessage"])
    assert [path for path, _, _ in receiver.requests].count("/mine") == 1


@pytest.mark.causes("mediaconvert:ConflictException")
def test_queued_and_running_jobs_can_be_cancelled(api, receiver):
    make_clip(api.inputs / "long.mp4", 40, audio=None, rate=5, options={"preset": "ultrafast"})
    slow = output(videoDescription=h264(3840, 2160, bitrate=20_000_000), audioDescriptions=None)
    api.create_queue(Name="one", ConcurrentJobs=1)
    settings = job_settings("long.mp4", file_group(slow, destination="s3://out/cancelled/"))
    running, queued = (api.submit(settings, Queue="one") for _ in range(2))
    job = api.wait(running, lambda job: job.get("CurrentPhase") == "TRANSCODING")
    assert (job["RetryCount"], job["JobPercentComplete"] < 100) == (0, True)
    queue = api.get_queue(Name="one")["Queue"]
    assert (queue["ProgressingJobsCount"], queue["SubmittedJobsCount"]) == (1, 1)
    for job_id in (queued, running):
        api.cancel_job(Id=job_id)
        assert api.wait(job_id)["Status"] == "CANCELED"
        assert events(receiver, job_id, "CANCELED")
    assert "StartTime" not in api.job(queued)["Timing"]
    assert not (api.outputs / "cancelled").exists()
    with pytest.raises(api.exceptions.ConflictException):
        api.cancel_job(Id=running)


def test_higher_priority_starts_first_and_a_paused_queue_starts_nothing(api, receiver):
    api.create_queue(Name="held", Status="PAUSED", ConcurrentJobs=1)
    ids = [api.submit(job_settings("none"), Queue="held", Priority=n) for n in (-50, 0, 50, 0)]
    api.run(job_settings("none"))
    assert {api.job(each)["Status"] for each in ids} == {"SUBMITTED"}
    api.update_queue(Name="held", Status="ACTIVE")
    ended = {each: events(receiver, each, "ERROR")[-1]["detail"]["timestamp"] for each in ids}
    assert sorted(ids, key=ended.get) == [ids[2], ids[1], ids[3], ids[0]]


def test_probe(api):
    files = [{"fileUrl": "s3://in/a b.mov"}]
    [result] = wire.call(api.service, "POST", f"{V}/probe", {"inputFiles": files}).json[
        "probeResults"
    ]
    video, audio = result["container"].pop("tracks")
    assert result["container"] == {"format": "quicktime", "duration": pytest.approx(1, abs=0.05)}
    assert result["trackMappings"] == [{"audioTrackIndexes": [2], "videoTrackIndexes": [1]}]
    stat = (api.inputs / "a b.mov").stat()
    assert result["metadata"].pop("eTag").startswith('"')
    assert result["metadata"] == {
        "fileSize": stat.st_size,
        "lastModified": int(stat.st_mtime),
        "mimeType": "video/quicktime",
    }
    assert (video["codec"], video["index"], video["trackType"]) == ("AVC", 1, "video")
    picture, sound = video["videoProperties"], audio["audioProperties"]
    assert (picture["width"], picture["height"], picture["bitDepth"]) == (192, 108, 8)
    assert picture["frameRate"] == {"numerator": 25, "denominator": 1}
    assert (audio["codec"], sound["channels"], sound["sampleRate"]) == ("AAC", 2, 48000)
    assert sound["frameRate"] == {"numerator": 375, "denominator": 8}

    make_clip(api.inputs / "a.wav", 1, video=None, audio="pcm_s24le")
    [result] = api.probe(InputFiles=[{"FileUrl": "s3://in/a.wav"}])["ProbeResults"]
    [track] = result["Container"]["Tracks"]
    assert (result["Container"]["Format"], track["Codec"]) == ("wave", "PCM")
    assert track["AudioProperties"]["BitDepth"] == 24


@pytest.mark.parametrize("kind", ["hls", "file"])
def test_what_active_encode_reads_without_events(api, kind):
    """It computes each file's address from GetJob's settings, and probes it, playlists too."""
    preset = output("M3U8" if kind == "hls" else "MP4")
    api.create_preset(Name=kind, Settings=sdk_form(preset, "PresetSettings"))
    own = {"destination": f"s3://out/{kind}/"}
    if kind == "hls":
        own |= {"minSegmentLength": 0, "segmentControl": "SEGMENTED_FILES", "segmentLength": 10}
    group = {
        "outputGroupSettings": {
            "type": f"{kind.upper()}_GROUP_SETTINGS",
            f"{kind}GroupSettings": own,
        },
        "outputs": [{"preset": kind, "nameModifier": "-low"}],
    }
    selectors = {"Audio Selector 1": {"defaultSelection": "DEFAULT"}}
    given = source(
        "a b.mov", audioSelectors=selectors, timecodeSource="ZEROBASED", videoSelector={}
    )
    job = api.run(job_settings([given], group), Queue="Default", Role="a-name")
    [[made]] = [group["Outputs"] for group in job["Settings"]["OutputGroups"]]
    assert made["VideoDescription"]["CodecSettings"]["H264Settings"]["Bitrate"] == 200_000
    assert job["OutputGroupDetails"][0]["OutputDetails"][0]["VideoDetails"]["WidthInPx"] == 160
    key = f"{kind}/a b-low.{made['ContainerSettings']['Container'].lower()}"
    [probed] = api.probe(InputFiles=[{"FileUrl": f"s3://out/{key}"}])["ProbeResults"]
    assert probed["Metadata"]["FileSize"] == (api.outputs / key).stat().st_size
    assert probed["Container"].get("Format") == (None if kind == "hls" else "mp4")


@pytest.mark.causes("mediaconvert:UnprocessableEntityException")
@pytest.mark.parametrize(
    ("url", "status"),
    [("s3://in/none", 404), ("s3://none/a", 404), ("/etc/hosts", 400), ("s3://in/", 400)],
)
def test_probe_refuses(api, url, status):
    (api.inputs / "cut.mp4").write_bytes((api.inputs / "a b.mov").read_bytes()[:3000])
    for given, expected in ((url, status), ("s3://in/cut.mp4", 422)):
        with pytest.raises(ClientError) as caught:
            api.probe(InputFiles=[{"FileUrl": given}])
        assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] == expected
