"""Signed links, through real servers."""

import base64
import hmac
import http.client
import json
import os
import socket
import subprocess
import time
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

import reelastic
from reelastic.host import cores
from reelastic.http.link_reader import parse_request
from reelastic.service import uploads
from reelastic.service.links import Link, read_token
from reelastic.settings import Settings
from tests.support.service import ACCESS_KEY_ID, PROGRAM, SECRET_ACCESS_KEY, eventually

BODY = bytes(range(256)) * 40
LARGE = os.urandom(2**20) * 9
ADMIN = (ACCESS_KEY_ID, SECRET_ACCESS_KEY)


def by_formula(endpoint, key, **claims):
    """As docs/links.md has it, with nothing of the package."""

    def base64url(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    claims = {"accessKey": key[0], "expires": int(time.time()) + 600} | claims
    payload = base64url(json.dumps(claims).encode())
    signature = hmac.digest(key[1].encode(), f"reelastic-link.{payload}".encode(), "sha256")
    return f"{endpoint}/links/{payload}.{base64url(signature)}/"


class Store:
    """A new bucket of a service: a folder, or one on the S3 server `s3`."""

    def __init__(self, service, s3=None, role=None):
        self.service, self.s3, self.role = service, s3, role
        self.name = s3.bucket() if s3 else uuid4().hex
        self.folder = None if s3 else service.bucket(self.name)

    def write(self, key, body=BODY):
        if self.s3:
            return self.s3.write(self.name, key, body)
        (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / key).write_bytes(body)
        return os.utime(self.folder / key, (0, time.time() - 60))

    def files(self):
        if self.s3:
            return {key: self.s3.read(self.name, key) for key in self.s3.keys(self.name)}
        found = filter(os.path.isfile, self.folder.rglob("*"))
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in found}

    def reader(self, path="show/", file="", key=ADMIN, **options):
        return reelastic.read_link(self.name, path, file, **self._options(key) | options)

    def uploader(self, path, key=ADMIN, max_bytes=2**24, **options):
        options = self._options(key) | options
        return reelastic.upload_link(self.name, path, max_bytes=max_bytes, **options)

    def _options(self, key):
        names = ("aws_access_key_id", "aws_secret_access_key")
        return dict(zip(names, key, strict=True), endpoint_url=self.service.url, role=self.role)


@pytest.fixture(scope="module")
def on_s3(ceph, tmp_path_factory):
    from tests.support.service import Service

    service = Service(tmp_path_factory.mktemp("s3"), workers=0, storage="s3", env=ceph.env)
    try:
        yield service.start(), ceph, ceph.role()
    finally:
        service.close()


@pytest.fixture
def folder(service):
    return Store(service)


@pytest.fixture(params=["folder", "s3"])
def store(request):
    if request.param == "s3":
        return Store(*request.getfixturevalue("on_s3"))
    return request.getfixturevalue("folder")


def new_key(service, *limits):
    lines = service.cli("keys", "create", *limits).split()
    return tuple(word.partition("=")[2] for word in lines if "=" in word)


def connect(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)


def as_written(url, method="GET", body=None):
    """Clients tidy a path before they send it; this does not."""
    connection = connect(url)
    connection.request(method, "/" + url.split("/", 3)[3], body)
    reply = connection.getresponse()
    return reply.status, reply.read()


def test_a_link_by_the_documented_formula_uploads_and_reads(folder):
    where = {"endpoint": folder.service.url, "key": ADMIN, "bucket": folder.name}
    upload = by_formula(**where, allow="upload", path="é/हिंदी 1+1%.mp4", maxBytes=len(BODY))
    name = "%E0%A4%B9%E0%A4%BF%E0%A4%82%E0%A4%A6%E0%A5%80%201%2B1%25.mp4"
    assert requests.put(upload + name, BODY).status_code == 201
    assert folder.files() == {"é/हिंदी 1+1%.mp4": BODY}
    assert requests.get(by_formula(**where, allow="read", path="é/") + name).content == BODY


