"""`reelastic watch`, against a service whose jobs stay in their queue."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from uuid import uuid4

import psutil
import pytest

from reelastic.db import jobs
from reelastic.db.database import DatabaseBusy
from reelastic.db.tables import job_inputs
from reelastic.frontends.mediaconvert.watching import WatchTemplate
from reelastic.service.arrivals import open_arrivals
from reelastic.service.watching import Watcher
from reelastic.spec.scope import Area
from tests.support.converting import Api, sdk_form
from tests.support.faults import signal_another_thread, suspended
from tests.support.forks import Fork
from tests.support.installation import context, empty_settings  # noqa: F401
from tests.support.mediaconvert import file_group, job_settings
from tests.support.service import PATIENCE, ROLE, Service, eventually

# Scans are frequent where changes go unnoticed, and otherwise cannot stand in for the notices.
SCANS = """
from reelastic.service import watching
watching._SCAN_SECONDS, watching._SCAN_SECONDS_IF_NOTIFIED = 0.2, 3600
"""


def template(destination="s3://out/"):
    return job_settings(
        [{"audioSelectors": {"Audio Selector 1": {}}}], file_group(destination=destination)
    )


@contextmanager
def watching(service, *arguments, prelude=""):
    """Gives its process, and a function that reads its log."""
    log = service.folder / f"{uuid4().hex}.log"
    log.touch()
    process = Fork(
        ["watch", *arguments], stdout=log, stderr=log, env=service.environ, prelude=prelude
    )
    try:
        eventually(lambda: "Reelastic is watching" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process, log.read_text
    finally:
        process.kill()
        process.wait()


def run(service, *arguments):
    return service.attempt("watch", *arguments)


def submitted(api, bucket):
    """Each job's input and destination."""
    found = []
    for page in api.get_paginator("list_jobs").paginate():
        for settings in (job["Settings"] for job in page["Jobs"]):
            address = settings["Inputs"][0]["FileInput"]
            group = settings["OutputGroups"][0]["OutputGroupSettings"]["FileGroupSettings"]
            if address.startswith(f"s3://{bucket}/"):
                found.append((address.removeprefix(f"s3://{bucket}/"), group["Destination"]))
    return sorted(found)


def inputs(api, bucket):
    return [key for key, _ in submitted(api, bucket)]


def put(path, body=b"video"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("watch"), workers=0)
    try:
        api = Api(service.start())
        service.bucket("out")
        for name, destination in (("mp4", "s3://out/"), ("beside", "s3://mixed/done/$d$/web")):
            api.create_job_template(Name=name, Settings=sdk_form(template(destination)))
        yield api
    finally:
        service.close()


@pytest.mark.parametrize("bucket", ["noticed", "scanned"])
def test_each_file_gets_one_job_once_it_is_whole_with_two_watchers_and_a_kill(
    api, tmp_path, bucket
):
    folder = api.service.bucket(bucket) / "new"
    arguments = (f"{bucket}/new", "--template", "mp4", "--settle", "0.3")
    arguments += ("--destination", f"out/{bucket}")
    misnamed = folder / os.fsdecode(b"\xff.mp4")
    early = [f"new/{number:02}.mp4" for number in range(30)]
    for key in early:
        put(folder.parent / key)
    for name in (".hidden.mp4", ".sync/a.mp4", "a.mp4.part", "../new-2/a.mp4", "../a.mp4"):
        put(folder / name)
    put(folder / "empty.mp4", b"")
    put(tmp_path / "moved/deep/a.mp4")
    (folder / "link.mp4").symlink_to(folder / "00.mp4")

    with (
        (folder / "slow.mp4").open("wb", buffering=0) as slow,
        watching(api.service, *arguments, prelude=SCANS) as (first, _),
        watching(api.service, *arguments, prelude=SCANS) as (second, log),
    ):
        slow.write(b"half")
        eventually(lambda: inputs(api, bucket), interval=0)
        first.kill()
        eventually(lambda: set(inputs(api, bucket)) >= set(early))
        if bucket == "scanned":  # a name that is not UTF-8 ends the notices
            eventually(lambda: put(misnamed) or "Changes go unnoticed" in log())
        (tmp_path / "moved").rename(folder / "moved")
        eventually(lambda: "new/moved/deep/a.mp4" in inputs(api, bucket))
        assert "new/slow.mp4" not in inputs(api, bucket)
        slow.close()
        (folder / "01.mp4").chmod(0o600)
        before = (folder / "00.mp4").stat()
        with suspended([psutil.Process(second.pid)]):  # or these might be two versions
            put(folder / "00.mp4", b"other")
            os.utime(folder / "00.mp4", ns=(before.st_atime_ns, before.st_mtime_ns))
        wanted = sorted([*early, "new/00.mp4", "new/slow.mp4", "new/moved/deep/a.mp4"])
        eventually(lambda: len(inputs(api, bucket)) >= len(wanted))
        signal_another_thread(second.pid, signal.SIGTERM)
        assert second.wait(PATIENCE) == 0
        assert ("Changes go unnoticed" in log()) == (bucket == "scanned")

    put(misnamed)
    put(folder / "$fn$ é.mov")
    again = run(api.service, *arguments, "--once")
    assert again.returncode == 1 and "not UTF-8" in again.stderr
    assert inputs(api, bucket) == sorted([*wanted, "new/$fn$ é.mov"])
    destinations = dict(submitted(api, bucket))
    assert destinations["new/$fn$ é.mov"] == f"s3://out/{bucket}/$$fn$$ é.mov/"
    assert destinations["new/moved/deep/a.mp4"] == f"s3://out/{bucket}/moved/deep/a.mp4/"


