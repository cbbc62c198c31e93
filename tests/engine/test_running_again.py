"""Jobs that run again after a crash or a restored backup, and overwrites that fail."""

import errno
import itertools
import os
import shutil
from dataclasses import dataclass
from fractions import Fraction
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from reelastic.engine import receipts
from reelastic.engine.engine import Engine
from reelastic.engine.receipts import Receipt
from reelastic.spec.failures import Fault, JobWarning, WarningKind
from reelastic.spec.result import OutputResult, StoredFile
from reelastic.storage import folder, folder_source
from reelastic.storage.master_key import master_key_fingerprint
from tests.engine.requests import (
    CLIP,
    OVERWRITE,
    SOUND,
    Superseded,
    Watching,
    codes,
    playlist,
    segmented,
    video,
)
from tests.support.media import make_clip
from tests.support.proxy import Proxy

PROTECTED = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
SEALED = SOUND | {"Encryption": {"Mode": "aes-gcm"}}
OLD = [f"{name}{end}" for name in "ab" for end in (".m3u8", "00000.ts", "00001.ts")] + ["all.m3u8"]


class Folders:
    def __init__(self, jobs):
        self.jobs = jobs

    def write(self, key, content):
        (self.jobs.outputs / key).write_bytes(content)

    def remove_input(self):
        (self.jobs.inputs / "clip.mp4").unlink()

    def state(self):
        """Bytes and identity of each file, and whatever lies beside the buckets."""
        files = {key: self.jobs.outputs / key for key in self.jobs.files()}
        assert not list(self.jobs.outputs.parent.glob(".reelastic~old*"))
        return {key: (path.read_bytes(), path.stat().st_mtime_ns) for key, path in files.items()}


@dataclass
class S3:
    server: object
    proxy: Proxy
    inputs: str
    outputs: str

    def write(self, key, content):
        self.server.write(self.outputs, key, content)

    def remove_input(self):
        self.server.client("s3").delete_object(Bucket=self.inputs, Key="clip.mp4")

    def state(self):
        assert self.server.open_uploads(self.outputs) == []
        listed = self.server.client("s3").list_objects_v2(Bucket=self.outputs).get("Contents", [])
        return {
            o["Key"]: (self.server.read(self.outputs, o["Key"]), o["LastModified"]) for o in listed
        }


@pytest.fixture
def s3(jobs, clip, ceph, reach):
    with Proxy(ceph.url) as proxy:
        reach(proxy)
        made = S3(ceph, proxy, ceph.bucket(), ceph.bucket())
        ceph.write(made.inputs, "clip.mp4", clip.read_bytes())
        jobs.settings = replace(jobs.settings, storage="s3", assume_role=False, retry_seconds=0)
        jobs.engine = Engine(jobs.settings, jobs.pool)
        jobs.use_pipeline(InputBucket=made.inputs, OutputBucket=made.outputs)
        yield made


@pytest.fixture(params=["folders", "no attributes", "s3"])
def place(request, jobs, monkeypatch):
    def unsupported(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "")

    if request.param == "no attributes":
        monkeypatch.setattr(os, "setxattr", unsupported)
    return request.getfixturevalue("s3") if request.param == "s3" else Folders(jobs)


def encode(jobs, spec):
    prepared, encoded = jobs.engine.prepare(spec), []
    while not prepared.is_hopeless(encoded) and len(encoded) < len(prepared.weights):
        encoded.append(jobs.engine.encode(prepared, len(encoded)))
    return prepared, encoded


def run(jobs, spec, reservations=None):
    """As the service does, from a database that knows only `reservations`."""
    result = jobs.engine.finish(*encode(jobs, spec), reservations or Watching())
    jobs.engine.clean(spec.id)
    return result


def stream(jobs, *more, protection=None, **fields):
    listing = playlist("a", "b", **{"HlsContentProtection": protection} if protection else {})
    outputs = [segmented(jobs, "a"), segmented(jobs, "b"), *more]
    return jobs.spec(Input=CLIP, Outputs=outputs, Playlists=[listing], **fields)


