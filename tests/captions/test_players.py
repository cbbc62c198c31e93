"""Players in Chromium show each track's captions at their times, in their place and style."""

import re
from pathlib import Path

import pytest

from reelastic.captions.write.cea708 import CHANNELS
from reelastic.captions.write.documents import srt
from tests.captions.clips import SIZE
from tests.captions.readback import cues, near
from tests.support.browser import browser, npm_file, page, serving  # noqa: F401
from tests.support.jobs import Jobs
from tests.support.media import make_clip

PLAYERS = {
    "hls.js": "hls.js/dist/hls.min.js",
    "shaka": "shaka-player/dist/shaka-player.compiled.js",
}
LANGUAGES = ("en", "de", "fr", "es")
STREAMS = {
    "webvtt": ("HLSv3", "1351620000001-200050", "webvtt"),
    "cea-708": ("HLSv3", "1351620000001-200050", "cea-708"),
    "dash": ("MPEG-DASH", "1351620000001-500050", "webvtt"),
}


def film(language):
    return [(1.5, 2.5, f"⤒One {language}"), (4, 5, f"Two ⟦{language}⟧")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caption-players")
    jobs = Jobs(folder)
    sources = [
        {"Key": jobs.add(srt(cues(*film(name))).encode(), name), "Language": name, "Label": name}
        for name in LANGUAGES
    ]
    clip = jobs.add(make_clip(folder / "clip.mp4", 6, size=SIZE, rate=30))
    for name, (playlist, preset, caption_format) in STREAMS.items():
        captions = {"CaptionFormats": [{"Format": caption_format, "Pattern": "{language}"}]}
        preset = jobs.preset(preset, Video={"FrameRate": "30", "MaxWidth": "128"})
        jobs.complete(
            Input={"Key": clip, "InputCaptions": {"CaptionSources": sources}},
            Output={"Key": "v", "PresetId": preset, "SegmentDuration": "2", "Captions": captions},
            Playlists=[{"Name": "all", "Format": playlist, "OutputKeys": ["v"]}],
            OutputKeyPrefix=f"{name}/",
        )
    # The same stream again, with the player sent to its CEA-708 services instead of CEA-608.
    master = (jobs.outputs / "cea-708/all.m3u8").read_text()
    for service, channel in enumerate(CHANNELS, 1):
        master = master.replace(f'"CC{channel}"', f'"SERVICE{service}"')
    (jobs.outputs / "cea-708/services.m3u8").write_text(master)
    with serving({"pages": Path(__file__).parent, "media": jobs.outputs}) as url:
        yield url


@pytest.mark.parametrize(
    ("player", "manifest", "language"),
    [
        ("hls.js", "webvtt/all.m3u8", "de"),
        *(("hls.js", "cea-708/all.m3u8", language) for language in ("de", "fr")),
        ("shaka", "cea-708/services.m3u8", "es"),
        ("shaka", "dash/all.mpd", "de"),
    ],
)
def test_captions_show_on_time(page, site, player, manifest, language):  # noqa: F811
    page.goto(f"{site}/pages/captions.html")
    page.add_script_tag(path=npm_file(PLAYERS[player]))
    url = f"{site}/media/{manifest}"
    shown = page.evaluate("([name, ...rest]) => players[name](...rest)", [player, url, language, 2])
    expected = film(language)
    if (player, manifest) == ("hls.js", "cea-708/all.m3u8"):  # its cues of CEA-608 have no styles
        expected = [(start, end, re.sub("[⟦⟧]", "", text)) for start, end, text in expected]
    assert list(map(tuple, shown)) == near(expected, within=0.1)
