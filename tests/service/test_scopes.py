"""Keys that are limited to buckets and prefixes."""

import posixpath
import re
import subprocess
from uuid import uuid4

import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from typer.testing import CliRunner

from reelastic.cli.keys import app
from reelastic.engine.engine import run_job
from reelastic.outbound import url_location
from reelastic.refusals import ApiError
from reelastic.service.rights import parse_scope
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.scope import Area, Scope, overlap
from reelastic.storage.buckets import open_bucket, require_in_scope
from reelastic.storage.http_source import WebFile
from tests.console.visitor import job_id, links, new_key, signed_in
from tests.support.converting import Api, sdk_form
from tests.support.jobs import Jobs
from tests.support.media import make_clip, make_image
from tests.support.mediaconvert import file_group, job_settings, output, streaming_group
from tests.support.presets import HLS_400K, MP3, SMALL_MP4
from tests.support.service import ROLE

MINE = parse_scope(["in/mine"], ["out/mine"])
SUBRIP = b"1\n00:00:00,100 --> 00:00:00,300\nWords\n"
READ, WRITE = Fault.READ_DENIED, Fault.WRITE_DENIED


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "a.mp4", 0.4, size=(96, 64))


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("media", Area("media")),
        ("s3://media/", Area("media")),
        ("media/a/b", Area("media", "a/b/")),
        ("s3://media/a/*", Area("media", "a/")),
        ("https://CDN.test:443/a%20b/", Area("https://cdn.test", "a b/")),
        *((bad, None) for bad in ("", "/a", "*", "media/a*", "media//a", "media/a/..", "ftp://a")),
        ("https://cdn.test/a?b", None),
    ],
)
def test_an_area_is_a_whole_folder(text, area):
    if area:
        assert parse_scope([text], []) == Scope(read=(area,))
    else:
        with pytest.raises(ApiError, match="Name files as"):
            parse_scope([text], [])


@pytest.mark.parametrize("storage", ["local", "s3"])
@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["mine", "mine/", "theirs", "/", ".", "..", "../", "\\", "x"])))
def test_no_spelling_of_an_allowed_key_leads_elsewhere(storage, parts):
    key = "".join(parts) + "a.mp4"
    bucket = open_bucket(Settings(storage=storage), "out")  # it is asked nothing
    try:
        require_in_scope(MINE, bucket, key, write=True)
    except JobError:
        assert ".." in key or not key.startswith("mine/")
    else:
        assert posixpath.normpath(key.replace("\\", "/")).lstrip("/").startswith("mine/")
        assert storage == "local" or key.startswith("mine/")


def test_the_overlap_allows_what_both_do():
    other = parse_scope(["out"], ["in/mine/new", "in/mine-2", "out/mine/a"])
    both = overlap(MINE, other)
    assert both.listed(write=True) == "out/mine/a/"
    assert set(map(str, both.read)) == {"in/mine/new/", "out/mine/", "out/mine/a/"}
    assert overlap(None, MINE) == overlap(MINE, None) == MINE


@pytest.mark.parametrize("path", ["theirs/a", "mine/../a", "mine/%2e%2e/a", "mine/..;/a", "mine-2"])
def test_a_url_needs_the_key_s_leave_too(path):
    def open_url(path):
        scope = parse_scope(["https://a.test/mine"], [])
        return WebFile(
            Settings(allowed_hosts="a.test"), url_location(f"https://a.test/{path}"), scope
        )

    open_url("mine/a")  # nothing is requested yet
    with pytest.raises(JobError, match=r"may read: https://a\.test/mine/"):
        open_url(path)


def captions(key="mine/a.srt", pattern="mine/c-{language}"):
    return {
        "CaptionSources": [{"Key": key, "Language": "en"}],
        "CaptionFormats": [{"Format": "srt", "Pattern": pattern}],
    }


