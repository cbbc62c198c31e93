import html
import re
import unicodedata
from datetime import UTC, datetime, timedelta
from urllib.parse import quote
from uuid import uuid4

import pytest

from tests.console.visitor import fields, links, listed_jobs, new_key, signed_in, text_of
from tests.support.faults import taken
from tests.support.installation import PRESET
from tests.support.presets import GENERIC_720P, SMALL_MP4
from tests.support.receiver import Receiver
from tests.support.service import eventually

HOSTILE = "\"'><script>x()</script>{{7*7}}"
TOPIC = "arn:aws:sns:us-east-1:000000000000:events"
# The beat that tells of a job's end is the last, so that what it says can be seen at any speed.
LAST_BEAT = """
from reelastic.scheduler.heartbeat import Heartbeat

def beat(self, running, ended, real=Heartbeat.beat):
    real(self, running, ended)
    if ended:
        Heartbeat.beat = lambda *_: None

Heartbeat.beat = beat
"""


def test_jobs_are_paged_and_filtered(service, admin, paused):
    ids = [service.submit(paused, **fields()) for _ in range(53)]
    assert "Canceled" in admin.post(f"/jobs/{ids[1]}/stop").text
    waiting = [each for each in ids if each != ids[1]]

    first = admin.get(f"/jobs?pipeline={paused}&status=Submitted")
    [older] = links(first, "after=")
    second = admin.get(older)
    assert len(listed_jobs(first)) == 50
    assert listed_jobs(first) + listed_jobs(second) == waiting[::-1]
    assert links(second, "after=") == links(first, "before=") == []
    assert listed_jobs(admin.get(links(second, "before=")[0])) == listed_jobs(first)
    assert listed_jobs(admin.get(f"/jobs?pipeline={paused}&status=Canceled")) == [ids[1]]
    assert listed_jobs(admin.get(f"/jobs?pipeline={paused}&order=oldest")) == ids[:50]
    assert "No job matches" in admin.get(f"/jobs?pipeline={paused}&status=Complete").text

    row = admin.get("/pipelines").text.partition(f'id="pipeline-{paused}"')[2].partition("</tr>")[0]
    assert '"Queued">52<' in row


def test_jobs_are_found_by_name_id_and_date(service, admin, paused):
    word = uuid4().hex
    keys = [f"{word}/Übung_1.mp4", unicodedata.normalize("NFD", f"b/{word}é.mp4"), "Übungx1-2.mp4"]
    ids = [service.submit(paused, **fields(key)) for key in keys]

    def found(**filters):
        return listed_jobs(admin.get("/jobs", params={"pipeline": paused} | filters))

    assert found(q=word.upper()) == [ids[1], ids[0]]
    assert found(q="Übung_1") == [ids[0]]
    assert found(q="Übungx1 (2).mp4") == [ids[2]]  # its name before the upload
    assert found(q=f"{word}é") == [ids[1]]
    assert found(q=f" {ids[2]} ") == [ids[2]]
    first, last = (datetime.fromtimestamp(int(each[:13]) / 1000, UTC) for each in ids[::2])
    assert found(**{"from": first.date(), "to": last.date()}) == ids[::-1]
    for filters in ({}, {"q": word}, {"order": "oldest"}):
        assert found(**filters, to=first.date() - timedelta(1)) == []
        assert found(**filters, **{"from": last.date() + timedelta(1)}) == []
    said = text_of(admin.get("/jobs", params={"q": ids[0]}))
    assert f"· {word}/" in said
    assert f"{first:%Y-%m-%d %H:%M:%S}" in said


def test_with_the_last_worker_dead_every_page_says_so_and_a_job_can_be_stopped(start_service, clip):
    service = start_service(workers=0)
    worker = start_service(
        command="worker", prelude=LAST_BEAT, data=service.data, workers=1, takeover_seconds=2
    )
    admin, pipeline = signed_in(service), service.pipeline()
    (service.bucket("in") / "a.mp4").write_bytes(clip.read_bytes())
    service.run(pipeline, **fields())  # over before any beat could find it running
    eventually(lambda: re.search(r'Busy.*"Jobs done">1<', admin.get("/workers").text, re.DOTALL))
    assert "No worker is running" not in admin.get("/jobs").text

    with taken(service, "held.mp4"):
        outputs = [{"Key": "held.mp4", "PresetId": SMALL_MP4}]
        job = service.submit(pipeline, Input={"Key": "a.mp4"}, Outputs=outputs)
        service.wait(job, lambda job: job.get("Progress", {}).get("Percent"))
        worker.close()
    for path in ("/jobs", f"/jobs/{job}", "/jobs/new", "/pipelines", "/presets", "/workers"):
        eventually(lambda path=path: "No worker is running" in admin.get(path).text)
    assert "Lost" in admin.get("/workers").text
    assert " left" not in text_of(admin.get(f"/jobs/{job}"))
    for _ in range(2):
        assert "Canceled" in admin.post(f"/jobs/{job}/stop").text

    worker.start()
    assert service.run(pipeline, **fields("a.mp4"))["Status"] == "Complete"
    assert service.job(job)["Status"] == "Canceled"
    assert not (service.bucket("out") / "held.mp4").exists()


