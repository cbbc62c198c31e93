import re
from datetime import UTC, datetime, timedelta

import botocore.auth
import pytest
from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.installation import PIPELINE
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY
from tests.support.wire import CREDENTIALS, V, call, send, sign, signer

LIST = f"{V}/pipelines"
UNKNOWN_KEY = (403, "MissingAuthenticationTokenException")
DENIED = (403, "AccessDeniedException")


def set_clock(monkeypatch, minutes):
    moment = datetime.now(UTC).replace(tzinfo=None) + timedelta(minutes=minutes)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: moment)


def presigned(url, seconds):
    request = AWSRequest("GET", url)
    SigV4QueryAuth(CREDENTIALS, "elastictranscoder", "us-east-1", seconds).add_auth(request)
    return request.url


@pytest.mark.parametrize(
    "arguments",
    [
        {"auth": SigV4Auth(CREDENTIALS, "127", "0")},
        {"auth": signer(Credentials(ACCESS_KEY_ID, SECRET_ACCESS_KEY, "a session token"))},
        {"headers": {"Date": "replaced by the signer"}},
        {"headers": {"Content-Type": ""}},
        {"headers": {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "a   b"}},
    ],
)
def test_the_ways_in_which_clients_sign(api, arguments):
    assert call(api, "POST", LIST, PIPELINE, **arguments).status == 201


@pytest.mark.parametrize(("signed", "sent"), [("a.test", "a.test:8925"), ("a.test:443", "a.test")])
def test_the_signed_host_may_differ_by_its_port(api, signed, sent):
    headers = sign(api.url + LIST, "GET", headers={"Host": signed})
    headers["Authorization"] = headers["Authorization"].replace(", ", ",")
    assert send(api.url + LIST, headers=headers | {"Host": sent}).status == 200
    assert send(api.url + LIST, headers=headers | {"Host": "b.test"}).error == DENIED


def test_escapes_in_the_path_and_query_are_signed_as_the_sdks_do(api):
    answer = call(api, "GET", f"{V}/jobs/a%20b%2F%C3%A9?z=%2B%20~&a=")
    assert answer.error == (400, "ValidationException")
    assert "Value 'a b/é' at 'id'" in answer.json["message"]


def test_a_signed_address_works_until_it_expires(api, monkeypatch):
    url = f"{api.url}{LIST}?Ascending=true"
    set_clock(monkeypatch, -30)
    assert send(presigned(url, 3600)).status == 200
    assert send(presigned(url, 3600).replace("=true", "=false")).error == DENIED
    assert send(presigned(url, 60)).error == (400, "RequestExpired")


@pytest.mark.causes("MissingAuthenticationTokenException")
def test_no_key_and_an_unknown_key(api):
    assert send(api.url + LIST).error == UNKNOWN_KEY
    for key_id in ("other", "RLST" + "A" * 16):
        answer = call(api, "GET", LIST, auth=signer(Credentials(key_id, SECRET_ACCESS_KEY)))
        assert answer.error == UNKNOWN_KEY
    assert answer.json == {
        "message": "The request must contain a valid (registered) AWS Access Key ID."
    }


@pytest.mark.causes("AccessDeniedException")
def test_whatever_is_changed_after_signing_is_refused(api):
    url = api.url + LIST
    wrong = call(api, "GET", LIST, auth=signer(Credentials(ACCESS_KEY_ID, "wrong")))
    assert wrong.error == DENIED
    assert wrong.json["message"].startswith("General authentication failure.")
    headers = sign(url, "POST", b"{}", {"X-Amz-Meta": "a"})
    assert send(url, "POST", b"{}", headers).status == 400
    assert send(url, "POST", b"[]", headers).error == DENIED
    assert send(url, "GET", b"{}", headers).error == DENIED
    assert send(f"{url}?a=b", "POST", b"{}", headers).error == DENIED
    assert send(f"{api.url}{V}/presets", "POST", b"{}", headers).error == DENIED
    assert send(url, "POST", b"{}", headers | {"X-Amz-Meta": "b"}).error == DENIED
    unsigned_body = {"X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD"}
    assert call(api, "POST", LIST, PIPELINE, unsigned_body).error == DENIED


@pytest.mark.causes("IncompleteSignatureException")
@pytest.mark.parametrize(
    ("header", "cut"),
    [
        ("Authorization", "AWS4-"),
        ("Authorization", "Credential=[^,]*,"),
        ("Authorization", "/aws4_request"),
        ("Authorization", "host;"),
        ("Authorization", ", Signature=.*"),
        ("X-Amz-Date", ".*"),
        ("X-Amz-Date", "^..."),
    ],
)
def test_a_signature_that_lacks_a_part(api, header, cut):
    headers = sign(api.url + LIST, "GET")
    headers[header] = re.sub(cut, "", headers[header])
    assert send(api.url + LIST, headers=headers).error == (400, "IncompleteSignatureException")


@pytest.mark.causes("RequestExpired")
@pytest.mark.parametrize("direction", [-1, 1])
def test_clocks_may_differ_by_fifteen_minutes(api, monkeypatch, direction):
    set_clock(monkeypatch, 10 * direction)
    assert call(api, "GET", LIST).status == 200
    set_clock(monkeypatch, 20 * direction)
    answer = call(api, "GET", LIST)
    assert answer.error == (400, "RequestExpired")
    assert len(re.findall(r"\d{8}T\d{6}Z", answer.json["message"])) == 2