def crashing(at):
    """Ends the run before that batch of writes."""
    batches = itertools.count()

    def fence():
        if next(batches) == at:
            raise Superseded

    return Watching(fence)


def test_a_finished_job_changes_nothing_and_reports_the_same(jobs, place):
    spec, known = stream(jobs, SEALED, protection=PROTECTED, UserMetadata=OVERWRITE), Watching()
    stages = encode(jobs, spec)
    first = jobs.engine.finish(*stages, known)
    before = place.state()
    assert (first.failures, len(first.keys)) == ([], 2)

    assert jobs.engine.prepare(spec).result.keys == first.keys
    assert run(jobs, spec) == first  # from a backup made before it started
    place.remove_input()
    assert run(jobs, spec) == first
    assert jobs.engine.finish(*stages, known) == first  # from one made while it published
    assert place.state() == before


def test_a_job_that_had_failed_in_part_keeps_what_had_completed(jobs):
    place, spec, known = Folders(jobs), stream(jobs, protection=PROTECTED), Watching()
    place.write("b00001.ts", b"theirs")
    stages = encode(jobs, spec)
    first = jobs.engine.finish(*stages, known)
    before = place.state()
    jobs.engine.clean(spec.id)
    (jobs.inputs / "clip.mp4").rename(jobs.inputs / "away")
    assert codes(jobs.finish(*stages, known)) == [None, 3000, 1001]
    assert place.state() == before

    (jobs.inputs / "away").rename(jobs.inputs / "clip.mp4")
    (jobs.outputs / "b00001.ts").unlink()
    again = run(jobs, spec)
    assert (again.failures, again.keys) == ([], first.keys)
    assert {key: each for key, each in before.items() if key[0] == "a"}.items() <= (
        place.state().items()
    )


def test_a_job_that_runs_again_spares_the_files_of_a_later_one(jobs, place):
    early, late = (jobs.spec(Input=CLIP, Output=SEALED, UserMetadata=OVERWRITE) for _ in "12")
    run(jobs, early)
    result, before = run(jobs, late), place.state()
    [failure] = run(jobs, early).failures
    assert failure.kind == Fault.EXISTS
    assert "a later job has replaced it" in failure.message
    assert run(jobs, late) == result
    assert place.state() == before


def test_files_without_a_receipt_are_spared_too(jobs):
    spec, place = stream(jobs, protection=PROTECTED), Folders(jobs)
    run(jobs, spec)
    for key in jobs.files():
        if key.endswith(".m3u8"):  # as an earlier release wrote them
            os.removexattr(jobs.outputs / key, "user.reelastic.receipt")
    before = place.state()
    assert codes(jobs.shown(spec, run(jobs, spec))) == [3002, 3002, 1001]
    assert place.state() == before


def test_a_resumed_job_that_fails_removes_what_it_had_not_finished(jobs):
    spec, reservations = jobs.spec(Input=CLIP, Output=segmented(jobs)), crashing(1)
    with pytest.raises(Superseded):
        run(jobs, spec, reservations)
    (jobs.outputs / "a00002.ts").unlink()  # the crash came before it
    assert jobs.files()
    Folders(jobs).remove_input()
    assert [each.kind for each in run(jobs, spec, reservations).failures] == [Fault.NOT_FOUND]
    assert jobs.files() == []


@pytest.mark.parametrize(
    "since", ["a.m3u8", "all.m3u8", "a.m3u8 b.m3u8 all.m3u8", "a later job", "another master key"]
)
def test_a_database_that_went_back_to_its_publishing_costs_a_job_no_file(jobs, since):
    place, known = Folders(jobs), Watching()
    with_old_stream(place)
    spec = replace(stream(jobs, UserMetadata=OVERWRITE), atomic=True)
    run(jobs, spec, known)
    if since == "a later job":
        run(jobs, jobs.spec(Input=CLIP, Output=SOUND | {"Key": "a.m3u8"}, UserMetadata=OVERWRITE))
    elif since == "another master key":
        os.setxattr(jobs.outputs / "a.m3u8", "user.reelastic.receipt", b"unreadable")
    else:
        for key in since.split():
            (jobs.outputs / key).rename(jobs.outputs / f"moved-{key}")
    place.remove_input()
    before = place.state()
    failures = run(jobs, spec, known).failures
    assert failures
    assert place.state() == before
    assert "so they stay: " in failures[0].cause


