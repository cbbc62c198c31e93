import re
import struct
from fractions import Fraction

import av
import pytest

from reelastic.boxes import build
from reelastic.captions.tracks import embedded_tracks
from reelastic.media.captions.extract import find_captions
from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.sources import LocalFile
from tests.captions.clips import RATE, broadcast_clip, cc_data, subtitled_clip
from tests.captions.readback import entries, near, styled
from tests.support.media import add_video, encode_pictures, mux, numbered_picture

FILM = [(1, 1.5, "One é"), (1.5, 2.5, "Two\nrows")]


def find(path):
    source = LocalFile(path)
    facts = probe(source, InputOverrides(), Settings())
    return embedded_tracks(find_captions(source, facts, Fraction(100)), facts)


def captions_of(path):
    [found] = find(path)
    return entries(found.track.cues)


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
    assert captions_of(clip) == near(FILM, 0.034 if guessed else 0.002)


def test_a_source_with_cea708_alone(tmp_path):
    clip = broadcast_clip(tmp_path / "a.mp4", [data[6:] for data in cc_data(FILM, 3)])
    assert captions_of(clip) == FILM


def test_a_source_with_captions_in_the_second_field_alone(tmp_path):
    clip = broadcast_clip(tmp_path / "a.mp4", [b"\xfd" + data[1:3] for data in cc_data(FILM, 3)])
    assert captions_of(clip) == FILM


@pytest.mark.parametrize("second", ["libx264", "mpeg2video"])
def test_captions_follow_a_recording_whose_clock_restarts(tmp_path, second):
    parts = (
        broadcast_clip(tmp_path / "part.ts", cc_data(FILM, 3), codec, start=10).read_bytes()
        for codec in ("libx264", second)
    )
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    again = [(start + 3, end + 3, text) for start, end, text in FILM]
    lost = 0 if second == "libx264" else 1 / RATE  # a picture before the change of codec
    assert captions_of(tmp_path / "joined.ts") == near(FILM + again, 0.04 + float(lost))


def test_text_tracks_follow_joined_files(tmp_path):
    part = subtitled_clip(tmp_path / "part.mkv", [("eng", FILM)], codec="subrip").read_bytes()
    (tmp_path / "joined.mkv").write_bytes(part * 2)
    again = [(start + 3, end + 3, text) for start, end, text in FILM]
    assert captions_of(tmp_path / "joined.mkv") == near(FILM + again, 0.04)


def test_text_tracks_stay_with_their_pictures_across_a_jump(tmp_path):
    times = [50 + n / RATE + 4000 * (n >= 60) for n in range(120)]
    film = [(51, 51.5, "a"), (4053, 4053.5, "b")]
    clip = subtitled_clip(tmp_path / "a.mkv", [("eng", film)], codec="subrip", times=times)
    assert captions_of(clip) == near([(1, 1.5, "a"), (3, 3.5, "b")], 0.04)


def test_mov_text_keeps_its_text_as_it_is(tmp_path):
    utf16 = "\ufeffÜ".encode("utf-16-be")
    tracks = [("eng", [(0.5, 1, "{\\b} <i>")]), ("deu", [(1, 2, len(utf16).to_bytes(2) + utf16)])]
    found = [entry.track for entry in find(subtitled_clip(tmp_path / "a.mp4", tracks))]
    assert [(track.language, track.label) for track in found] == [
        ("eng", "In eng"),
        ("deu", "In deu"),
    ]
    assert [entries(cue for cue in track.cues if cue.text) for track in found] == [
        [(0.5, 1, "{\\b} <i>")],
        [(1, 2, "Ü")],
    ]


def test_mov_text_styles_and_markup_copied_from_srt(tmp_path):
    italics = build(b"styl", struct.pack(">HHHHBBI", 1, 2, 3, 1, 2, 16, 0))
    film = [(0, 1, b"\0\6" + "é b c".encode() + italics), (1, 2, r"{\an8}<i>a</i> <3")]
    [found] = find(subtitled_clip(tmp_path / "a.mp4", [("eng", film)]))
    assert styled(found.track.cues) == ["é ⟦b⟧ c", "⤒⟦a⟧ <3"]


