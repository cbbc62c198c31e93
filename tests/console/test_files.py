import shutil
from urllib.parse import quote

import pytest

from tests.console.visitor import fields, job_id, links, signed_in
from tests.support.presets import HLS_400K, SMALL_MP4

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
    [thumbnail] = links(admin.get(f"/jobs/{job['Id']}"), "/stills/")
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


def test_upload_and_play_on_s3(start_service, ceph, clip):
    service = start_service(storage="s3", env=ceph.env, workers=1)
    source, target, admin = ceph.bucket(), ceph.bucket(), signed_in(service)
    pipeline = service.pipeline(Role=ceph.role(), InputBucket=source, OutputBucket=target)
    key = admin.upload(pipeline, "clip.mp4", clip.read_bytes()).json()["key"]
    assert ceph.read(source, key) == clip.read_bytes()
    started = admin.post("/jobs/new", pipeline=pipeline, key=key, preset=SMALL_MP4)
    job = service.wait(job_id(started))

    page, stored = admin.get(started.url.removeprefix(service.url)), job["Output"]["Key"]
    reply = admin.get(links(page, "/files/")[0], headers={"Range": "bytes=100-"})
    assert reply.content == ceph.read(target, job["OutputKeyPrefix"] + stored)[100:]
    assert admin.get(links(page, "/stills/")[0]).content.startswith(b"\x89PNG")
    ceph.write(target, job["OutputKeyPrefix"] + "other.mp4", b"someone's")
    assert admin.get(address(job, "other.mp4")).status_code == 404
