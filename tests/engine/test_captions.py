"""Captions through whole jobs."""

import io
import struct
from fractions import Fraction
from xml.etree import ElementTree

import av
import m3u8
import pytest

from reelastic.captions.write.documents import srt
from tests.captions.clips import SIZE, broadcast_clip, cc_data, subtitled_clip
from tests.captions.readback import (
    ass_by_ffmpeg,
    by_ffmpeg,
    by_ttconv,
    cea608_by_ffmpeg,
    cues,
    near,
    parse,
    pictures_by_ffmpeg,
    styled,
)
from tests.support.jobs import Jobs
from tests.support.media import add_video, decode, encode_pictures, make_clip, numbered_picture

GENERIC = "1351620000001-000061"
FILM = [(1, 1.9, "One"), (1.9, 3.2, "Across a join"), (4.5, 5.5, "Three\nrows é")]
A_FRAME = 0.034


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", 6, size=SIZE, rate=30)


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path, chunk_seconds=2)


def preset(jobs, container="mp4", rate="30", **video):
    options = {"Profile": "high", "Level": "3", "MaxReferenceFrames": "3"}
    video |= {"FrameRate": rate, "CodecOptions": options}
    only_video = {"Audio": None} if container == "fmp4" else {}
    return jobs.preset(GENERIC, Container=container, Video=video, **only_video)


def source(jobs, film, language="en", **fields):
    key = jobs.add(srt(cues(*film)).encode(), f"{len(list(jobs.inputs.iterdir()))}.txt")
    return {"Key": key, "Language": language, **fields}


def captioned(jobs, path, *sources, policy="MergeOverride", **fields):
    captions = {"MergePolicy": policy, "CaptionSources": list(sources)}
    return {"Key": jobs.add(path), "InputCaptions": captions, **fields}


def output(preset_id, *formats, key="a.mp4", pattern="c-{language}", **fields):
    wanted = [{"Format": name, "Pattern": pattern} for name in formats]
    return {"Key": key, "PresetId": preset_id, "Captions": {"CaptionFormats": wanted}, **fields}


def written(jobs, key):
    return (jobs.outputs / key).read_bytes()


def embedded(jobs, key):
    return cea608_by_ffmpeg(pictures_by_ffmpeg(jobs.outputs / key))


def test_every_format_keeps_text_and_times_across_chunks(jobs, clip):
    mp4 = preset(jobs)
    job = jobs.complete(
        Input=captioned(jobs, clip, source(jobs, FILM, Label="English")),
        Outputs=[
            output(mp4, "mov-text", "srt", "webvtt", "dfxp"),
            output(mp4, "cea-708", "scc", "srt", key="b.mp4"),
            output(preset(jobs, "ts", "29.97"), "cea-708", key="c.ts"),
            {"Key": "d.mp4", "PresetId": mp4},
        ],
    )
    sidecars = ["c-en.dfxp", "c-en.scc", "c-en.srt", "c-en.vtt"]
    assert jobs.files() == ["a.mp4", "b.mp4", *sidecars, "c.ts", "d.mp4"]
    assert [each.status_detail for each in job.outputs] == [None] * 4
    for key in ("a.mp4", "c-en.srt", "c-en.vtt"):
        assert by_ffmpeg(written(jobs, key)) == near(FILM)
    assert by_ttconv(written(jobs, "c-en.dfxp").decode()) == near(FILM)
    assert by_ttconv(written(jobs, "c-en.scc").decode()) == near(FILM, A_FRAME)
    assert embedded(jobs, "b.mp4") == near(FILM)
    assert embedded(jobs, "c.ts") == near(FILM, A_FRAME)
    assert decode(jobs.outputs / "b.mp4").numbers == list(range(180))
    assert pictures_by_ffmpeg(jobs.outputs / "d.mp4") == []
    with av.open(io.BytesIO(written(jobs, "a.mp4"))) as container:
        [track] = container.streams.subtitles
        assert (track.language, track.metadata["handler_name"]) == ("eng", "English")


