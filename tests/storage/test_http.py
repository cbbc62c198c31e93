"""Files on web servers. Every server here is our own, on loopback."""

import itertools
import logging
import random
import socket
import traceback
from base64 import b64encode

import pytest

from reelastic import outbound
from reelastic.settings import SettingError, Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.http_source import WebFile
from tests.support.web import Reply, WebServer, make_certificate

CONTENT = random.Random(1).randbytes(1_700_000)


@pytest.fixture
def web():
    with WebServer() as server:
        server.files["/a"] = CONTENT
        yield server


def web_file(url, hosts, retry_seconds=0):
    settings = Settings(allowed_hosts=hosts, retry_seconds=retry_seconds)
    return WebFile(settings, outbound.url_location(url), None)


def read(web, **options):
    with web_file(f"{web.url}/a", web.host, **options).source("").open() as file:
        return file.read()


def fault(action):
    with pytest.raises(JobError) as raised:
        action()
    return raised.value.failure.kind


@pytest.mark.parametrize(
    ("hosts", "url", "admitted"),
    [
        (None, "https://a.test/x", False),
        ("b.test, A.test", "https://a.TEST:443/x", True),
        ("a.test", "http://a.test/x@2x.png", True),
        ("a.test", "https://a.test:8443/x", False),
        ("a.test", "http://a.test:443/x", False),
        ("a.test:8443", "https://a.test:8443/x", True),
        ("a.test:8443", "https://a.test/x", False),
        ("https://a.test/", "http://a.test/x", False),
        ("a.test", "https://www.a.test/x", False),
        ("a.test", "https://a.test.b.test/x", False),
        ("a.test", "https://a.test@b.test/x", False),
        ("a.test", "https://b.test\\@a.test/x", False),
        ("a.test", "https://b.test#@a.test/x", False),
        ("a.test", "https://b.test?@a.test/x", False),
        ("*.a.test", "https://x.y.a.test/x", True),
        ("*.a.test", "https://a.test/x", False),
        ("*.a.test", "https://xa.test/x", False),
        ("[::1]:81", "http://[::1]:81/x", True),
    ],
)
def test_only_a_listed_host_is_admitted(hosts, url, admitted):
    """The check itself connects to nothing."""
    settings = Settings(allowed_hosts=hosts)
    if admitted:
        assert outbound.allowed(settings, url).address == outbound.url_location(url).address
    else:
        assert fault(lambda: outbound.allowed(settings, url)) == Fault.HOST_NOT_ALLOWED


@pytest.mark.parametrize("hosts", ["*", "a.test/videos", "ftp://a.test", "me:hush@a.test"])
def test_a_mistyped_host_is_refused(hosts):
    with pytest.raises(SettingError, match="REELASTIC_ALLOWED_HOSTS: entry 2") as raised:
        outbound.listed_hosts(Settings(allowed_hosts=f"b.test,{hosts}"))
    assert "hush" not in str(raised.value)


def test_only_what_is_read_is_fetched_and_the_login_travels_in_a_header(web):
    url = f"http://me:p%40ss%C3%A9@{web.host}/a?sig=a%2Fb+c"
    with web_file(url, web.host).source("").open() as file:
        file.seek(1_600_000)
        assert file.read(100) == CONTENT[1_600_000:1_600_100]
    assert [(target, headers["Range"]) for target, headers in web.requests] == [
        ("/a?sig=a%2Fb+c", "bytes=0-4095"),
        ("/a?sig=a%2Fb+c", "bytes=1572864-1699999"),
    ]
    login = "Basic " + b64encode("me:p@ssé".encode()).decode()
    assert {headers["Authorization"] for _, headers in web.requests} == {login}


def test_a_connection_serves_many_ranges(web):
    ports = []
    web.alter = lambda request, reply: ports.append(request.client_address[1])
    with web_file(f"{web.url}/a", web.host).source("").open() as file:
        for start in (1_600_000, 600_000, 0):
            file.seek(start)
            file.read(1)
    assert len(ports) == 4
    assert len(set(ports[1:])) == 1


def test_transient_faults_and_short_ranges_lose_no_byte(web):
    turns = itertools.count()

    def alter(request, reply):
        span, size = reply.headers["Content-Range"].split("/")
        first, half = int(span[6:].split("-")[0]), reply.body[:300_000]
        match next(turns):
            case 0 | 4:
                return Reply(503)
            case 2:
                return Reply(206, reply.headers, half)
            case 6:
                return Reply(429)
        span = f"bytes {first}-{first + len(half) - 1}/{size}"
        return Reply(206, {"Content-Range": span, "ETag": reply.headers["ETag"]}, half)

    web.alter = alter
    assert read(web, retry_seconds=30) == CONTENT


