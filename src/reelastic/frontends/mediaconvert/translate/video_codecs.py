"""The codec settings of a video description."""

from collections.abc import Callable, Mapping
from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.spec.encodes import VideoCodec
from reelastic.spec.facts import FieldOrder
from reelastic.spec.job import RateControl, VideoSpec
from reelastic.spec.times import nearest

HIGHEST_FRAME_RATE = 120
FASTEST_INPUT = Fraction(240)  # whose rate an output follows
_FASTEST_GIF = Fraction(50)  # viewers slow down frames of less than 20 ms
_AUTO_GOP_SECONDS = Fraction(3)
_LONGEST_GOP = 100_000  # in frames or seconds; encoders overflow far beyond it
_WIDEST_PIXEL = 10
_LADDER_BIT_RATE = 8_000_000
_LARGEST_ASPECT_TERM = 65535  # what a stream's header holds

_H264_PROFILES = {
    "BASELINE": ("baseline", "yuv420p"),
    "MAIN": ("main", "yuv420p"),
    "HIGH": ("high", "yuv420p"),
    "HIGH_10BIT": ("high10", "yuv420p10le"),
    "HIGH_422": ("high422", "yuv422p"),
    "HIGH_422_10BIT": ("high422", "yuv422p10le"),
}
_H265_FORMATS = {
    "MAIN": "yuv420p",
    "MAIN10": "yuv420p10le",
    "MAIN_422_8BIT": "yuv422p",
    "MAIN_422_10BIT": "yuv422p10le",
}
_PRORES_PROFILES = {
    "APPLE_PRORES_422_PROXY": "proxy",
    "APPLE_PRORES_422_LT": "lt",
    "APPLE_PRORES_422": "422",
    "APPLE_PRORES_422_HQ": "hq",
    "APPLE_PRORES_4444": "4444",
    "APPLE_PRORES_4444_XQ": "xq",
}
_MPEG2_LEVELS = {"AUTO": None, "LOW": "low", "MAIN": "main", "HIGH1440": "1440", "HIGH": "high"}
_FIELD_ORDERS: dict[str, FieldOrder] = {
    "PROGRESSIVE": "progressive",
    "TOP_FIELD": "top",
    "BOTTOM_FIELD": "bottom",
    "FOLLOW_TOP_FIELD": "top",
    "FOLLOW_BOTTOM_FIELD": "bottom",
}


def _frame_rate(node: Node) -> Fraction | None:
    """A rate that is given with no control is used; SPECIFIED needs one."""
    node.unused("framerateNumerator", "framerateDenominator")
    control = node.get("framerateControl")
    if control != "SPECIFIED" and (control or "framerateNumerator" not in node.value):
        return None
    return specified_rate(node)


def specified_rate(node: Node) -> Fraction:
    rate = Fraction(node.need("framerateNumerator"), node.get("framerateDenominator", 1))
    if not 1 <= rate <= HIGHEST_FRAME_RATE:
        reason = f"Must give from 1 to {HIGHEST_FRAME_RATE} frames a second, not {float(rate):g}"
        raise node.error(reason, "framerateNumerator")
    return rate.limit_denominator(100_000)