def test_outputs_start_no_job(api):
    folder = api.service.bucket("mixed")
    for key in ("a.mp4", "done/20270101/a.mp4", "notes.txt"):
        put(folder / key)
    once = ("mixed", "--once", "--settle", "0", "--include", "*.MP4", "--template")
    assert run(api.service, *once, "beside").returncode == 0
    assert submitted(api, "mixed") == [("a.mp4", "s3://mixed/done/$d$/a.mp4/web")]

    (folder.parent / "alias").symlink_to(folder)
    refused = run(api.service, *once, "mp4", "--destination", "alias")
    assert refused.returncode == 1 and "a folder of their own" in refused.stderr

    put(folder / "elsewhere/a.mp4")
    job_id = api.list_jobs()["Jobs"][0]["Id"]
    os.setxattr(folder / "elsewhere/a.mp4", "user.reelastic.writer", job_id.encode())
    assert run(api.service, *once, "beside").returncode == 0
    assert inputs(api, "mixed") == ["a.mp4"]


def test_a_template_in_a_file_is_checked_at_the_start_and_old_files_can_be_skipped(api, tmp_path):
    folder, file = api.service.bucket("old"), tmp_path / "web.json"
    put(folder / "old.mp4")
    arguments = ("old", "--template", file, "--destination", "out/web", "--settle", "0")
    file.write_text(json.dumps({"Name": "web", "Queue": "none", "Settings": sdk_form(template())}))
    assert "queue could not be found" in run(api.service, *arguments).stderr
    file.write_text('{"JobTemplate": "web"}')
    assert run(api.service, *arguments).stderr.startswith(f"Error: {file}: /JobTemplate: ")
    exported = {"JobTemplate": {"Name": "web", "Settings": sdk_form(template("s3://x/mp4/"))}}
    file.write_text(json.dumps(exported), encoding="utf-16")
    assert "no bucket typo" in run(api.service, *arguments, "--destination", "typo").stderr
    assert run(api.service, *arguments, "--skip-existing").stdout == "Files noted as done: 1\n"
    put(folder / "new.mp4")
    assert run(api.service, *arguments, "--once").returncode == 0
    assert submitted(api, "old") == [("new.mp4", "s3://out/web/new.mp4/mp4/")]


def test_racing_watchers_and_a_failed_commit_leave_one_job_each(context, monkeypatch):  # noqa: F811
    source, names = Area("in"), [f"{number}.mp4" for number in range(12)]
    for name in names:
        put(context.settings.data / "buckets/in" / name)

    def watcher():
        job = WatchTemplate({"role": ROLE, "settings": template()}, source, None)
        return Watcher(context, "w", open_arrivals(context.settings, source, None), job, (), 0)

    def fail(*_):
        raise DatabaseBusy("busy")

    unlucky = watcher()
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "enqueue", fail)
        unlucky.run_once(threading.Event())
    assert len(unlucky.failed) == len(names)
    racers = (unlucky, watcher(), watcher())
    threads = [threading.Thread(target=each.run_once, args=[threading.Event()]) for each in racers]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    with context.database.reading() as connection:
        addresses = [row.addresses for row in connection.execute(job_inputs.select())]
    assert sorted(each.rpartition("/")[2] for each in addresses) == sorted(names)
    assert not any(each.failed for each in racers)


def test_black_video_before_the_file_stays(context):  # noqa: F811
    given = template()
    given["inputs"] = [{"videoGenerator": {"duration": 1000}}, {"fileInput": "s3://in/old.mp4"}]
    WatchTemplate({"role": ROLE, "settings": given}, Area("in"), None).submit(context, "new.mp4")
    with context.database.reading() as connection:
        [row] = connection.execute(job_inputs.select())
    assert row.addresses.split() == ["videoGenerator", "s3://in/new.mp4"]


def test_two_watched_folders_never_share_a_folder_of_outputs(context):  # noqa: F811
    def failed(folder, content):
        source = Area("in", f"{folder}/")
        for name in ("same.mp4", f"{folder}.mp4"):
            put(context.settings.data / "buckets/in" / folder / name, content)
        job = WatchTemplate({"role": ROLE, "settings": template()}, source, None)
        watcher = Watcher(context, "w", open_arrivals(context.settings, source, None), job, (), 0)
        watcher.run_once(threading.Event())
        return watcher.failed

    assert failed("one", b"first") == {}
    for content in (b"first", b"second"):
        [(key, why)] = failed("two", content).items()
        assert (key, "out/same.mp4/ is for" in why) == ("two/same.mp4", True)
    assert failed("one", b"second") == {}


def test_a_prefix_on_s3(start_service, ceph):
    api = Api(start_service(workers=0, storage="s3", env=ceph.env))
    api.create_job_template(Name="mp4", Settings=sdk_form(template()))
    bucket = ceph.bucket()
    arguments = (f"s3://{bucket}/in/", "--template", "mp4", "--destination", f"{bucket}/in/done")
    arguments += ("--role", ceph.role())
    for key in ("in/a +b.mp4", "in/b.mp4", "in/done/a.mp4", "in-2/a.mp4"):
        ceph.write(bucket, key, b"video")
    ceph.write(bucket, "in/folder/", b"")
    ceph.client("s3").create_multipart_upload(Bucket=bucket, Key="in/unfinished.mp4")
    assert run(api.service, *arguments, "--once").returncode == 0
    assert inputs(api, bucket) == ["in/a +b.mp4", "in/b.mp4"]
    ceph.write(bucket, "in/b.mp4", b"other")
    with watching(api.service, *arguments):
        eventually(lambda: len(inputs(api, bucket)) > 2)
    assert inputs(api, bucket) == ["in/a +b.mp4", "in/b.mp4", "in/b.mp4"]
