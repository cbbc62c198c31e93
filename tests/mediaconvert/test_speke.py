"""Keys from a SPEKE server. Every server here is our own, on loopback."""

import contextlib
import re
import sqlite3
import threading
from base64 import b64decode, b64encode, urlsafe_b64encode
from xml.etree import ElementTree

import m3u8
import psutil
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from reelastic.engine import drm
from reelastic.engine.engine import Engine
from reelastic.engine.failures import Cancelled
from reelastic.engine.prepare import Prepared
from reelastic.engine.publish import NoReservations
from reelastic.frontends.mediaconvert.errors import error_number
from reelastic.packaging import shaka
from reelastic.spec.values import dumps, loads
from tests.mediaconvert.test_drm import KEY, STATIC, alone, frames, joined, played, samples
from tests.support import speke
from tests.support.converting import Api
from tests.support.media import make_clip
from tests.support.mediaconvert import (
    Converter,
    aac,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)
from tests.support.needs import need
from tests.support.service import Service, eventually
from tests.support.speke import AES_128, FAIRPLAY, IV, PLAYREADY, WIDEVINE, KeyServer, key_of, text
from tests.support.web import Reply, WebServer, make_certificate

MPD, CENC = "{urn:mpeg:dash:schema:mpd:2011}", "{urn:mpeg:cenc:2013}"


@pytest.fixture
def server(tmp_path, monkeypatch):
    need(shaka.is_installed(), 'Shaka Packager: pip install ".[drm]"')
    certificate = make_certificate(tmp_path / "server.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "*")
    with KeyServer(certificate) as server:
        yield server


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("speke") / "clip.mp4", 0.5)


@pytest.fixture
def converter(tmp_path, server, clip):
    converter = Converter(tmp_path, allowed_hosts=server.host, retry_seconds=0, assume_role=False)
    converter.add(clip)
    return converter


def cmaf(server, *presets, outputs=None, folder="", **encryption):
    systems = {
        "dashSignaledSystemIds": [WIDEVINE.upper(), PLAYREADY],
        "hlsSignaledSystemIds": [FAIRPLAY, WIDEVINE],
    }
    encryption["spekeKeyProvider"] = server.provider(*presets, **systems)
    outputs = outputs or [alone("CMFC", "v", h264()), alone("CMFC", "a", None, aac())]
    return streaming_group(
        "cmaf", *outputs, destination=f"s3://out/{folder}", encryption=encryption
    )


def decrypts(path, kid):
    return b"encv" in path.read_bytes() and all(frames(path, decryption_key=key_of(kid).hex()))


def test_version_1_gives_dash_one_key_for_all_tracks(converter, server):
    server.overrides_kids = True
    provider = server.provider(systemIds=[WIDEVINE, PLAYREADY])
    encrypted = streaming_group("dashIso", output("MPD"), encryption={"spekeKeyProvider": provider})
    clear = streaming_group("dashIso", output("MPD"), destination="s3://out/clear")
    converter.converted(job_settings("clip.mp4", encrypted, clear))

    kid, media = server.kids["ALL"], converter.outputs / "clip.mp4"
    expected = frames(converter.outputs / "clear.mp4")
    assert frames(media, decryption_key=key_of(kid).hex()) == expected
    long = [each for each in samples(converter.outputs / "clear.mp4") if len(each) > 100]
    assert not set(long) & set(samples(media))
    mpd = ElementTree.parse(converter.outputs / "clip.mpd")
    common, widevine, playready = mpd.iter(f"{MPD}ContentProtection")
    assert (common.get("value"), common.get(f"{CENC}default_KID")) == ("cenc", kid)
    last = int(mpd.find(f".//{MPD}Initialization").get("range").partition("-")[2])
    for node, system in ((widevine, WIDEVINE), (playready, PLAYREADY)):
        assert node.get("schemeIdUri") == f"urn:uuid:{system}"
        assert b64decode(node.findtext(f"{CENC}pssh")) == speke.pssh(system, kid)
        assert speke.pssh(system, kid) in media.read_bytes()[: last + 1]
    assert b64decode(playready.findtext("{urn:microsoft:playready}pro")) == speke.PLAYREADY_OBJECT
    [(target, headers)] = server.requests
    assert (target, headers["Authorization"]) == ("/speke?token=hush", None)