def test_a_lasting_refusal_is_not_tried_again(web):
    web.alter = lambda *_: Reply(403)
    assert fault(lambda: read(web, retry_seconds=30)) == Fault.HTTP_FORBIDDEN
    assert len(web.requests) == 1


def test_a_closed_client_ends_its_retries(web):
    with outbound.allowed(Settings(allowed_hosts=web.host), f"{web.url}/a").connect() as client:
        pass
    with pytest.raises(JobError) as raised, client.request("GET", {}):
        pass
    assert not outbound.is_transient(raised.value)


@pytest.mark.parametrize("validator", ["strong", "weak", "date", "none"])
def test_a_file_that_changes_is_never_read_in_two_versions(web, validator):
    def alter(request, reply):
        tag = reply.headers.pop("ETag")
        date = f"Mon, 0{1 + (web.files['/a'] is CONTENT)} Jan 2024 00:00:00 GMT"
        given = {"strong": {"ETag": tag}, "weak": {"ETag": f"W/{tag}"}, "none": {}}
        reply.headers |= given.get(validator, {"Last-Modified": date})

    web.alter = alter
    file = web_file(f"{web.url}/a", web.host)
    version = file.stat("").version
    with file.source("", version).open() as reader:
        assert reader.read(10) == CONTENT[:10]
        file.require_complete("", version)
        web.files["/a"] = CONTENT[::-1]
        assert fault(lambda: file.require_complete("", version)) == Fault.HTTP_TRANSFER
        assert fault(lambda: file.source("", version)) == Fault.HTTP_TRANSFER
        if validator == "none":
            web.files["/a"] = CONTENT + b"more"
        assert fault(reader.read) == Fault.HTTP_TRANSFER


@pytest.mark.parametrize("content", [b"", b"short"])
def test_a_file_within_the_first_range_may_come_whole(web, content):
    web.files["/a"] = content
    assert read(web) == content
    web.alter = lambda *_: Reply(200, body=content)
    assert read(web) == content


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        ({"Content-Range": "bytes 1-4096/1700000"}, Fault.HTTP_NO_RANGES),
        ({"Content-Range": "bytes 0-4095/*"}, Fault.HTTP_NO_RANGES),
        ({"Content-Range": "bytes 0-99/1700000"}, Fault.HTTP_TRANSFER),
        ({"Content-Encoding": "gzip"}, Fault.HTTP_OTHER),
    ],
)
def test_other_bytes_than_those_asked_for_are_refused(web, headers, kind):
    web.alter = lambda request, reply: reply.headers.update(headers)
    assert fault(lambda: read(web)) == kind


def test_a_faulty_reply_puts_no_secret_in_a_log_or_a_traceback(web, caplog):
    caplog.set_level(logging.WARNING)
    web.alter = lambda *_: Reply(206, {"Content-Range": "bytes 0-9/10", "Bad name\r\nx": ""})
    file = web_file(f"http://me:{'hush'.upper()}@{web.host}/a?{'hush'.upper()}", web.host)
    with pytest.raises(JobError) as raised:
        file.stat("")
    assert "HUSH" not in caplog.text + "".join(traceback.format_exception(raised.value))


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    with WebServer(certificate := make_certificate(tmp_path / "server.pem")) as web:
        web.files["/a"] = b"content"
        assert fault(lambda: read(web, retry_seconds=30)) == Fault.HTTP_TLS
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert read(web) == b"content"


def test_a_name_must_resolve_and_a_wildcard_admits_no_local_address(web, monkeypatch):
    resolve = socket.getaddrinfo

    def own_names(host, *rest):
        if host != "here.a.test":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return resolve("127.0.0.1", *rest)

    monkeypatch.setattr(socket, "getaddrinfo", own_names)
    monkeypatch.setenv("no_proxy", "*")

    def stat(name, listed):
        return web_file(f"http://{name}:{web.port}/a", f"{listed}:{web.port}").stat("")

    assert fault(lambda: stat("gone.a.test", "*.a.test")) == Fault.HTTP_DNS
    assert fault(lambda: stat("here.a.test", "*.a.test")) == Fault.HTTP_ADDRESS
    assert web.requests == []
    assert stat("here.a.test", "here.a.test").size == len(CONTENT)


def test_a_proxy_is_used(web, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:pass@{web.host}")
    assert web_file("http://a.test/a", "a.test").stat("").size == len(CONTENT)
    [(target, headers)] = web.requests
    assert (target, headers["Proxy-Authorization"]) == ("http://a.test/a", "Basic bWU6cGFzcw==")
