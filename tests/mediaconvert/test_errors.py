"""Each job error and warning, brought about through the API."""

import os
from uuid import uuid4

import pytest

from tests.support.converting import Api
from tests.support.media import make_clip
from tests.support.mediaconvert import file_group, job_settings, output, source

SOUND = output(videoDescription=None, nameModifier="_a")
# A media process freezes as it is called.
STALLING = """
import os, signal
from reelastic.engine.sandbox.process import Process

def call(self, *arguments, real=Process.call):
    os.kill(self._popen.pid, signal.SIGSTOP)
    return real(self, *arguments)

Process.call = call
"""


def causes(*numbers):
    return pytest.mark.causes(*(f"mediaconvert:{number}" for number in numbers))


class Bench:
    def __init__(self, api):
        self.api, self.name = api, uuid4().hex
        self.inputs, self.outputs = api.inputs / self.name, api.outputs / self.name
        self.inputs.mkdir()

    def clip(self, name="a.mp4", seconds=0.4, **fields):
        return make_clip(self.inputs / name, seconds, **fields)

    def run(self, path, *outputs, **fields):
        group = file_group(*outputs, destination=f"s3://out/{self.name}/")
        return self.api.run(job_settings([source(f"{self.name}/{path.name}", **fields)], group))

    def fails(self, number, words, path, *outputs, **fields):
        job = self.run(path, *outputs, **fields)
        assert (job["Status"], job.get("ErrorCode")) == ("ERROR", number), job.get("ErrorMessage")
        assert words in job["ErrorMessage"]
        assert "OutputGroupDetails" not in job
        assert not self.outputs.is_dir() or not any(self.outputs.iterdir())

    def warns(self, number, words, path):
        job = self.run(path)
        assert job["Status"] == "COMPLETE", job["ErrorMessage"]
        assert number in [each["Code"] for each in job["Warnings"]], job["Messages"]
        assert words in " ".join(job["Messages"]["Warning"])


@pytest.fixture
def bench(service):
    return Bench(Api(service))


def changed(path, change):
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, (0, 0))  # a fresh file that is cut off would be watched for more to come
    return path


def with_damage(path, kind, packets):
    """Overwrites these packets of the file's video or audio."""
    import av

    with av.open(path) as container:
        places = [(p.pos, p.size) for p in container.demux(**{kind: 0}) if p.size]
    with path.open("r+b") as file:
        for position, size in places[packets]:
            file.seek(position)
            file.write(b"\x07" * size)
    return path


@causes(1010, 1404)
def test_an_input_that_is_missing_or_no_media(bench):
    path = bench.inputs / "a.mp4"
    opening = f"Unable to open input file [s3://in/{bench.name}/a.mp4]: [Failed probe/open: ["
    bench.fails(1404, opening + "Can't read input stream: [Failed to read data: HeadObject", path)
    path.write_text("No film at all. " * 100)
    bench.fails(1010, opening + "No parser found for container]]", path)
    path.with_suffix(".m3u8").write_text("#EXTM3U\n#EXTINF:2,\na.mp4\n#EXT-X-ENDLIST\n")
    bench.fails(1010, "Playlists are not read", path.with_suffix(".m3u8"))


@causes(1020, 1021)
def test_a_missing_track_fails_every_output(bench):
    bench.fails(1020, "needs video", bench.clip(video=None), SOUND, output())
    undecodable = with_damage(bench.clip(), "audio", slice(None))
    bench.fails(1021, "audio", undecodable, output(), SOUND)


@causes(1030)
def test_a_codec_with_no_decoder(bench):
    path = changed(bench.clip("a.mkv"), lambda d: d.replace(b"V_MPEG4/ISO/AVC", b"V_NOBODY/KNOWS!"))
    bench.fails(1030, "is not a supported input video codec", path)