@pytest.mark.parametrize("silent", ["key server", "input"])
def test_a_job_stops_while_a_server_is_silent(converter, server, silent):
    def stop_and_stay_silent(request, reply):
        converter.engine.stop(spec.id)
        answer.wait()

    answer, server.alter = threading.Event(), stop_and_stay_silent
    inputs = [source("clip.mp4", **{"fileInput": f"{server.url}/a"} if silent == "input" else {})]
    spec = converter.translate(job_settings(inputs, cmaf(server)))
    try:
        with pytest.raises(Cancelled):  # had it waited, it would have failed
            converter.engine.prepare(spec)
    finally:
        answer.set()


def test_version_2_gives_each_kind_of_track_its_key(converter, server):
    server.overrides_kids, server.iv = True, IV
    surround = aac(codingMode="CODING_MODE_5_1", bitrate=192_000)
    outputs = [
        alone("CMFC", "SD", h264(1024, 576)),
        alone("CMFC", "HD", h264(1026, 576)),
        alone("CMFC", "STEREO_AUDIO", None, aac()),
        alone("CMFC", "MULTICHANNEL_AUDIO", None, surround),
    ]
    group = cmaf(server, "PRESET_VIDEO_3", "PRESET_AUDIO_2", outputs=outputs)
    clear = streaming_group("cmaf", *outputs, destination="s3://out/clear")
    converter.converted(job_settings("clip.mp4", group, clear))

    [document] = server.documents
    assert [each.attrib for each in document.iter(f"{speke.CPIX}VideoFilter")] == [
        {"maxPixels": "589824"},
        {"minPixels": "589825", "maxPixels": "2073600"},
        {"minPixels": "2073601"},
    ]
    sets = list(ElementTree.parse(converter.outputs / "clip.mpd").iter(f"{MPD}AdaptationSet"))
    for label, adaptation in zip((each["nameModifier"] for each in outputs), sets, strict=True):
        kid, playlist = server.kids[label], converter.outputs / f"clip{label}.m3u8"
        expected = frames(joined(converter.outputs / f"clear{label}.m3u8"))
        assert frames(joined(playlist), decryption_key=key_of(kid).hex()) == expected
        assert adaptation[0].get(f"{CENC}default_KID") == kid
        assert re.findall("#EXT-X-KEY:(.*)", playlist.read_text()) == [
            f'METHOD=SAMPLE-AES,URI="skd://{kid}",KEYID=0x{kid.replace("-", "")},IV=0x{IV.hex()},'
            f'KEYFORMAT="{speke.FORMATS[system]}",KEYFORMATVERSIONS="1"'
            for system in (WIDEVINE, FAIRPLAY)
        ]
    switches = [(s.get("id"), s.find(f"{MPD}SupplementalProperty").get("value")) for s in sets[:2]]
    assert switches == [("1", "2"), ("2", "1")]


def test_unencrypted_audio_stays_clear(converter, server):
    converter.converted(job_settings("clip.mp4", cmaf(server, "PRESET_VIDEO_1", "UNENCRYPTED")))

    assert decrypts(converter.outputs / "clipv.cmfv", server.kids["VIDEO"])
    assert b"enca" not in (converter.outputs / "clipa.cmfa").read_bytes()
    assert "KEY" not in (converter.outputs / "clipa.m3u8").read_text()


@pytest.mark.parametrize("method", ["AES128", "SAMPLE_AES"])
def test_hls_plays_with_the_key_at_the_servers_uri(converter, server, method):
    server.key_uri, server.iv = lambda kid: "key.bin", IV
    provider, member = server.provider(systemIds=[AES_128]), output("M3U8", nameModifier="a")
    encryption = {"encryptionMethod": method, "spekeKeyProvider": provider}
    group = streaming_group("hls", member, encryption=encryption | {"offlineEncrypted": "ENABLED"})
    clear = streaming_group("hls", member, destination="s3://out/clear")
    converter.converted(job_settings("clip.mp4", group, clear))

    (converter.outputs / "key.bin").write_bytes(key_of(server.kids["ALL"]))
    decrypted, expected = played(
        converter.outputs / "clipa.m3u8", converter.outputs / "cleara.m3u8"
    )
    assert decrypted == expected
    [key] = m3u8.load(str(converter.outputs / "clip.m3u8")).session_keys
    assert (key.uri, key.iv, key.keyformat) == ("key.bin", f"0x{IV.hex()}", "identity")