HLS = {"PresetId": HLS_400K, "SegmentDuration": "1"}
PLAYLIST = {"Name": "all", "Format": "HLSv3", "OutputKeys": ["mine/a.mp4"]}
MARK = {"PresetWatermarkId": "TopLeft", "InputKey": "theirs/a.png"}
ART = {"MergePolicy": "Replace", "Artwork": [{"InputKey": "theirs/a.png"}]}
CASES = {
    "allowed": (None, {"Captions": captions(), "ThumbnailPattern": "mine//{count}"}, {}),
    "input": (READ, {}, {"Input": {"Key": "theirs/a.mp4"}}),
    "absent input": (READ, {}, {"Input": {"Key": "theirs/none.mp4"}}),
    "parent": (READ, {}, {"Input": {"Key": "mine/../theirs/a.mp4"}}),
    "linked input": (READ, {}, {"Input": {"Key": "mine/link/a.mp4"}}),
    "watermark": (READ, {"Watermarks": [MARK]}, {}),
    "artwork": (READ, {"PresetId": MP3, "AlbumArt": ART}, {}),
    "sidecar": (READ, {"Captions": captions("theirs/a.srt")}, {}),
    "output": (WRITE, {"Key": "theirs/a.mp4"}, {}),
    "linked output": (WRITE, {"Key": "mine/link/a.mp4"}, {}),
    "glued prefix": (WRITE, {"Key": "-2/a.mp4"}, {"OutputKeyPrefix": "mine"}),
    "glued parent": (WRITE, {"Key": "./theirs/a.mp4"}, {"OutputKeyPrefix": "mine/."}),
    "thumbnails": (WRITE, {"ThumbnailPattern": "theirs/{count}"}, {}),
    "caption pattern": (WRITE, {"Captions": captions(pattern="{language}/c")}, {}),
    "poster": (WRITE, {}, {"UserMetadata": {"reelastic:poster": "theirs/p"}}),
    "sprites": (WRITE, {}, {"UserMetadata": {"reelastic:sprites": "theirs/s"}}),
    "playlist": (WRITE, HLS, {"Playlists": [PLAYLIST]}),
}


@pytest.mark.parametrize(("kind", "output", "job"), CASES.values(), ids=CASES)
def test_every_file_of_a_job_is_checked(tmp_path, clip, kind, output, job):
    jobs = Jobs(tmp_path)
    for folder in ("mine", "theirs"):
        jobs.add(clip, f"{folder}/a.mp4")
        jobs.add(SUBRIP, f"{folder}/a.srt")
        make_image(jobs.inputs / folder / "a.png")
        (jobs.outputs / folder).mkdir()
    (jobs.outputs / "theirs/a.mp4").write_bytes(b"theirs")
    for bucket in (jobs.inputs, jobs.outputs):
        (bucket / "mine/link").symlink_to("../theirs")

    output = {"Key": "mine/a.mp4", "PresetId": SMALL_MP4} | output
    spec = jobs.spec(**{"Input": {"Key": "mine/a.mp4"}, "Outputs": [output]} | job)
    result = run_job(jobs.engine, replace(spec, scope=MINE, overwrite=True))
    assert [failure.kind for failure in result.failures] == [kind] * bool(kind)
    assert [key for key in jobs.files() if not key.startswith("mine/")] == ["theirs/a.mp4"]
    assert (jobs.outputs / "theirs/a.mp4").read_bytes() == b"theirs"


@pytest.mark.causes(3003, 3004, "mediaconvert:1401")
def test_a_key_s_limits_hold_in_both_apis_and_when_its_pipeline_changes(service, clip):
    own, pipeline = uuid4().hex, service.pipeline()
    for folder in (own, f"{own}-2"):
        service.bucket(f"in/{folder}").joinpath("a.mp4").write_bytes(clip.read_bytes())
    limits = ("--pipeline", pipeline, "--queue", "Default", "--read", f"in/{own}")
    made = service.cli("keys", "create", *limits, "--write", f"s3://out/{own}/")
    key = re.findall(r"^export AWS_\w+=(\w+)$", made, re.MULTILINE)
    client, api = service.client_for(*key), Api(service, *key)

    def submit(folder, name):
        output = {"Key": f"{own}/{name}.mp3", "PresetId": MP3}
        request = {"Input": {"Key": f"{folder}/a.mp4"}, "Output": output}
        return client.create_job(PipelineId=pipeline, **request)["Job"]["Id"]

    def detail(job):
        return service.wait(job)["Output"].get("StatusDetail", "")

    assert detail(submit(own, "a")) == ""
    assert re.match(f"3003 .*may read: in/{own}/, out/{own}/", detail(submit(f"{own}-2", "b")))
    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    waiting, elsewhere = submit(own, "c"), service.bucket(own)
    moved = {"ContentConfig": {"Bucket": own}, "ThumbnailConfig": {"Bucket": own}}
    service.client.update_pipeline(Id=pipeline, **moved)
    service.client.update_pipeline_status(Id=pipeline, Status="Active")
    assert detail(waiting).startswith("3004 ")
    assert list(elsewhere.iterdir()) == []

    def convert(folder, destination):
        job = api.run(job_settings(f"{folder}/a.mp4", file_group(destination=destination)))
        return job.get("ErrorCode")

    assert convert(own, f"s3://out/{own}/") is None
    assert convert(f"{own}-2", f"s3://out/{own}/") == 1401
    for destination in (f"s3://in/{own}/b", f"s3://out/{own}", f"s3://out/$fn$/{own}/"):
        assert convert(own, destination) == 1401
    assert api.probe(InputFiles=[{"FileUrl": f"s3://in/{own}/a.mp4"}])["ProbeResults"]
    for name in ("a.mp4", "absent.mp4"):
        with pytest.raises(ClientError, match=r"Forbidden.*access key is limited"):
            api.probe(InputFiles=[{"FileUrl": f"s3://in/{own}-2/{name}"}])


