"""Each error of the API, brought about by its cause."""

import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.installation import GENERIC_720P, PIPELINE, PRESET, job_fields
from tests.support.service import eventually
from tests.support.wire import V, call, send, sign

ABSENT = "1111111111111-abcdef"
INTERNAL = "The server encountered an internal error trying to fulfill the request."
IMPATIENT = "from reelastic.db import engines; engines.TIMEOUT_SECONDS = 0.5"


def case(code, status, method, path, body=b"", says=""):
    marks = pytest.mark.causes(code)
    return pytest.param(method, path, body, (status, code), says, marks=marks, id=code)


def database(service):
    return closing(sqlite3.connect(service.data / "reelastic.db", 60, isolation_level=None))


def logged(service, answer):
    request_id = answer.headers["x-amzn-RequestId"]
    [record] = eventually(lambda: [r for r in service.records if r.get("request_id") == request_id])
    return record


@pytest.mark.parametrize(
    ("method", "path", "body", "error", "says"),
    [
        case("ValidationException", 400, "GET", f"{V}/jobs/x", says="Value 'x' at 'id'"),
        case("ValidationException", 400, "GET", f"{V}/presets?PageToken=x", says="'pageToken'"),
        case("SerializationException", 400, "POST", f"{V}/jobs", b"{", '{"Message":'),
        case("IncompatibleVersionException", 400, "GET", "/2013-01-01/presets", says="2013-01-01"),
        case("UnknownOperationException", 404, "GET", "/"),
        case("UnknownOperationException", 404, "PUT", f"{V}/presets/{ABSENT}"),
        case("ResourceNotFoundException", 404, "GET", f"{V}/jobs/{ABSENT}", says=f"Id={ABSENT}."),
        case("ResourceNotFoundException", 404, "POST", f"{V}/jobs", job_fields(ABSENT), "pipeline"),
        case("ResourceNotFoundException", 404, "DELETE", f"{V}/presets/{ABSENT}", says="preset"),
        case("AccessDeniedException", 403, "DELETE", f"{V}/presets/{GENERIC_720P}", says="system"),
    ],
)
def test_a_refusal_has_its_code_in_the_header_and_the_log(api, method, path, body, error, says):
    answer = call(api, method, path, body)
    assert answer.error == error
    assert says in answer.body.decode()
    assert logged(api, answer)["code"] == error[1]


@pytest.mark.causes("ConditionalCheckFailedException", "ResourceInUseException")
def test_an_idempotency_key_with_another_request(api):
    pipeline = api.pipeline()
    fields = job_fields(pipeline, UserMetadata={"reelastic:idempotency-key": pipeline})
    assert api.client.create_job(**fields)["Job"] == api.client.create_job(**fields)["Job"]
    answer = call(api, "POST", f"{V}/jobs", fields | {"OutputKeyPrefix": "other/"})
    assert answer.error == (400, "ConditionalCheckFailedException")
    assert answer.json == {"message": "The conditional request failed."}
    with pytest.raises(api.client.exceptions.ResourceInUseException, match="active jobs"):
        api.client.delete_pipeline(Id=pipeline)


@pytest.mark.causes("RequestEntityTooLargeException")
def test_a_body_over_the_limit_whether_announced_or_not(api):
    url, most = f"{api.url}{V}/jobs", 4 * 2**20
    headers = sign(url, "POST")
    announced = send(url, "POST", headers=headers | {"Content-Length": str(most + 1)})
    chunked = send(url, "POST", iter([b" " * most, b" "]), headers)
    assert announced.error == chunked.error == (413, "RequestEntityTooLargeException")
    assert call(api, "POST", f"{V}/jobs", b"{}".ljust(most)).error == (400, "ValidationException")


