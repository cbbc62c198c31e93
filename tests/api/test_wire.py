"""What the replies look like before an SDK tidies them."""

import re
import uuid

import pytest

from tests.support.installation import PIPELINE, PRESET, job_fields
from tests.support.wire import V, call


def test_a_job_is_echoed_in_both_forms_with_nulls_and_empty_lists(api):
    created = call(api, "POST", f"{V}/jobs", job_fields(api.pipeline()))
    assert created.status == 201
    assert created.headers["Content-Type"] == "application/json"
    assert created.headers["Date"]
    assert uuid.UUID(created.headers["x-amzn-RequestId"])
    job = created.json["Job"]
    assert re.fullmatch(r"\d{13}-[a-z0-9]{6}", job["Id"])
    assert job["Arn"] == f"arn:aws:elastictranscoder:us-east-1:000000000000:job/{job['Id']}"
    assert (job["Inputs"], job["Outputs"]) == ([job["Input"]], [job["Output"]])
    assert (job["Status"], job["OutputKeyPrefix"], job["Playlists"]) == ("Submitted", None, [])
    assert (job["Output"]["Id"], job["Output"]["Rotate"]) == ("1", None)
    assert job["Output"]["Watermarks"] == []
    assert job["Timing"]["SubmitTimeMillis"] >= int(job["Id"][:13])
    assert call(api, "GET", f"{V}/jobs/{job['Id']}").json == created.json


def test_a_cancelled_job_outlives_its_pipeline(api):
    pipeline = api.pipeline()
    job_id = api.client.create_job(**job_fields(pipeline))["Job"]["Id"]
    busy = call(api, "DELETE", f"{V}/pipelines/{pipeline}")
    assert busy.error == (409, "ResourceInUseException")
    for path in (f"{V}/jobs/{job_id}", f"{V}/pipelines/{pipeline}"):
        deleted = call(api, "DELETE", path)
        assert (deleted.status, deleted.json) == (202, {"Success": "true"})
    job = api.job(job_id)
    assert (job["Status"], job["Output"]["Status"]) == ("Canceled", "Canceled")
    assert set(job["Timing"]) == {"SubmitTimeMillis", "FinishTimeMillis"}
    assert call(api, "DELETE", f"{V}/jobs/{job_id}").error == (409, "ResourceInUseException")
    assert call(api, "GET", f"{V}/jobsByPipeline/{pipeline}").status == 404


def test_pipeline_replies_have_warnings_only_where_the_original_had(api):
    topic = "arn:aws:sns:eu-west-1:000000000000:errors"
    created = call(api, "POST", f"{V}/pipelines/", PIPELINE)
    assert (created.status, created.json["Warnings"]) == (201, [])
    path = f"{V}/pipelines/{created.json['Pipeline']['Id']}"
    noted = call(api, "POST", f"{path}/notifications", {"Notifications": {"Error": topic}})
    paused = call(api, "POST", f"{path}/status", {"Status": "Paused", "Id": "ignored"})
    assert set(noted.json) == set(paused.json) == {"Pipeline"}
    updated = call(api, "PUT", path, {"Name": "renamed"})
    assert updated.json == call(api, "GET", path).json
    assert [warning["Code"] for warning in updated.json["Warnings"]] == ["6006", "6009"]
    pipeline = updated.json["Pipeline"]
    assert (pipeline["Name"], pipeline["Status"]) == ("renamed", "Paused")
    assert pipeline["Notifications"]["Error"] == topic


def test_test_role_names_what_it_cannot_reach(api):
    api.bucket("in")
    role = {"Role": PIPELINE["Role"], "InputBucket": "in"}
    assert api.client.test_role(**role, OutputBucket="in", Topics=[])["Success"] == "true"
    topic = "arn:aws:sns:us-east-1:000000000000:nowhere"
    failed = api.client.test_role(**role, OutputBucket="absent", Topics=[topic])
    assert failed["Success"] == "false"
    opening = f"The role {PIPELINE['Role']} does not have access to the"
    assert failed["Messages"][0].startswith(f"{opening} bucket: absent")
    assert failed["Messages"][1].startswith(f"{opening} topic: {topic}")
    assert str(api.data) not in str(failed)


def test_job_lists_page_in_both_directions(api):
    pipeline = api.pipeline()
    ids = [
        call(api, "POST", f"{V}/jobs", job_fields(pipeline)).json["Job"]["Id"] for _ in range(53)
    ]
    assert _listed(api, "list_jobs_by_pipeline", PipelineId=pipeline) == ids[::-1]
    assert _listed(api, "list_jobs_by_pipeline", PipelineId=pipeline, Ascending="true") == ids
    assert _listed(api, "list_jobs_by_status", Status="Submitted")[:53] == ids[::-1]
    last = call(api, "GET", f"{V}/jobsByPipeline/{pipeline}?PageToken={ids[3]}").json
    assert (len(last["Jobs"]), last["NextPageToken"]) == (3, None)


@pytest.mark.parametrize("count", [1, 52])
def test_custom_presets_are_listed_before_the_system_ones(api, count):
    made = [call(api, "POST", f"{V}/presets", PRESET).json["Preset"]["Id"] for _ in range(count)]
    newest_first = _listed(api, "list_presets")
    custom, system = newest_first[:-62], newest_first[-62:]
    assert custom[:count] == made[::-1]
    assert system == sorted(set(system))
    assert {each[:13] for each in system} == {"1351620000001"}
    assert _listed(api, "list_presets", Ascending="true") == system + custom[::-1]
    for each in made:
        api.client.delete_preset(Id=each)
    assert call(api, "GET", f"{V}/presets/{made[0]}").status == 404


def test_a_call_that_an_sdk_repeats_makes_one_job(api):
    fields = job_fields(api.pipeline())

    def create(invocation):
        headers = {"amz-sdk-invocation-id": invocation}
        return call(api, "POST", f"{V}/jobs", fields, headers).json["Job"]["Id"]

    assert create("first") == create("first") != create("second")


def _listed(api, operation, **arguments):
    pages = api.client.get_paginator(operation).paginate(**arguments)
    return list(pages.search("(Jobs || Presets)[].Id"))


def test_the_originals_headers_keep_their_case(api):
    assert {"x-amzn-RequestId", "x-amzn-ErrorType"} <= {*call(api, "GET", f"{V}/jobs/x").headers}