def test_a_key_for_a_queue_must_name_its_files(tmp_path):
    def create(*more):
        return CliRunner().invoke(app, ["create", "--data", tmp_path, "--queue", "Default", *more])

    assert "--write" in str(create().exception)
    assert "files: all" in create("--write", "*").output


def test_a_limited_key_neither_lists_nor_makes_shared_templates_or_presets(service):
    key = new_key(service, scope=MINE)
    api = Api(service, key.id, key.secret)
    system = "System-Generic_Hd_Mp4_Avc_Aac_16x9_640x360p_25Hz_1Mbps"  # as others' jobs name it
    shared = Api(service).create_preset(Name="shared", Settings={})["Preset"]["Arn"]

    for call in (
        api.list_job_templates,
        lambda: api.create_job_template(Name="a", Settings={}),
        lambda: api.create_preset(Name=system, Settings={}),
        lambda: api.tag_resource(Arn=shared, Tags={"owner": "me"}),
    ):
        with pytest.raises(ClientError, match="not authorized"):
            call()


def test_a_limited_key_is_shown_no_secret_of_a_template_or_of_another_s_job(service):
    secrets = static, password, token = [uuid4().hex for _ in range(3)]
    provider = {"staticKeyValue": static, "url": "key"}
    encryption = {"type": "STATIC_KEY", "encryptionMethod": "AES128", "staticKeyProvider": provider}
    rendition = output(containerSettings={"container": "M3U8"}, nameModifier="-1")
    group = streaming_group("hls", rendition, segmentLength=2, encryption=encryption)
    image = {"imageInserterInput": f"https://me:{password}@cdn.test/a.png?token={token}"}
    image |= {"imageX": 0, "imageY": 0, "layer": 0}
    template = {"inputs": [{"imageInserter": {"insertableImages": [image]}}]}
    template["outputGroups"] = [group]
    admin, name, key = Api(service), uuid4().hex, new_key(service, scope=MINE)
    admin.create_queue(Name=name, Status="PAUSED")
    admin.create_job_template(Name=name, Settings=sdk_form(template, "JobTemplateSettings"))
    settings = {"inputs": job_settings("mine/a.mp4")["inputs"]}
    request = {"Role": ROLE, "JobTemplate": name, "Queue": name, "Settings": sdk_form(settings)}
    other = admin.create_job(**request)["Job"]["Id"]

    for api, shown in ((admin, secrets), (Api(service, key.id, key.secret), [])):
        made = [api.create_job(**request, ClientRequestToken=name) for _ in range(2)]
        lists = api.list_jobs(Queue=name), api.search_jobs(Queue=name, InputFile="mine")
        for reply in map(str, (*made, *lists, api.job(other), api.get_job_template(Name=name))):
            assert "cdn.test/a.png" in reply
            assert [each for each in secrets if each in reply] == shown


def test_the_console_keeps_to_the_key_s_folders(service, clip):
    own, pipeline = uuid4().hex, service.pipeline()
    scope = parse_scope([], [f"in/{own}", f"out/{own}"])
    visitor, admin = signed_in(service, new_key(service, scope=scope)), signed_in(service)

    key = visitor.upload(pipeline, "a.mp4", clip.read_bytes()).json()["key"]
    assert key.startswith(f"{own}/uploads/")
    assert visitor.upload(service.pipeline(InputBucket="other"), "a.mp4", b"x").status_code == 403
    for maker, status in ((visitor, 200), (admin, 403)):
        job = job_id(maker.post("/jobs/new", pipeline=pipeline, key=key, recipe="mp3"))
        assert service.wait(job)["Status"] == "Complete"
        [file] = links(admin.get(f"/jobs/{job}"), "/files/")
        assert visitor.get(file).status_code == status

    fields = {"pipeline": pipeline, "key": key, "recipe": "mp3", "prefix": f"{own}-2/"}
    refused = job_id(visitor.post("/jobs/new", **fields))
    service.wait(refused)
    again = job_id(admin.post(f"/jobs/{refused}/again", prefix=f"{own}-2/"))
    assert service.wait(again)["Output"]["StatusDetail"].startswith("3004 ")


def test_a_key_that_is_limited_to_files_alone_has_no_jobs(service, capfd):
    service.cli("keys", "create", "--name", "files-alone", "--read", "in")
    [line] = (text for text in service.cli("keys", "list").splitlines() if "files-alone" in text)
    assert "links:" in line and "Job" not in line
    with pytest.raises(subprocess.CalledProcessError):
        service.cli("keys", "create", "--read", "in", "--action", "ReadJob")
    assert "everyone's jobs" in capfd.readouterr().err