def test_finished_files_whose_names_need_the_plan_stay(jobs):
    spec, known = jobs.spec(Input=CLIP, Output=segmented(jobs)), Watching()
    run(jobs, spec, known)
    before = Folders(jobs).state()
    Folders(jobs).remove_input()
    names = replace(spec.outputs[0].names, playlist="{width}.m3u8")
    assert run(
        jobs, replace(spec, outputs=(replace(spec.outputs[0], names=names),)), known
    ).failures
    assert Folders(jobs).state() == before


def test_a_crash_between_the_parts_of_an_s3_overwrite_is_undone(jobs, s3):
    def fence():
        if not s3.server.read(s3.outputs, "a.mp3").startswith(b"old"):
            raise Superseded

    s3.server.client("s3").put_bucket_versioning(
        Bucket=s3.outputs, VersioningConfiguration={"Status": "Enabled"}
    )
    s3.write("a.mp3", b"old")
    before, known = with_old_stream(s3), Watching(fence)
    spec = replace(stream(jobs, SOUND, UserMetadata=OVERWRITE), atomic=True)
    with pytest.raises(Superseded):
        run(jobs, spec, known)
    s3.remove_input()
    known.fence = lambda: None
    assert run(jobs, spec, known).failures
    assert s3.state() == before


def with_old_stream(place):
    for key in OLD:
        place.write(key, f"old {key}".encode())
    return place.state()


@pytest.mark.parametrize("links", [True, False], ids=["links", "no links"])
@pytest.mark.parametrize("failing", ["b00002.ts", "b00001.ts", "b.m3u8", "all.m3u8"])
def test_a_failed_overwrite_leaves_a_folders_stream_as_it_was(jobs, monkeypatch, failing, links):
    def place_until_full(source, target, *arguments, **options):
        if target.name == failing:
            raise OSError(errno.ENOSPC, "")
        real(source, target, *arguments, **options)

    def cannot_link(*_, **__):
        raise OSError(errno.EPERM, "")

    real, place = folder.place, Folders(jobs)
    before = with_old_stream(place)
    monkeypatch.setattr(folder, "place", place_until_full)
    if not links:
        master_key_fingerprint(jobs.settings)  # making the key takes a link
        monkeypatch.setattr(os, "link", cannot_link)
    spec = stream(jobs, SOUND, UserMetadata=OVERWRITE)
    job = jobs.shown(spec, run(jobs, spec))
    assert codes(job) == [3000, 3000, None, 1001]
    assert "The disk is full" in job.outputs[0].status_detail
    (jobs.outputs / "a.mp3").unlink()
    assert place.state() == before


@pytest.mark.parametrize("atomic", [False, True])
def test_a_crash_at_any_point_of_an_overwrite_ends_all_old_or_all_new(jobs, atomic):
    place = Folders(jobs)
    before = with_old_stream(place)
    spec = replace(stream(jobs, UserMetadata=OVERWRITE), atomic=atomic)
    prepared, encoded = encode(jobs, spec)
    place.remove_input()
    lost = jobs.engine.prepare(spec)
    prepared = replace(prepared, versions={})
    for at in itertools.count():
        reservations = crashing(at)
        with pytest.raises(Superseded):
            jobs.engine.finish(prepared, encoded, reservations)
        reservations.fence = lambda: None
        if not jobs.engine.finish(lost, [], reservations).failures:
            break
        assert place.state() == before
    assert at > 8
    assert not any(content.startswith(b"old") for content, _ in place.state().values())


def test_a_full_s3_bucket_fails_an_overwrite_before_anything_changes(jobs, s3):
    before = with_old_stream(s3)
    s3.proxy.fault = lambda r: (
        r.command == "PUT" and "/b00001.ts" in r.path and (403, "QuotaExceeded")
    )
    spec = stream(jobs, UserMetadata=OVERWRITE)
    assert codes(jobs.shown(spec, run(jobs, spec))) == [3000, 3000, 1001]
    assert s3.state() == before