@pytest.mark.causes("LimitExceededException", "ThrottlingException")
def test_the_original_quotas_and_rates(start_service):
    service = start_service(workers=0, limits="aws", max_queued_jobs=2)
    fields = job_fields(service.pipeline())
    for path, body, room, maximum in [
        ("pipelines", PIPELINE, 3, "pipelines=4"),
        ("presets", PRESET, 50, "presets=50"),
        ("jobs", fields, 2, "pipeline=2"),
    ]:
        *made, over = [call(service, "POST", f"{V}/{path}", body) for _ in range(room + 1)]
        assert {each.status for each in made} == {201}
        assert over.error == (429, "LimitExceededException")
        assert over.json["message"].endswith(maximum)

    answers = []
    while not answers or answers[-1].status == 200:
        answers.append(call(service, "GET", f"{V}/jobs/{made[0].json['Job']['Id']}"))
    assert len(answers) > 50
    assert answers[-1].error == (429, "ThrottlingException")
    assert eventually(lambda: call(service, "GET", f"{V}/jobs/{ABSENT}").status == 404)


@pytest.mark.causes("ProvisionedThroughputExceededException")
def test_a_locked_database_refuses_writes_and_holds_up_no_reads(start_service):
    api = start_service(prelude=IMPATIENT, workers=0)
    fields = job_fields(api.pipeline())
    job_id = api.client.create_job(**fields)["Job"]["Id"]
    with database(api) as connection, ThreadPoolExecutor(3) as pool:
        connection.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(call, api, "POST", f"{V}/jobs", fields) for _ in range(3)]
        assert api.job(job_id)["Status"] == "Submitted"
        errors = {write.result().error for write in writes}
    assert errors == {(429, "ProvisionedThroughputExceededException")}
    assert call(api, "POST", f"{V}/jobs", fields).status == 201
    assert len(api.client.list_jobs_by_pipeline(PipelineId=fields["PipelineId"])["Jobs"]) == 2


@pytest.mark.causes("InternalServerError", "InternalServiceException")
def test_damage_is_logged_under_the_request_id_and_not_shown(start_service):
    service = start_service(workers=0)
    fields = job_fields(service.pipeline())
    damaged, sound = (service.client.create_job(**fields)["Job"]["Id"] for _ in range(2))
    with database(service) as connection:
        connection.execute("UPDATE jobs SET request = '{' WHERE id = ?", [damaged])
        connection.execute("DROP TABLE presets")

    with ThreadPoolExecutor(8) as pool:
        paths = [f"{V}/jobs/{damaged}", f"{V}/jobs/{sound}"] * 12
        answers = list(pool.map(lambda path: call(service, "GET", path), paths))
    assert [answer.status for answer in answers] == [500, 200] * 12
    unexpected = call(service, "GET", f"{V}/presets")
    assert answers[0].error == (500, "InternalServerError")
    assert unexpected.error == (500, "InternalServiceException")
    assert answers[0].json == unexpected.json == {"message": INTERNAL}
    assert "no such table" in logged(service, unexpected)["exception"]


@pytest.mark.causes("InternalFailure")
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_is_named_and_the_service_recovers(start_service):
    service = start_service(workers=0)
    fields = job_fields(service.pipeline())
    usual = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
    answer = call(service, "POST", f"{V}/jobs", fields)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, usual)
    assert answer.error == (500, "InternalFailure")
    assert "disk is full" in answer.json["message"]
    assert call(service, "POST", f"{V}/jobs", fields).status == 201
    assert len(service.client.list_jobs_by_status(Status="Submitted")["Jobs"]) == 1


@pytest.mark.causes("ServiceUnavailableException")
def test_while_the_database_is_away(start_service, postgres):
    service = start_service(workers=0, database_url=postgres.new_database())
    fields = job_fields(service.pipeline())
    postgres.stop()
    answer = call(service, "POST", f"{V}/jobs", fields)
    assert answer.error == (500, "ServiceUnavailableException")
    assert answer.json == {"message": "The service is currently unavailable or busy."}
    assert send(f"{service.url}/healthz").status == 503
    postgres.start()
    assert call(service, "POST", f"{V}/jobs", fields).status == 201
    assert send(f"{service.url}/healthz").status == 200
