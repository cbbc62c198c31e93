"""The manual's examples that no other test runs, as written but for the port and tiny inputs."""

import json
import re
import subprocess

import pytest
from cryptography.exceptions import InvalidSignature

from reelastic.frontends.mediaconvert.shapes import wire_form
from tests.clients.page import examples
from tests.support.browser import browser, page  # noqa: F401
from tests.support.converting import Api
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import aac, job_settings, output, source, streaming_group
from tests.support.needs import need_program
from tests.support.receiver import Receiver
from tests.support.service import PROGRAM, Service, eventually

TOPIC = "arn:aws:sns:us-east-1:000000000000:events"
SRT = "1\n00:00:00,200 --> 00:00:00,900\nHello\n"


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as started:
        yield started


@pytest.fixture(scope="module")
def service(tmp_path_factory, receiver):
    """As a first start leaves it, with the inputs that the pages name."""
    own = Service(
        tmp_path_factory.mktemp("examples"),
        data="reelastic-data",
        access_key_id=None,
        secret_access_key=None,
        topics={TOPIC: receiver.url},
    )
    own.data = own.folder / "reelastic-data"
    try:
        own.start()
        key = re.findall(r"=\s*(\S+)", (own.data / "credentials").read_text())[:2]
        own.client, own.api = own.client_for(*key), Api(own, *key)
        make_clip(own.bucket("in") / "film.mp4", 1)
        make_clip(own.bucket("in") / "sample.mp4", 2.4, rate=10)
        (own.bucket("in") / "film.srt").write_text(SRT)
        yield own
    finally:
        own.close()


def shell(service, script, **variables):
    environ = service.environ | variables
    environ["PATH"] = f"{PROGRAM.parent}:{environ['PATH']}"
    script = script.replace("http://127.0.0.1:8925", service.url)
    return subprocess.check_output(
        ["bash", "-ec", script], cwd=service.folder, env=environ, text=True
    )


def member(text):
    """An example that is one member of an object."""
    return json.loads("{" + text + "}")


def test_the_tutorials_stream_plays(service, page):  # noqa: F811
    _, making, _, signing = examples("sh", "tutorial.md")
    make_clip(service.folder / "demo.mp4", 1, size=(320, 180))
    shell(service, making.removeprefix("reelastic sample demo.mp4\n"))

    page.goto(shell(service, signing.removeprefix("source .venv/bin/activate\n")).strip())
    # A link's page is sandboxed: nothing plays by itself, and Playwright's own waits do not run.
    eventually(lambda: page.evaluate("() => document.querySelector('video').readyState") == 4)
    page.evaluate("() => document.querySelector('video').play()")
    eventually(lambda: page.evaluate("() => document.querySelector('video').ended"))
    assert page.evaluate("() => document.querySelector('video').videoHeight") == 180


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("captions.md", ["film-720.mp4", "film-en.vtt"]),
        ("inputs.md", ["joined.mp4"]),
        ("streaming.md", ["film/index.m3u8", "film/1m.ts", "film/400k.ts", "film/audio.ts"]),
    ],
)
def test_a_pages_job_completes(service, name, written):
    [example] = examples("python", name)
    pipeline_id = service.pipeline()
    exec(example, {"client": service.client, "pipeline_id": pipeline_id})

    [job] = service.client.list_jobs_by_pipeline(PipelineId=pipeline_id)["Jobs"]
    assert service.wait(job["Id"])["Status"] == "Complete"
    assert all((service.bucket("out") / key).is_file() for key in written)


def test_mediaconverts_caption_and_loudness_settings_work(service):
    selectors, captions = examples("json", "captions.md")
    [loudness] = examples("json", "audio.md")
    loud = aac() | wire_form("AudioDescription", member(loudness))
    outputs = [
        output("CMFC", nameModifier="_v", audioDescriptions=None),
        output("CMFC", nameModifier="_a", videoDescription=None, audioDescriptions=[loud]),
        wire_form("Output", json.loads(captions)),
    ]
    group = streaming_group("cmaf", *outputs, segmentLength=2, fragmentLength=2)
    given = source("film.mp4") | wire_form("Input", member(selectors))

    assert service.api.run(job_settings([given], group))["Status"] == "COMPLETE"
    assert "Hello" in (service.bucket("out") / "film_en.vtt").read_text()
    assert decode(service.bucket("out") / "film_a.cmfa").level(440) < 0.25  # from 0.3


def test_the_api_pages_keys_open_what_it_says(service):
    need_program("curl")
    signing, managing, limiting, metrics = examples("sh", "api.md")
    pipeline_id = service.pipeline()

    assert pipeline_id in shell(service, signing)
    assert "reelastic_workers 1" in shell(service, metrics)
    key_id = re.search(r"ID=(\w+)", shell(service, limiting, PIPELINE=pipeline_id))[1]
    assert key_id in shell(service, managing, KEY_ID=key_id)


def test_the_signature_check_takes_a_real_message_and_no_other(service, receiver):
    topics = {"Progressing": "", "Warning": "", "Completed": TOPIC, "Error": ""}
    small = {"Key": "small.mp4", "PresetId": "1351620000001-000061"}
    service.run(service.pipeline(Notifications=topics), Input={"Key": "film.mp4"}, Output=small)
    [(_, _, envelope)] = eventually(lambda: receiver.requests)
    [example], [shown] = (examples(kind, "notifications.md") for kind in ("python", "json"))
    names = {}
    exec(example.replace("http://127.0.0.1:8925", service.url), names)

    names["check"](envelope)
    with pytest.raises(InvalidSignature):
        names["check"](envelope | {"Message": "another"})
    sent, shown = json.loads(envelope["Message"]), json.loads(shown)
    assert list(sent) == list(shown)
    assert list(sent["outputs"][0]) == list(shown["outputs"][0])