@pytest.mark.parametrize("versions", [False, True])
def test_an_s3_overwrite_that_fails_late_is_undone_or_names_what_changed(jobs, s3, versions):
    if versions:
        s3.server.client("s3").put_bucket_versioning(
            Bucket=s3.outputs, VersioningConfiguration={"Status": "Enabled"}
        )
    before = with_old_stream(s3)
    s3.proxy.fault = lambda r: r.command == "POST" and "/b.m3u8?uploadId" in r.path and 503
    result = run(jobs, stream(jobs, UserMetadata=OVERWRITE))
    changed = [key for key, each in s3.state().items() if each != before.get(key)]
    assert len(result.failures) == 3
    assert ("a00002.ts" in changed) == ("a.m3u8" in changed) == (not versions)
    said = " ".join(failure.cause for failure in result.failures)
    assert [key for key in sorted({*OLD, *changed}) if key in said] == changed


def test_an_atomic_job_publishes_all_or_nothing(jobs, place):
    place.write("a.mp3", b"old")
    before = place.state()
    spec = replace(stream(jobs, SOUND, UserMetadata=OVERWRITE), atomic=True)
    unusable = replace(spec.manifests[0], name="x" * 1100)
    result = run(jobs, replace(spec, manifests=(unusable,)))
    assert (len(result.failures), result.files) == (4, ())
    assert place.state() == before
    assert run(jobs, spec).failures == []
    assert len(place.state()) == 10


def test_an_input_is_kept_under_any_name_of_its_bucket(jobs):
    before = (jobs.inputs / "clip.mp4").read_bytes()
    jobs.outputs.rmdir()
    jobs.outputs.symlink_to(jobs.inputs)
    spec = jobs.spec(Input=CLIP, Output=SOUND | {"Key": "clip.mp4"}, UserMetadata=OVERWRITE)
    [failure] = run(jobs, replace(spec, keep_inputs=True)).failures
    assert "would replace" in failure.message
    assert (jobs.inputs / "clip.mp4").read_bytes() == before


def test_an_atomic_job_encodes_nothing_more_after_a_failure(jobs):
    spec = replace(jobs.spec(Input=CLIP, Outputs=[video(jobs), SOUND]), atomic=True)
    prepared = jobs.engine.prepare(spec)
    task = jobs.engine.encode(prepared, 0)
    name = next(iter(task.result.pieces))
    failure = jobs.engine.prepare(jobs.spec(Input={"Key": "none"}, Output=SOUND)).failures[0]
    failed = [replace(task, result=replace(task.result, failures={name: failure}))]
    assert prepared.is_hopeless(failed)
    assert (codes(jobs.finish(prepared, failed)), jobs.files()) == ([3001, 3001], [])

    (jobs.outputs / "a.mp3").write_text("theirs")
    prepared = jobs.engine.prepare(spec)
    assert prepared.weights == []
    assert codes(jobs.finish(prepared, [])) == [3002, 3002]


@pytest.mark.parametrize("readable", [True, False])
def test_an_input_that_grows_after_the_last_read_is_3000(jobs, readable):
    if not readable:  # as an MP4 is until its end has arrived
        jobs.add(bytes(1000), "clip.mp4")
    stages = encode(jobs, jobs.spec(Input=CLIP, Output=SOUND))
    with (jobs.inputs / "clip.mp4").open("ab") as file:
        file.write(b"more")
    assert (codes(jobs.finish(*stages)), jobs.files()) == ([3000], [])


@pytest.mark.parametrize("cut", [0, 100], ids=["between packets", "inside a packet"])
def test_an_input_that_is_closed_between_appends_is_3000(jobs, monkeypatch, cut):
    path = make_clip(jobs.inputs / "a.ts", 1, size=(48, 32))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 376 * 188 + cut])
    stages = encode(jobs, jobs.spec(Input={"Key": "a.ts"}, Output=SOUND))
    # The file is fresh however long that took, and the rest arrives while it is watched.
    clock = SimpleNamespace(
        time=lambda: path.stat().st_mtime,
        monotonic=lambda: 0,
        sleep=lambda _: path.write_bytes(whole),
    )
    monkeypatch.setattr(folder_source, "time", clock)
    assert (codes(jobs.finish(*stages)), jobs.files()) == ([3000], [])


