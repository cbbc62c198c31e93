"""Health, metrics, the certificate and draining."""

import base64
import socket
import threading

import pytest
import uvicorn
from cryptography import x509
from prometheus_client.parser import text_string_to_metric_families

from reelastic.db.database import open_database
from reelastic.frontends.access_keys import create_key
from reelastic.http.app import create_app
from reelastic.service.context import Context
from reelastic.settings import Settings
from tests.support.installation import job_fields
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY
from tests.support.wire import V, call, send


def scrape(service, key_id=ACCESS_KEY_ID, secret=SECRET_ACCESS_KEY):
    token = base64.b64encode(f"{key_id}:{secret}".encode()).decode()
    return send(f"{service.url}/metrics", headers={"Authorization": f"Basic {token}"})


def samples(answer):
    return {
        (sample.name.removeprefix("reelastic_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.body.decode())
        for sample in family.samples
    }


def test_health_and_the_certificate_are_open(api):
    assert send(f"{api.url}/healthz").json == {"status": "ok"}
    pem = send(f"{api.url}/notifications/certificate.pem").body
    assert x509.load_pem_x509_certificate(pem).public_key().key_size == 2048
    assert b"PRIVATE" not in pem


def test_metrics_need_a_key_with_the_right(api):
    settings = Settings(data=api.data)
    context = Context(settings, open_database(settings))
    scraper = create_key(context, actions=["ReadMetrics"])
    limited = create_key(context, pipeline_ids=[api.pipeline()])
    assert send(f"{api.url}/metrics").status == 403
    assert scrape(api, secret="wrong").status == 403
    assert scrape(api, limited.id, limited.secret).status == 403
    assert scrape(api, scraper.id, scraper.secret).status == 200
    assert call(api, "GET", "/metrics").status == 200


def test_every_process_reports_the_whole_installation(start_service):
    first = start_service(workers=0)
    second = start_service(workers=0, data=first.data)
    pipeline = first.pipeline()
    jobs = [each.client.create_job(**job_fields(pipeline))["Job"] for each in (first, second) * 2]
    second.client.cancel_job(Id=jobs[0]["Id"])
    call(second, "GET", f"{V}/jobs/bad")
    scrape(second)  # spares the wait for it to store its counts
    found = samples(scrape(first))
    assert found == samples(scrape(second))
    assert found["queued_jobs", pipeline] == 3
    assert found["jobs_canceled_total", pipeline] == 1
    assert found["jobs_errored_total", pipeline] == 0
    assert found["requests_total", "CreateJob"] == 4
    assert found["errors_total", "ValidationException", "ReadJob"] == 1


@pytest.mark.causes("ServiceUnavailableException")
def test_a_draining_server_turns_requests_away(tmp_path):
    settings, draining = Settings(data=tmp_path), threading.Event()
    app = create_app(Context(settings, open_database(settings)), draining)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        assert send(f"{url}/healthz").status == 200
        draining.set()
        assert send(f"{url}/healthz").status == 503
        assert send(f"{url}{V}/presets").error == (500, "ServiceUnavailableException")
    finally:
        server.should_exit = True
        thread.join()