def test_the_offset_comes_first_then_the_clip_then_the_stitch(jobs, clip):
    first = captioned(
        jobs,
        clip,
        source(jobs, FILM, TimeOffset="+1"),
        TimeSpan={"StartTime": "2.5", "Duration": "1.5"},
    )
    second = captioned(
        jobs,
        clip,
        source(jobs, FILM, TimeOffset="-00:00:03.000"),
        source(jobs, [(0.5, 1, "Spelt otherwise")], "de"),
        TimeSpan={"Duration": "2"},
    )
    third = captioned(jobs, clip, source(jobs, [(0, 9, "Last")], "ger"), TimeSpan={"Duration": "1"})
    jobs.complete(Inputs=[first, second, third], Output=output(preset(jobs), "srt", "mov-text"))
    english = [
        (0, 0.4, "One"),
        (0.4, 1.5, FILM[1][2]),
        (1.5, 1.7, FILM[1][2]),
        (3, 3.5, FILM[2][2]),
    ]
    assert by_ffmpeg(written(jobs, "c-en.srt")) == near(english)
    assert by_ffmpeg(written(jobs, "a.mp4")) == near(english)
    german = [(2, 2.5, "Spelt otherwise"), (3.5, 4.5, "Last")]
    assert by_ffmpeg(written(jobs, "c-de.srt")) == near(german)
    assert by_ffmpeg(written(jobs, "a.mp4"), track=1) == near(german)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("MergeOverride", {"en": "given", "fr": "given", "deu": "inside"}),
        ("MergeRetain", {"eng": "inside", "fr": "given", "deu": "inside"}),
        ("Override", {"en": "given", "fr": "given"}),
    ],
)
@pytest.mark.parametrize("given_on", ["input", "output"])
def test_merge_policies(jobs, tmp_path, policy, expected, given_on):
    inside = [(language, [(0.2, 0.8, "inside")]) for language in ("eng", "deu")]
    sources = [source(jobs, [(0.2, 0.8, "given")], language) for language in ("en", "fr")]
    request = captioned(
        jobs, subtitled_clip(tmp_path / "a.mp4", inside, 1), *sources, policy=policy
    )
    wanted = output(preset(jobs), "srt", pattern="{language}")
    if given_on == "output":
        wanted["Captions"] |= request.pop("InputCaptions")
    jobs.complete(Input=request, Output=wanted)
    found = {file.stem: by_ffmpeg(file.read_bytes()) for file in jobs.outputs.glob("*.srt")}
    assert found == {language: near([(0.2, 0.8, text)]) for language, text in expected.items()}


def test_broadcast_captions_pass_through_a_clip_only_where_they_are_asked_for(jobs, tmp_path):
    clip = broadcast_clip(tmp_path / "a.ts", cc_data(FILM, 6), start=20)
    mp4 = preset(jobs)
    jobs.complete(
        Input={"Key": jobs.add(clip), "TimeSpan": {"StartTime": "3.5"}},
        Outputs=[output(mp4, "cea-708", "srt", pattern=""), {"Key": "b.mp4", "PresetId": mp4}],
    )
    assert embedded(jobs, "a.mp4") == near([(1, 2, FILM[2][2])])
    assert by_ffmpeg(written(jobs, "a.mp4-und.srt")) == near([(1, 2, FILM[2][2])])
    assert pictures_by_ffmpeg(jobs.outputs / "b.mp4") == []


def streamed(jobs, clip, playlist, presets, *formats, **fields):
    outputs = [
        output(each, *formats, key=f"v{number}", SegmentDuration="2")
        for number, each in enumerate(presets)
    ]
    keys = [each["Key"] for each in outputs]
    jobs.complete(
        Input=captioned(jobs, clip, source(jobs, FILM, **fields)),
        Outputs=outputs,
        OutputKeyPrefix="p/",
        Playlists=[{"Name": "all", "Format": playlist, "OutputKeys": keys}],
    )


