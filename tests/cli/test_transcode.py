import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.media import decode, make_clip
from tests.support.service import eventually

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
    command = [*COMMAND, "transcode", "--out", "out", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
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

    assert transcode("My clip.mp4", "My clip.mp4", *SMALL, "--overwrite").returncode == 0
    assert decode(film).numbers == list(range(15)) * 2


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


def test_an_interruption_leaves_nothing(folder):
    # Hours of frames, so that it cannot end first.
    make_clip(folder / "long.mp4", times=[0, 1, 2, 7200], audio=None)
    command = [*COMMAND, "transcode", "long.mp4", *SMALL, "--out", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: list(folder.glob("tmp/*/scratch/*")))
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.stderr.read() == "Stopped. Nothing was written.\n"
    assert process.returncode == 130
    assert not [*folder.glob("out/*"), *folder.glob("tmp/*")]
