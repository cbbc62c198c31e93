import html

import pytest

from tests.console.visitor import fields, links, listed_jobs, new_key, signed_in
from tests.support.installation import PRESET
from tests.support.presets import GENERIC_720P
from tests.support.receiver import Receiver
from tests.support.service import eventually

HOSTILE = "\"'><script>x()</script>{{7*7}}"
TOPIC = "arn:aws:sns:us-east-1:000000000000:events"


def test_jobs_are_paged_and_filtered(service, admin, paused):
    ids = [service.submit(paused, **fields()) for _ in range(53)]
    assert "Canceled" in admin.post(f"/jobs/{ids[1]}/stop").text
    waiting = [each for each in ids if each != ids[1]]

    first = admin.get(f"/jobs?pipeline={paused}&status=Submitted")
    [older] = links(first, "after=")
    second = admin.get(older)
    assert len(listed_jobs(first)) == 50
    assert listed_jobs(first) + listed_jobs(second) == waiting[::-1]
    assert links(second, "after=") == []
    assert listed_jobs(admin.get(f"/jobs?pipeline={paused}&status=Canceled")) == [ids[1]]
    assert listed_jobs(admin.get(f"/jobs?pipeline={paused}&order=oldest")) == ids[:50]
    assert "No job matches" in admin.get(f"/jobs?pipeline={paused}&status=Complete").text

    row = admin.get("/pipelines").text.partition(f'id="pipeline-{paused}"')[2].partition("</tr>")[0]
    assert '"Queued">52<' in row


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/jobs?status=Done", 400),
        ("/jobs?after=%ff%00", 400),
        ("/jobs?pipeline=nothing", 404),
        ("/jobs/nothing", 400),
        ("/jobs/0000000000000-abcdef", 404),
        ("/presets?after=1", 400),
        ("/presets/0000000000000-abcdef", 404),
        ("/static/%2e%2e/app.py", 404),
        ("/nothing", 404),
    ],
)
def test_a_wrong_address_is_refused_as_such(admin, path, status):
    assert admin.get(path).status_code == status


def test_names_stay_text_on_every_page(service, admin):
    pipeline = service.pipeline(Name=HOSTILE)
    made = service.client.create_preset(**PRESET | {"Name": HOSTILE, "Description": HOSTILE})
    preset = made["Preset"]["Id"]
    output = {"Key": HOSTILE, "PresetId": preset}
    job = service.run(pipeline, **fields(HOSTILE, output, OutputKeyPrefix=HOSTILE))["Id"]
    paths = ["/pipelines", "/presets", f"/presets/{preset}", "/jobs/new", f"/jobs/{job}"]
    paths += [f"/jobs?pipeline={pipeline}", f"/jobs/{job}/again", f"/jobs?pipeline={HOSTILE}"]
    pages = [admin.get(path) for path in paths]
    pages.append(admin.post("/jobs/new", pipeline=HOSTILE, key=HOSTILE, preset=HOSTILE))
    service.client.delete_preset(Id=preset)
    for page in pages:
        assert "<script>" not in page.text, page.url
        assert HOSTILE in html.unescape(page.text), page.url


def test_every_system_preset_is_listed_and_shown(admin):
    found, following = [], ["/presets"]
    while following:  # other tests' presets may push them onto later pages
        page = admin.get(following[0])
        found += links(page, "/presets/1351620000001-")
        following = links(page, "after=")
    assert len(found) == 62
    assert {admin.get(path).status_code for path in found} == {200}
    assert "<dt>MaxWidth</dt><dd>1280</dd>" in admin.get(f"/presets/{GENERIC_720P}").text


def test_a_refused_pipeline_keeps_what_was_typed(admin):
    role = "arn:aws:iam::000000000000:role/a"
    reply = admin.post(
        "/pipelines/new", Name="Mine", InputBucket="a/b", OutputBucket="b", Role=role
    )
    assert reply.status_code == 400
    assert 'value="Mine"' in reply.text
    assert "inputBucket" in reply.text


def test_an_undelivered_notification_is_sent_again(start_service):
    with Receiver(500) as receiver:
        service = start_service(workers=1, topics={TOPIC: receiver.url}, notification_seconds=1)
        topics = {"Progressing": "", "Completed": "", "Warning": "", "Error": TOPIC}
        job = service.submit(service.pipeline(Notifications=topics), **fields())
        admin = signed_in(service)
        eventually(lambda: "Given up" in admin.get("/notifications").text)
        assert job in admin.get("/notifications").text
        assert '"Slots">1<' in admin.get("/workers").text

        stranger = signed_in(service, new_key(service, pipelines=[service.pipeline()]))
        assert job not in stranger.post("/notifications").text
        assert "Given up" in admin.get("/notifications").text

        receiver.status, tries = 200, len(receiver.requests)
        admin.post("/notifications", message=receiver.requests[0][2]["MessageId"])
        eventually(lambda: "Nothing is undelivered" in admin.get("/notifications").text)
        assert len(receiver.requests) == tries + 1
