from fractions import Fraction

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ttconv.time_code import SmpteTimeCode

from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides, MediaFacts
from reelastic.spec.sources import LocalFile
from reelastic.spec.times import Timecode, parse_timecode
from reelastic.spec.values import dumps, loads
from tests.support.media import add_video, encode_pictures, numbered_picture

NTSC, FILM = Fraction(30000, 1001), Fraction(24000, 1001)


@pytest.mark.parametrize(
    ("text", "rate", "expected"),
    [
        ("10:00:00:05", 25, Timecode(900_005, 25)),
        ("01:00:00:00", FILM, Timecode(86_400, FILM)),
        ("01:00:00:00", NTSC, Timecode(108_000, NTSC)),
        ("01:00:00;00", NTSC, Timecode(107_892, NTSC, drop_frame=True)),
        ("00;01;00;02", NTSC, Timecode(1800, NTSC, drop_frame=True)),
        ("00:01:00.04", 2 * NTSC, Timecode(3600, 2 * NTSC, drop_frame=True)),
        ("00:00:01;29", FILM, Timecode(59, NTSC, drop_frame=True)),  # film under pulldown
    ],
)
def test_parsing(text, rate, expected):
    assert parse_timecode(text, Fraction(rate)) == expected


@pytest.mark.parametrize("text", ["", "01:00:00", "01:60:00:00", "01:00:00:25", "-1:00:00:00"])
def test_what_is_no_timecode_is_refused(text):
    with pytest.raises(ValueError, match=repr(text)):
        parse_timecode(text, Fraction(25))


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 1400), st.integers(-5, 5), st.sampled_from([NTSC, 2 * NTSC]), st.booleans())
def test_frames_around_each_minute_are_labelled_as_ttconv_does(minute, frame, rate, drop_frame):
    timecode = Timecode(
        max(Timecode.at(0, minute, 0, 0, rate, drop_frame).frames + frame, 0), rate, drop_frame
    )
    assert parse_timecode(str(timecode), rate) == timecode
    assert SmpteTimeCode(*timecode.label, rate, drop_frame).to_frames() == timecode.frames


@pytest.mark.parametrize(
    ("name", "where", "text", "rate"),
    [
        ("a.mov", "file", "01:00:00;00", NTSC),
        ("a.mp4", "stream", "09:59:30:12", 25),
        ("a.mxf", "file", "00:58:00:00", FILM),
        ("a.mkv", "stream", "01:00:00;00", NTSC),
        ("a.ts", "gop", "01:00:00;00", NTSC),
        ("a.mkv", "file", "noon", 25),
    ],
)
def test_probing_finds_the_start_timecode(tmp_path, name, where, text, rate):
    with av.open(str(tmp_path / name), "w") as container:
        options = {"gop_timecode": text} if where == "gop" else {}
        codec = "libx264" if text == "noon" else "mpeg2video"
        stream = add_video(container, rate=rate, codec=codec, options=options)
        if where != "gop":
            (container if where == "file" else stream).metadata["timecode"] = text
        times = [n / Fraction(rate) for n in range(12)]
        container.mux(encode_pictures(stream, [numbered_picture(0)] * 12, times))
    facts = probe(LocalFile(tmp_path / name), InputOverrides(), Settings())
    assert facts.timecode == (None if text == "noon" else parse_timecode(text, Fraction(rate)))
    assert loads(dumps(facts), MediaFacts) == facts
