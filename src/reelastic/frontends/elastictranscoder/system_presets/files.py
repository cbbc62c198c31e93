"""The system presets: those for one plain file, then HLS, Smooth Streaming and MPEG-DASH."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.system_presets.parts import (
    aac,
    audio,
    capped,
    h264,
    pcm,
    preset,
    video,
)
from reelastic.frontends.elastictranscoder.wire.preset import Preset, VideoParameters

# fmt: off
_GENERIC = [
    # number   name          profile and level       size        kbit/s fps     audio    thumbnail
    ("000001", "1080p",      h264("baseline", "4"),   "1920x1080", 5400, "29.97", aac(160), 144),
    ("000010", "720p",       h264("baseline", "3.1"), "1280x720",  2400, "29.97", aac(160), 108),
    ("000020", "480p 16:9",  h264("baseline", "3.1"), "854x480",   1200, "29.97", aac(128), 108),
    ("000030", "480p 4:3",   h264("baseline", "3"),   "640x480",   900,  "29.97", aac(128), 144),
    ("000040", "360p 16:9",  h264("baseline", "3"),   "640x360",   720,  "29.97", aac(128), 108),
    ("000050", "360p 4:3",   h264("baseline", "3"),   "480x360",   600,  "29.97", aac(128), 144),
    ("000060", "320x240",    h264("baseline", "1.3"), "320x240",   300,  "15",
     aac(64, 22050), 144),
    ("000061", "320x240",    h264("baseline", "1.3"), "320x240",   300,  "15",
     aac(64, 22050, "auto"), 144),
]
_DEVICES = [
    # number   name               profile and level       size        kbit/s Hz, then description
    ("100010", "iPhone4",         h264("main", "3.1"),    "1280x720",  2200, 44100,
     "iPod touch 5G, 4G, iPad 1G, 2G"),
    ("100020", "iPhone4S",        h264("high", "4.1"),    "1920x1080", 5000, 44100,
     "iPhone 4s and above, iPad 3G and above, iPad mini, Samsung Galaxy S2/S3/Tab 2"),
    ("100030", "iPhone3GS",       h264("baseline", "3"),  "640x480",   600,  44100,
     "iPhone 3GS"),
    ("100040", "iPod Touch",      h264("baseline", "3"),  "640x480",   1500, 44100,
     "iPhone 1, 3, iPod classic"),
    ("100050", "Apple TV 2G",     h264("main", "3.1"),    "1280x720",  5000, 48000,
     "Apple TV 2G"),
    ("100060", "Apple TV 3G",     h264("high", "4"),      "1920x1080", 5000, 48000,
     "Apple TV 3G, Roku HD/2 XD"),
    ("100070", "Web",             h264("main", "3.1"),    "1280x720",  2200, 44100,
     "Facebook, SmugMug, Vimeo, YouTube"),
    ("100080", "KindleFireHD",    h264("main", "4"),      "1280x720",  2200, 48000,
     "Kindle Fire HD"),
    ("100090", "KindleFireHD8.9", h264("main", "4"),      "1920x1080", 5400, 48000,
     "Kindle Fire HD 8.9"),
    ("100100", "KindleFire",      h264("main", "3.1"),    "1024x576",  1600, 44100,
     "Kindle Fire"),
    ("100150", "KindleFireHDX",   h264("main", "4.1"),    "1920x1080", 5000, 48000,
     "Kindle Fire HDX, Kindle Fire HDX 8.9"),
]
_MUSIC = [
    ("100110", "AAC", "mp4", aac(256)),
    ("100120", "AAC", "mp4", aac(160)),
    ("100130", "AAC", "mp4", aac(128)),
    ("100140", "AAC", "mp4", replace(aac(64), channels="1")),
    ("100141", "AAC", "mp4", replace(aac(64, profile="auto"), channels="1")),
    ("300010", "MP3", "mp3", audio("mp3", 320)),
    ("300020", "MP3", "mp3", audio("mp3", 192)),
    ("300030", "MP3", "mp3", audio("mp3", 160)),
    ("300040", "MP3", "mp3", audio("mp3", 128)),
]
# fmt: on

_INTERLACED = {"ColorSpaceConversionMode": "Auto", "InterlacedMode": "TopFirst"}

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


def file_presets() -> Iterator[Preset]:
    for family in (_generic, _devices, _web, _broadcast, _sound):
        yield from family()


def _generic() -> Iterator[Preset]:
    for number, name, options, size, kbps, rate, sound, height in _GENERIC:
        picture = video("H.264", options, size, kbps, rate)
        if name == "1080p":  # a stray legacy field, which the original had too
            picture = replace(picture, aspect_ratio="16:9")
        made = preset(number, f"Generic {name}", "mp4", sound, picture, thumbnail_height=height)
        yield replace(made, description=f"System preset generic {name}")


def _devices() -> Iterator[Preset]:
    for number, name, options, size, kbps, hertz, about in _DEVICES:
        picture = video("H.264", options, size, kbps, "30")
        height = 144 if size == "640x480" else 108
        yield preset(
            number, name, "mp4", aac(160, hertz), picture, about=about, thumbnail_height=height
        )


def _web() -> Iterator[Preset]:
    gif = video("gif", {"LoopCount": "Infinite"}, "autoxauto", 400, "15")
    gif = replace(gif, keyframes_max_dist=None, fixed_gop=None)
    yield preset("100200", "Gif (Animated)", "gif", None, gif)

    options = h264("main", "3.1") | capped(2200, 10) | _INTERLACED
    flash = video("H.264", options, "1280x720", 2200, "30")
    yield preset("100210", "Web: Flash Video", "flv", aac(160), flash)

    vp8 = video("vp8", {"Profile": "0"}, "1280x720", 2400, "29.97")
    yield preset("100240", "Webm 720p", "webm", audio("vorbis", 160), vp8)
    for number, width, height, kbps in [("100250", 1280, 720, 1200), ("100260", 640, 360, 600)]:
        vp9 = video("vp9", {}, f"{width}x{height}", kbps, "30")
        yield preset(number, f"Webm VP9 {height}p", "webm", audio("vorbis", 128), vp9)


def _broadcast() -> Iterator[Preset]:
    for numbers, system, lines, fields, rate, gop in [
        (("100160", "100180", "100220"), "NTSC", 480, 60, "29.97", 15),
        (("100170", "100190", "100230"), "PAL", 576, 50, "25", 12),
    ]:
        options = {"ChromaSubsampling": "yuv420p"} | capped(6500, 10) | _INTERLACED
        dvd = _widescreen(video("mpeg2", options, f"720x{lines}", 6500, rate, gop))
        yield preset(numbers[0], f"{system} - MPG", "mpg", audio("mp2", 192, 48000), dvd)

        options = h264("main", "4.1") | capped(10000, 10) | _INTERLACED
        hd = _widescreen(video("H.264", options, "1920x1080", 10000, rate, gop))
        yield preset(numbers[1], f"Full HD 1080i{fields} - MP4", "mp4", aac(160, 48000), hd)

        options = {"ChromaSubsampling": "yuv422p"} | capped(50000, 2) | _INTERLACED
        xdcam = _widescreen(video("mpeg2", options, "1920x1080", 50000, rate, gop))
        tracks = pcm(24, 48000, "auto", "OneChannelPerTrackWithMosTo8Tracks")
        yield preset(numbers[2], f"Full HD 1080i{fields} - XDCAM422", "mxf", tracks, xdcam)


def _widescreen(picture: VideoParameters) -> VideoParameters:
    return replace(
        picture, display_aspect_ratio="16:9", sizing_policy="ShrinkToFill", padding_policy="Pad"
    )


def _sound() -> Iterator[Preset]:
    for number, codec, container, sound in _MUSIC:
        name = f"Audio {codec} - {sound.bit_rate}"
        yield preset(number, f"{name}k", container, sound, about=f"{name} kilobits/second")
    yield preset("300110", "Audio FLAC - CD", "flac", audio("flac", None, bit_depth="16"))
    for number, bits, remark in [("300200", 8, ""), ("300300", 16, " - CD Quality")]:
        name = f"Audio WAV 44100 Hz, {bits} bit{remark}"
        yield preset(number, name, "wav", pcm(bits, 44100, "2", "SingleTrack"))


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
