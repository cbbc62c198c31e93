"""Pieces on their way between machines that share no private folder."""

import tempfile

import pytest

from tests.engine.ciphers import Secret
from tests.engine.requests import CLIP, FRAMES, encode_all, video
from tests.support.jobs import Jobs
from tests.support.media import decode

MP4_MARK = b"ftyp"


def machines(tmp_path, **settings):
    shared = {"chunk_seconds": 1, "master_key": "m" * 44, **settings}
    return Jobs(tmp_path / "first", **shared), Jobs(tmp_path / "second", **shared)


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("encrypted", [False, True])
def test_through_buckets(tmp_path, clip, ceph, monkeypatch, caplog, encrypted):
    for name, value in ceph.env.items():
        monkeypatch.setenv(name, value)
    media, scratch = ceph.bucket(), ceph.bucket()
    first, second = machines(tmp_path, storage="s3", scratch=f"s3://{scratch}/work")
    first.use_pipeline(InputBucket=media, OutputBucket=media, Role=ceph.role())
    secret = Secret(first.settings, "aes-gcm")
    stored = secret.encrypt(clip.read_bytes()) if encrypted else clip.read_bytes()
    ceph.write(media, "clip.mp4", stored)
    source = CLIP | ({"Encryption": secret.fields} if encrypted else {})

    prepared = first.engine.prepare(first.spec(Input=source, Output=video(first)))
    encoded = encode_all(second, prepared)
    pieces = [ceph.read(scratch, key) for key in ceph.keys(scratch)]
    assert [MP4_MARK in piece[:16] for piece in pieces] == [not encrypted] * len(encoded)
    assert not files_under(second.settings.data / "scratch")

    job = first.finish(prepared, encoded)
    assert (job.status, "again" in caplog.text) == ("Complete", False)
    (tmp_path / "a.mp4").write_bytes(ceph.read(media, "a.mp4"))
    assert decode(tmp_path / "a.mp4").numbers == FRAMES
    second.engine.sweep(lambda ids: set())
    assert ceph.keys(scratch) == []


def test_a_common_folder_never_holds_an_encrypted_job_in_the_clear(
    tmp_path, clip, caplog, monkeypatch
):
    (private := tmp_path / "private").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    jobs, _ = machines(tmp_path, database_url="postgresql://")
    common = jobs.settings.data / "scratch"
    jobs.add(clip)
    secret = Secret(jobs.settings, "aes-ctr")
    prepared = jobs.engine.prepare(
        jobs.spec(Input=CLIP, Output=video(jobs, Encryption=secret.fields))
    )
    encoded = encode_all(jobs, prepared)
    files_under(common)[0].write_bytes(b"spoilt")
    assert jobs.finish(prepared, encoded).status == "Complete"
    assert caplog.text.count("encoding them again") == 1
    assert [MP4_MARK in path.read_bytes()[:16] for path in files_under(common)] == [False] * 4
    assert decode(secret.opened(jobs.outputs / "a.mp4", tmp_path)).numbers == FRAMES
    jobs.engine.clean(prepared.spec.id)
    assert not files_under(common) + files_under(private)
