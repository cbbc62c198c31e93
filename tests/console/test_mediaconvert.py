"""MediaConvert's jobs, queues and templates, on the same pages as Elastic Transcoder's."""

from urllib.parse import quote
from uuid import uuid4

import av
import pytest

from tests.console.visitor import fields, job_id, links, listed_jobs, new_key, signed_in, text_of
from tests.support.converting import Api, sdk_form
from tests.support.mediaconvert import file_group, job_settings

PLACE = {"pipeline": "queues/Default", "InputBucket": "in", "OutputBucket": "out"}


@pytest.fixture(scope="module")
def api(service):
    return Api(service)


def test_one_list_has_both_apis_and_each_api_only_its_own(service, api, admin, pipeline):
    word = uuid4().hex
    first = service.run(pipeline, **fields(f"{word}.mov"))["Id"]
    second = api.run(job_settings(f"{word}.mp4"))["Id"]
    page = admin.get(f"/jobs?q={word}")
    assert listed_jobs(page) == [second, first]
    assert all(number in page.text for number in ("<code>1404<", "<code>3001<"))
    assert [job["Id"] for job in api.search_jobs(InputFile=word)["Jobs"]] == [second]

    for actions, own, other in ((["*"], first, second), (["mediaconvert:*"], second, first)):
        visitor = signed_in(service, new_key(service, actions))
        assert listed_jobs(visitor.get(f"/jobs?q={word}")) == [own]
        assert listed_jobs(visitor.get(f"/jobs?q={other}")) == []
        assert visitor.get(f"/jobs/{other}").status_code == 404
        assert visitor.post(f"/jobs/{other}/stop").status_code == 404


@pytest.mark.parametrize(
    ("recipe", "codecs"),
    [
        ("mp4", ["h264", "aac"]),
        ("webm", ["vp9", "opus"]),
        ("mp3", ["mp3"]),
        ("hls", ["aac", "h264"]),
    ],
)
def test_each_recipe_runs_in_a_queue(api, admin, clip, recipe, codecs):
    folder = f"{uuid4().hex}$t$"
    started = admin.post("/jobs/new", **PLACE, key=clip.name, recipe=recipe, prefix=folder)
    assert api.wait(job_id(started))["Status"] == "COMPLETE"
    name = f"{clip.stem}.{recipe.replace('hls', 'm3u8')}"
    with av.open(api.outputs / folder / name) as made:
        assert {each.codec_context.codec.canonical_name for each in made.streams} == set(codecs)
    assert admin.get(links(admin.get(f"/jobs/{job_id(started)}"), name)[0]).status_code == 200


def test_a_failed_job_is_run_again_with_another_file(api, admin, clip):
    folder = uuid4().hex
    settings = job_settings("absent.mp4", file_group(destination=f"s3://out/{folder}/film"))
    failed = api.run(settings, UserMetadata={"order": "7"})["Id"]
    assert "1404" in admin.get(f"/jobs/{failed}").text
    assert 'name="OutputBucket" value="out"' in admin.get(f"/jobs/{failed}/again").text
    job = api.wait(job_id(admin.post(f"/jobs/{failed}/again", **PLACE, key=clip.name)))
    assert (job["Status"], job["UserMetadata"]) == ("COMPLETE", {"order": "7"})
    assert (api.outputs / folder / "film.mp4").exists()
    assert links(admin.get(f"/jobs/{failed}"), job["Id"])


def test_a_template_is_found_shown_and_used(api, admin, clip):
    name, folder = f"a/../{uuid4().hex} é", uuid4().hex
    settings = {"outputGroups": [file_group(destination="s3://other/")] * 2}
    api.create_job_template(Name=name, Settings=sdk_form(settings, "JobTemplateSettings"))
    [link] = links(admin.get("/templates", params={"q": name}), "/templates/")
    assert "bitrate200,000 bit/s" in text_of(admin.get(link))

    form = {"key": clip.name, "recipe": "template", "template": name, "prefix": folder}
    job = api.wait(job_id(admin.post("/jobs/new", **PLACE, **form)))
    api.delete_job_template(Name=name)
    assert job["JobTemplate"].endswith(name)
    assert all((api.outputs / folder / n / clip.name).exists() for n in "12")


def test_a_queue_is_made_paused_and_deleted(api, admin):
    name = f"a/{uuid4().hex}"
    path = f"/queues/{quote(name, '')}"
    assert {admin.post("/queues/new", Name=name).status_code for _ in range(2)} == {200}
    assert "A queue cannot be renamed" in admin.post(f"{path}/edit", Name="other").text
    admin.post(f"{path}/status", status="Paused")
    job = api.submit(job_settings("a.mp4"), Queue=name)
    said = text_of(admin.get(f"/jobs/{job}"))
    assert "Its queue is paused" in said
    assert "MP4 · H.264 + AAC" in said
    assert listed_jobs(admin.get("/jobs", params={"pipeline": f"queues/{name}"})) == [job]

    assert "has unfinished jobs" in admin.post(f"{path}/delete").text
    admin.post(f"/jobs/{job}/stop")
    assert api.job(job)["Status"] == "CANCELED"
    assert name not in admin.post(f"{path}/delete").text
