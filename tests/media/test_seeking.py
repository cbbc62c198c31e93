"""A clip or a chunk starts with a seek, which must find what reading through would."""

import re
from fractions import Fraction
from itertools import dropwhile, islice

import av
import numpy as np
import pytest

from reelastic.media.demux import Damage
from reelastic.media.probe import probe
from reelastic.media.video.decoding import decode_video
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.sources import LocalFile
from tests.support.media import add_video, encode_pictures, make_clip, mux, numbered_picture

INDEX_SEGMENT = bytes.fromhex("060e2b34025301010d01020101100100")
FILLER = bytes.fromhex("060e2b34010101020301021001000000")


def facts_of(path):
    return probe(LocalFile(path), InputOverrides(), Settings())


def assert_seeks_agree(path):
    facts = facts_of(path)

    def pictures(start):
        found = decode_video(LocalFile(path), facts, start, 2, Damage())
        return ((each.time, each.frame.to_ndarray().tobytes()) for each in found)

    through = dict(pictures(Fraction(0)))
    for start in (facts.duration * tenths / 10 for tenths in (3, 5, 7)):
        sought = list(islice(dropwhile(lambda each, at=start: each[0] < at, pictures(start)), 10))
        assert [picture == through[time] for time, picture in sought] == [True] * 10


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"x264-params": "bframes=3:b-adapt=0:open-gop=1"}),
        ("a.mkv", "libx264", {"x264-params": "intra-refresh=1"}),
        ("a.ts", "mpeg2video", {"bf": "2"}),
        ("a.mxf", "mpeg2video", {"bf": "2"}),
        ("a.avi", "mpeg4", {"bf": "2"}),
    ],
)
def test_seeks_find_the_same_pictures(tmp_path, name, codec, options):
    clip = make_clip(tmp_path / name, 4, size=(96, 64), video=codec, audio=None, options=options)

    assert facts_of(clip).seekable
    assert_seeks_agree(clip)


def mxf_without_index(path, frames):
    """Its first second has noise, so that bytes are no measure of time."""
    noise = np.random.default_rng(1).integers(0, 256, (25, 64, 96), np.uint8)
    with av.open(str(path), "w") as container:
        video = add_video(container, (96, 64), codec="mpeg2video", options={"qmax": "2"})
        images = [*noise, *(numbered_picture(n, (96, 64)) for n in range(frames - len(noise)))]
        mux(container, encode_pictures(video, images, [Fraction(n, 25) for n in range(frames)]))
    path.write_bytes(path.read_bytes().replace(INDEX_SEGMENT, FILLER))
    return path


def test_an_mxf_without_an_index_is_read_through(tmp_path):
    assert_seeks_agree(mxf_without_index(tmp_path / "a.mxf", 100))


def test_a_long_mxf_without_an_index_has_its_true_length(tmp_path, monkeypatch):
    monkeypatch.setattr("reelastic.media.probing.scan._HEAD_PACKETS", 50)
    facts = facts_of(mxf_without_index(tmp_path / "a.mxf", 150))

    assert (facts.duration, facts.warnings) == (6, ())


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_video_from_an_old_x264_is_decoded_alike_after_a_seek(tmp_path, name):
    """With an old build's number, FFmpeg predicts lossless blocks as that build did."""
    with av.open("testsrc2=s=96x64:d=2", format="lavfi") as pattern:
        images = list(pattern.decode(video=0))
    with av.open(str(tmp_path / name), "w") as container:
        video = add_video(container, (96, 64), options={"preset": "medium", "crf": "0", "g": "10"})
        mux(container, encode_pictures(video, images, [Fraction(n, 25) for n in range(50)]))
    data, count = re.subn(rb"core \d{3}", b"core 142", (tmp_path / name).read_bytes())
    (tmp_path / name).write_bytes(data)

    assert count == 1
    assert_seeks_agree(tmp_path / name)
