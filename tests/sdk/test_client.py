import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, EndpointConnectionError

import reelastic
from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS


class Scripted(BaseHTTPRequestHandler):
    """Answers with each of the server's `errors` in turn, and then succeeds."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        code = self.server.errors.pop(0) if self.server.errors else None
        self.send_response(API_ERRORS[code].status if code else 200)
        self.send_header("x-amzn-ErrorType", code or "")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.errors, server.requests = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("REELASTIC_PORT", str(server.server_port))
        yield server
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The client's sleeps, noted and skipped."""
    noted = []

    class Clock:
        sleep = noted.append

    monkeypatch.setattr("botocore.endpoint.time", Clock)
    return noted


def test_it_repeats_what_the_catalogue_marks_and_nothing_else(server, waits):
    client = reelastic.client()
    passing = [code for code, error in API_ERRORS.items() if error.retry]
    server.errors += passing
    client.list_pipelines()
    assert len(waits) == len(passing) == 6
    assert len({headers["amz-sdk-invocation-id"] for headers in server.requests}) == 1

    for code in API_ERRORS.keys() - passing:
        server.errors.append(code)
        with pytest.raises(ClientError, match=code):
            client.list_pipelines()
    assert len(waits) == len(passing)


def test_it_backs_off_exponentially_for_about_a_minute(server, waits):
    server.errors += ["ThrottlingException"] * 100
    with pytest.raises(ClientError, match="Throttling"):
        reelastic.client().list_pipelines()
    assert all(0.05 * 2**n <= wait < 0.1 * 2**n for n, wait in enumerate(waits))
    assert 50 < sum(waits) < 70


def test_it_waits_for_a_server_that_is_away(waits):
    with pytest.raises(EndpointConnectionError):
        reelastic.client(endpoint_url="http://127.0.0.1:0").list_pipelines()
    assert len(waits) == 10


def test_the_callers_own_retry_policy_wins(server, waits):
    server.errors += ["ThrottlingException"]
    with pytest.raises(ClientError):
        reelastic.client(config=Config(retries={"total_max_attempts": 1})).list_pipelines()
    assert waits == []


def test_it_signs_with_the_servers_key_before_any_aws_key(server, monkeypatch, tmp_path):
    def key_used(**arguments):
        reelastic.client(**arguments).list_pipelines()
        return server.requests[-1]["Authorization"].split("Credential=")[1].split("/")[0]

    monkeypatch.setenv("REELASTIC_DATA", str(tmp_path))
    assert key_used() == "testing"
    stored = "[default]\naws_access_key_id = first\naws_secret_access_key = 100%\n"
    (tmp_path / "credentials").write_text(stored)
    assert key_used() == "first"
    monkeypatch.setenv("REELASTIC_ACCESS_KEY_ID", "set")
    monkeypatch.setenv("REELASTIC_SECRET_ACCESS_KEY", "secret")
    assert key_used() == "set"
    assert key_used(aws_access_key_id="given", aws_secret_access_key="secret") == "given"