def test_the_command_line_makes_links(folder):
    cli, where = folder.service.cli, f"{folder.name}/show/"
    upload = cli("link", "upload", where + "a.mp4", "--max-size", "10KiB").strip()
    assert requests.put(upload, BODY + b"!").status_code == 413
    assert requests.put(upload, BODY).status_code == 201
    assert requests.get(cli("link", "read", where, "a.mp4", "--expires", "2d").strip()).ok
    command = [PROGRAM, "link", "read", where + "index.m3u8"]
    refused = subprocess.run(command, env=folder.service.environ, capture_output=True, text=True)
    assert refused.returncode == 1 and "needs the segments" in refused.stderr
    assert "The whole bucket is" in folder.service.attempt("link", "read", folder.name).stderr


@pytest.mark.parametrize(("exported", "signer"), [("RLSTNEW", "RLSTNEW"), ("AKIAS3", "own")])
def test_a_key_that_keys_create_exported_signs(monkeypatch, exported, signer):
    monkeypatch.setenv("REELASTIC_ACCESS_KEY_ID", "own")
    monkeypatch.setenv("REELASTIC_SECRET_ACCESS_KEY", "secret")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", exported)
    assert read_token(reelastic.read_link("videos", "a.mp4").split("/")[4]).access_key == signer


def test_ranges_validators_and_cache_headers(store):
    store.write("show/hd/1.ts")
    store.write("show/empty.vtt", b"")
    store.write("show/large.mp4", LARGE)
    base = store.reader(expires_in=100)
    with requests.Session() as session:

        def get(**headers):
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            reply = session.get(base + "hd/1.ts?cache=buster", headers=named)
            return reply.status_code, reply.content, reply.headers.get("Content-Range")

        head = session.head(base + "hd/1.ts").headers
        etag, size = head["ETag"], len(BODY)
        assert (head["Content-Length"], head["Content-Type"]) == (str(size), "video/mp2t")
        assert 0 < int(head["Cache-Control"].removeprefix("public, max-age=")) < 100
        assert head["Access-Control-Allow-Origin"] == "*"
        assert get() == get(If_None_Match='"other"') == (200, BODY, None)
        assert get(Range="bytes=5-9") == (206, BODY[5:10], f"bytes 5-9/{size}")
        assert get(Range="bytes=-3", If_Range=etag)[:2] == (206, BODY[-3:])
        assert get(Range="bytes=5-", If_Range='"other"') == (200, BODY, None)
        assert get(Range=f"bytes={size}-") == (416, b"", f"bytes */{size}")
        assert get(If_None_Match=f"W/{etag}") == (304, b"", None)
        assert get(If_Modified_Since=head["Last-Modified"])[0] == 304
        assert get(If_Match='"other"')[0] == 412
        assert session.get(base + "empty.vtt").content == b""
        assert session.get(base + "large.mp4").content == LARGE
        assert session.get(base + "large.mp4", headers={"Range": "bytes=7-"}).content == LARGE[7:]
        for ask in (session.get, session.head):
            missing = ask(base + "none.ts")
            assert (missing.status_code, missing.headers["Cache-Control"]) == (404, "no-store")
        store.write("show/hd/1.ts", b"replaced")
        assert get(If_None_Match=etag)[:2] == (200, b"replaced")


def test_no_spelling_leaves_the_folder(store):
    for key in ("secret.ts", "show-2/secret.ts", "show/a.ts", "show/.reelastic~1", "show/.x/a.ts"):
        store.write(key)
    base = store.reader()
    assert as_written(base + "a.ts") == (200, BODY)
    for file in (
        *("../secret.ts", "%2e%2e/secret.ts", "..%2fsecret.ts", "%252e%252e/secret.ts"),
        *("x/../../secret.ts", "..%5csecret.ts", "..;/secret.ts", "/secret.ts", "%2fsecret.ts"),
        *("../show-2/secret.ts", "a.ts%00", "a.ts/", "", "%ff", ".reelastic~1", ".x/a.ts"),
        "x" * 300,
    ):
        assert as_written(base + file)[0] in (403, 404), file
    one = store.reader("show/a.ts")
    assert as_written(one) == (200, BODY)
    assert as_written(one.replace("/a.ts", "/../secret.ts"))[0] == as_written(one + "x")[0] == 403


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["a", ".", "..", "/", "\\", ";", "\0", "é", " "])).map("".join))
def test_a_key_that_a_link_gives_is_in_its_folder_and_has_one_spelling(file):
    key = Link(allow="read", access_key="k", bucket="b", path="show/", expires=0).key_of(file)
    assert key is None or (key.startswith("show/") and os.path.normpath(key) == key)


