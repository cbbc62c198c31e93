import re

from tests.console.visitor import fields, links, listed_jobs, new_key, signed_in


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
    assert visitor.get("").url.endswith("/jobs/new")
    reply = visitor.post("/jobs/new", pipeline=paused, key="a.mp4", recipe="mp3")
    assert "The job was accepted" in reply.text
    assert len(service.client.list_jobs_by_pipeline(PipelineId=paused)["Jobs"]) == 1


def test_each_new_pipeline_is_offered_buckets_of_its_own(admin):
    pages = (admin.get("/pipelines/new").text for _ in range(2))
    offered = [name for page in pages for name in re.findall(r'Bucket" value="([^"]+)"', page)]
    assert len(set(offered)) == 4
