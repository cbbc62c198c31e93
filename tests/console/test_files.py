import shutil
import threading
from urllib.parse import quote, urljoin
from uuid import uuid4

import pytest
import requests

from tests.console.visitor import fields, job_id, links, new_key, signed_in, signed_links
from tests.support.presets import HLS_400K, SMALL_MP4
from tests.support.proxy import Proxy
from tests.support.service import PATIENCE, eventually

NAME = 'a "b" #é?.html'


@pytest.fixture(scope="module")
def job(service, clip):
    return service.run(
        service.pipeline(),
        **fields(
            clip.name,
            {"Key": NAME, "PresetId": SMALL_MP4, "ThumbnailPattern": "t-{resolution}-{count}"},
            {"Key": "s", "PresetId": HLS_400K, "SegmentDuration": "1"},
        ),
    )


def fetch(url):
    """As a player would, with no cookie."""
    reply = requests.get(url, timeout=PATIENCE)
    assert reply.status_code == 200, reply.text
    return reply


def address(job, name):
    return f"/jobs/{job['Id']}/files/{job['OutputKeyPrefix']}{quote(name)}"


def test_a_file_is_served_as_media_whatever_its_name(service, admin, job):
    reply = admin.get(links(admin.get(f"/jobs/{job['Id']}"), ".html")[0])
    assert reply.content == (service.bucket("out") / job["OutputKeyPrefix"] / NAME).read_bytes()
    assert reply.headers["Content-Type"] == "video/mp4"
    assert reply.headers["Content-Disposition"].startswith("attachment;")
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in reply.headers["Content-Security-Policy"]


def test_thumbnails_are_found_by_their_pattern(admin, job):
    [thumbnail] = links(admin.get(f"/jobs/{job['Id']}"), ".png")
    assert admin.get(thumbnail).content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("asked", "status", "part"),
    [
        ("0-0", 206, slice(1)),
        ("10-", 206, slice(10, None)),
        ("-7", 206, slice(-7, None)),
        ("5-99999999", 206, slice(5, None)),
        ("99999999-", 416, slice(0)),
        ("0-1,4-5", 200, slice(None)),
    ],
)
def test_byte_ranges(admin, job, asked, status, part):
    whole = admin.get(address(job, NAME)).content
    reply = admin.get(address(job, NAME), headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.content) == (status, whole[part])


def test_only_what_the_job_wrote_is_served(service, admin, job, clip):
    folder = service.bucket("out") / job["OutputKeyPrefix"]
    for name in ("other.mp4", "s00009.ts"):
        (folder / name).write_text("someone's")
    assert admin.get(address(job, "s00000.ts")).status_code == 200
    for name in ("other.mp4", "s00009.ts", "absent", "", "\0"):
        assert admin.get(address(job, name)).status_code == 404, name
    outside = f"/jobs/{job['Id']}/files/..%2Fin%2F{clip.name}"
    assert admin.get(outside).status_code == 404

    request = fields(clip.name, {"Key": "other.mp4", "PresetId": SMALL_MP4})
    failed = service.run(job["PipelineId"], **request | {"OutputKeyPrefix": job["OutputKeyPrefix"]})
    assert admin.get(address(failed, "other.mp4")).status_code == 404


def test_files_that_have_lost_their_writer_are_served_by_name(service, admin, pipeline, clip):
    output = {"Key": "s", "PresetId": HLS_400K, "SegmentDuration": "1"}
    job = service.run(pipeline, **fields(clip.name, output))
    folder = service.bucket("out") / job["OutputKeyPrefix"]
    moved = folder.rename(folder.with_suffix(".old"))
    shutil.copytree(moved, folder, copy_function=shutil.copyfile)
    (folder / "other.ts").write_text("someone's")
    statuses = [admin.get(address(job, n)).status_code for n in ("s.m3u8", "s00001.ts", "other.ts")]
    assert statuses == [200, 200, 404]


def test_the_key_of_protected_hls_is_not_served(service, admin, clip):
    pipeline = service.pipeline(AwsKmsKeyArn="arn:aws:kms:us-east-1:000000000000:key/console")
    protection = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
    playlist = {"Name": "all", "Format": "HLSv3", "OutputKeys": ["s"]}
    output = {"Key": "s", "PresetId": HLS_400K, "SegmentDuration": "1"}
    playlists = [playlist | {"HlsContentProtection": protection}]
    job = service.run(pipeline, **fields(clip.name, output, Playlists=playlists))
    assert (service.bucket("out") / job["OutputKeyPrefix"] / "s.key").exists()
    for name in ("s.key", "/s.key"):
        assert admin.get(address(job, name)).status_code == 404
    assert "<video" not in admin.get(f"/jobs/{job['Id']}").text


