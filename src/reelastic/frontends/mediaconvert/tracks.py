"""An input's tracks, as Probe and the INPUT_INFORMATION event give them."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.frontends.mediaconvert.model import Document
from reelastic.spec.facts import Headers, TrackHeader

_FORMATS = {
    **{name: name for name in ("mxf", "avi", "mpegts", "mp3", "flac", "asf", "ogg")},
    **{name: name for name in ("aac", "ac3", "eac3")},
    "mov": "mp4",
    "wav": "wave",
    "mpeg": "mpegps",
}
_BRANDS = {
    "qt": "quicktime",
    "3gp": "three_gp",
    "3g2": "three_g2",
    "web": "webm",
    "mat": "matroska",
}
_CODECS = {
    **{name: name.upper() for name in ("aac", "ac3", "eac3", "flac", "mp2", "mp3", "opus")},
    **{name: name.upper() for name in ("vorbis", "wmapro", "av1", "h263", "hevc", "jpeg2000")},
    **{name: name.upper() for name in ("mjpeg", "prores", "qtrle", "theora", "vc1", "vp8", "vp9")},
    "amr_nb": "AMR",
    "amr_wb": "AMR",
    "wmav1": "WMA",
    "wmav2": "WMA2",
    "h264": "AVC",
    "dvvideo": "DV",
    "mpeg1video": "MPEG1",
    "mpeg2video": "MPEG2",
    "mpeg4": "MP4V",
    "rawvideo": "UNCOMPRESSED",
    "dnxhd": "VC3",
    "eia_608": "C608",
    "webvtt": "WEBVTT",
}
# By the code points of ITU-T H.273.
_SHARED = {1: "ITU_709", 5: "ITU_470BG", 6: "SMPTE_170M", 7: "SMPTE_240M"}
_PRIMARIES = _SHARED | {
    4: "ITU_470M",
    8: "GENERIC_FILM",
    9: "ITU_2020",
    10: "SMPTE_428_1",
    11: "SMPTE_431_2",
    12: "SMPTE_EG_432_1",
    22: "EBU_3213_E",
}
_MATRICES = _SHARED | {
    0: "RGB",
    4: "FCC",
    8: "YCgCo",
    9: "ITU_2020_NCL",
    10: "ITU_2020_CL",
    11: "SMPTE_2085",
    12: "CD_NCL",
    13: "CD_CL",
    14: "ITU_2100ICtCp",
}
_TRANSFERS = _SHARED | {
    4: "ITU_470M",
    8: "LINEAR",
    9: "LOG10_2",
    10: "LOC10_2_5",
    11: "IEC_61966_2_4",
    12: "ITU_1361",
    13: "IEC_61966_2_1",
    14: "ITU_2020_10bit",
    15: "ITU_2020_12bit",
    16: "SMPTE_2084",
    17: "SMPTE_428_1",
    18: "ARIB_B67",
}


def probe_result(headers: Headers) -> Document:
    """Tracks count from 1."""
    container = {
        "duration": headers.duration and float(headers.duration),
        "format": _BRANDS.get(headers.brand[:3].strip())
        or _FORMATS.get(headers.container.split(",")[0]),
        "tracks": [_probed(track, headers.duration) for track in headers.tracks],
    }
    mapping = {
        f"{kind}TrackIndexes": [t.index + 1 for t in headers.tracks if t.kind == kind] or None
        for kind in ("audio", "data", "video")
    }
    return {"container": _known(container), "trackMappings": [_known(mapping)]}


def _probed(track: TrackHeader, whole: Fraction | None) -> Document:
    own: Document = {"languageCode": track.language or "und"}
    shared = {"bitDepth": track.bit_depth, "bitRate": track.bit_rate}
    rate = {"frameRate": track.frame_rate and _ratio(track.frame_rate)}
    if track.kind == "audio":
        own |= shared | rate | {"channels": track.channels, "sampleRate": track.sample_rate}
    elif track.kind == "video":
        own = {
            **shared,
            **rate,
            "width": track.size and track.size.width,
            "height": track.size and track.size.height,
            "colorPrimaries": _PRIMARIES.get(track.colour.primaries, "UNSPECIFIED"),
            "matrixCoefficients": _MATRICES.get(track.colour.matrix, "UNSPECIFIED"),
            "transferCharacteristics": _TRANSFERS.get(track.colour.transfer, "UNSPECIFIED"),
            "rotation": track.rotation or None,
            "sampleAspectRatio": None if track.pixel_aspect == 1 else _ratio(track.pixel_aspect),
        }
    duration = track.duration or whole
    return _known(
        {
            "codec": _codec(track),
            "duration": duration and float(duration),
            "index": track.index + 1,
            "trackType": track.kind,
            f"{track.kind}Properties": _known(own),
        }
    )


def input_detail(tracks: Sequence[TrackHeader]) -> Document:
    audio = [
        {
            "channels": track.channels,
            "codec": _codec(track),
            "language": (track.language or "und").upper(),
            "sampleRate": track.sample_rate,
            "streamId": track.index + 1,
        }
        for track in tracks
        if track.kind == "audio"
    ]
    video = [
        {
            "bitDepth": track.bit_depth,
            "codec": {"h264": "H_264", "hevc": "H_265"}.get(track.codec) or _codec(track),
            "colorFormat": _colour_format(track.pixel_format),
            "fourCC": track.tag,
            "frameRate": round(float(track.frame_rate or 0), 3),
            "height": track.size.height,
            "interlaceMode": "INTERLACED" if track.interlaced else "PROGRESSIVE",
            "sar": f"{track.pixel_aspect.numerator}:{track.pixel_aspect.denominator}",
            "standard": "UNSPECIFIED",
            "streamId": track.index + 1,
            "width": track.size.width,
        }
        for track in tracks
        if track.size
    ]
    return {"audio": audio, "video": video}


def _codec(track: TrackHeader) -> str:
    return "PCM" if track.codec.startswith("pcm_") else _CODECS.get(track.codec, "UNKNOWN")


def _colour_format(pixel_format: str) -> str:
    chroma = next((each for each in ("420", "422", "444", "411") if each in pixel_format), None)
    is_rgb = {"r", "g", "b"} <= set(pixel_format) and not pixel_format.startswith("gray")
    return f"YUV_{chroma}" if chroma else "RGB" if is_rgb else "UNKNOWN"


def _ratio(value: Fraction) -> Document:
    return {"numerator": value.numerator, "denominator": value.denominator}


def _known(members: Document) -> Document:
    return {name: value for name, value in members.items() if value is not None}