def test_symbolic_links_and_special_files_are_not_followed(folder):
    folder.write("private/secret.ts")
    folder.write("show/a.key")
    (folder.folder / "show/file.ts").symlink_to("../private/secret.ts")
    (folder.folder / "show/key.ts").symlink_to("a.key")
    (folder.folder / "show/folder").symlink_to("../private")
    os.mkfifo(folder.folder / "show/pipe.ts")
    for file in ("file.ts", "key.ts", "folder/secret.ts", "folder", "pipe.ts"):
        assert requests.get(folder.reader() + file).status_code == 404
    assert requests.get(folder.reader("show/folder/", "secret.ts")).status_code == 404
    (folder.folder / "top").symlink_to("private")
    (folder.folder / "top.ts").symlink_to("private/secret.ts")
    for file in ("top/secret.ts", "top.ts"):
        assert requests.get(folder.reader("", file)).status_code == 404
    upload = folder.uploader("show/folder/secret.ts", overwrite=True)
    assert requests.put(upload, b"other").status_code == 403
    assert (folder.folder / "private/secret.ts").read_bytes() == BODY


def test_nothing_is_served_as_a_page_or_a_script(store):
    for name in ("a.html", "a.svg", "a.js", "a.xml", "a.mpd", "a.ttml", "a.jpg", "html"):
        upload = store.uploader(f"show/{name}")
        assert requests.put(upload, "<script>", headers={"Content-Type": "text/html"}).ok
        headers = requests.get(store.reader(file=name)).headers
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Content-Security-Policy"].endswith("; sandbox")
        if name != "a.jpg":
            assert headers["Content-Disposition"] == "attachment"
        assert headers["Content-Type"] == {
            "a.jpg": "image/jpeg",
            "a.mpd": "application/dash+xml",
            "a.ttml": "application/ttml+xml",
        }.get(name, "application/octet-stream")


def test_hls_keys_must_be_asked_for_and_no_cache_keeps_them_or_a_growing_file(folder):
    folder.write("show/a.key")
    assert requests.get(folder.reader(file="a.key")).status_code == 403
    given = requests.get(folder.reader(file="a.key", hls_keys=True))
    assert (given.content, given.headers["Cache-Control"]) == (BODY, "no-store")
    (folder.folder / "show/growing.mp4").write_bytes(BODY)
    os.utime(folder.folder / "show/growing.mp4", (0, time.time() + 4))
    assert requests.get(folder.reader(file="growing.mp4")).headers["Cache-Control"] == "no-store"


def test_expired_altered_and_revoked_links_are_refused_and_none_is_logged(start_service):
    service = start_service(workers=0, log_level="debug")
    store, key = Store(service), new_key(service)
    store.write("show/a.ts")
    store.write("show/large.mp4", LARGE * 8)
    good, upload = store.reader(file="a.ts", key=key), store.uploader("new.mp4", key)
    claims = {"allow": "read", "bucket": store.name, "path": "show/"}
    wider = by_formula(service.url, key, **claims | {"path": ""}).rpartition(".")[0]
    signature = good.split("/")[4].partition(".")[2]
    assert requests.get(good).content == BODY
    for url, words in {
        by_formula(service.url, key, **claims, expires=int(time.time())) + "a.ts": "expired",
        by_formula(service.url, (key[0], "wrong"), **claims) + "a.ts": "altered",
        by_formula(service.url, key, **claims, extra=1) + "a.ts": "unknown field `extra`",
        by_formula(service.url, key, **claims | {"path": "../"}) + "a.ts": "cannot hold",
        f"{wider}.{signature}/show/a.ts": "altered",
        good.replace(signature, signature[1:]): "altered",
        upload: "no link to read with",
    }.items():
        reply = requests.get(url)
        assert reply.status_code == 403 and words in reply.json()["message"]
    assert requests.put(good, b"other").status_code == 403
    assert requests.post(upload, b"other").status_code == 405

    download = requests.get(store.reader(file="large.mp4", key=key), stream=True)
    service.cli("keys", "revoke", key[0])
    assert requests.get(good).status_code == requests.put(upload, BODY).status_code == 403
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        list(download.iter_content(2**20))
    assert requests.put(store.uploader("new.mp4"), BODY).ok
    assert "/links/" not in service.log and signature not in service.log
    assert {record["level"] for record in service.records} <= {"debug", "info"}


