"""The system presets for HLS, Smooth Streaming and MPEG-DASH."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.system_presets.parts import (
    aac,
    capped,
    h264,
    preset,
    video,
)
from reelastic.frontends.elastictranscoder.wire.preset import Preset

# fmt: off
_HLS = [
    # muxed    video     name    size       kbit/s profile     levels     references
    ("200010", "200015", "2M",   "1024x768", 1872, "main",     "3.1", "3.1", 3),
    ("200020", "200025", "1.5M", "960x640",  1372, "main",     "3.1", "3.1", 3),
    ("200030", "200035", "1M",   "640x432",  872,  "main",     "3.1", "3",   3),
    ("200040", "200045", "600k", "480x320",  472,  "baseline", "3",   "3",   3),
    ("200050", "200055", "400k", "400x288",  272,  "baseline", "3",   "3",   1),
]
_SMOOTH = [
    # number   name    size       kbit/s level
    ("400010", "3M",   "1280x720", 2962, "3.1"),
    ("400020", "2M",   "992x560",  2056, "3.1"),
    ("400030", "1.5M", "768x432",  1427, "3"),
    ("400040", "1M",   "592x332",  991,  "2.1"),
    ("400050", "800k", "448x252",  688,  "2.1"),
    ("400060", "600k", "368x208",  477,  "1.3"),
    ("400070", "500k", "284x160",  331,  "1.3"),
    ("400080", "400k", "224x128",  230,  "1.3"),
]
_DASH = [
    # number   name    size       kbit/s level  references
    ("500020", "4.8M", "1280x720", 4800, "3.1", 3),
    ("500030", "2.4M", "854x480",  2400, "3.1", 3),
    ("500040", "1.2M", "640x360",  1200, "3",   3),
    ("500050", "600k", "426x240",  600,  "3",   1),
]
# fmt: on

_rendition = partial(preset, thumbnail_interval=300)


def streaming_presets() -> Iterator[Preset]:
    for family in (_hls, _smooth, _dash):
        yield from family()


def _hls() -> Iterator[Preset]:
    for muxed, alone, name, size, kbps, profile, muxed_level, level, references in _HLS:
        picture = video("H.264", h264(profile, muxed_level, references), size, kbps, "auto", 90)
        yield _rendition(muxed, f"HLS {name}", "ts", aac(128), picture)

        options = h264(profile, level, references) | capped(kbps, 9)
        picture = replace(video("H.264", options, size, kbps, "auto", 90), max_frame_rate="60")
        yield _rendition(alone, f"HLS Video - {name}", "ts", None, picture)

    high = preset("200060", "HLS Audio - 160k", "ts", aac(160))
    yield replace(high, description="System Preset: HLS Audio 160 kilobits/second")
    for number, profile in [("200070", "AAC-LC"), ("200071", "auto")]:
        about = "HLS Audio 64 kilobits/second"
        yield preset(number, "HLS Audio - 64k", "ts", aac(64, profile=profile), about=about)


def _smooth() -> Iterator[Preset]:
    for number, name, size, kbps, level in _SMOOTH:
        picture = video("H.264", h264("high", level) | capped(kbps, 6), size, kbps, "30", 60)
        yield _rendition(number, f"Smooth {name}", "fmp4", aac(160), picture)


def _dash() -> Iterator[Preset]:
    for number, name, size, kbps, level, references in _DASH:
        options = h264("main", level, references) | capped(kbps, 2)
        picture = video("H.264", options, size, kbps, "30", 60)
        yield _rendition(number, f"MPEG-Dash Video - {name}", "fmp4", None, picture)
    yield preset("500060", "MPEG-Dash Audio - 128k", "fmp4", aac(128, 48000))