def stored(key, time=None):
    return StoredFile("out", key, "video/MP2T", "media", 0, time=time)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.builds(stored, st.text("019a٣/", max_size=14), st.none() | st.fractions())))
def test_any_list_of_files_survives_its_short_form(files):
    assert list(receipts._files(receipts._runs(files))) == files


def test_a_days_segments_and_many_warnings_fit_in_a_receipt(jobs):
    job = jobs.engine._job(jobs.spec(Input=CLIP, Output=SOUND))
    files = [stored(f"2027/v720p_{n:05}.m4s") for n in range(14_400)]
    files += [stored(f"t-{n}.png", Fraction(n, 3)) for n in range(2000)]
    warnings = tuple(JobWarning(WarningKind.OTHER, os.urandom(50).hex()) for _ in range(100))
    whole = Receipt(output=OutputResult(key="a", warnings=warnings), files=tuple(files))
    short = receipts.unseal(job, receipts.seal(job, whole))
    assert short.files == whole.files
    assert short.output.warnings[0] == warnings[0]
    assert "more warnings" in short.output.warnings[-1].text


def stream_of_other_bytes(jobs, gone, ended=True):
    """As if a machine that encodes otherwise had published it, and these files were missing."""
    spec, known = stream(jobs, protection=PROTECTED), Watching()
    stages = encode(jobs, spec)
    jobs.engine.finish(*stages, known)
    if ended:
        jobs.engine.clean(spec.id)
    for key in gone.split():
        (jobs.outputs / key).unlink()
    good = (jobs.outputs / "a00001.ts").read_bytes()
    Folders(jobs).write("a00001.ts", b"as another machine encoded it")
    return stages, known, good


@pytest.mark.parametrize(
    ("backup", "gone", "expected"),
    [
        ("before", "all.m3u8", [None, None, 3002]),
        ("publishing", "all.m3u8", [None, None, 3002]),
        ("publishing", "all.m3u8 a.m3u8", [3002, None, 1001]),
    ],
)
def test_a_stream_whose_playlists_were_deleted_is_not_written_again(jobs, backup, gone, expected):
    stages, known, _ = stream_of_other_bytes(jobs, gone)
    before = Folders(jobs).state()
    job = jobs.finish(*stages, known if backup == "publishing" else Watching())
    assert (codes(job), Folders(jobs).state()) == (expected, before)


def test_nothing_is_written_again_for_a_manifest_whose_name_is_taken(jobs):
    stages, known, _ = stream_of_other_bytes(jobs, "all.m3u8", ended=False)
    Folders(jobs).write("all.m3u8", b"theirs")
    before = Folders(jobs).state()
    assert (codes(jobs.finish(*stages, known)), Folders(jobs).state()) == (
        [None, None, 3002],
        before,
    )


@pytest.mark.parametrize("machine", ["the same", "with its own folder", "by S3"])
def test_a_stream_that_a_crash_left_without_its_manifest_is_completed(request, jobs, machine):
    if machine == "with its own folder":
        jobs.settings = replace(jobs.settings, database_url="postgresql://unused")
    elif machine == "by S3":
        ceph = request.getfixturevalue("ceph")
        request.getfixturevalue("reach")(ceph)
        jobs.settings = replace(jobs.settings, scratch=f"s3://{ceph.bucket()}")
    jobs.engine = Engine(jobs.settings, jobs.pool)
    stages, known, good = stream_of_other_bytes(jobs, "all.m3u8", ended=False)
    if machine != "the same":
        shutil.rmtree(jobs.engine.scratch.folder(stages[0].spec))
    assert codes(jobs.finish(*stages, known)) == [None, None, None]
    jobs.engine.clean(stages[0].spec.id)
    assert (jobs.outputs / "a00001.ts").read_bytes() == good
