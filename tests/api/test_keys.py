"""Access keys, made with the command and used through an SDK."""

import re

import pytest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from reelastic.db.database import open_database
from reelastic.frontends.access_keys import create_key
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.refusals import ApiError
from reelastic.service.context import Context
from reelastic.settings import Settings
from tests.api.requests import valid_requests
from tests.support.installation import job_fields
from tests.support.wire import V, call, signer


def keys_command(service, *arguments):
    return service.attempt("keys", *arguments)


def new_key(service, **rights):
    settings = Settings(data=service.data)
    key = create_key(Context(settings, open_database(settings)), **rights)
    return signer(Credentials(key.id, key.secret))


def allowed(service, auth, pipeline_id):
    """The operations that get past the key's rights."""
    answers = {
        name: call(service, *request, auth=auth)
        for name, request in valid_requests(service, pipeline_id).items()
    }
    assert set(answers) == set(OPERATIONS)
    for name, answer in answers.items():
        refusals = (f"elastictranscoder:{name} on", "The specified job was not found")
        assert answer.status < 300 or any(each in answer.json["message"] for each in refusals)
    return {name for name, answer in answers.items() if answer.status < 300}


def test_a_key_works_from_its_making_until_its_revoking(api):
    made = keys_command(api, "create", "--name", "reader", "--action", "List*,ReadJob")
    key_id, secret = re.findall(r"^export AWS_\w+=(\w+)$", made.stdout, re.MULTILINE)
    client = api.client_for(key_id, secret)
    assert client.list_presets()["Presets"]
    with pytest.raises(
        ClientError, match=r"elastictranscoder:ReadPreset on resource: arn:.*000010"
    ):
        client.read_preset(Id="1351620000001-000010")

    listed = keys_command(api, "list").stdout
    assert re.search(f"{key_id}.*reader.*ListPresets, ReadJob", listed)
    assert client.list_presets()["Presets"]
    assert keys_command(api, "revoke", key_id).returncode == 0
    with pytest.raises(ClientError, match="MissingAuthenticationToken"):
        client.list_presets()
    assert secret not in listed + api.log


def test_a_command_in_the_wrong_folder_says_so(api, tmp_path):
    result = keys_command(api, "list", "--data", tmp_path)
    assert result.returncode == 1
    assert "no database in" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_every_operation_checks_its_action(api):
    assert allowed(api, new_key(api), api.pipeline()) == set(OPERATIONS)
    assert allowed(api, new_key(api, actions=["ReadMetrics"]), api.pipeline()) == set()


def test_a_key_for_one_pipeline_reaches_and_sees_no_other(api):
    mine, other = api.pipeline(), api.pipeline()
    auth = new_key(api, pipeline_ids=[mine])
    of_no_pipeline = {"CreatePreset", "ReadPreset", "ListPresets", "ListPipelines"}
    assert allowed(api, auth, other) == of_no_pipeline | {"ListJobsByStatus"}

    job = api.client.create_job(**job_fields(mine))["Job"]["Id"]
    pipelines = call(api, "GET", f"{V}/pipelines", auth=auth).json["Pipelines"]
    jobs = call(api, "GET", f"{V}/jobsByStatus/Submitted", auth=auth).json["Jobs"]
    assert [each["Id"] for each in pipelines + jobs] == [mine, job]

    api.client.cancel_job(Id=job)
    withheld = set(OPERATIONS) - allowed(api, auth, mine)
    assert withheld == {"CreatePipeline", "DeletePreset", "TestRole"} | {
        "UpdatePipeline",
        "UpdatePipelineNotifications",
    }


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_another_pipeline_s_job_is_answered_for_like_none(api, method):
    auth = new_key(api, pipeline_ids=[api.pipeline()])
    theirs = api.client.create_job(**job_fields(api.pipeline()))["Job"]["Id"]

    def answer(job_id):
        reply = call(api, method, f"{V}/jobs/{job_id}", auth=auth)
        return reply.error, reply.json["message"].replace(job_id, "")

    assert answer(theirs) == answer("1111111111111-abcdef")
    assert api.job(theirs)["Status"] == "Submitted"


@pytest.mark.parametrize(
    ("rights", "complaint"),
    [
        ({"actions": ["CreateJobs"]}, "'CreateJobs' is no action"),
        ({"actions": [""]}, "'' is no action"),
        ({"pipeline_ids": ["1111111111111-abcdef"]}, "pipeline was not found"),
    ],
)
def test_a_mistyped_right_makes_no_key(api, rights, complaint):
    with pytest.raises(ApiError, match=complaint):
        new_key(api, **rights)


@pytest.mark.causes("ThrottlingException")
def test_one_key_s_rate_does_not_throttle_another(start_service):
    service = start_service(workers=0, request_rate=1, request_burst=3)
    while (answer := call(service, "GET", f"{V}/pipelines")).status == 200:
        pass
    assert answer.error == (429, "ThrottlingException")
    assert answer.json == {"message": "Rate of requests exceeds the allowed throughput."}
    assert call(service, "GET", f"{V}/pipelines", auth=new_key(service)).status == 200