def test_the_servers_signalling_stays_text(converter, server):
    server.key_uri = lambda kid: 'skd://a"\n#EXT-X-ENDLIST'
    extra = "<BaseURL>https://127.0.0.1/</BaseURL><dashif:Laurl>&lt;b a='&amp;'&gt;</dashif:Laurl>"

    def alter(request, reply):
        data = rb"(ContentProtectionData>)[^<\s]+(?=</)"
        return Reply(200, body=re.sub(data, rb"\g<1>" + text(extra).encode(), reply.body))

    server.alter = alter
    converter.converted(job_settings("clip.mp4", cmaf(server)))

    playlist = (converter.outputs / "clipv.m3u8").read_text()
    assert playlist.count('URI="skd://a%22%0A#EXT-X-ENDLIST"') == 2
    widevine = list(
        ElementTree.parse(converter.outputs / "clip.mpd").iter(f"{MPD}ContentProtection")
    )[1]
    assert [each.tag.partition("}")[2] for each in widevine] == ["pssh", "Laurl"]
    assert widevine[1].text == "%3Cb%20a='&'%3E"


def changed(pattern, new):
    return lambda body: Reply(200, body=re.sub(pattern.encode(), new.encode(), body))


FAULTS = {
    "answered 422. Unsupported": lambda body: Reply(422, body=b"Unsupported\n"),
    r"answered 400.$": lambda body: Reply(400, body=body),
    "answered 403. Check the credentials": lambda body: Reply(403, body=b"Denied"),
    "answered 503": lambda body: Reply(503),
    "Redirects are not followed": lambda body: Reply(307, {"Location": "/speke"}),
    "broke off": lambda body: Reply(200, {"Content-Length": len(body)}, body[:100]),
    "more than 1048576 bytes": lambda body: Reply(200, body=body + b" " * 2**20),
    "not well-formed": lambda body: Reply(200, body=body[:-5]),
    "not a CPIX document": lambda body: Reply(200, body=b"<html/>"),
    "DOCTYPE": lambda body: Reply(200, body=b'<!DOCTYPE a [<!ENTITY b "c">]>' + body),
    "has 0 bytes": changed("PlainValue", "EncryptedValue"),
    "PlainValue is not base64": changed("==(?=</\\w+:PlainValue)", "!"),
    "no key for VIDEO": changed(r":ContentKey\b", ":Other"),
    "leaves out the DRM system 9a04": changed("9a04f079", "00000000"),
    "not a UUID": changed('kid="', 'kid="x'),
    "another scheme": changed('"cbcs"', '"cenc"'),
    "IV has 3 bytes": changed("commonEnc", 'explicitIV="AAAA" commonEnc'),
    "not a whole pssh box": changed("PSSH>AAAANHBzc2g", "PSSH>AAAANG1vb3Y"),
    "no PSSH": changed("PSSH|ContentProtectionData", "Other"),
    "no key URI": changed("HLSSignalingData", "Other"),
}


def test_every_failure_is_1091_with_its_cause_and_comes_before_encoding(converter, server):
    spec = converter.translate(
        job_settings("clip.mp4", cmaf(server, "PRESET_VIDEO_1", "PRESET_AUDIO_1"))
    )
    for cause, fault in FAULTS.items():
        server.alter = lambda request, reply, fault=fault: fault(reply.body)

        prepared = converter.engine.prepare(spec)

        assert not prepared.plan, cause
        failure = prepared.failures[0]
        assert error_number(failure) == 1091, failure
        assert re.search(cause, failure.message), failure.message
        assert "hush" not in failure.message


def test_a_transient_fault_is_retried_and_a_resumed_job_asks_no_more(tmp_path, server, clip):
    converter = Converter(tmp_path, allowed_hosts=server.host)
    server.alter = lambda request, reply: Reply(503) if len(server.requests) == 1 else reply
    spec = converter.translate(job_settings(converter.add(clip), cmaf(server)))
    stored = dumps(converter.engine.prepare(spec))

    with contextlib.closing(Engine(converter.settings)) as engine:
        prepared = loads(stored, Prepared)
        encoded = engine.encode_all(prepared, lambda fraction: None)
        assert not engine.finish(prepared, encoded, NoReservations()).failures

    assert len(server.requests) == 2
    assert server.kids["ALL"].encode() in stored
    assert not [each for each in encodings(key_of(server.kids["ALL"])) if each in stored]
    assert decrypts(converter.outputs / "clipv.cmfv", server.kids["ALL"])
    # One that runs again from its start asks for the same key.
    again = converter.engine.prepare(spec).spec.outputs[0].protection
    assert again.key_id == prepared.spec.outputs[0].protection.key_id


