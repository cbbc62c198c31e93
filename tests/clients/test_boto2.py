import json
import sys
from urllib.parse import urlsplit

import m3u8
import pytest

from tests.clients.page import examples
from tests.support.media import decode
from tests.support.presets import system
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY, eventually

pytestmark = [
    pytest.mark.skipif(sys.version_info >= (3, 12), reason="boto 2 needs Python 3.11"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ImportWarning"),
]

TOPIC = "arn:aws:sns:us-east-1:000000000000:hls-sample"
RUNGS = {"hlsAudio": "200071", "hls0400k": "200050", "hls0600k": "200040"}
RUNGS |= {"hls1000k": "200030", "hls1500k": "200020", "hls2000k": "200010"}


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY)

    def connect(service):
        names = {}
        example = next(each for each in examples("python") if "boto.elastictranscoder" in each)
        exec(example.replace("8925", service.settings["port"]), names)
        return names["transcoder"]

    return connect


def new_queue(url):
    from boto.regioninfo import RegionInfo
    from boto.sqs.connection import SQSConnection
    from boto.sqs.message import RawMessage

    class Connection(SQSConnection):
        def make_request(self, action, params, path, verb):
            return super().make_request(action, params, path, "POST")  # moto takes no GET

    region = RegionInfo(name="us-east-1", endpoint="127.0.0.1")
    sqs = Connection(region=region, port=urlsplit(url).port, is_secure=False)
    sqs.auth_service_name = "sqs"  # moto routes by it
    queue = sqs.create_queue("hls-sample")
    queue.set_message_class(RawMessage)
    return queue


def test_boto2_reads_lists_deletes_and_errors(connect, service, place):
    from boto.elastictranscoder.exceptions import ResourceNotFoundException

    transcoder = connect(service)
    page = transcoder.list_jobs_by_pipeline(place.id, ascending="true")
    assert page == {"Jobs": [], "NextPageToken": None}
    assert transcoder.update_pipeline_status(place.id, "Paused")["Pipeline"]["Status"] == "Paused"
    assert transcoder.delete_pipeline(place.id) == {"Success": "true"}
    with pytest.raises(ResourceNotFoundException) as caught:
        transcoder.read_pipeline(place.id)
    assert caught.value.error_message.startswith("The specified pipeline was not found")


def test_the_hls_sample_hears_of_its_job_through_sqs(connect, start_service, place_in, moto):
    queue = new_queue(moto.url)
    queue_arn = "arn:aws:sqs:us-east-1" + queue.id.replace("/", ":")
    service = start_service(env=moto.env, topics={TOPIC: queue_arn})
    role = "arn:aws:iam::123456789012:role/transcoder"  # in the account that has the queue
    place = place_in(service, Role=role, Notifications={"Completed": TOPIC, "Error": TOPIC})

    outputs = [
        {"Key": f"{folder}/S", "PresetId": system(number), "SegmentDuration": "2"}
        for folder, number in RUNGS.items()
    ]
    keys = [output["Key"] for output in outputs]
    job = connect(service).create_job(
        pipeline_id=place.id,
        input_name={"Key": place.upload("in.mp4")},
        output_key_prefix="hls/S/",
        outputs=outputs,
        playlists=[{"Name": "hls_S", "Format": "HLSv3", "OutputKeys": keys}],
    )["Job"]

    (received,) = eventually(queue.get_messages, "the notification", interval=0.2)
    message = json.loads(json.loads(received.get_body())["Message"])
    assert (message["jobId"], message["state"]) == (job["Id"], "COMPLETED")
    assert [output["key"] for output in message["outputs"]] == keys

    master = m3u8.load(str(place.outputs / "hls/S/hls_S.m3u8"))
    assert [variant.uri for variant in master.playlists] == [f"{key}.m3u8" for key in keys]
    sound, *pictures = (decode(variant.absolute_uri) for variant in master.playlists)
    assert (sound.frames, sound.sound_seconds) == ([], pytest.approx(4.4, abs=0.1))
    assert [each.numbers for each in pictures] == [list(range(110))] * 5