def test_a_link_has_the_limits_of_its_key(folder):
    service, name = folder.service, folder.name
    other = Store(service)
    pipeline = service.pipeline(InputBucket=name)
    for store in (folder, other):
        for key in ("acme/a.ts", "acme-2/a.ts", "logos/a.ts"):
            store.write(key)

    def reach(*limits):
        key = new_key(service, *limits)
        reads = {
            "all": folder.reader("", "acme/a.ts", key),
            "other": other.reader("acme/", "a.ts", key),
        } | {each: folder.reader(f"{each}/", "a.ts", key) for each in ("acme", "acme-2", "logos")}
        puts = {f"put {each}": folder.uploader(f"{each}/b.ts", key) for each in ("acme", "logos")}
        replies = {name: requests.get(url) for name, url in reads.items()}
        replies |= {name: requests.put(url, BODY) for name, url in puts.items()}
        assert {reply.status_code for reply in replies.values()} <= {200, 201, 403}
        return {name for name, reply in replies.items() if reply.ok}

    files = ("--write", f"{name}/acme", "--read", f"{name}/logos", "--read", other.name)
    assert reach(*files) == {"acme", "logos", "other", "put acme"}
    assert reach(*files, "--pipeline", pipeline) == {"acme", "logos", "put acme"}
    assert reach("--action", "links:Upload") == {"put acme", "put logos"}
    assert reach("--action", "*", "--action", "mediaconvert:*") == set()
    assert reach("--pipeline", pipeline, "--action", "links:Read,links:Upload") == set()


def test_on_s3_a_link_acts_as_its_role_and_as_its_pipelines(on_s3):
    service, ceph, role = on_s3
    store = Store(*on_s3)
    store.write("show/a.ts")
    store.write("reelastic-scratch/job/a.ts")
    assert requests.get(store.reader("", "reelastic-scratch/job/a.ts")).status_code == 404
    assert "must name the role" in requests.get(store.reader(file="a.ts", role=None)).text
    writer = ceph.role(allow=["s3:PutObject"])
    assert requests.get(store.reader(file="a.ts", role=writer)).status_code == 403
    assert requests.put(store.uploader("new.mp4", role=writer), BODY).status_code == 201
    pipeline = service.pipeline(InputBucket=store.name, OutputBucket=store.name, Role=role)
    key = new_key(service, "--pipeline", pipeline, "--write", store.name)
    assert requests.get(store.reader(file="a.ts", key=key)).content == BODY
    assert requests.put(store.uploader("b.mp4", key, role=writer), BODY).status_code == 403


def test_an_upload_appears_whole_within_its_limit_and_replaces_nothing_unasked(store):
    url = store.uploader("in/a.mp4", max_bytes=len(LARGE))
    assert requests.put(url, LARGE + b"!").status_code == 413
    assert requests.put(url, iter([LARGE, b"!"])).status_code == 413
    assert requests.put(url, b"").status_code == 400
    assert requests.put(url, files={"file": BODY}).status_code == 400
    assert requests.put(url.replace("a.mp4", "b.mp4"), BODY).status_code == 403
    broken, incoming = connect(url), store.service.data / "incoming"
    broken.request("PUT", urlsplit(url).path, LARGE[:-1], {"Content-Length": len(LARGE)})
    eventually(lambda: any(path.stat().st_size for path in incoming.iterdir()))
    assert store.files() == {}
    broken.close()
    eventually(lambda: not any(incoming.iterdir()))
    assert store.files() == {}

    stored = {"bucket": store.name, "key": "in/a.mp4", "size": len(LARGE)}
    assert requests.put(url, iter([LARGE[:9], LARGE[9:]])).json() == stored
    assert requests.put(url, LARGE).json() == stored
    assert requests.put(url, LARGE[::-1]).status_code == requests.put(url, BODY).status_code == 409
    assert store.files() == {"in/a.mp4": LARGE}
    assert requests.put(store.uploader("in/a.mp4", overwrite=True), BODY).ok
    assert store.files() == {"in/a.mp4": BODY}