def _pixel_aspect(node: Node) -> Fraction | None:
    shape = Fraction(node.get("parNumerator", 1), node.get("parDenominator", 1))
    control = node.get("parControl")
    if control != "SPECIFIED" and (control or "parNumerator" not in node.value):
        return None
    if max(shape, 1 / shape) > _WIDEST_PIXEL:
        raise node.error(f"Must give from 1:{_WIDEST_PIXEL} to {_WIDEST_PIXEL}:1", "parNumerator")
    return shape.limit_denominator(_LARGEST_ASPECT_TERM // _WIDEST_PIXEL)


def _rate_control(node: Node, default_mode: str) -> RateControl:
    """Templates leave the members of other modes behind, and those are passed over."""
    node.unused("bitrate", "maxBitrate", "qvbrSettings")
    mode, buffer = node.get("rateControlMode", default_mode), node.get("hrdBufferSize") or None
    if mode == "CBR":
        return RateControl(node.need("bitrate"), node.need("bitrate"), buffer, mode="cbr")
    if mode == "VBR":
        rate = node.need("bitrate")
        peak = node.get("maxBitrate", buffer and 2 * rate)
        if peak and peak < rate:
            raise node.error("Must be at least the bitrate", "maxBitrate")
        return (
            RateControl(rate, peak, buffer or 2 * peak, mode="cvbr") if peak else RateControl(rate)
        )
    peak, quality = node.need("maxBitrate"), node.child("qvbrSettings")
    thirds = nearest(3 * Fraction(quality.get("qvbrQualityLevelFineTune", 0)))
    level = min(quality.get("qvbrQualityLevel", 7) + Fraction(thirds, 3), Fraction(10))
    average = min(quality.get("maxAverageBitrate", peak), peak)
    return RateControl(average, peak, buffer, mode="qvbr", level=level)


def _has_gop(node: Node) -> bool:
    return "gopSize" in node.value and node.value.get("gopSizeUnits") != "AUTO"


def _with_gop(spec: VideoSpec, node: Node) -> VideoSpec:
    """A GOP that is given is kept exactly. One that is left to us also ends at scene cuts."""
    size, units = node.get("gopSize"), node.get("gopSizeUnits")
    if not _has_gop(node):
        fixed = node.value.get("sceneChangeDetect") == "DISABLED"
        return replace(spec, gop_seconds=_AUTO_GOP_SECONDS, fixed_gop=fixed)
    if not 0 < size <= _LONGEST_GOP:
        raise node.error(f"Must be more than 0, and at most {_LONGEST_GOP}", "gopSize")
    if units == "SECONDS":
        return replace(spec, gop_seconds=Fraction(str(size)), fixed_gop=True)
    return replace(spec, gop=max(1, nearest(Fraction(size))), fixed_gop=True)


def _common(node: Node, codec: VideoCodec, default_mode: str) -> VideoSpec:
    scan = node.get("interlaceMode", "PROGRESSIVE")
    spec = VideoSpec(
        codec=codec,
        rate_control=_rate_control(node, default_mode) if default_mode else RateControl(),
        frame_rate=_frame_rate(node),
        max_frame_rate=FASTEST_INPUT,
        blend=node.get("framerateConversionAlgorithm") == "INTERPOLATE",
        field_order=_FIELD_ORDERS[scan],
        follow_fields=scan.startswith("FOLLOW"),
        b_frames=node.get("numberBFramesBetweenReferenceFrames"),
    )
    return _with_gop(spec, node)


def _level(node: Node) -> str | None:
    name: str = node.get("codecLevel", "AUTO")
    return None if name == "AUTO" else name.removeprefix("LEVEL_").replace("_", ".")


def _h264(node: Node) -> VideoSpec:
    spec = _common(node, "H.264", "CBR")
    profile, pixel_format = node.choose("codecProfile", _H264_PROFILES, "MAIN")
    cabac = {"CABAC": True, "CAVLC": False}.get(node.get("entropyEncoding"))
    lacking = {
        "entropyEncoding": cabac,
        "numberBFramesBetweenReferenceFrames": spec.b_frames,
        "interlaceMode": spec.field_order != "progressive",
    }
    for name, asked in lacking.items():
        if asked and profile == "baseline":
            raise node.error(f"The BASELINE profile does not allow {node.get(name)}", name)
    return replace(
        spec,
        profile=profile,
        pixel_format=pixel_format,
        level=_level(node),
        fit_level=True,
        cabac=cabac,
    )


def _h265(node: Node) -> VideoSpec:
    profile, _, tier = node.get("codecProfile", "MAIN_MAIN").rpartition("_")
    return replace(
        _common(node, "H.265", "CBR"),
        pixel_format=_H265_FORMATS[profile],
        keep_hdr="10" in profile,
        level=_level(node),
        high_tier=tier == "HIGH",
        fit_level=True,
    )


def _av1(node: Node) -> VideoSpec:
    deep = node.get("bitDepth") == "BIT_10"
    spec = _common(node, "av1", "QVBR" if "maxBitrate" in node.value else "CBR")
    return replace(spec, pixel_format="yuv420p10le" if deep else "yuv420p", keep_hdr=deep)


def _mpeg2(node: Node) -> VideoSpec:
    spec = _common(node, "mpeg2", "CBR")
    if "gopSize" not in node.value:
        spec = replace(spec, gop=12, gop_seconds=None)
    studio = node.get("codecProfile") == "PROFILE_422"
    levels = {k: v for k, v in _MPEG2_LEVELS.items() if not studio or v in (None, "main", "high")}
    level = node.choose("codecLevel", levels, "AUTO")
    return replace(
        spec,
        pixel_format="yuv422p" if studio else "yuv420p",
        max_frame_rate=Fraction(60),
        level=level,
        fit_level=bool(level),
    )


def _prores(node: Node) -> VideoSpec:
    profile = node.choose("codecProfile", _PRORES_PROFILES, "APPLE_PRORES_422")
    whole = node.get("chromaSampling") == "PRESERVE_444_SAMPLING" and profile in ("4444", "xq")
    return replace(
        _common(node, "prores", ""),
        profile=profile,
        pixel_format="yuv444p10le" if whole else "yuv422p10le",
        keep_hdr=True,
    )


def _gif(node: Node) -> VideoSpec:
    spec = _common(node, "gif", "")
    if spec.frame_rate and spec.frame_rate > _FASTEST_GIF:
        raise node.error(f"A GIF has at most {_FASTEST_GIF} frames a second", "framerateNumerator")
    return replace(spec, max_frame_rate=_FASTEST_GIF)


_CODECS: Mapping[str, tuple[str, Callable[[Node], VideoSpec]]] = {
    "H_264": ("h264Settings", _h264),
    "H_265": ("h265Settings", _h265),
    "AV1": ("av1Settings", _av1),
    "VP8": ("vp8Settings", lambda node: _common(node, "vp8", "VBR")),
    "VP9": ("vp9Settings", lambda node: _common(node, "vp9", "VBR")),
    "MPEG2": ("mpeg2Settings", _mpeg2),
    "PRORES": ("proresSettings", _prores),
    "GIF": ("gifSettings", _gif),
}
_SETTINGS = [*(name for name, _ in _CODECS.values()), "frameCaptureSettings", "passthroughSettings"]

_FRAME_RATE = {
    **each(HONOURED, "framerateControl framerateNumerator framerateDenominator"),
    "framerateConversionAlgorithm": only("DUPLICATE_DROP", "INTERPOLATE"),
}
_EVERY_CODEC = {**_FRAME_RATE, **each(HONOURED, "rateControlMode bitrate maxBitrate gopSize")}
_BUT_AV1 = {
    **_EVERY_CODEC,
    **each(HONOURED, "hrdBufferSize parControl parNumerator parDenominator"),
    "qualityTuningLevel": Rule("hint", note="There is always one pass."),
}
_TUNING = {
    **each(HINT, "adaptiveQuantization spatialAdaptiveQuantization temporalAdaptiveQuantization"),
    "sceneChangeDetect": Rule("hint", note="Scene cuts get keyframes only where no GOP is given."),
    "slidingWindowMs": HINT,  # of slidingWindowPeakBitrate, which is refused
}
_MPEG = {
    **_BUT_AV1,
    **_TUNING,
    **each(HONOURED, "codecProfile codecLevel gopSizeUnits numberBFramesBetweenReferenceFrames"),
    "interlaceMode": HONOURED,
    "gopClosedCadence": Rule("hint", note="Every GOP is closed."),
    **each(HINT, "dynamicSubGop minIInterval scanTypeConversionMode"),
    **each(HINT, "hrdBufferInitialFillPercentage hrdBufferFinalFillPercentage"),
}
_H26X = {
    **_MPEG,
    "qvbrSettings": HONOURED,
    "bandwidthReductionFilter": Rule("hint", note="What cannot be seen is left to the encoder."),
    **each(HINT, "flickerAdaptiveQuantization gopBReference numberReferenceFrames slices"),
    **each(HINT, "unregisteredSeiTimecode endOfStreamMarkers"),
}
_QVBR = each(HONOURED, "qvbrQualityLevel qvbrQualityLevelFineTune")
RULES: Rules = {
    "VideoCodecSettings": {
        "codec": only(*_CODECS, "FRAME_CAPTURE", "PASSTHROUGH"),
        **dict.fromkeys(_SETTINGS, HONOURED),
    },
    "H264Settings": {
        **_H26X,
        "entropyEncoding": HONOURED,
        **each(HINT, "explicitWeightedPrediction fieldEncoding repeatPps saliencyAwareEncoding"),
        "softness": HINT,
        "syntax": neutral("DEFAULT"),
        "writeMp4PackagingType": neutral("AVC1"),
    },
    "H264QvbrSettings": {**_QVBR, "maxAverageBitrate": HONOURED},
    "H265Settings": {
        **_H26X,
        "interlaceMode": only("PROGRESSIVE"),
        **each(HINT, "deblocking mvOverPictureBoundaries mvTemporalPredictor temporalIds"),
        **each(HINT, "sampleAdaptiveOffsetFilterMode tiles tileHeight tileWidth treeBlockSize"),
        "writeMp4PackagingType": Rule("hint", note="It is always hvc1, which every player takes."),
    },
    "H265QvbrSettings": {**_QVBR, "maxAverageBitrate": HONOURED},
    "Av1Settings": {
        **_EVERY_CODEC,
        **_TUNING,
        **each(HONOURED, "bitDepth gopSizeUnits qvbrSettings"),
        **each(HINT, "fastDecode filmGrainSynthesis numberBFramesBetweenReferenceFrames slices"),
    },
    "Av1QvbrSettings": _QVBR,
    "Vp8Settings": _BUT_AV1,
    "Vp9Settings": _BUT_AV1,
    "Mpeg2Settings": {
        **_MPEG,
        **each(HINT, "intraDcPrecision softness"),
        "syntax": neutral("DEFAULT"),
    },
    "ProresSettings": {
        **_FRAME_RATE,
        **each(HONOURED, "codecProfile interlaceMode parControl parNumerator parDenominator"),
        "chromaSampling": HONOURED,
        "scanTypeConversionMode": HINT,
    },
    "GifSettings": _FRAME_RATE,
    "PassthroughSettings": each(
        Rule("hint", note="One whole stream goes into one file, so nothing is cut or chosen."),
        "frameControl gopsPerSegment segmentationMode videoSelectorMode",
    ),
}


def own_settings(node: Node, name: str) -> Node:
    """Of a VideoCodecSettings. Those of other codecs, which merging leaves, are passed over."""
    node.unused(*_SETTINGS)
    return node.child(name)


def gives_gop(node: Node) -> bool:
    """Of a VideoCodecSettings."""
    return _has_gop(node.child(node.choose("codec", _CODECS)[0]))


def codec_spec(node: Node, in_ladder: bool = False) -> tuple[VideoSpec, Fraction | None]:
    """With the shape of its pixels, if that is given."""
    name, read = node.choose("codec", _CODECS)
    settings = own_settings(node, name)
    if in_ladder:  # which needs no maximum here, as it gives each rung its own
        settings.value = {"maxBitrate": _LADDER_BIT_RATE, **settings.value}
    return read(settings), _pixel_aspect(settings)
