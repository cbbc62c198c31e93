"""What real applications did with the original, step by step."""

import json
import re

import pytest

from tests.support.media import decode
from tests.support.presets import system
from tests.support.receiver import Receiver
from tests.support.service import eventually

TOPIC = "arn:aws:sns:us-east-1:000000000000:songs"


def test_moodle_imports_everything_under_its_prefix(service, place):
    digest = place.upload("5ba93c9db0cff93f52b521d7420e43f6eda2784f")
    hls = ["200015", "200035", "200045", "200060"]
    dash = ["500020", "500030", "500040", "500050", "500060"]
    outputs = [
        {"Key": number, "PresetId": system(number), "SegmentDuration": "6"} for number in hls + dash
    ]
    outputs.append({"Key": "web.mp4", "PresetId": system("100070")})
    outputs.append({"Key": "sound.mp3", "PresetId": system("300020")})
    job = service.run(
        place.id,
        Input={"Key": digest},
        OutputKeyPrefix=f"{digest}/conversions/",
        Outputs=[output | {"ThumbnailPattern": ""} for output in outputs],
        Playlists=[
            {"Name": "hls", "Format": "HLSv4", "OutputKeys": hls},
            {"Name": "dash", "Format": "MPEG-DASH", "OutputKeys": dash},
        ],
    )
    assert job["Status"] == "Complete", job

    variants = {f"{key}_v4.m3u8" for key in hls} | {f"{key}_iframe.m3u8" for key in hls[:3]}
    names = {"hls.m3u8", "dash.mpd", "web.mp4", "sound.mp3", *variants, *dash}
    names |= {f"{key}.ts" for key in hls}
    assert place.written() == {f"{digest}/conversions/{name}" for name in names}

    # It rewrites manifests by pattern, so each URI must be a bare file name.
    folder = place.outputs / digest / "conversions"

    def links(name):
        text = (folder / name).read_text()
        return set(re.findall(r'(?m)(?<=URI=")[^"]+|(?<=<BaseURL>)[^<]+|^[^#<\s].*', text))

    assert links("hls.m3u8") == variants
    assert all(links(name) == {f"{name[:6]}.ts"} for name in variants)
    assert links("dash.mpd") == set(dash)
    assert decode(folder / "200045.ts").numbers == list(range(110))
    assert len(decode(folder / "500050").frames) == 132


def test_avalon_finds_its_preset_by_name_polls_and_cancels(service, place):
    client = service.client
    model = client.read_preset(Id=system("200050"))["Preset"]
    parts = {key: model[key] for key in ("Container", "Audio", "Video", "Thumbnails")}
    name = f"avalon-{place.id}"
    client.create_preset(Name=name, Description="Avalon Media System: low", **parts)
    pages = client.get_paginator("list_presets").paginate()
    (preset_id,) = pages.search(f"Presets[?Name=='{name}'].Id")

    request = {"PipelineId": place.id, "Input": {"Key": place.upload("masters/lecture.mp4")}}
    request["Outputs"] = [{"Key": "low/lecture", "PresetId": preset_id, "SegmentDuration": "2"}]
    created = client.create_job(**request)["Job"]
    job = service.wait(created["Id"])
    assert job["Timing"]["SubmitTimeMillis"] == created["Timing"]["SubmitTimeMillis"]
    for measured in (job["Input"]["DetectedProperties"], job["Outputs"][0]):
        assert (measured["Width"], measured["Height"], measured["FrameRate"]) == (192, 108, "25")
        assert measured["DurationMillis"] == pytest.approx(4400, abs=60)
        assert measured["FileSize"] > 0

    client.update_pipeline_status(Id=place.id, Status="Paused")
    second = client.create_job(**request)["Job"]["Id"]
    client.cancel_job(Id=second)
    assert service.job(second)["Status"] == "Canceled"


def test_a_django_app_that_saves_its_row_late_hears_the_end_and_nothing_after_it(
    start_service, place_in
):
    with Receiver(status=500) as app:  # it fails until its row is saved
        service = start_service(workers=1, topics={TOPIC: f"{app.url}/endpoint/"})
        events = dict.fromkeys(["Progressing", "Completed", "Error"], TOPIC)
        place = place_in(service, Notifications=events)
        output = {"Key": "song.mp3", "PresetId": system("300040")}
        job = service.run(place.id, Input={"Key": place.upload("song")}, Output=output)
        assert job["Status"] == "Complete", job

        def heard():
            return [json.loads(envelope["Message"]) for _, _, envelope in list(app.requests)]

        eventually(lambda: any(m["state"] == "COMPLETED" for m in heard()), "the first try")
        app.status, refused = 200, len(heard())
        eventually(lambda: heard()[refused:], "the next try")

    states, last = [message["state"] for message in heard()], heard()[-1]
    assert set(states[states.index("COMPLETED") :]) == {"COMPLETED"}
    assert len({envelope["MessageId"] for _, _, envelope in app.requests}) == len(set(states))
    assert (last["jobId"], last["outputs"][0]["duration"]) == (job["Id"], 5)
