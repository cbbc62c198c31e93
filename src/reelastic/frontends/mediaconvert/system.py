"""The system presets and job templates. AWS publishes their names, which say most of the rest."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from typing import Any

from reelastic.frontends.mediaconvert.model import Document

CREATED_AT = 1511740800  # 2017-11-27

_NTSC = Fraction(30000, 1001)
# Width, height, frames a second and Mbit/s.
_HLS = (
    *((480, 270, 15, "0.4"), (640, 360, 30, "0.6"), (640, 360, 30, "1.2"), (960, 540, 30, "3.5")),
    *((1280, 720, 30, "3.5"), (1280, 720, 30, "5.0"), (1280, 720, 30, "6.5")),
    (1920, 1080, 30, "8.5"),
)
# Width, height, Mbit/s and QVBR level.
_CMAF = (
    *((1920, 1080, "10", 9), (1920, 1080, "8", 8), (1440, 810, "6", 9), (1440, 810, "5", 7)),
    *((1280, 720, "5", 9), (1280, 720, "4", 7), (960, 540, "2.5", 7), (768, 432, "1.2", 7)),
    *((640, 360, "0.8", 7), (416, 234, "0.36", 7)),
)
_GENERIC_QVBR = (
    *(("Hd", "Avc", 1280, 720, "5", 9), ("Hd", "Avc", 1920, 1080, "10", 9)),
    *(("Sd", "Avc", 640, 360, "0.8", 7), ("Hd", "Hev1", 1280, 720, "4", 9)),
    *(("Hd", "Hev1", 1920, 1080, "8", 9), ("Uhd", "Hev1", 3840, 2160, "12", 9)),
)
_GENERIC_CBR = (
    *(("Uhd", "Hevc", 3840, 2160, 24, "8"), ("Hd", "Hevc", 1920, 1080, 24, "4.5")),
    *(("Hd", "Hevc", 1280, 720, 24, "3.0"), ("Hd", "Hevc", 1920, 1080, 50, "6")),
    *(("Hd", "Avc", 1920, 1080, 24, "6"), ("Hd", "Avc", 1280, 720, 24, "4.5")),
    *(("Hd", "Avc", 1280, 720, 50, "6.0"), ("Sd", "Avc", 640, 480, 24, "1.5")),
)
# Width, height, frames a second, Mbit/s, level, B-frames, and the audio's kbit/s and profile.
_AVC = (
    (1920, 1080, 30, "8.5", "LEVEL_4", 1, 128, "LC"),
    (1280, 720, 30, "6.5", "LEVEL_4", 1, 96, "HEV1"),
    (1280, 720, 30, "5", "LEVEL_3_1", 1, 96, "HEV1"),
    (1280, 720, 30, "3.5", "LEVEL_3_1", 1, 96, "HEV1"),
    (960, 540, 30, "3.5", "LEVEL_3_1", 3, 96, "HEV1"),
    (640, 360, 30, "1.2", "LEVEL_3_1", 3, 64, "HEV1"),
    (640, 360, 30, "0.6", "LEVEL_3_1", 3, 64, "HEV1"),
    (480, 270, 15, "0.4", "LEVEL_3_1", 3, 64, "HEV1"),
    (640, 480, 30, "0.6", "LEVEL_3_1", 3, 64, "HEV1"),
    (480, 360, 15, "0.4", "LEVEL_3_1", 3, 64, "HEV1"),
)
_CODECS = {
    "Avc": ("H_264", "h264Settings"),
    "Hevc": ("H_265", "h265Settings"),
    "Hev1": ("H_265", "h265Settings"),
    "Av1": ("AV1", "av1Settings"),
}
# By the start of a name: its category, its container, and the name's words for that.
_FAMILIES = {
    "Generic": ("GENERIC", "MP4", ["Mp4"]),
    "Ott_Hls": ("OTT-HLS", "M3U8", ["Ts"]),
    "Ott_Dash": ("OTT-DASH", "MPD", ["Mp4", "Mpd"]),
    "Ott-Dash": ("OTT-DASH", "MPD", ["Mp4", "Mpd"]),
    "Ott_Cmaf": ("OTT-CMAF", "CMFC", ["Cmfc"]),
}
_SIDE = "(?:[1-9]|[1-3][0-9]|40)[0-9][02468]"  # even, from 100 to 4098
_NAME = re.compile(
    rf"System-(?P<family>{'|'.join(_FAMILIES)})(?:_Sd|_Hd|_Uhd)?[_-](?P<container>[A-Za-z4]+)"
    rf"_(?P<codec>{'|'.join(_CODECS)})(?P<audio>_Aac)?(?:_16x9|_4x3)?(?:_Sdr)?"
    rf"_(?P<width>{_SIDE})x(?P<height>{_SIDE})p_(?P<fps>15|24|25|30|50|60)Hz"
    r"_(?P<mbps>[1-9][0-9]?(?:\.[0-9]{1,2})?|0\.[1-9][0-9]?)Mbps"
    r"(?:_Cbr|_Qvbr_Vq(?P<level>[1-9]|10))?"
)


def _kbps(mbps: str) -> int:
    return int(Fraction(mbps) * 1000)


def _shape(width: int, height: int) -> str:
    return "4x3" if 3 * width == 4 * height else "16x9"


def _video(
    codec: str, width: int, height: int, fps: int, mbps: str, level: int = 0, **more: object
) -> Document:
    """With a `level` it is QVBR, and else CBR. As on AWS, 30 Hz is 29.97."""
    rate = Fraction(fps) if fps % 25 == 0 else _NTSC * fps / 30
    bits = _kbps(mbps) * 1000
    own: Document = {
        "framerateControl": "SPECIFIED",
        "framerateNumerator": rate.numerator,
        "framerateDenominator": rate.denominator,
        "gopSize": 3.0 * fps,
    }
    if level:
        quality = {"qvbrQualityLevel": level}
        own |= {"rateControlMode": "QVBR", "maxBitrate": bits, "qvbrSettings": quality}
    else:
        own |= {"rateControlMode": "CBR", "bitrate": bits, "hrdBufferSize": bits * 3 // 2}
    if codec != "Av1":
        own |= {"gopSizeUnits": "FRAMES", "parControl": "SPECIFIED"}
        own |= {"parNumerator": 1, "parDenominator": 1}
    if codec == "Avc":
        own["codecProfile"] = "HIGH" if height > 720 else "MAIN"
    if codec == "Hev1":
        own["writeMp4PackagingType"] = "HEV1"
    name, member = _CODECS[codec]
    deinterlacer = {"algorithm": "INTERPOLATE", "control": "NORMAL", "mode": "DEINTERLACE"}
    return {
        "width": width,
        "height": height,
        "scalingBehavior": "DEFAULT",
        "videoPreprocessors": {"deinterlacer": deinterlacer},
        "codecSettings": {"codec": name, member: own | more},
    }


def _aac(kbps: int, profile: str = "LC") -> Document:
    own = {"bitrate": kbps * 1000, "codecProfile": profile, "rateControlMode": "CBR"}
    own |= {"codingMode": "CODING_MODE_2_0", "sampleRate": 48000}
    return {"codecSettings": {"codec": "AAC", "aacSettings": own}}


def _xdcam() -> tuple[Document, Document]:
    own = {"syntax": "DEFAULT", "codecProfile": "MAIN", "codecLevel": "HIGH"}
    rest = {"rateControlMode": "CBR", "bitrate": 35_000_000, "interlaceMode": "TOP_FIELD"}
    timing = {"framerateControl": "SPECIFIED", "gopSize": 15.0, "gopSizeUnits": "FRAMES"}
    rate = {"framerateNumerator": 30000, "framerateDenominator": 1001}
    codec = {"codec": "MPEG2", "mpeg2Settings": own | rest | timing | rate}
    wav = {"codec": "WAV", "wavSettings": {"bitDepth": 24, "channels": 2, "sampleRate": 48000}}
    return {"width": 1920, "height": 1080, "codecSettings": codec}, {"codecSettings": wav}


def _preset(
    name: str, category: str, container: str, video: Any = None, audio: Any = None
) -> Document:
    own = {"containerSettings": {"container": container}, "videoDescription": video}
    settings = {k: v for k, v in (own | {"audioDescriptions": audio and [audio]}).items() if v}
    return _resource(name, category, settings)


def preset_from_name(name: str) -> Document | None:
    """AWS has many more than are listed here, and publishes no list of them."""
    if not (found := _NAME.fullmatch(name)):
        return None
    category, container, words = _FAMILIES[found["family"]]
    if found["container"] not in words or (found["codec"] == "Av1" and not found["level"]):
        return None  # it would not be what its name says; AV1 has only QVBR
    width, height, fps, level = (int(found[n] or 0) for n in ("width", "height", "fps", "level"))
    video = _video(found["codec"], width, height, fps, found["mbps"], level)
    audio = _aac(160)
    if container == "M3U8":
        audio = _aac(128) if height > 720 else _aac(96 if height > 480 else 64, "HEV1")
    return _preset(
        name.removeprefix("System-"), category, container, video, found["audio"] and audio
    )


def _telling_names() -> Iterator[str]:
    for w, h, fps, mbps in (*_HLS, (640, 480, 30, "0.6"), (480, 360, 15, "0.4")):
        yield f"Ott_Hls_Ts_Avc_Aac_{_shape(w, h)}_{w}x{h}p_{fps}Hz_{mbps}Mbps"
        yield f"Ott_Dash_Mp4_Avc_{_shape(w, h)}_{w}x{h}p_{fps}Hz_{mbps}Mbps"
    for w, h, mbps, quality in _CMAF:
        for mode in ("Cbr", f"Qvbr_Vq{quality}"):
            yield f"Ott_Cmaf_Cmfc_Avc_16x9_Sdr_{w}x{h}p_30Hz_{mbps}Mbps_{mode}"
    for size, codec, w, h, fps, mbps in _GENERIC_CBR:
        yield f"Generic_{size}_Mp4_{codec}_Aac_{_shape(w, h)}_{w}x{h}p_{fps}Hz_{mbps}Mbps"
    for size, codec, w, h, mbps, quality in _GENERIC_QVBR:
        yield f"Generic_{size}_Mp4_{codec}_Aac_16x9_Sdr_{w}x{h}p_30Hz_{mbps}Mbps_Qvbr_Vq{quality}"
    yield "Generic_Hd_Mp4_Av1_Aac_16x9_1280x720p_24Hz_1Mbps_Qvbr_Vq6"


@cache
def system_presets() -> dict[str, Document]:
    names = (f"System-{name}" for name in _telling_names())
    presets: dict[str, Any] = {name: preset_from_name(name) for name in names}

    def add(name: str, category: str, container: str, video: Any = None, audio: Any = None) -> None:
        presets[f"System-{name}"] = _preset(name, category, container, video, audio)

    for w, h, fps, mbps, level, b_frames, kbps, profile in _AVC:
        more = {"codecLevel": level, "numberBFramesBetweenReferenceFrames": b_frames}
        name = f"Avc_{_shape(w, h)}_{h}p_{'29_97' if fps == 30 else '14_99'}fps_{_kbps(mbps)}kbps"
        add(name, "HLS", "M3U8", _video("Avc", w, h, fps, mbps, 0, **more), _aac(kbps, profile))
    name = "Hevc_2160p_25fps_15mbps"
    add(name, "GENERIC", "MP4", _video("Hevc", 3840, 2160, 25, "15"), _aac(160))
    add("Xdcam_HD_1080i_29_97fps_35mpbs", "BROADCAST-XDCAM", "MXF", *_xdcam())
    add("Ott_Dash_Mp4_Aac_He_96Kbps", "OTT-DASH", "MPD", audio=_aac(96, "HEV1"))
    for kbps in (96, 64):
        add(f"Ott_Cmaf_Cmfc_Aac_He_{kbps}Kbps", "OTT-CMAF", "CMFC", audio=_aac(kbps, "HEV1"))
    return presets


@cache
def system_templates() -> dict[str, Document]:
    """They have no destination."""
    templates = {}

    def named(*parts: str) -> list[str]:
        return [name for name in system_presets() if all(part in name for part in parts)]

    def add(name: str, category: str, kind: str, own: Document, outputs: list[Document]) -> None:
        upper = re.sub("(?=[A-Z])", "_", kind).upper()
        settings = {"type": f"{upper}_GROUP_SETTINGS", f"{kind}GroupSettings": own}
        group = {"outputGroupSettings": settings, "outputs": outputs}
        source = {"audioSelectors": {"Audio Selector 1": {"defaultSelection": "DEFAULT"}}}
        document = {"inputs": [source], "outputGroups": [group]}
        templates[f"System-{name}"] = _resource(name, category, document)

    files = _outputs(named("Generic_", "_Sdr_"), extension="mp4")
    add("Generic_Mp4_Hev1_Avc_Aac_Sdr_Qvbr", "GENERIC", "file", {}, files)
    cmaf = {"segmentLength": 30, "fragmentLength": 3, "segmentControl": "SEGMENTED_FILES"}
    for mode in ("Cbr", "Qvbr"):
        outputs = _outputs(named("Ott_Cmaf", mode) + named("Ott_Cmaf_Cmfc_Aac"))
        add(f"Ott_Cmaf_Cmfc_Avc_Aac_Sdr_{mode}", "OTT-CMAF", "cmaf", cmaf, outputs)
    outputs = _outputs(named("Ott_Dash", "16x9") + named("Ott_Dash_Mp4_Aac"))
    add("Ott_Dash_Mp4_Avc_Aac", "OTT-DASH", "dashIso", cmaf, outputs)
    hls = {"segmentLength": 3, "minSegmentLength": 0}
    add("Ott_Hls_Ts_Avc_Aac", "OTT-HLS", "hls", hls, _outputs(named("Ott_Hls", "16x9")))
    return templates


def _outputs(presets: Iterable[str], **more: str) -> list[Document]:
    def modifier(preset: str) -> str:
        words = preset.removeprefix("System-").split("_")
        return "".join(f"_{_kbps(w[:-4])}Kbps" if w.endswith("Mbps") else f"_{w}" for w in words)

    return [{"preset": preset, "nameModifier": modifier(preset), **more} for preset in presets]


def _resource(name: str, category: str, settings: Document) -> Document:
    return {
        "name": f"System-{name}",
        "type": "SYSTEM",
        "category": category,
        "description": name.replace("_", " "),
        "createdAt": CREATED_AT,
        "lastUpdated": CREATED_AT,
        "settings": settings,
    }
