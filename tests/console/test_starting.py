import html
import re
import socket
from urllib.parse import urlsplit
from uuid import uuid4

import m3u8
import pytest

from tests.console.visitor import fields, job_id, links, signed_in
from tests.support.media import make_clip
from tests.support.presets import HLS_400K, MP3, SMALL_MP4
from tests.support.service import eventually


def offered_prefix(admin, job):
    page = admin.get(f"/jobs/{job['Id']}/again").text
    return html.unescape(re.search(r'name="prefix" value="([^"]*)"', page)[1])


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("My Holiday (1).MOV", "My-Holiday-1.MOV"),
        ("Übung 日本.mp4", "Übung-日本.mp4"),
        ("हिन्दी फ़िल्म.mp4", "हिन्दी-फ़िल्म.mp4"),
        ("วิดีโอที่หนึ่ง.mp4", "วิดีโอที่หนึ่ง.mp4"),
        ("Cafe\u0301.mp4", "Café.mp4"),
        ("می\u200cشود.mp4", "می\u200cشود.mp4"),
        ("../../master.key", "master.key"),
        ("C:\\clips\\a.mp4", "a.mp4"),
        ("..", "file"),
        ("", "file"),
        ("a\0\r\n<b>{count}.mp4", "a-b-count.mp4"),
        ("é" * 300 + ".mp4", "é" * 80 + ".mp4"),
    ],
)
def test_an_upload_gets_a_plain_name_in_a_folder_of_its_own(service, admin, paused, name, stored):
    keys = [admin.upload(paused, name, body).json()["key"] for body in (b"one", b"two")]
    assert all(re.fullmatch(f"uploads/[0-9a-f]+/{re.escape(stored)}", key) for key in keys)
    assert [(service.bucket("in") / key).read_bytes() for key in keys] == [b"one", b"two"]
    assert admin.post("/jobs/new", pipeline=paused, key=keys[0], recipe="hls").status_code == 200


def test_a_refused_or_broken_upload_leaves_nothing(start_service):
    service = start_service(workers=0, max_upload_bytes=1000)
    admin, pipeline = signed_in(service), service.pipeline()
    assert admin.upload(pipeline, "a.mp4", bytes(1001)).status_code == 413
    assert "empty" in admin.upload(pipeline, "a.mp4", b"").json()["message"]
    assert "length" in admin.upload(pipeline, "a.mp4", iter([b"x"])).json()["message"]
    nowhere = service.pipeline(InputBucket="absent")
    assert "does not exist: absent" in admin.upload(nowhere, "a.mp4", b"x").json()["message"]

    address, incoming = urlsplit(service.url), service.data / "incoming"
    head = (
        f"PUT /console/uploads?pipeline={pipeline} HTTP/1.1\r\nHost: {address.netloc}\r\n"
        f"Cookie: reelastic_session={admin.http.cookies['reelastic_session']}\r\n"
        f"X-CSRF-Token: {admin.csrf}\r\nContent-Length: 1000\r\n\r\n"
    )
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(head.encode() + b"half")
        eventually(lambda: list(incoming.glob("*")))
    eventually(lambda: not list(incoming.glob("*")))
    assert list(service.bucket("in").iterdir()) == []
    assert admin.upload(pipeline, "a.mp4", bytes(1000)).status_code == 201


def test_a_form_sent_twice_makes_one_job(admin, paused):
    form = {"pipeline": paused, "key": "a.mp4", "recipe": "mp4"}
    one, again, other = (job_id(admin.post("/jobs/new", **form, nonce=n)) for n in "aab")
    assert one == again != other


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"recipe": "mp4"}, "Choose a file"),
        ({"key": "a" * 1025, "recipe": "mp4"}, "A key has at most"),
        ({"key": "a.mp4", "preset": "x"}, "The preset was not found"),
        ({"key": "a.mp4"}, "Choose at least one preset"),
        ({"key": "a.mp4", "preset": MP3, "playlist": "hls"}, "needs presets made for streaming"),
        ({"key": "a.mp4", "preset": MP3, "playlist": "other"}, "must be hls or dash"),
    ],
)
def test_a_refused_form_says_why(admin, paused, form, message):
    reply = admin.post("/jobs/new", pipeline=paused, **form)
    assert reply.status_code == (404 if "not found" in message else 400)
    assert message in reply.text


def test_a_stream_gets_a_fitted_ladder_in_the_folder_that_was_named(service, admin, pipeline):
    folder, key = uuid4().hex, f"{uuid4().hex}.mp4"
    make_clip(service.bucket("in") / key, 1, size=(640, 360))
    form = {"pipeline": pipeline, "key": key, "recipe": "hls"}
    assert "cannot hold" in admin.post("/jobs/new", **form, prefix=f"../{folder}").text
    job = service.wait(job_id(admin.post("/jobs/new", **form, prefix=f".//{folder}")))
    assert job["OutputKeyPrefix"] == f"{folder}/"
    assert (job["Status"], job["Output"]["Height"]) == ("Complete", 360)
    master = m3u8.load(str(service.bucket("out") / folder / key.replace(".mp4", ".m3u8")))
    heights = [each.stream_info.resolution[1] for each in master.playlists]
    assert max(heights) == 360
    page = admin.get(f"/jobs/{job['Id']}").text
    for height, variant in zip(heights, master.playlists, strict=True):
        assert variant.uri.endswith(f"-video-{height}p.m3u8")
        assert variant.uri in page


