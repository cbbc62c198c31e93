import re
from fractions import Fraction

import av
import pytest

from reelastic.captions.read.cc_data import read_cc_data
from reelastic.media.captions.extract import find_captions
from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.sources import LocalFile
from tests.captions.clips import RATE, broadcast_clip, cc_data, subtitled_clip
from tests.captions.readback import entries, near
from tests.support.media import add_video, encode_pictures, mux, numbered_picture

FILM = [(1, 1.5, "One é"), (1.5, 2.5, "Two\nrows")]


def find(path):
    source = LocalFile(path)
    return find_captions(source, probe(source, InputOverrides(), Settings()), Fraction(100))


def closed_captions(path):
    return entries(read_cc_data(find(path).cc_data))


@pytest.mark.parametrize(
    ("name", "codec", "start"),
    [
        ("a.mp4", "libx264", 0),
        ("a.ts", "libx264", 31),
        ("a.mkv", "libx265", 0),
        ("a.ts", "mpeg2video", 5),
        ("a.mpg", "mpeg2video", 0),
        ("a.avi", "libx264", 0),
    ],
)
def test_captions_in_reordered_pictures_are_timed_from_the_start(tmp_path, name, codec, start):
    clip = broadcast_clip(tmp_path / name, cc_data(FILM, 3), codec, start)
    guessed = name.endswith(".avi")  # it has no presentation times
    assert closed_captions(clip) == near(FILM, 0.034 if guessed else 0.002)


def test_a_source_with_cea708_alone(tmp_path):
    clip = broadcast_clip(tmp_path / "a.mp4", [data[6:] for data in cc_data(FILM, 3)])
    assert closed_captions(clip) == FILM


def test_a_source_with_captions_in_the_second_field_alone(tmp_path):
    clip = broadcast_clip(tmp_path / "a.mp4", [b"\xfd" + data[1:3] for data in cc_data(FILM, 3)])
    assert closed_captions(clip) == FILM


def test_captions_follow_a_recording_whose_clock_restarts(tmp_path):
    part = broadcast_clip(tmp_path / "part.ts", cc_data(FILM, 3), start=10).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    again = [(start + 3, end + 3, text) for start, end, text in FILM]
    assert closed_captions(tmp_path / "joined.ts") == near(FILM + again, 0.04)


def test_mov_text_keeps_its_text_as_it_is(tmp_path):
    utf16 = "\ufeffÜ".encode("utf-16-be")
    tracks = [("eng", [(0.5, 1, "{\\b} <i>")]), ("deu", [(1, 2, len(utf16).to_bytes(2) + utf16)])]
    found = find(subtitled_clip(tmp_path / "a.mp4", tracks)).tracks
    assert [(track.language, track.label) for track in found] == [
        ("eng", "In eng"),
        ("deu", "In deu"),
    ]
    assert [entries(cue for cue in track.cues if cue.text) for track in found] == [
        [(0.5, 1, "{\\b} <i>")],
        [(1, 2, "Ü")],
    ]


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("subrip", "<i>a, é</i>\nb"),
        ("webvtt", "<v Ann>a, é\nb"),
        ("ass", "0,0,Default,,0,0,0,,{\\i1}a, é\\Nb"),
    ],
)
def test_other_text_tracks_lose_their_styling(tmp_path, codec, text):
    clip = subtitled_clip(tmp_path / "a.mkv", [("fre", [(1, 2, text)])], codec=codec)
    [track] = find(clip).tracks
    assert entries(track.cues) == [(1, 2, "a, é\nb")]


def test_dvd_captions_are_found_by_decoding(tmp_path):
    frames = [b"\xfc" + data[1:3] + b"\xfd\x80\x80" for data in cc_data(FILM, 3)]
    clip = broadcast_clip(tmp_path / "a.mkv", frames, "mpeg2video")
    # Both forms take 14 bytes for a pair in each field, so the file's sizes stay right.
    atsc = rb"(?s)GA94\x03\x42\xff\xfc(..)\xfd\x80\x80\xff"
    dvd, count = re.subn(
        atsc, lambda m: b"CC\x01\xf8\x82\xff" + m[1] + b"\xfe\x80\x80\0\0\0", clip.read_bytes()
    )
    clip.write_bytes(dvd)
    assert count == len(frames)
    assert closed_captions(clip) == near(FILM, 0.002)


@pytest.mark.parametrize(("name", "wrapper"), [("a.mov", "null"), ("a.mxf", "eia608_to_smpte436m")])
def test_closed_captions_in_a_track_of_their_own(tmp_path, name, wrapper):
    pairs = (data[1:3].hex() for data in cc_data(FILM, 3))
    lines = [f"00:00:{n // 30:02}:{n % 30:02}\t{pair}" for n, pair in enumerate(pairs)]
    (tmp_path / "a.scc").write_text("\n\n".join(["Scenarist_SCC V1.0", *lines, ""]))
    with av.open(str(tmp_path / "a.scc")) as scc, av.open(str(tmp_path / name), "w") as container:
        video = add_video(container, rate=RATE, codec="mpeg2video")
        track = container.add_stream_from_template(scc.streams[0], opaque=True)
        wrap = av.BitStreamFilterContext(wrapper, scc.streams[0], track)
        packets = encode_pictures(video, [numbered_picture(0)] * 90, [n / RATE for n in range(90)])
        for number, packet in enumerate(p for p in scc.demux() if p.size):
            [packet] = wrap.filter(packet)
            packet.stream, packet.time_base = track, 1 / RATE
            packet.pts, packet.dts, packet.duration = number, number, 1
            packets.append(packet)
        mux(container, packets)
    assert closed_captions(tmp_path / name) == near(FILM, 0.002)