def test_a_pipeline_is_made_once_and_can_be_renamed_and_deleted(service, admin):
    form = {"Name": uuid4().hex, "InputBucket": "in", "OutputBucket": "out"}
    one, two = (admin.post("/pipelines/new", **form) for _ in range(2))
    assert one.url == two.url
    assert "The pipeline is ready" in two.text
    assert "The pipeline is ready" not in admin.get(two.url.removeprefix(service.url)).text

    pipeline = one.url.partition("=")[2]
    admin.post(f"/pipelines/{pipeline}/edit", Name="Films")
    paused = admin.post(f"/pipelines/{pipeline}/status", status="Paused")
    assert paused.url.endswith("/pipelines")
    stored = service.client.read_pipeline(Id=pipeline)["Pipeline"]
    assert (stored["Name"], stored["Status"]) == ("Films", "Paused")
    job = service.submit(pipeline, **fields())
    assert "has unfinished jobs" in admin.post(f"/pipelines/{pipeline}/delete").text
    admin.post(f"/jobs/{job}/stop")
    for _ in range(2):
        listing = admin.post(f"/pipelines/{pipeline}/delete")
        assert (listing.status_code, pipeline in listing.text) == (200, False)
    assert admin.get(f"/jobs/{job}").status_code == 200


def test_an_error_calls_a_folder_no_s3_bucket(service, admin):
    job = service.run(service.pipeline(InputBucket="nowhere"), **fields())
    said = text_of(admin.get(f"/jobs/{job['Id']}"))
    assert "The bucket does not exist: nowhere." in said
    assert "S3" not in said


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/jobs?status=Done", 400),
        ("/jobs?after=%ff%00", 400),
        ("/jobs?pipeline=nothing", 404),
        ("/jobs/nothing", 404),
        ("/jobs/0000000000000-abcdef", 404),
        ("/jobs?from=yesterday", 400),
        ("/presets/0000000000000-abcdef", 404),
        ("/static/%2e%2e/app.py", 404),
        ("/nothing", 404),
    ],
)
def test_a_wrong_address_is_refused_as_such(admin, path, status):
    reply = admin.get(path)
    assert reply.status_code == status
    assert not re.search("constraint|regular expression|account=", reply.text)


def test_names_stay_text_on_every_page(service, admin):
    pipeline = service.pipeline(Name=HOSTILE)
    made = service.client.create_preset(**PRESET | {"Name": HOSTILE, "Description": HOSTILE})
    preset = made["Preset"]["Id"]
    output = {"Key": HOSTILE, "PresetId": preset}
    job = service.run(pipeline, **fields(HOSTILE, output, OutputKeyPrefix=HOSTILE))["Id"]
    paths = ["/pipelines", "/presets", f"/presets/{preset}", "/jobs/new", f"/jobs/{job}"]
    paths += [f"/pipelines/{pipeline}/edit", f"/jobs?q={quote(HOSTILE)}", "/links/new"]
    paths += [f"/jobs?pipeline={pipeline}", f"/jobs/{job}/again", f"/jobs?pipeline={HOSTILE}"]
    pages = [admin.get(path) for path in paths]
    pages.append(admin.post("/jobs/new", pipeline=HOSTILE, key=HOSTILE, preset=HOSTILE))
    service.client.delete_preset(Id=preset)
    for page in pages:
        assert "<script>" not in page.text, page.url
        assert HOSTILE in html.unescape(page.text.replace("<wbr>", "")), page.url


def test_every_system_preset_is_listed_and_shown(admin):
    found, following = [], ["/presets"]
    while following:  # other tests' presets may push them onto later pages
        page = admin.get(following[0])
        found += links(page, "/presets/1351620000001-")
        following = links(page, "page=")[-1:] if 'rel="next"' in page.text else []
    assert len(found) == 62
    assert {admin.get(path).status_code for path in found} == {200}


def test_presets_are_searched_and_show_their_units(admin):
    found = links(admin.get("/presets?q=GENERIC+720p+elastic+h.264"), "/presets/")
    assert [link.partition("?")[0] for link in found] == [f"/console/presets/{GENERIC_720P}"]
    said = text_of(admin.get(found[0]))
    for setting in ("MaxWidth1,280 px", "BitRate2,400 kbit/s", "SampleRate44,100 Hz"):
        assert setting in said


@pytest.mark.parametrize("bucket", ["a/b", "..", ".", "", "a b"])
def test_a_refused_pipeline_keeps_what_was_typed(admin, bucket):
    reply = admin.post("/pipelines/new", Name="Mine", InputBucket="in", OutputBucket=bucket)
    assert reply.status_code == 400
    assert 'value="Mine"' in reply.text
    assert "The output bucket needs a name of letters" in reply.text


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
