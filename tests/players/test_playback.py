"""Streams play to the end, seek and switch rendition in Chromium."""

import hashlib
from base64 import urlsafe_b64encode
from pathlib import Path

import av
import pytest

from reelastic.packaging import shaka
from tests.support.browser import browser, npm_file, page, serving  # noqa: F401
from tests.support.media import (
    add_audio,
    add_video,
    encode_pictures,
    encode_sound,
    mux,
    numbered_picture,
    tone,
)
from tests.support.mediaconvert import (
    Converter,
    aac,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)
from tests.support.needs import need
from tests.support.streams import HEIGHTS, RATE, SECONDS, make_stream, numbered_jobs, stream_request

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
MANIFESTS = {"HLSv3": "index.m3u8", "HLSv4": "index.m3u8", "MPEG-DASH": "index.mpd"}
CASES = [
    *((stream, "hls.js") for stream in STREAMS if not stream.startswith("dash")),
    *((stream, "shaka") for stream in STREAMS if stream != "v3-protected"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    jobs = numbered_jobs(tmp_path_factory.mktemp("players"))
    with serving({"pages": Path(__file__).parent, "media": jobs.outputs}) as url:
        yield jobs, url


def open_player(page, url, player):  # noqa: F811
    page.goto(f"{url}/pages/player.html")
    page.add_script_tag(path=npm_file(PLAYERS[player]))


@pytest.mark.parametrize(("stream", "player"), CASES)
def test_it_plays_seeks_and_switches(page, site, stream, player):  # noqa: F811
    jobs, url = site
    open_player(page, url, player)
    kind, container, fields = STREAMS[stream]
    if not (jobs.outputs / stream).exists():
        make_stream(jobs, stream, kind, container, **fields)
    manifest = f"{url}/media/{stream}/{MANIFESTS[kind]}"

    assert_plays(page, player, manifest, container)


def assert_plays(page, player, manifest, container, drm=False):  # noqa: F811
    seen = page.evaluate("args => watch(...args)", [player, manifest, *HEIGHTS.values()])

    assert seen["errors"] == []
    assert (seen["height"], seen["lastHeight"]) == tuple(HEIGHTS.values())
    assert seen["duration"] == pytest.approx(SECONDS, abs=0.15)
    assert seen["stretches"] == 1
    assert seen["heard"]
    # Shaka starts a transport stream's timeline at its first decoding time, before any B-frames.
    # So does hls.js where the first rung has them and no audio.
    frames = 3 if (player, container) in (("shaka", "ts"), ("hls.js", "M3U8")) else 1
    for still in () if drm else seen["stills"]:  # a page may not read protected pictures
        assert still["number"] == pytest.approx(still["time"] * RATE, abs=frames)


@pytest.mark.parametrize(
    ("stream", "player", "manifest"),
    [
        ("v3", "hls.js", "index.m3u8"),
        ("fmp4", "hls.js", "index.m3u8"),
        ("fmp4", "shaka", "dash.mpd"),
    ],
)
def test_subtitles_are_offered_and_come_on_time(page, site, stream, player, manifest):  # noqa: F811
    jobs, url = site
    open_player(page, url, player)
    kind, container, fields = STREAMS[stream]
    request = stream_request(jobs, f"{stream}-text", kind, container, **fields)
    key = jobs.add(b"1\n00:00:03,000 --> 00:00:03,500\nBeep\n", "en.srt")
    request["Input"]["InputCaptions"] = {
        "MergePolicy": "Override",
        "CaptionSources": [{"Key": key, "Language": "en", "Label": "English, <SDH>"}],
    }
    for rung in request["Outputs"][: len(HEIGHTS)]:
        rung["Captions"] = {"CaptionFormats": [{"Format": "webvtt", "Pattern": "t/{language}"}]}
    if container == "fmp4":
        request["Playlists"].append(
            request["Playlists"][0] | {"Name": "dash", "Format": "MPEG-DASH"}
        )
    if not (jobs.outputs / f"{stream}-text").exists():
        jobs.complete(**request)

    manifest = f"{url}/media/{stream}-text/{manifest}"
    seen = page.evaluate("async ([p, url]) => (await players[p](url)).cues()", [player, manifest])

    assert seen == {"label": "English, <SDH>", "cues": [[pytest.approx(3, abs=0.04), "Beep"]]}


def converted_ladder(jobs, name, kind, container, audios, inputs="clip.mp4", **fields):
    """Makes `<name>/index.*` through MediaConvert's settings, unless it is there."""
    if (jobs.outputs / name).exists():
        return
    videos = [
        output(
            container,
            nameModifier=f"_{rung}",
            videoDescription=h264(h * 16 // 9, h),
            audioDescriptions=None,
        )
        for rung, h in HEIGHTS.items()
    ]
    videos[1]["videoDescription"]["codecSettings"]["h264Settings"]["bitrate"] *= 2
    audios = [output(container, videoDescription=None, **each) for each in audios]
    group = streaming_group(
        kind, *videos, *audios, destination=f"s3://out/{name}/index", segmentLength=2, **fields
    )
    Converter(jobs.settings.data.parent, chunk_seconds=2).converted(job_settings(inputs, group))


@pytest.mark.parametrize(
    ("kind", "container", "player", "manifest"),
    [
        ("hls", "M3U8", "hls.js", "index.m3u8"),
        ("cmaf", "CMFC", "shaka", "index.mpd"),
    ],
)
def test_segment_files_with_separate_audio_play(page, site, kind, container, player, manifest):  # noqa: F811
    jobs, url = site
    open_player(page, url, player)
    audios = [{"nameModifier": "_audio"}]
    converted_ladder(jobs, kind, kind, container, audios, segmentControl="SEGMENTED_FILES")
    assert_plays(page, player, f"{url}/media/{kind}/{manifest}", container)


def protected_ladder(jobs, url, method):
    """The address of a CMAF ladder's manifests, less their extension; and its licence."""
    need(shaka.is_installed(), 'Shaka Packager: pip install ".[drm]"')
    key = bytes(range(16))
    (jobs.outputs / "key").write_bytes(key)
    provider = {"staticKeyValue": key.hex(), "url": f"{url}/media/key"}
    converted_ladder(
        jobs,
        method,
        "cmaf",
        "CMFC",
        [{"nameModifier": "_audio"}],
        segmentControl="SINGLE_FILE" if method == "AES_CTR" else "SEGMENTED_FILES",
        encryption={"encryptionMethod": method, "staticKeyProvider": provider},
    )
    values = {"kid": hashlib.sha256(key).digest()[:16], "k": key}
    web_key = {name: urlsafe_b64encode(each).decode().rstrip("=") for name, each in values.items()}
    return f"{url}/media/{method}/index", {"keys": [{"kty": "oct", **web_key}]}


@pytest.mark.parametrize(("method", "manifest"), [("AES_CTR", "mpd"), ("SAMPLE_AES", "m3u8")])
def test_an_encrypted_ladder_plays_with_clear_key(page, site, method, manifest):  # noqa: F811
    jobs, url = site
    ladder, licence = protected_ladder(jobs, url, method)
    page.route(
        "**/media/key",
        lambda r: r.fulfill(json=licence) if r.request.method == "POST" else r.fallback(),
    )
    open_player(page, url, "shaka")
    assert_plays(page, "shaka", f"{ladder}.{manifest}", "CMFC", drm=True)


def test_an_encrypted_ladder_does_not_play_without_its_key(page, site):  # noqa: F811
    jobs, url = site
    ladder, _ = protected_ladder(jobs, url, "AES_CTR")
    page.route("**/media/key", lambda route: route.fulfill(status=403))
    open_player(page, url, "shaka")

    state = page.evaluate(
        """async (url) => {
            players.shaka(url);
            await until("a refusal", () => errors.length);
            return [JSON.parse(errors[0]).code, video.webkitDecodedFrameCount];
        }""",
        f"{ladder}.mpd",
    )

    assert state == [6007, 0]  # LICENSE_REQUEST_FAILED


TONES = {"en": 440, "fr": 1000}


def make_bilingual(path):
    with av.open(str(path), "w") as container:
        video, tracks = add_video(container), [add_audio(container, layout="mono") for _ in TONES]
        for track, code in zip(tracks, ("eng", "fra"), strict=True):
            track.metadata["language"] = code
        frames = range(SECONDS * RATE)
        packets = encode_pictures(video, map(numbered_picture, frames), [n / RATE for n in frames])
        for track, hertz in zip(tracks, TONES.values(), strict=True):
            packets += encode_sound(track, [tone(hertz, SECONDS)])
        mux(container, packets)


@pytest.mark.parametrize(("player", "manifest"), [("hls.js", "index.m3u8"), ("shaka", "index.mpd")])
def test_a_cmaf_ladder_switches_language(page, site, player, manifest):  # noqa: F811
    jobs, url = site
    open_player(page, url, player)
    make_bilingual(jobs.inputs / "two.mp4")
    names = {"English": 1, "Français": 2}
    selectors = {name: {"tracks": [track]} for name, track in names.items()}
    audios = [
        {
            "nameModifier": f"_{track}",
            "audioDescriptions": [aac() | {"audioSourceName": name, "streamName": name}],
            "containerSettings": {"container": "CMFC"},
        }
        for name, track in names.items()
    ]
    inputs = [source("two.mp4", audioSelectors=selectors)]
    converted_ladder(jobs, "languages", "cmaf", "CMFC", audios, inputs)

    arguments = [player, f"{url}/media/languages/{manifest}", list(map(list, TONES.items()))]
    heard = page.evaluate("args => listen(...args)", arguments)

    assert heard == {"languages": [["en", "English"], ["fr", "Français"]], "errors": []}