def test_a_stream_s_page_gives_links_that_need_no_sign_in(service, admin, pipeline, clip):
    folder = service.bucket("in")
    (folder / "en.srt").write_text("1\n00:00:00,100 --> 00:00:00,900\nWords\n")
    srt, vtt = (
        {"CaptionFormats": [{"Format": f, "Pattern": "c-{language}"}]} for f in ("srt", "webvtt")
    )
    stream = {"Key": "v/s", "PresetId": HLS_400K, "SegmentDuration": "1", "Captions": vtt}
    request = fields(clip.name, stream, {"Key": "a.mp4", "PresetId": SMALL_MP4, "Captions": srt})
    sources = {"CaptionSources": [{"Key": "en.srt", "Language": "en"}], "MergePolicy": "Override"}
    request["Input"]["InputCaptions"] = sources
    request["Playlists"] = [{"Name": "all", "Format": "HLSv3", "OutputKeys": ["v/s"]}]
    request["UserMetadata"] = {"reelastic:poster": "p", "reelastic:sprites": "t"}
    page = admin.get(f"/jobs/{service.run(pipeline, **request)['Id']}")

    signed = {url.rpartition("/")[2]: url for url in signed_links(page)}
    assert set(signed) == {"all.m3u8", "a.mp4", "c-en.m3u8", "c-en.srt", "p.jpg", "t.vtt"}
    url = signed["all.m3u8"]
    for _ in ("master", "media"):
        url = urljoin(url, next(n for n in fetch(url).text.split("\n") if n and n[0] != "#"))
    assert fetch(url).content[0] == 0x47
    assert "Words" in fetch(signed["c-en.srt"]).text
    assert fetch(urljoin(signed["t.vtt"], "t-00001.jpg")).content.startswith(b"\xff\xd8")
    for name in ("c-en.srt", "p.jpg", "t.vtt", "t-00001.jpg"):
        assert admin.get(links(page, name)[-1]).status_code == 200


def test_a_link_to_a_whole_bucket_must_be_asked_for(service, admin, pipeline, clip):
    output = {"Key": uuid4().hex, "PresetId": HLS_400K, "SegmentDuration": "1"}
    job = service.run(pipeline, Input={"Key": clip.name}, Outputs=[output])
    page = admin.get(f"/jobs/{job['Id']}")
    assert signed_links(page) == []
    [url] = signed_links(admin.get(links(page, "whole=")[0]))
    assert fetch(url).text.startswith("#EXTM3U")

    reader = signed_in(service, new_key(service, ["ReadJob"]))
    refused = reader.get(f"/jobs/{job['Id']}?whole=yes")
    assert signed_links(refused) == []
    assert "There is no link" in refused.text


def test_an_upload_link_stores_one_file_within_its_size(service, admin, pipeline):
    key = f"{uuid4().hex}/a.mp4"
    [url] = signed_links(admin.post("/links/new", pipeline=pipeline, name=key, megabytes="1"))
    assert requests.put(url, bytes(10**6 + 1), timeout=PATIENCE).status_code == 413
    assert requests.put(url, b"film", timeout=PATIENCE).ok
    assert (service.bucket("in") / key).read_bytes() == b"film"
    refused = admin.post("/links/new", pipeline=pipeline, name="a/../b", megabytes="1")
    assert (refused.status_code, signed_links(refused)) == (400, [])


def test_on_s3_a_file_is_uploaded_and_played_and_an_outage_is_named(start_service, ceph, clip):
    with Proxy(ceph.url) as proxy:
        env = ceph.env | {"AWS_ENDPOINT_URL_S3": proxy.url}
        service = start_service(storage="s3", env=env, workers=1)
        source, target, admin = ceph.bucket(), ceph.bucket(), signed_in(service)
        buckets = {"InputBucket": source, "OutputBucket": target, "Role": ceph.role()}
        pipeline = admin.post("/pipelines/new", Name="S3", **buckets).url.partition("=")[2]
        key = admin.upload(pipeline, "clip.mp4", clip.read_bytes()).json()["key"]
        assert ceph.read(source, key) == clip.read_bytes()
        started = admin.post("/jobs/new", pipeline=pipeline, key=key, preset=SMALL_MP4)
        job = service.wait(job_id(started))

        path, stored = f"/jobs/{job['Id']}", job["OutputKeyPrefix"] + job["Output"]["Key"]
        page = eventually(lambda: "<video" in (reply := admin.get(path)).text and reply)
        reply = admin.get(address(job, job["Output"]["Key"]), headers={"Range": "bytes=100-"})
        assert reply.content == ceph.read(target, stored)[100:]
        assert admin.get(links(page, ".png")[0]).content.startswith(b"\x89PNG")
        assert fetch(signed_links(page)[0]).content == ceph.read(target, stored)
        ceph.write(target, job["OutputKeyPrefix"] + "other.mp4", b"someone's")
        assert admin.get(address(job, "other.mp4")).status_code == 404

        # S3 takes requests and answers none, until the page has come.
        back = threading.Event()
        proxy.fault = lambda request: not back.wait(PATIENCE)
        during = admin.get(path)
        back.set()
        assert "S3 does not answer" in during.text
        assert "<video" not in during.text
        eventually(lambda: "<video" in admin.get(path).text)