@pytest.mark.parametrize(
    ("keys", "more", "message"),
    [
        ("ab", {}, "exactly one output with video"),
        ("a", {"Encryption": {"Mode": "aes-ctr"}}, "cannot be encrypted"),
    ],
)
def test_a_ladder_needs_one_plain_video(service, keys, more, message):
    outputs = [{"Key": key, "PresetId": HLS_400K, "SegmentDuration": "1"} | more for key in keys]
    playlists = [{"Name": "all", "Format": "HLSv3", "OutputKeys": list(keys)}]
    request = fields("a.mp4", *outputs, Playlists=playlists)
    pipeline = service.pipeline(AwsKmsKeyArn="arn:aws:kms:us-east-1:000000000000:key/console")
    with pytest.raises(service.client.exceptions.ValidationException, match=message):
        service.submit(pipeline, **request, UserMetadata={"reelastic:ladder": "true"})


def test_a_failed_job_is_run_again_with_another_file_and_links_to_its_successor(
    service, admin, pipeline, clip
):
    failed = service.run(pipeline, **fields())
    page, prefix = f"/jobs/{failed['Id']}", failed["OutputKeyPrefix"]
    key = admin.upload(pipeline, "good.mp4", clip.read_bytes()).json()["key"]
    job = service.wait(job_id(admin.post(f"{page}/again", key=key, prefix=prefix)))
    assert (job["Status"], job["Input"]["Key"]) == ("Complete", key)
    assert (service.bucket("out") / prefix / "out.mp4").exists()

    shown = admin.get(page)
    assert links(shown, job["Id"])
    assert not links(shown, "/again")
    for reply in (admin.get(f"{page}/again"), admin.post(f"{page}/again", prefix=prefix)):
        assert job_id(reply) == job["Id"]


def test_a_job_is_run_again_with_other_presets(service, admin, paused):
    first = service.submit(paused, **fields("talk.mov"))
    admin.post(f"/jobs/{first}/stop")
    form = {"recipe": "presets", "preset": [MP3, SMALL_MP4]}
    job = service.job(job_id(admin.post(f"/jobs/{first}/again", **form)))
    assert [output["PresetId"] for output in job["Outputs"]] == form["preset"]
    assert job["Input"]["Key"] == "talk.mov"


def test_running_again_makes_only_what_failed(service, admin, pipeline, clip):
    request = fields(clip.name, *({"Key": key, "PresetId": MP3} for key in ("a.mp3", "x/b.mp3")))
    prefix = request["OutputKeyPrefix"]
    obstacle = service.bucket(f"out/{prefix}") / "x"
    obstacle.touch()
    metadata = {"order": "7", "reelastic:idempotency-key": prefix}
    failed = service.run(pipeline, **request, UserMetadata=metadata)
    assert [output["Status"] for output in failed["Outputs"]] == ["Complete", "Error"]

    obstacle.unlink()
    assert offered_prefix(admin, failed) == prefix
    mixed = admin.post(f"/jobs/{failed['Id']}/again", prefix=prefix, key="other.mp4")
    assert "made from the first file" in mixed.text
    job = service.wait(job_id(admin.post(f"/jobs/{failed['Id']}/again", prefix=prefix)))
    assert [(each["Key"], each["Status"]) for each in job["Outputs"]] == [("x/b.mp3", "Complete")]
    assert job["UserMetadata"] == {"order": "7"}
    assert admin.post(f"/jobs/{job['Id']}/again", prefix="other/").status_code == 400


def test_half_a_playlist_is_made_whole_under_a_new_prefix(service, admin, pipeline, clip):
    outputs = [{"Key": key, "PresetId": HLS_400K, "SegmentDuration": "1"} for key in "ab"]
    playlist = {"Name": "all", "Format": "HLSv3", "OutputKeys": ["a", "b"]}
    request = fields(clip.name, *outputs, Playlists=[playlist])
    taken = service.bucket(f"out/{request['OutputKeyPrefix']}") / "b.m3u8"
    taken.write_text("someone's")
    failed = service.run(pipeline, **request)
    path = f"/jobs/{failed['Id']}/again"

    assert admin.get(f"/jobs/{failed['Id']}").text.count("card trouble") == 1
    assert "give another prefix" in admin.post(path, prefix=request["OutputKeyPrefix"]).text
    job = service.wait(job_id(admin.post(path, prefix=offered_prefix(admin, failed))))
    assert job["Playlists"][0]["Status"] == "Complete"
    assert taken.read_text() == "someone's"


def test_running_again_never_reuses_a_key_stream(service, admin, clip):
    pipeline = service.pipeline(AwsKmsKeyArn="arn:aws:kms:us-east-1:000000000000:key/console")
    sealed = {"Key": "a.mp3", "PresetId": MP3, "Encryption": {"Mode": "aes-ctr"}}
    failed = service.run(pipeline, **fields(clip.name, sealed, {"Key": "../b", "PresetId": MP3}))
    assert [output["Status"] for output in failed["Outputs"]] == ["Complete", "Error"]
    reply = admin.post(f"/jobs/{failed['Id']}/again", prefix="other/")
    assert reply.status_code == 400
    assert "initialization vector twice" in reply.text
