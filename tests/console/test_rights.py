import re

import pytest

from reelastic.service.rights import parse_scope
from tests.console.visitor import fields, links, listed_jobs, new_key, signed_in
from tests.support.converting import Api
from tests.support.installation import PRESET
from tests.support.mediaconvert import job_settings
from tests.support.presets import GENERIC_720P


def test_a_key_sees_and_changes_only_its_own_pipelines(service, paused, pipeline, clip):
    mine = service.submit(paused, **fields())
    theirs = service.run(pipeline, **fields(clip.name))
    visitor = signed_in(service, new_key(service, pipelines=[paused]))

    assert listed_jobs(visitor.get("/jobs")) == [mine]
    for path in ("/pipelines", "/jobs", "/jobs/new"):
        page = visitor.get(path).text
        assert paused in page
        assert pipeline not in page
    job = f"/jobs/{theirs['Id']}"
    hidden = [
        visitor.get(job),
        visitor.get(f"{job}/files/{theirs['OutputKeyPrefix']}out.mp4"),
        visitor.post(f"{job}/stop"),
        visitor.post(f"{job}/again", prefix="x/"),
    ]
    assert [reply.status_code for reply in hidden] == [404] * len(hidden)
    assert all("job was not found" in reply.text for reply in hidden)
    refused = [
        visitor.get(f"/jobs?pipeline={pipeline}"),
        visitor.get("/workers"),
        visitor.post(f"/pipelines/{pipeline}/status", status="Paused"),
        visitor.post("/pipelines/new", Name="x"),
        visitor.post("/jobs/new", pipeline=pipeline, key=clip.name, recipe="mp3"),
        visitor.upload(pipeline, "a.mp4", b"x"),
    ]
    assert [reply.status_code for reply in refused] == [403] * len(refused)
    assert all("is not authorized" in reply.text for reply in refused)


def test_a_key_that_only_reads_is_offered_and_allowed_no_change(service, paused):
    job = service.submit(paused, **fields())
    visitor = signed_in(service, new_key(service, ["List*", "Read*"]))
    for path in ("/jobs", f"/jobs/{job}", "/pipelines"):
        page = visitor.get(path)
        assert page.text.count('method="post"') == 1  # to sign out
        assert links(page, "/new") == []
    refused = [
        visitor.post(f"/jobs/{job}/stop"),
        visitor.post(f"/pipelines/{paused}/status", status="Active"),
        visitor.post("/notifications"),
        visitor.upload(paused, "a.mp4", b"x"),
    ]
    assert [reply.status_code for reply in refused] == [403] * len(refused)
    assert service.job(job)["Status"] == "Submitted"


def test_a_key_that_only_creates_jobs_lands_on_the_form(service, paused):
    visitor = signed_in(service, new_key(service, ["CreateJob"], [paused]))
    own = service.client.create_preset(**PRESET)["Preset"]["Id"]
    form = visitor.get("")
    service.client.delete_preset(Id=own)
    assert form.url.endswith("/jobs/new")
    assert (GENERIC_720P in form.text, own in form.text) == (True, False)
    reply = visitor.post("/jobs/new", pipeline=paused, key="a.mp4", recipe="mp3")
    assert "The job was accepted" in reply.text
    assert len(service.client.list_jobs_by_pipeline(PipelineId=paused)["Jobs"]) == 1


@pytest.fixture(scope="module")
def some_jobs(service, clip):
    """A pipeline with one job that completed and one that failed; and one of MediaConvert's."""
    pipeline = service.pipeline()
    done, failed = (service.run(pipeline, **fields(key))["Id"] for key in (clip.name, "absent"))
    return pipeline, [done, failed, Api(service).run(job_settings("absent"))["Id"]]


@pytest.mark.parametrize(
    ("actions", "limit"),
    [
        (["ListJobsByStatus", "ListPresets"], None),
        (["ListJobsByPipeline", "ReadJob"], None),
        (["ListPipelines", "CreatePipeline", "DeletePipeline"], None),
        (["ReadJob", "CreateJob"], None),
        (["CancelJob"], None),
        (["mediaconvert:List*"], None),
        (["mediaconvert:GetJob", "mediaconvert:CreateJob"], None),
        ([], "pipeline"),
        ([], "files"),
    ],
)
def test_a_limited_key_is_shown_only_links_that_work(service, some_jobs, actions, limit):
    pipeline, jobs = some_jobs
    scope = parse_scope([], ["out/elsewhere"]) if limit == "files" else None
    key = new_key(service, actions, [pipeline] if limit == "pipeline" else (), scope)
    visitor = signed_in(service, key)
    pages = [visitor.get(""), *(visitor.get(f"/jobs/{job}") for job in jobs)]
    assert pages[0].status_code == 200
    kinds = set()  # one link of each stands for the many that other tests have made
    for page in pages:
        for link in links(page, "/console") if page.headers["Content-Type"][:5] == "text/" else ():
            kind = re.sub(r"\d{13}-\w{6}|(?<=presets/).*|(?<=templates/).*|(?<==).*", "", link)
            if kind not in kinds and "/static/" not in link:
                kinds.add(kind)
                pages.append(visitor.get(link))
                # Other tests remove and replace their jobs' files.
                gone = pages[-1].status_code == 404 and "/files/" in link and jobs[0] not in link
                assert pages[-1].status_code == 200 or gone, (page.url, link)


def test_a_key_that_is_limited_to_files_is_offered_their_buckets(service):
    visitor = signed_in(service, new_key(service, [], (), parse_scope([], ["up/a", "down/a"])))
    assert re.findall(r'Bucket" value="([^"]+)"', visitor.get("/jobs/new").text) == ["up", "down"]


def test_each_new_pipeline_is_offered_buckets_of_its_own(admin):
    pages = (admin.get("/pipelines/new").text for _ in range(2))
    offered = [name for page in pages for name in re.findall(r'Bucket" value="([^"]+)"', page)]
    assert len(set(offered)) == 4