@pytest.mark.parametrize(
    ("codec", "packet"),
    [
        ("subrip", [r"{\an8}<i>a, é</i>\Nb < c"]),
        ("webvtt", ["<v Ann><i>a, é</i>\r\n<ruby>b<rt>bee</ruby> &lt; c", b"line:5%"]),
        ("ass", [r"0,0,Default,,0,0,0,,{\an8\i1}a, é{\i0}\N{a remark}b\h<\nc"]),
    ],
)
def test_text_tracks_keep_italics_and_top_placement(tmp_path, codec, packet):
    [found] = find(subtitled_clip(tmp_path / "a.mkv", [("fre", [(1, 2, *packet)])], codec=codec))
    assert entries(found.track.cues) == [(1, 2, "a, é\nb < c")]
    assert styled(found.track.cues) == ["⤒⟦a, é⟧\nb < c"]


def test_webvtt_under_matroskas_own_codec_id(tmp_path):
    """FFmpeg knows only WebM's, so an SRT track is renamed, in the room that its title had."""
    tracks = [("eng", [(0, 1, "plain")]), ("fre", [(1, 2, "<i>a</i> &lt; b")])]
    clip = subtitled_clip(tmp_path / "a.mkv", tracks, codec="subrip")
    before, _, after = clip.read_bytes().rpartition(b"\x86\x8bS_TEXT/UTF8")
    before = before.replace(b"\x53\x6e\x86In fre", b"\x53\x6e\x84Fren")
    clip.write_bytes(before + b"\x86\x8dS_TEXT/WEBVTT" + after)
    assert [styled(found.track.cues) for found in find(clip)] == [["plain"], ["⟦a⟧ < b"]]


def test_ass_styles_drawings_and_layers(tmp_path):
    header = (
        b"[Script Info]\nPlayResY: 720\n\n[V4+ Styles]\nFormat: Name, Italic, Alignment\n"
        b"Style: Default,0,2\nStyle: Thought,-1,8\n"
    )
    events = [
        (0, 1, r"0,0,Thought,,0,0,0,,a {\rDefault}b {\r}c"),
        (1, 2, r"1,0,Default,,0,0,0,,{\p1}m 0 0 l 100 0 100 100"),
        (1, 2, r"2,0,Default,,0,0,0,,{\pos(9,300)\bord4}<b> \{x\}"),
        (1, 2, r"3,1,Default,,0,0,0,,{\pos(9,300)}<b> \{x\}"),
    ]
    [found] = find(
        subtitled_clip(tmp_path / "a.mkv", [("eng", events)], codec="ass", header=header)
    )
    assert styled(found.track.cues) == ["⤒⟦a⟧ b ⟦c⟧", "⤒<b> {x}"]


@pytest.mark.parametrize(
    ("name", "codec", "start", "bad"),
    [
        ("a.mp4", "mov_text", "", b"\0\x09cut"),
        ("a.mkv", "subrip", "", b"caf\xe9"),
        ("a.mkv", "ass", "0,0,Default,,0,0,0,,", b"no fields"),
    ],
)
def test_a_damaged_packet_costs_only_its_cue(tmp_path, name, codec, start, bad):
    film = [(0, 1, start + "a"), (1, 2, bad), (2, 3, start + "c")]
    [found] = find(subtitled_clip(tmp_path / name, [("eng", film)], codec=codec))
    assert entries(found.track.cues) == [(0, 1, "a"), (2, 3, "c")]
    assert "at 1.000 seconds is damaged" in found.warnings[0]


def test_forced_subtitles_are_known_by_their_title_or_their_sample_description(tmp_path):
    tracks = [("eng", [(0, 1, "a")])]
    titled = subtitled_clip(tmp_path / "a.mkv", tracks, 1, "subrip", title="English (Forced)")
    flagged = subtitled_clip(tmp_path / "a.mp4", tracks, 1)
    assert [find(clip)[0].forced for clip in (titled, flagged)] == [True, False]
    flagged.write_bytes(re.sub(rb"(?s)(tx3g.{8})\0", b"\\1\xc0", flagged.read_bytes()))
    assert find(flagged)[0].forced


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
    assert captions_of(clip) == near(FILM, 0.002)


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
    assert captions_of(tmp_path / name) == near(FILM, 0.002)