def test_api_gateway_gets_a_signature(converter, server, monkeypatch):
    for host in ("a1.execute-api.eu-west-1", "vpce-1.execute-api.eu-west-1.vpce"):
        assert drm._API_GATEWAY.fullmatch(f"{host}.amazonaws.com")[1] == "eu-west-1"
    monkeypatch.setattr(drm, "_API_GATEWAY", re.compile(r"(127)\.0\.0\.1"))
    bodies = []
    server.alter = lambda request, reply: bodies.append(request.body)

    assert converter.engine.prepare(
        converter.translate(job_settings("clip.mp4", cmaf(server)))
    ).plan

    [(target, headers)] = server.requests
    signed = re.search("SignedHeaders=([^,]+)", headers["Authorization"])[1].split(";")
    seen = AWSRequest("POST", server.url + target, {n: headers[n] for n in signed}, bodies[0])
    seen.context["timestamp"] = headers["X-Amz-Date"]
    checker = SigV4Auth(Credentials("testing", "testing"), "execute-api", "127")
    expected = checker.signature(
        checker.string_to_sign(seen, checker.canonical_request(seen)), seen
    )
    assert headers["Authorization"].endswith(f"Signature={expected}")


def encodings(key):
    """Base64 differs with where the key stands in what is encoded."""
    texts = [
        code(bytes(n) + key)[4:-4] for n in range(3) for code in (b64encode, urlsafe_b64encode)
    ]
    hexadecimal = key.hex().encode()
    return [key, hexadecimal, hexadecimal.upper(), b64encode(hexadecimal)[:-4], *texts]


@contextlib.contextmanager
def command_lines(pid):
    """Of a process's descendants, with their environments, as they are seen meanwhile."""
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.001):
            for child in psutil.Process(pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    seen.add(" ".join([*child.cmdline(), *child.environ().values()]).encode())

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


class Receiver(WebServer):
    def __init__(self):
        super().__init__()
        self.bodies = []

    def answer(self, request, body):
        self.bodies.append(body)
        return Reply(200)


@pytest.mark.causes("mediaconvert:1091")
def test_a_service_shows_keys_nowhere_and_reaches_only_listed_servers(tmp_path, server, clip):
    with Receiver() as events, KeyServer(tmp_path / "server.pem") as unlisted:
        service = Service(
            tmp_path / "service",
            workers=1,
            allowed_hosts=server.host,
            log_level="debug",
            event_rules={"all": {"target": f"{events.url}/"}},
            env={"SSL_CERT_FILE": tmp_path / "server.pem", "no_proxy": "*"},
        )
        with contextlib.closing(service):
            api = Api(service.start())
            (api.inputs / "clip.mp4").write_bytes(clip.read_bytes())
            static = streaming_group("cmaf", alone("CMFC", "s", h264()), encryption=STATIC)
            settings = job_settings("clip.mp4", cmaf(server, folder="served/"), static)

            with command_lines(service.process.pid) as commands:

                def packager_was_seen():
                    assert api.run(settings)["Status"] == "COMPLETE"
                    return any(b"packager" in line for line in commands.copy())

                eventually(packager_was_seen)
            refused = api.run(job_settings("clip.mp4", cmaf(unlisted)))
            eventually(lambda: any(b'"ERROR"' in body for body in events.bodies))
            # Workflow records go when their job ends, but are still in the write-ahead log.
            written = b"".join(path.read_bytes() for path in service.data.glob("reelastic.db*"))
            service.stop()

    assert (refused["ErrorCode"], unlisted.requests) == (1091, [])
    assert "REELASTIC_ALLOWED_HOSTS" in refused["ErrorMessage"]
    files = [path.read_bytes() for path in service.folder.rglob("*") if path.is_file()]
    with contextlib.closing(sqlite3.connect(service.data / "reelastic.db")) as connection:
        tables = connection.execute(
            "select name from sqlite_master where type = 'table'"
        ).fetchall()
        rows = [row for [name] in tables for row in connection.execute(f'select * from "{name}"')]
    cells = [c if isinstance(c, bytes) else str(c).encode() for row in rows for c in row]
    assert any(b"film-1" in cell for cell in cells)
    everything = b"\n".join([*commands, *events.bodies, *cells, *files, written])
    assert (server.requests[0][0], b"hush" in everything) == ("/speke?token=hush", False)
    for key in (KEY, key_of(server.kids["ALL"])):
        assert not [each for each in encodings(key) if each in everything]
