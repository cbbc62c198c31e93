import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from reelastic.frontends.mediaconvert.direct import local_spec
from reelastic.refusals import ApiError
from reelastic.settings import Settings
from reelastic.spec.locations import Location
from tests.support import forks
from tests.support.faults import signal_another_thread
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import file_group, job_settings, output, source
from tests.support.service import PATIENCE, eventually
from tests.support.workloads import AUDIO, THUMBNAILS, VIDEO

COMMAND = [sys.executable, "-m", "reelastic"]
SMALL = ["--preset", "generic 320x240"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    make_clip(tmp_path / "My clip.mp4", 1, rate=15)
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path


def transcode(*arguments):
    done = forks.run("transcode", "--out", "out", *arguments)
    assert "Traceback" not in done.stderr
    return done


def test_files_are_named_after_the_input_and_never_replaced_unasked(folder):
    made = transcode("My clip.mp4", *SMALL, "--preset", "300040")
    film = folder / "out/My clip-generic-320x240.mp4"
    assert made.returncode == 0, made.stderr
    assert "out/My clip-generic-320x240.mp4  (192x108, 1.0 s" in made.stdout
    assert decode(film).numbers == list(range(15))
    assert decode(folder / "out/My clip-audio-mp3-128k.mp3").level(440) > 0.2
    assert sorted(path.name for path in folder.iterdir()) == ["My clip.mp4", "out", "tmp"]
    assert not list((folder / "tmp").iterdir())

    refused = transcode("My clip.mp4", *SMALL)
    assert refused.returncode == 1
    assert "out/My clip-generic-320x240.mp4 already exists" in refused.stderr
    assert "--overwrite" in refused.stderr

    assert transcode("My clip.mp4", "My clip.mp4", *SMALL, "--join", "--overwrite").returncode == 0
    assert decode(film).numbers == list(range(15)) * 2


def test_unlike_inputs_are_joined_in_the_first_one_s_frame(folder):
    make_clip(folder / "upright.mp4", 0.4, rate=15, size=(108, 192), layout="5.1")
    done = transcode("My clip.mp4", "upright.mp4", "--join")
    assert done.returncode == 0 and "6 audio channels were mixed down to 2" in done.stderr
    last = decode(folder / "out/My clip-web.mp4").rgb(-1)
    assert last.shape == (108, 192, 3) and last[:, :60].max() < 10 < last[:, 70:120].mean()


def test_each_input_is_a_job_and_a_bad_one_stops_no_other(folder):
    make_clip(folder / "upright{0}.mov", 2, rate=10, size=(108, 192))
    make_clip(folder / "My clip.mkv", 1)
    (folder / "bad.mp4").write_text("not a film")
    good = ["My clip.mp4", "upright{0}.mov"]
    (folder / "loop.mp4").symlink_to("loop.mp4")
    done = transcode("bad.mp4", "none.mp4", "loop.mp4", *good, "My clip.mkv")
    assert "loop.mp4 cannot be read" in done.stderr
    assert done.returncode == 1
    for text in ("bad.mp4: error 4000", "none.mp4 does not exist", "would both write"):
        assert text in done.stderr
    assert done.stderr.splitlines()[-1].startswith("2 complete, 4 failed in ")
    assert decode(folder / "out/My clip-web.mp4").numbers == list(range(15))
    upright = decode(folder / "out/upright{0}-web.mp4")
    assert (upright.size, len(upright.numbers), upright.level(440) > 0.2) == ((108, 192), 20, True)

    (folder / "out/My clip-web.mp4").unlink()
    (folder / "out/upright{0}-web.mp4").write_text("kept")
    again = transcode(*good, "--skip-existing")
    assert (again.returncode, again.stderr[:25]) == (0, "1 complete, 1 skipped in ")
    assert (folder / "out/upright{0}-web.mp4").read_text() == "kept"
    assert decode(folder / "out/My clip-web.mp4").numbers == list(range(15))


def test_outputs_beside_the_inputs_are_no_inputs_and_replace_none(folder):
    (folder / "out").mkdir()
    (folder / "out/a.mp4").symlink_to("../My clip.mp4")
    (folder / "service").touch()  # so no scratch can be made there
    environ = os.environ | {"REELASTIC_SCRATCH": str(folder / "service")}
    assert forks.run("transcode", "--out", "out", "out/a.mp4", env=environ).returncode == 0
    both = ("out/a-web.mp4", "out/a.mp4")
    assert transcode(*both, "--skip-existing").stderr.splitlines()[1][:9] == "1 skipped"

    (folder / "out/a-web.mp4").unlink()
    (folder / "out/a-web.mp4").write_text("an original")
    assert "out/a-web.mp4 would replace an input" in transcode(*both, "--overwrite").stderr
    assert (folder / "out/a-web.mp4").read_text() == "an original"
    assert len(list(folder.glob("out/*"))) == 2


def test_a_clip_with_loudness_and_thumbnails_from_a_saved_preset(folder):
    make_clip(folder / "a.mp4", 6, rate=10)
    preset = {"Name": "mine", "Container": "mp4", "Video": VIDEO, "Audio": AUDIO}
    preset |= {"Thumbnails": THUMBNAILS, "Video": VIDEO | {"FrameRate": "10"}}
    (folder / "mine.json").write_text(json.dumps({"Preset": preset}), encoding="utf-16")
    options = ["--start", "0:01", "--duration", "4", "--thumbnails", "2", "--loudness", "-30"]
    done = transcode("a.mp4", "--preset", "mine.json", *options)
    assert done.returncode == 0, done.stderr
    film = decode(folder / "out/a-mine.mp4")
    assert film.numbers == list(range(10, 50))
    assert film.level(440) < decode(folder / "a.mp4").level(440) / 4
    stills = sorted(folder.glob("out/*.jpg"))
    assert [(p.name, decode(p).numbers) for p in stills] == [
        ("a-00001.jpg", [10]),
        ("a-00002.jpg", [30]),
    ]


def test_a_mediaconvert_job_runs_on_each_input(folder):
    make_clip(folder / "b.mp4", 1, rate=15)
    (folder / "job/subs").mkdir(parents=True)
    (folder / "job/subs/en.srt").write_text("1\n00:00:00,100 --> 00:00:00,900\nHello\n")
    file = {"sourceType": "SRT", "fileSourceSettings": {"sourceFile": "s3://any/subs/en.srt"}}
    given = source("other.mov", captionSelectors={"en": {"sourceSettings": file}})
    vtt = {"captionSelectorName": "en", "destinationSettings": {"destinationType": "WEBVTT"}}
    text = output("RAW", videoDescription=None, audioDescriptions=None, captionDescriptions=[vtt])
    group = file_group(output(nameModifier="-small"), text, destination="s3://theirs/films/index")
    (folder / "job/job.json").write_text(json.dumps({"Settings": job_settings([given], group)}))
    done = transcode("My clip.mp4", "b.mp4", "--job", "job/job.json")
    assert done.returncode == 0, done.stderr
    for name in ("My clip", "b"):
        assert decode(folder / f"out/films/{name}-small.mp4").size == (160, 90)
        assert "Hello" in (folder / f"out/films/{name}.vtt").read_text()


def test_a_job_keeps_its_bumpers_around_each_input(folder):
    make_clip(folder / "intro.mp4", 0.4, rate=15)
    black = {"videoGenerator": {"duration": 200}}
    inputs = [source("intro.mp4"), {"audioSelectors": {"Audio Selector 1": {}}}, black]
    (folder / "job.json").write_text(json.dumps(job_settings(inputs)))
    done = transcode("My clip.mp4", "--job", "job.json", "--start", "0.6")
    assert done.returncode == 0, done.stderr
    film = decode(folder / "out/My clip.mp4")
    assert film.numbers[:-3] == [*range(6), *range(9, 15)]
    assert film.rgb(-1).max() < 10


@pytest.mark.parametrize(
    ("own", "given", "expected", "leading"),
    [
        ("intro _ outro", "a b", "intro a b outro", "outro"),
        ("_ x _", "a b", "a x b", "b"),
        ("x y", "a b", "a b", "b"),
        ("x x", "a", "a a", "a"),
        ("x y", "a", None, None),
        ("_ _", "a", None, None),
        ("x x", "a b", None, None),
    ],
)
def test_which_of_a_job_s_inputs_are_replaced(own, given, expected, leading):
    inputs = [source(key) for key in own.split()]
    for each in inputs:
        if each["fileInput"].endswith("_"):
            del each["fileInput"]
    document = job_settings(inputs, followSource=len(inputs))
    arguments = document, [Location("in", key) for key in given.split()], "out", Settings()
    if not expected:
        with pytest.raises(ApiError, match="FileInput"):
            local_spec(*arguments)
        return
    spec = local_spec(*arguments)
    keys = [each.location.key for each in spec.inputs]
    assert (keys, keys[spec.leading_input]) == (expected.split(), leading)
    assert spec.outputs[0].names.media == "a.mp4"


def test_a_stream_with_no_preset_is_a_ladder_that_fits(folder):
    make_clip(folder / "a.mp4", 1, size=(640, 360))
    done = transcode("a.mp4", "--playlist", "hls")
    assert done.stdout.splitlines()[-1] == "out/a.m3u8", done.stderr
    sizes = re.findall(r"RESOLUTION=(\d+)x", (folder / "out/a.m3u8").read_text())
    assert max(map(int, sizes)) == 640
    assert len(set(sizes)) == len(sizes)
    assert transcode("a.mp4", "--playlist", "hls", "--skip-existing").stderr[:9] == "1 skipped"
    assert "Pass --overwrite, or" in transcode("a.mp4", "--playlist=dash", "--skip-existing").stderr


def test_probe_describes_each_file_or_its_error(folder):
    done = subprocess.run(
        [*COMMAND, "probe", "--json", __file__, "My clip.mp4"], capture_output=True, text=True
    )
    bad, good = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, bad["error"], good["duration"]) == (1, 4000, 1)
    assert (good["video"]["width"], good["video"]["frame_rate"]) == (192, 15)
    assert [track["used"] for track in good["audio"]] == [True]
    shown = forks.run("probe", "none.mp4", "My clip.mp4")
    assert (shown.returncode, "none.mp4 does not exist" in shown.stderr) == (1, True)
    assert "video: h264, 192x108, 15 fps, SDR" in shown.stdout


