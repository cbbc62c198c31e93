"""Streams play to the end, seek and switch rendition in Chromium."""

from pathlib import Path

import pytest

from tests.support.browser import browser, npm_file, page, serving  # noqa: F401
from tests.support.streams import HEIGHTS, RATE, SECONDS, make_stream, numbered_jobs

PLAYERS = {
    "hls.js": "hls.js/dist/hls.min.js",
    "shaka": "shaka-player/dist/shaka-player.compiled.js",
}
PROTECTED = {
    "HlsContentProtection": {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
}
AV1_AND_OPUS = {
    "video": {"Codec": "av1", "CodecOptions": {}},
    "audio": {"Codec": "opus", "SampleRate": "48000", "CodecOptions": None},
}
STREAMS = {
    "v3": ("HLSv3", "ts", {"muxed": True}),
    "v4": ("HLSv4", "ts", {"muxed": False}),
    "fmp4": ("HLSv4", "fmp4", {"muxed": False}),
    "v3-protected": ("HLSv3", "ts", {"muxed": True, **PROTECTED}),
    "v4-protected": ("HLSv4", "ts", {"muxed": False, **PROTECTED}),
    "fmp4-protected": ("HLSv4", "fmp4", {"muxed": True, **PROTECTED}),
    "dash": ("MPEG-DASH", "fmp4", {"muxed": False}),
    "dash-av1": ("MPEG-DASH", "fmp4", {"muxed": False, **AV1_AND_OPUS}),
}
CASES = [
    *((stream, "hls.js") for stream in STREAMS if not stream.startswith("dash")),
    *((stream, "shaka") for stream in ("v3", "v4", "fmp4", "v4-protected", "dash", "dash-av1")),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    jobs = numbered_jobs(tmp_path_factory.mktemp("players"))
    with serving({"pages": Path(__file__).parent, "media": jobs.outputs}) as url:
        yield jobs, url


@pytest.mark.parametrize(("stream", "player"), CASES)
def test_it_plays_seeks_and_switches(page, site, stream, player):  # noqa: F811
    jobs, url = site
    page.goto(f"{url}/pages/player.html")
    page.add_script_tag(path=npm_file(PLAYERS[player]))
    kind, container, fields = STREAMS[stream]
    if not (jobs.outputs / stream).exists():
        make_stream(jobs, stream, kind, container, **fields)
    manifest = f"{url}/media/{stream}/index.{'mpd' if kind == 'MPEG-DASH' else 'm3u8'}"

    seen = page.evaluate("args => watch(...args)", [player, manifest, *HEIGHTS.values()])

    assert seen["errors"] == []
    assert (seen["height"], seen["lastHeight"]) == tuple(HEIGHTS.values())
    assert seen["duration"] == pytest.approx(SECONDS, abs=0.15)
    assert seen["stretches"] == 1
    assert seen["heard"]
    # Shaka starts a transport stream's timeline at its first decoding time, before any B-frames.
    frames = 3 if (player, container) == ("shaka", "ts") else 1
    for still in seen["stills"]:
        assert still["number"] == pytest.approx(still["time"] * RATE, abs=frames)
