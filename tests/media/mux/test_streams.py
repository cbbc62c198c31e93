"""Streams that every player accepts, also from a silent input."""

from xml.etree import ElementTree

import m3u8
import pytest

from tests.support.jobs import Jobs
from tests.support.media import decode, make_clip
from tests.support.streams import MAIN, make_stream, numbered_jobs, stream_request


@pytest.fixture(scope="module")
def silent(tmp_path_factory):
    jobs = Jobs(tmp_path_factory.mktemp("silent"))
    make_clip(jobs.inputs / "clip.mp4", 3, audio=None)
    return jobs


@pytest.mark.parametrize(
    ("kind", "container", "manifest", "audio"),
    [
        ("HLSv4", "ts", "index.m3u8", "sound.ts"),
        ("MPEG-DASH", "fmp4", "index.mpd", "sound"),
        ("Smooth", "fmp4", "index.ism", "sound"),
    ],
)
def test_a_silent_input_gives_a_whole_stream(silent, kind, container, manifest, audio):
    job = make_stream(silent, kind, kind, container, muxed=False, video={"CodecOptions": MAIN})
    assert "silence" in job.outputs[2].status_detail
    assert "sound" in (silent.outputs / kind / manifest).read_text()
    samples = decode(silent.outputs / kind / audio).sound
    assert samples.shape[1] / 44100 == pytest.approx(3, abs=0.06)
    assert not samples.any()


def test_fragmented_hls_keeps_to_the_rfc_and_shares_its_files_with_dash(tmp_path):
    jobs = numbered_jobs(tmp_path)
    request = stream_request(jobs, "s", "HLSv4", "fmp4", muxed=False)
    request["Playlists"].append(request["Playlists"][0] | {"Name": "d", "Format": "MPEG-DASH"})
    key = jobs.add(b"1\n00:00:03,000 --> 00:00:03,500\nBeep\n", "en.srt")
    sources = [{"Key": key, "Language": "en", "Label": "English"}]
    request["Input"]["InputCaptions"] = {"MergePolicy": "Override", "CaptionSources": sources}
    for output in request["Outputs"][:2]:
        output["Captions"] = {"CaptionFormats": [{"Format": "webvtt", "Pattern": "{language}"}]}
    jobs.complete(**request)

    home = jobs.outputs / "s"
    master = m3u8.load(str(home / "index.m3u8"))
    listed = (*master.playlists, *master.iframe_playlists, *master.media)
    playlists = [m3u8.load(str(home / each.uri)) for each in listed]
    assert {(each.target_duration, each.playlist_type) for each in playlists} == {(2, "vod")}
    assert master.is_independent_segments
    for variant, iframes in zip(master.playlists, master.iframe_playlists, strict=False):
        whole, keys = variant.stream_info, iframes.iframe_stream_info
        assert (whole.frame_rate, keys.resolution) == (25, whole.resolution)
        assert keys.bandwidth < whole.average_bandwidth <= whole.bandwidth

    text = ElementTree.parse(home / "d.mpd").find(".//{*}AdaptationSet[@contentType='text']")
    assert [each.tag.split("}")[1] for each in text] == ["Label", "Role", "Representation"]
    assert "Beep" in (home / text.findtext(".//{*}BaseURL")).read_text()


def test_hevc_in_a_transport_stream_is_warned_of(silent):
    hevc = {"Codec": "H.265", "CodecOptions": {"Effort": "fast"}}
    job = make_stream(silent, "hevc", "HLSv3", "ts", muxed=True, video=hevc)
    assert "use fragmented MP4" in job.outputs[0].status_detail