@causes(1040, 1060)
def test_settings_that_do_not_suit_the_input(bench):
    path = bench.clip()
    selectors = {"Audio Selector 1": {"selectorType": "TRACK", "tracks": [2]}}
    bench.fails(1040, "2", path, audioSelectors=selectors)
    clips = [{"startTimecode": "00:10:00:00"}]
    bench.fails(1060, "", path, inputClippings=clips, timecodeSource="ZEROBASED")


@causes(1075, 1076)
def test_a_damaged_input_and_a_truncated_one(bench):
    bench.fails(1075, "damaged", with_damage(bench.clip(seconds=3), "video", slice(5, 70)))
    cut = changed(bench.clip("a.mkv", 3), lambda data: data[: len(data) // 2])
    bench.fails(1076, "cut off", cut)


@causes(1517)
def test_an_output_that_cannot_be_stored(bench):
    bench.outputs.write_text("a file where a folder belongs")
    bench.fails(1517, bench.name, bench.clip())


@causes(220000, 230006, 230008, 250000)
def test_warnings(bench):
    bench.warns(
        230008, "video is damaged", with_damage(bench.clip(seconds=3), "video", slice(30, 32))
    )
    bench.warns(
        230006, "audio is damaged", with_damage(bench.clip(seconds=3), "audio", slice(30, 36))
    )
    stream = changed(
        bench.clip("a.ts", 2), lambda data: data[: len(data) * 8 // 10 // 188 * 188 - 90]
    )
    bench.warns(220000, "", stream)
    bench.warns(250000, "matrix", bench.clip(colorspace=0))


@causes(1999)
def test_a_fault_of_the_server(start_service):
    service = start_service(workers=1)
    bench = Bench(Api(service))
    bench.clip()
    bench.api.update_queue(Name="Default", Status="PAUSED")
    job = bench.api.submit(job_settings(f"{bench.name}/a.mp4"))
    (service.data / "scratch").mkdir(exist_ok=True)
    (service.data / "scratch" / job).write_text("a file where the job's folder belongs")
    bench.api.update_queue(Name="Default", Status="ACTIVE")
    assert bench.api.wait(job)["ErrorCode"] == 1999


@causes(1522)
def test_a_media_process_that_stalls(start_service):
    bench = Bench(Api(start_service(prelude=STALLING, workers=1, task_stall_seconds=1)))
    bench.fails(1522, "REELASTIC_TASK_STALL_SECONDS", bench.clip())


@causes(1401, 1433, 1434)
def test_roles_on_s3(start_service, ceph, tmp_path):
    api = Api(start_service(workers=1, storage="s3", env=ceph.env))
    inputs, outputs = ceph.bucket(), ceph.bucket()
    ceph.write(inputs, "a.mp4", make_clip(tmp_path / "a.mp4", 0.4).read_bytes())
    given = source("", fileInput=f"s3://{inputs}/a.mp4")
    settings = job_settings([given], file_group(destination=f"s3://{outputs}/"))
    for role, number, words in [
        (ceph.role(deny=["s3:GetObject"]), 1401, f"Access denied to s3://{inputs}/a.mp4]]]"),
        (ceph.role(deny=["s3:PutObject"]), 1401, f"write to output file [s3://{outputs}/a.mp4]"),
        (ceph.role(trusts="another"), 1434, "trust policy"),
        (ceph.role() + "-missing", 1433, "does not exist"),
    ]:
        job = api.run(settings, Role=role)
        assert (job["ErrorCode"], words in job["ErrorMessage"]) == (number, True), job
    assert ceph.keys(outputs) == []
    assert api.run(settings, Role=ceph.role())["Status"] == "COMPLETE"
    [probed] = api.probe(InputFiles=[{"FileUrl": given["fileInput"]}])["ProbeResults"]
    assert (probed["Container"]["Format"], len(probed["Metadata"]["ETag"])) == ("mp4", 34)
    with pytest.raises(api.exceptions.BadRequestException, match="/role"):
        api.submit(settings, Role="transcoder")
