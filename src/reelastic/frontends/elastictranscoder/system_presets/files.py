"""The system presets that make one plain file."""

from collections.abc import Iterator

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
