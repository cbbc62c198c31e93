"""`http(s)` inputs through whole jobs. Every server here is our own, on loopback."""

import socket
from base64 import b64encode
from types import SimpleNamespace
from uuid import uuid4

import av
import pytest
from botocore.exceptions import ClientError
from msgspec.structs import replace

from reelastic.engine.engine import Engine, run_job
from reelastic.engine.publish import NoReservations
from reelastic.outbound import url_location
from reelastic.spec.failures import Fault
from reelastic.spec.locations import Location
from reelastic.spec.values import mapped
from tests.db.test_secrets import holding
from tests.support.converting import Api
from tests.support.media import decode, make_clip, make_image
from tests.support.mediaconvert import Converter, file_group, job_settings, source
from tests.support.presets import SMALL_MP4
from tests.support.service import Service
from tests.support.web import Reply, WebServer, make_certificate

STATUSES = {"/401": 401, "/403": 403, "/503": 503, "/302": 302, "/410": 410}


def misbehave(request, reply):
    path = request.path.partition("?")[0]
    if path in STATUSES:
        return Reply(STATUSES[path], {"Location": "/clip.mp4"})
    if path == "/whole":
        return Reply(200, body=bytes(10_000))
    if path == "/cut" and not request.headers["Range"].endswith("-4095"):
        reply.body = reply.body[:100]  # only a media process asks for these
    return reply


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    clip = make_clip(folder / "clip.mp4", 1).read_bytes()
    trusted, untrusted = (make_certificate(folder / name) for name in ("a.pem", "b.pem"))
    with (
        WebServer(trusted) as web,
        WebServer(untrusted) as stranger,
        WebServer() as unlisted,
        WebServer() as local,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        closed_host = f"127.0.0.1:{closed.getsockname()[1]}"
        web.files |= {"/clip.mp4": clip, "/my%20clip.mp4": clip, "/cut": clip, "/text": b"words"}
        web.alter = misbehave
        service = Service(
            folder,
            workers=1,
            allowed_hosts=f"{web.host},{stranger.host},{closed_host},*.test,*.0.0.1:{local.port}",
            retry_seconds=0,
            log_level="debug",
            env={"SSL_CERT_FILE": trusted, "no_proxy": "*"},
        )
        hosts = {"web": web.host, "stranger": stranger.host, "closed": closed_host}
        hosts["local"] = local.host  # which only a wildcard allows
        try:
            yield SimpleNamespace(api=Api(service.start()), web=web, unlisted=unlisted, hosts=hosts)
        finally:
            service.close()


def run(api, url, destination=None):
    group = file_group(destination=destination or f"s3://out/{uuid4().hex}/")
    return api.run(job_settings([source("", fileInput=url)], group))


def test_an_input_is_read_over_https_and_named_by_its_path(site):
    url = f"https://me:hush@{site.web.host}/my%20clip.mp4?signature=hush/x.y"
    job = run(site.api, url, "s3://out/web/")
    assert job["Status"] == "COMPLETE", job
    assert decode(site.api.outputs / "web/my clip.mp4").numbers == list(range(25))
    [probed] = site.api.probe(InputFiles=[{"FileUrl": url}])["ProbeResults"]
    assert probed["Metadata"]["FileSize"] == len(site.web.files["/clip.mp4"])
    assert "hush" not in site.api.service.log


def test_the_secrets_of_a_url_are_used_and_echoed_but_never_stored(site):
    url = f"https://me:hush@{site.web.host}/clip.mp4?signature=hush#sealed-hush"
    dubbed = {"Inputs": [{"AudioSelectors": {"Dub": {"ExternalAudioFileInput": url}}}]}
    site.api.create_job_template(Name="dubbed", Settings=dubbed)
    job = run(site.api, url)
    assert (job["Status"], job["Settings"]["Inputs"][0]["FileInput"]) == ("COMPLETE", url)
    target, headers = site.web.requests[-1]
    assert target == "/clip.mp4?signature=hush"
    assert headers["Authorization"] == f"Basic {b64encode(b'me:hush').decode()}"
    assert run(site.api, "https://me:hu/sh@host:hush/a")["ErrorCode"] == 3452
    assert site.api.get_job_template(Name="dubbed")["JobTemplate"]["Settings"] == dubbed
    assert holding(site.api.service.data, ["hush"]) == set()


def case(code, address, words):
    return pytest.param(code, address, words, marks=pytest.mark.causes(f"mediaconvert:{code}"))


@pytest.mark.parametrize(
    ("code", "address", "words"),
    [
        case(3401, "{web}/401", "answered 401"),
        case(3403, "{web}/403", "answered 403"),
        case(3404, "{web}/absent", "https://{web}/absent"),
        case(3408, "{web}/cut", "broke off"),
        case(3450, "{web}/503", "answered 503"),
        case(3451, "{closed}/a", "Connection refused"),
        case(3452, "127.0.0.1:port/a", "malformed"),
        case(3453, "{web}/302", "Redirects are not followed"),
        case(3454, "a..test/a", "empty or too long"),
        case(3456, "{local}/a", "by its own name"),
        case(3455, "{stranger}/a", "SSL_CERT_FILE"),
        case(3458, "{web}/whole", "Range header"),
        case(3999, "{web}/410", "answered 410"),
        case(1010, "{web}/text", "[https://{web}/text]"),
    ],
)
def test_each_fault_has_its_code_and_shows_no_secret(site, code, address, words):
    job = run(site.api, f"https://me:hush@{address.format(**site.hosts)}?signature=hush")
    assert job["ErrorCode"] == code, job["ErrorMessage"]
    assert words.format(**site.hosts) in job["ErrorMessage"]
    assert "hush" not in job["ErrorMessage"] + site.api.service.log


@pytest.mark.causes("mediaconvert:3457")
def test_a_host_that_is_not_listed_is_never_reached(site):
    job = run(site.api, url := f"{site.unlisted.url}/clip.mp4")
    assert job["ErrorCode"] == 3457
    assert "REELASTIC_ALLOWED_HOSTS" in job["ErrorMessage"]
    with pytest.raises(ClientError, match=r"Forbidden.*REELASTIC_ALLOWED_HOSTS"):
        site.api.probe(InputFiles=[{"FileUrl": url}])
    assert site.unlisted.requests == []


def test_urls_that_differ_in_their_query_are_different_files(tmp_path):
    with WebServer() as web:
        for first in (0, 25):
            clip = make_clip(tmp_path / "clip.mp4", 1, first_number=first)
            web.files[f"/get?id={first}"] = clip.read_bytes()
        jobs = Converter(tmp_path, allowed_hosts=web.host)
        jobs.converted(job_settings([source("", fileInput=web.url + name) for name in web.files]))
    assert decode(jobs.outputs / "get.mp4").numbers == list(range(50))


def test_sidecars_and_overlays_are_read_over_http(tmp_path):
    with WebServer() as web:
        web.files = {
            "/a.mp4": make_clip(tmp_path / "a.mp4", 0.4).read_bytes(),
            "/a.png": make_image(tmp_path / "a.png").read_bytes(),
            "/a.srt": b"1\n00:00:00,100 --> 00:00:00,300\nWords\n",
        }
        jobs = Converter(tmp_path, allowed_hosts=web.host)
        output = {
            "Key": "b.mp4",
            "PresetId": SMALL_MP4,
            "Watermarks": [{"PresetWatermarkId": "TopLeft", "InputKey": "a.png"}],
            "Captions": {
                "CaptionSources": [{"Key": "a.srt", "Language": "en"}],
                "CaptionFormats": [{"Format": "webvtt", "Pattern": "{language}"}],
            },
        }
        spec = jobs.spec(Input={"Key": "a.mp4"}, Output=output)
        spec = mapped(spec, Location, lambda file: url_location(f"{web.url}/{file.key}?hush"))
        assert run_job(jobs.engine, spec).failures == []
        assert "Words" in (jobs.outputs / "en.vtt").read_text()
        with av.open(str(jobs.outputs / "b.mp4")) as container:
            picture = next(container.decode(video=0)).to_ndarray(format="rgb24").astype(int)
        assert (picture[..., 0] - picture[..., 1]).max() > 150  # the clip itself is grey

        web.files["/a.png"] = b"no image"
        [failure] = run_job(jobs.engine, replace(spec, id="another", overwrite=True)).failures
    assert failure.kind == Fault.OVERLAY_UNREADABLE
    assert "a.png" in failure.message and "hush" not in failure.message


@pytest.mark.parametrize("change", ["file", "hosts"])
def test_each_stage_checks_the_version_and_its_own_hosts(tmp_path, change):
    with WebServer() as web:
        web.files["/a.mp4"] = make_clip(tmp_path / "a.mp4", 1).read_bytes()
        jobs = Converter(tmp_path, allowed_hosts=web.host)
        spec = jobs.translate(job_settings([source("", fileInput=f"{web.url}/a.mp4")]))
        prepared, engine = jobs.engine.prepare(spec), jobs.engine
        if change == "file":
            web.files["/a.mp4"] += b"\0"
        else:
            engine = Engine(replace(jobs.settings, allowed_hosts=None), jobs.pool)
        result = engine.finish(prepared, [engine.encode(prepared, 0)], NoReservations())
    expected = Fault.HTTP_TRANSFER if change == "file" else Fault.HOST_NOT_ALLOWED
    assert [failure.kind for failure in result.failures] == [expected]
    assert jobs.files() == []