@pytest.mark.parametrize(
    ("playlist", "presets", "manifest"),
    [
        ("hls", ["HLS 400k", "HLS 600k"], "My clip.m3u8"),
        ("dash", ["MPEG-DASH Video 600k", "MPEG-DASH Audio 128k"], "My clip.mpd"),
    ],
)
def test_playlists(folder, playlist, presets, manifest):
    options = [word for preset in presets for word in ("--preset", preset)]
    done = transcode("My clip.mp4", "--playlist", playlist, *options)
    assert done.stdout.splitlines()[-1] == f"out/{manifest}", done.stderr
    assert (folder / "out" / manifest).read_text().count("My%20clip-") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.mp4", *SMALL], "The input none.mp4 does not exist."),
        (["My clip.mp4", "--preset", "generic 72p"], "Did you mean 'Generic 720p'"),
        (["My clip.mp4", *SMALL, "--playlist", "hls"], "such as 'HLS 2M'"),
        (["My clip.mp4", "--job", "My clip.mp4"], "My clip.mp4: This is not JSON"),
        ([__file__, *SMALL], "error 4000: "),
    ],
)
def test_mistakes_are_explained(folder, arguments, message):
    done = transcode(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert not list(folder.glob("out/*"))


def test_the_sample_transcodes_with_a_progress_bar(folder):
    subprocess.run([*COMMAND, "sample", "new/sample.mp4"], check=True)
    ours, theirs = pty.openpty()
    command = [*COMMAND, "transcode", "new/sample.mp4", *SMALL]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while text := terminal.read(4096):
                shown += text
    assert (process.returncode, b"%" in shown) == (0, True)
    decoded = decode(folder / "sample-generic-320x240.mp4")
    assert (decoded.size, round(decoded.sound_seconds)) == ((320, 180), 8)

    again = subprocess.run([*COMMAND, "sample", "My clip.mp4"], capture_output=True, text=True)
    assert (again.returncode, "already exists" in again.stderr) == (1, True)


# `reelastic`, whose media processes freeze as an encode begins, so that no job can end.
NEVER_DONE = """
import psutil, signal
from reelastic.cli.main import main
from reelastic.engine.engine import Engine

def encode(*arguments, real=Engine.encode):
    for process in psutil.Process().children():
        process.suspend()
    print("encoding", flush=True)
    return real(*arguments)

Engine.encode = encode
signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it for what runs in the background
main()
"""


@pytest.mark.parametrize(
    ("send", "number"),
    [(signal_another_thread, signal.SIGTERM), (os.kill, signal.SIGINT)],
    ids=["SIGTERM to another thread", "Ctrl-C"],
)
def test_an_interruption_leaves_nothing(folder, send, number):
    command = [sys.executable, "-c", NEVER_DONE, "transcode", "My clip.mp4", *SMALL, "--out", "out"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "encoding\n"
            eventually(lambda: list(folder.glob("tmp/*/scratch/*")))
            send(process.pid, number)
            assert process.communicate(timeout=PATIENCE) == ("", "Stopped. Nothing was written.\n")
        finally:
            process.kill()
    assert process.returncode == 130
    assert not [*folder.glob("out/*"), *folder.glob("tmp/*")]