@pytest.mark.parametrize(("playlist", "video"), [("HLSv3", "v000000.ts"), ("HLSv4", "v0.ts")])
def test_hls_members_share_segmented_captions_on_the_video_timeline(jobs, clip, playlist, video):
    presets = [preset(jobs, "ts"), preset(jobs, "ts", "29.97")]
    streamed(jobs, clip, playlist, presets, "webvtt", "srt", "cea-708", Label="English")
    master = m3u8.loads(written(jobs, "p/all.m3u8").decode())
    assert [(m.type, m.name, m.language, m.uri or m.instream_id) for m in master.media] == [
        ("SUBTITLES", "English", "en", "c-en.m3u8"),
        ("CLOSED-CAPTIONS", "English", "en", "CC1"),
    ]
    segments = m3u8.loads(written(jobs, "p/c-en.m3u8").decode()).segments
    assert [(s.uri, s.duration) for s in segments] == [(f"c-en0000{n}.vtt", 2) for n in range(3)]
    origin = round(decode(jobs.outputs / "p" / video).times[0] * 90_000)
    for number, shown in enumerate([FILM[:2], FILM[1:2], FILM[2:]]):
        content = written(jobs, f"p/c-en0000{number}.vtt").decode()
        assert content.startswith(f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{origin},LOCAL:00:00:00.000\n")
        assert by_ffmpeg(content) == near(shown)
        assert by_ffmpeg(written(jobs, f"p/c-en0000{number}.srt")) == near(shown)


def test_dash_lists_one_webvtt_file(jobs, clip):
    fmp4 = preset(jobs, "fmp4", FixedGOP="true", KeyframesMaxDist="60")
    streamed(jobs, clip, "MPEG-DASH", [fmp4, fmp4], "webvtt")
    manifest = ElementTree.fromstring(written(jobs, "p/all.mpd"))
    assert [url.text for url in manifest.iterfind(".//*[@lang='en']//{*}BaseURL")] == ["c-en.vtt"]
    assert by_ffmpeg(written(jobs, "p/c-en.vtt")) == near(FILM)


def test_smooth_text_fragments_match_the_manifest_and_the_video(jobs, clip):
    fmp4 = preset(jobs, "fmp4", FixedGOP="true", KeyframesMaxDist="60")
    streamed(jobs, clip, "Smooth", [fmp4, fmp4], "dfxp")
    manifest = ElementTree.fromstring(written(jobs, "p/all.ismc"))
    lengths = {index.get("Type"): [int(c.get("d")) for c in index.iter("c")] for index in manifest}
    with av.open(str(jobs.outputs / "p/c-en.ismt")) as container:
        fragments = [packet for packet in container.demux() if packet.size]
        assert [p.duration for p in fragments] == lengths["text"] == lengths["video"]
    assert by_ttconv(bytes(fragments[2]).decode()) == [(0.5, 1.5, FILM[2][2])]


def test_a_language_and_a_label_stay_text(jobs, clip):
    language = '../x"\n#é<'
    streamed(jobs, clip, "HLSv3", [preset(jobs, "ts")], "webvtt", language=language, Label='a",B="')
    [media] = m3u8.loads(written(jobs, "p/all.m3u8").decode()).media
    assert (media.name, media.uri) == ("a',B='", "c-_._x%22_%23%C3%A9%3C.m3u8")
    assert 'p/c-_._x"_#é<00000.vtt' in jobs.files()
    assert "c-_._x%22_%23%C3%A9%3C00000.vtt" in written(jobs, 'p/c-_._x"_#é<.m3u8').decode()


def test_different_captions_of_one_name_fail_the_later_output(jobs, clip):
    short = [{"TimeSpan": {"Duration": "1.5"}}]
    job = jobs.run(
        Input=captioned(jobs, clip, source(jobs, FILM)),
        Outputs=[
            output(preset(jobs), "srt", Composition=short),
            output(preset(jobs), "srt", key="b.mp4"),
        ],
    )
    assert job.outputs[1].status_detail.startswith("3002")
    assert jobs.files() == ["a.mp4", "c-en.srt"]
    assert by_ffmpeg(written(jobs, "c-en.srt")) == near([(1, 1.5, "One")])


def test_a_missing_file_fails_only_the_outputs_that_need_it(jobs, clip):
    mp4 = preset(jobs)
    job = jobs.run(
        Input=captioned(jobs, clip, {"Key": "absent.srt"}, TimeSpan={"Duration": "1"}),
        Outputs=[output(mp4, "srt"), {"Key": "b.mp4", "PresetId": mp4}],
    )
    assert job.outputs[0].status_detail.startswith("3001")
    assert jobs.files() == ["b.mp4"]


@pytest.mark.parametrize(
    ("inside", "given", "warning"),
    [
        ([], [], "No caption tracks were found"),
        ([], [(3600, 3601, "Late")], "give a negative time offset"),
        ([], [(0.5, 1, "Ж")], "characters that CEA-608 lacks"),
        ([("eng", [(0.5, 1, "a")])] * 2, [], "several caption tracks in 'eng'"),
    ],
)
def test_what_is_lost_is_warned_of(jobs, tmp_path, inside, given, warning):
    sources = [source(jobs, given)] if given else []
    job = jobs.complete(
        Input=captioned(jobs, subtitled_clip(tmp_path / "a.mp4", inside, 1), *sources),
        Output=output(preset(jobs), "scc", "cea-708"),
    )
    assert warning in job.outputs[0].status_detail


def test_a_faulty_cue_is_warned_of_with_its_line(jobs, clip):
    text = srt(cues(*FILM)).replace("00:00:03,200", "00:00:00,200")
    given = {"Key": jobs.add(text.encode(), "a.srt"), "Language": "en"}
    job = jobs.complete(Input=captioned(jobs, clip, given), Output=output(preset(jobs), "srt"))
    assert "'a.srt' were left out. Line 6 has" in job.outputs[0].status_detail
    assert by_ffmpeg(written(jobs, "c-en.srt")) == near(FILM[::2])


def test_italics_and_top_placement_pass_through_every_format(jobs, clip):
    texts = ["⤒é ⟦One⟧ two", "⟦Three⟧\nfour"]
    mp4, formats = preset(jobs), ("srt", "webvtt", "dfxp", "scc")
    jobs.complete(
        Input=captioned(jobs, clip, source(jobs, [(1.5, 2, texts[0]), (4, 5, texts[1])])),
        Outputs=[output(mp4, "mov-text", *formats[:3]), output(mp4, "cea-708", "scc", key="b.mp4")],
    )
    for key in ("a.mp4", "b.mp4"):
        again = output(mp4, "srt", key=f"again-{key}", pattern=f"{key}-{{language}}")
        jobs.complete(Input={"Key": jobs.add(jobs.outputs / key)}, Output=again)
    sidecars = [key for key in jobs.files() if not key.endswith(".mp4")]
    assert [styled(parse(written(jobs, key)).cues) for key in sidecars] == [texts] * 6
    movie = written(jobs, "a.mp4")
    assert ass_by_ffmpeg(movie)[0].startswith(r"é {\i1}One{\r} two")
    # Players measure a text box against the track's size.
    size = struct.unpack_from(">H2xH", movie, movie.rindex(b"tkhd") + 80)
    with av.open(io.BytesIO(movie)) as container:
        video = container.streams.video[0].cctx
        assert size == (video.width, video.height)


@pytest.mark.parametrize(("start", "offset"), [(3600, None), (3600, "0"), (0, None)])
def test_a_sidecar_follows_the_timecode_unless_it_has_an_offset(jobs, tmp_path, start, offset):
    rate = Fraction(30000, 1001)
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        container.metadata["timecode"] = "01:00:00;00"
        pictures, times = [numbered_picture(0, SIZE)] * 30, [n / rate for n in range(30)]
        container.mux(encode_pictures(add_video(container, SIZE, rate), pictures, times))
    given = source(
        jobs, [(start + 0.2, start + 0.8, "a")], **({"TimeOffset": offset} if offset else {})
    )
    jobs.complete(
        Input=captioned(jobs, tmp_path / "a.mov", given), Output=output(preset(jobs), "webvtt")
    )
    expected = [] if offset else [(0.2, 0.8, "a")]
    assert by_ffmpeg(written(jobs, "c-en.vtt")) == near(expected)


def test_full_and_default_tracks_come_before_forced_ones(jobs, tmp_path):
    def track(language, text, *flags):
        return language, [(0.2, 0.8, text)], *flags

    inside = [
        track("eng", "forced", "forced", "default"),
        track("eng", "full"),
        track("ger", "other"),
        track("ger", "default", "default"),
        track("fre", "forced", "forced"),
        track("spa", "forced", "forced"),
    ]
    clip = subtitled_clip(tmp_path / "a.mkv", inside, 1, "subrip")
    given = source(jobs, [(0.2, 0.8, "given")], "fr")
    job = jobs.complete(
        Input=captioned(jobs, clip, given, policy="MergeRetain"),
        Output=output(preset(jobs), "mov-text"),
    )
    texts = [by_ffmpeg(written(jobs, "a.mp4"), track=number)[0][2] for number in range(4)]
    assert texts == ["given", "default", "full", "forced"]
    assert "only subtitles in 'spa' are forced" in job.outputs[0].status_detail


def test_an_unreadable_track_does_not_fail_an_output_that_has_its_sidecar(jobs, tmp_path):
    clip = subtitled_clip(tmp_path / "a.mp4", [("eng", [(0.2, 0.8, b"\0\x09cut")])], 1)
    given = source(jobs, [(0.2, 0.8, "given")])
    jobs.complete(Input=captioned(jobs, clip, given), Output=output(preset(jobs), "srt"))
    assert by_ffmpeg(written(jobs, "c-en.srt")) == near([(0.2, 0.8, "given")])


def test_smooth_text_keeps_italics_and_top_placement(jobs, clip):
    fmp4 = preset(jobs, "fmp4", FixedGOP="true", KeyframesMaxDist="60")
    jobs.complete(
        Input=captioned(jobs, clip, source(jobs, [(1, 3, "⤒a ⟦b⟧")]), TimeSpan={"Duration": "4"}),
        Output=output(fmp4, "dfxp", key="v", SegmentDuration="2"),
        Playlists=[{"Name": "all", "Format": "Smooth", "OutputKeys": ["v"]}],
    )
    with av.open(str(jobs.outputs / "c-en.ismt")) as container:
        fragments = [bytes(packet) for packet in container.demux() if packet.size]
    assert [styled(parse(fragment).cues) for fragment in fragments] == [["⤒a ⟦b⟧"]] * 2