def test_an_upload_is_told_of_a_key_that_cannot_be_and_of_a_server_that_stops(start_service):
    hurried = "from reelastic.cli import serve; serve._REPLY_SECONDS = 0"
    store = Store(start_service(workers=0, prelude=hurried))
    store.write("file")
    for key in ("file/a.mp4", "x" * 300):
        assert requests.put(store.uploader(key), BODY).status_code == 400
    slow = connect(url := store.uploader("a.mp4"))
    slow.request("PUT", urlsplit(url).path, BODY[:-1], {"Content-Length": len(BODY)})
    eventually(lambda: list(store.service.data.glob("incoming/*")))
    store.service.process.terminate()
    assert slow.getresponse().status == 503


def test_an_upload_leaves_room_on_the_disk(tmp_path, monkeypatch):
    with pytest.raises(uploads.NoRoom):
        uploads.IncomingFile(Settings(data=tmp_path), 2**60)
    incoming = uploads.IncomingFile(Settings(data=tmp_path), 0)
    monkeypatch.setattr(uploads, "_SPARE_BYTES", 2**60)
    with pytest.raises(uploads.NoRoom):
        incoming.write([LARGE])
    incoming.close()
    assert not any((tmp_path / "incoming").iterdir())


def test_one_connection_may_mix_links_and_the_api_as_a_proxy_does(folder):
    folder.write("show/a.ts")
    link = urlsplit(folder.reader(file="a.ts")).path
    connection = connect(folder.service.url)
    connection.connect()
    first = connection.sock
    for number in range(20):
        upload = urlsplit(folder.uploader(f"{number}.mp4")).path
        for method, path, body, status in (
            ("GET", link, None, 200),
            ("PUT", upload, BODY * 5, 201),
            ("GET", link, None, 200),
            ("GET", link, b"a body", 400),
            ("GET", "/healthz", None, 200),
        ):
            connection.request(method, path, body)
            reply = connection.getresponse()
            assert (reply.status, bool(reply.read())) == (status, True)
    assert connection.sock is first
    assert folder.files()["19.mp4"] == BODY * 5

    with socket.create_connection(first.getpeername(), 120) as pipelined:
        pipelined.sendall(f"GET {link} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 2)
        head, _, body = pipelined.makefile("rb").read().partition(b"\r\n\r\n")
    assert b"Connection: close" in head and body == BODY


@pytest.mark.parametrize(
    "lines",
    [["Content-Length: 5", "Content-Length: 0"], ["Transfer-Encoding: chunked"], ["A: b\nC: d"]],
)
def test_a_reader_leaves_a_request_that_may_have_a_body_to_the_server(lines):
    def head(*lines):
        return "\r\n".join(["GET /links/token/a.ts HTTP/1.1", *lines, "", ""]).encode()

    assert parse_request(head()).file == parse_request(head("Content-Length: 0")).file == "a.ts"
    assert parse_request(head(*lines)) is None


def test_reading_processes_are_replaced_if_they_die_and_end_with_the_server(start_service):
    store = Store(start_service(workers=0))
    store.write("show/a.ts")
    server = psutil.Process(store.service.process.pid)
    for stray in (f"{store.service.url}/links/a", store.reader(key=(ACCESS_KEY_ID, "wrong"))):
        assert requests.get(stray).status_code == requests.head(stray).status_code == 403
    assert not server.children()
    for kills_server in (False, True):
        assert requests.get(store.reader(file="a.ts")).content == BODY
        readers = server.children()
        assert len(readers) == min(cores(), 2)
        for process in [store.service] if kills_server else readers:
            process.kill()
        eventually(lambda readers=readers: all(map(has_ended, readers)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True
