"""Subtitles as renditions of HLS, DASH and CMAF: their names, and that players show them."""

from pathlib import Path

import av
import m3u8
import pytest

from tests.captions.clips import SIZE
from tests.captions.readback import by_ffmpeg, by_ttconv, near
from tests.captions.settings import caption_output, described, from_film
from tests.captions.test_players import PLAYERS
from tests.support.browser import browser, npm_file, page, serving  # noqa: F401
from tests.support.media import make_clip
from tests.support.mediaconvert import Converter, job_settings, output, source, streaming_group

LABELS = {"en": "English", "de": "Deutsch"}
SEGMENTED = {"segmentControl": "SEGMENTED_FILES"}
# By folder: the kind of group, its container, the captions' type, and the group's settings.
GROUPS = {
    "hls": ("hls", "M3U8", "WEBVTT", {}),
    "hls-short": ("hls", "M3U8", "WEBVTT", {"captionSegmentLengthControl": "MATCH_VIDEO"}),
    "cmaf": ("cmaf", "CMFC", "WEBVTT", SEGMENTED),
    "cmaf-single": ("cmaf", "CMFC", "WEBVTT", {}),
    "imsc": ("cmaf", "CMFC", "IMSC", SEGMENTED),
    "imsc-single": ("cmaf", "CMFC", "IMSC", {}),
    "dash": ("dashIso", "MPD", "TTML", SEGMENTED),
    "dash-mp4": ("dashIso", "MPD", "TTML", SEGMENTED),
}


def film(language):
    return [(0.5, 1.5, f"One {language}"), (4.25, 5, f"Two {language}")]


def group(folder, kind, container, caption_type, fields):
    outputs = [
        output(container, nameModifier="_v", audioDescriptions=None),
        output(container, nameModifier="_a", videoDescription=None),
    ]
    for language, label in LABELS.items():
        own = {"accessibility": "ENABLED"} if language == "en" and container != "MPD" else None
        names = {"customLanguageCode": language, "languageDescription": label}
        wanted = described(caption_type, own, language, **names)
        outputs.append(caption_output(wanted, container, nameModifier=f"_{language}"))
        if folder == "dash-mp4":
            fragments = {"captionContainerType": "FRAGMENTED_MP4"}
            outputs[-1]["containerSettings"]["mpdSettings"] = fragments
    where = f"s3://out/{folder}/a"
    return streaming_group(kind, *outputs, destination=where, segmentLength=2, **fields)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renditions")
    converter = Converter(folder)
    key = converter.add(make_clip(folder / "clip.mp4", 6, size=SIZE))
    selectors = {language: from_film(converter, *film(language)) for language in LABELS}
    groups = (group(name, *each) for name, each in GROUPS.items())
    converter.converted(job_settings([source(key, captionSelectors=selectors)], *groups))
    return converter.outputs


@pytest.fixture(scope="module")
def site(outputs):
    with serving({"pages": Path(__file__).parent, "media": outputs}) as url:
        yield url


def numbered(digits, extension):
    return [f"_{number:0{digits}}.{extension}" for number in (1, 2, 3)]


def test_files_have_mediaconverts_names(outputs):
    found = {name: sorted(p.name[4:] for p in (outputs / name).glob("a_de*")) for name in GROUPS}
    assert found == {
        "hls": [".m3u8", "_00001.vtt"],
        "hls-short": [".m3u8", *numbered(5, "vtt")],
        "cmaf": [".m3u8", *numbered(9, "vtt")],
        "cmaf-single": [".m3u8", ".vtt"],
        "imsc": [".m3u8", *numbered(9, "cmft"), "init.cmft"],
        "imsc-single": [".cmft", ".m3u8"],
        "dash": [".ttml"],
        "dash-mp4": [*numbered(9, "mp4"), "init.mp4"],
    }


def test_the_master_lists_subtitles_and_long_segments_do_not_slow_the_video(outputs):
    master = m3u8.load(str(outputs / "hls/a.m3u8"))
    texts = [each for each in master.media if each.type == "SUBTITLES"]
    assert [(each.language, each.name, bool(each.characteristics)) for each in texts] == [
        ("en", "English", True),
        ("de", "Deutsch", False),
    ]
    assert master.playlists[0].stream_info.subtitles == texts[0].group_id
    assert m3u8.load(str(outputs / "hls/a_v.m3u8")).target_duration <= 3
    assert by_ffmpeg((outputs / "hls/a_de_00001.vtt").read_text()) == near(film("de"))


def test_ffmpeg_reads_the_fragments(outputs):
    with av.open(str(outputs / "imsc-single/a_de.cmft")) as container:
        packets = [packet for packet in container.demux() if packet.size]
        assert [packet.pts * packet.time_base for packet in packets] == [0, 2, 4]
        found = [cue for packet in packets for cue in by_ttconv(bytes(packet).decode())]
    assert found == near(film("de"))


@pytest.mark.parametrize(
    ("player", "manifest"),
    [
        *(("hls.js", f"{name}/a.m3u8") for name in ("hls", "cmaf", "imsc")),
        *(("shaka", f"{name}/a.m3u8") for name in ("cmaf", "imsc")),
        *(("shaka", f"{name}/a.mpd") for name in ("cmaf", "imsc-single", "dash")),
    ],
)
def test_players_show_them_on_time(page, site, player, manifest):  # noqa: F811
    page.goto(f"{site}/pages/captions.html")
    page.add_script_tag(path=npm_file(PLAYERS[player]))
    track = [f"{site}/media/{manifest}", "de" if player == "shaka" else "Deutsch", 2]
    shown = page.evaluate("([name, ...rest]) => players[name](...rest)", [player, *track])
    assert list(map(tuple, shown)) == near(film("de"), within=0.1)
