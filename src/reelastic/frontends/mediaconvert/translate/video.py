"""An output's video description: its picture, and what is done to it before encoding."""

from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate import pictures, video_codecs
from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Job,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.spec.encodes import Denoiser, Retouch, TimecodeBurnIn
from reelastic.spec.facts import Colour
from reelastic.spec.job import Capture, Framing, SizingPolicy, VideoSpec

# With whether the rest of the frame is padded.
_SCALING: dict[str, tuple[SizingPolicy, bool]] = {
    "DEFAULT": ("fit", True),
    "FIT": ("fit", False),
    "FIT_NO_UPSCALE": ("shrink-to-fit", False),
    "FILL": ("fill", True),
    "STRETCH_TO_OUTPUT": ("stretch", True),
}
_CONVERSIONS: dict[str, Colour | None] = {
    "NONE": None,
    "FORCE_601": pictures.REC_601,
    "FORCE_709": pictures.REC_709,
    "FORCE_HDR10": pictures.HDR10,
    "FORCE_HLG_2020": pictures.HLG_2020,
}
_DENOISERS: dict[str, Denoiser | None] = {
    **dict.fromkeys(("BILATERAL", "SPATIAL", "TEMPORAL"), "bilateral"),
    **dict.fromkeys(("GAUSSIAN", "LANCZOS"), "gaussian"),
    **dict.fromkeys(("NONE", "PERCEPTUAL")),
    "MEAN": "mean",
    "CONSERVE": "median",
    "SHARPEN": "sharpen",
}
_DENOISER_SETTINGS = ("filterSettings", "spatialFilterSettings", "temporalFilterSettings")
_PLACES = {
    **dict.fromkeys(("TOP", "LEFT"), Fraction(0)),
    **dict.fromkeys(("MIDDLE", "CENTER"), Fraction(1, 2)),
    **dict.fromkeys(("BOTTOM", "RIGHT"), Fraction(1)),
}
_NEUTRAL_LEVEL = 50  # of brightness, contrast and saturation
_WITH_TIMECODES = ("H.264", "H.265", "mpeg2")

RULES: Rules = {
    **pictures.RULES,
    **video_codecs.RULES,
    "VideoDescription": {
        **each(HONOURED, "codecSettings width height crop position videoPreprocessors"),
        **each(HONOURED, "colorMetadata timecodeInsertion timecodeTrack dropFrameTimecode"),
        "scalingBehavior": only(*_SCALING),
        **each(HINT, "antiAlias sharpness fixedAfd"),
        "chromaPositionMode": neutral("AUTO"),
    },
    "VideoPreprocessor": {
        **each(HONOURED, "colorCorrector deinterlacer imageInserter noiseReducer timecodeBurnin"),
        **each(neutral(), "dolbyVision hdr10Plus"),  # even an empty object switches these on
    },
    "TimecodeBurnin": {**each(HONOURED, "position prefix"), "fontSize": only(10, 16, 32, 48)},
    "NoiseReducer": {
        "filter": Rule(
            "honoured",
            note="SPATIAL and TEMPORAL are bilateral filters, and LANCZOS is a Gaussian one. "
            "PERCEPTUAL is left to the encoder.",
        ),
        **each(HONOURED, " ".join(_DENOISER_SETTINGS)),
    },
    "NoiseReducerFilterSettings": {"strength": HONOURED},
    "NoiseReducerSpatialFilterSettings": {
        "strength": HONOURED,
        **each(HINT, "postFilterSharpenStrength speed"),
    },
    "NoiseReducerTemporalFilterSettings": {
        "strength": HONOURED,
        **each(HINT, "aggressiveMode postTemporalSharpening postTemporalSharpeningStrength speed"),
    },
    "Deinterlacer": {
        "algorithm": Rule("hint", note="The deinterlacer is always bwdif."),
        "control": HONOURED,
        "mode": only("DEINTERLACE", "ADAPTIVE"),
    },
    "ColorCorrector": {
        "colorSpaceConversion": only(*_CONVERSIONS),
        **each(HONOURED, "hdr10Metadata sdrReferenceWhiteLevel"),
        "sampleRangeConversion": only(
            "NONE", "LIMITED_RANGE_SQUEEZE", note="Video always comes out in the limited range."
        ),
        **each(HONOURED, "brightness contrast hue saturation"),
        **each(HINT, "hdrToSdrToneMapper maxLuminance clipLimits"),
    },
    "FrameCaptureSettings": each(
        HONOURED, "framerateNumerator framerateDenominator maxCaptures quality"
    ),
}


def is_capture(node: Node) -> bool:
    return bool(node.child("codecSettings").get("codec") == "FRAME_CAPTURE")


def video_spec(node: Node, job: Job, in_ladder: bool = False) -> VideoSpec:
    node.need("codecSettings")
    if node.child("codecSettings").get("codec") == "PASSTHROUGH":
        return _passthrough(node, job)
    spec, pixel_aspect = video_codecs.codec_spec(node.child("codecSettings"), in_ladder)
    steps = node.child("videoPreprocessors")
    corrector = steps.child("colorCorrector")
    colour = _conversion(corrector)
    if colour and colour.hdr and not spec.keep_hdr:
        raise corrector.error("HDR needs ProRes, or 10-bit H.265 or AV1", "colorSpaceConversion")
    in_stream = node.get("timecodeInsertion") == "PIC_TIMING_SEI"
    in_track = node.get("timecodeTrack") == "ENABLED"
    return replace(
        spec,
        framing=_framing(node, pixel_aspect),
        graphics=pictures.graphics(steps.child("imageInserter")),
        colour=colour,
        hdr_metadata=pictures.hdr_metadata(corrector.child("hdr10Metadata")),
        sdr_white=corrector.get("sdrReferenceWhiteLevel", pictures.SDR_WHITE),
        tagged=node.get("colorMetadata") != "IGNORE",
        timecode_in_stream=in_stream and spec.codec in _WITH_TIMECODES,
        timecode_track=in_track or (in_stream and spec.codec == "prores"),
        drop_frame=node.get("dropFrameTimecode") != "DISABLED",
    )


def _passthrough(node: Node, job: Job) -> VideoSpec:
    """The members that would change the picture stay unread, and so are refused."""
    video_codecs.own_settings(node.child("codecSettings"), "passthroughSettings")
    inputs = job.root.items("inputs")
    changes = ("inputClippings", "crop", "position", "imageInserter")
    if len(inputs) > 1 or any(inputs[0].value.get(name) for name in changes):
        reason = "PASSTHROUGH needs one input, with no clips, crop, position or overlays"
        raise node.error(reason, "codecSettings/codec")
    for name, lacking in (("timecodeInsertion", "PIC_TIMING_SEI"), ("colorMetadata", "IGNORE")):
        if node.get(name) == lacking:
            raise node.error("Cannot be used with the codec PASSTHROUGH", name)
    if node.value.get("videoPreprocessors"):
        raise node.error("Cannot be used with the codec PASSTHROUGH", "videoPreprocessors")
    node.unused("scalingBehavior")
    return VideoSpec(
        codec="H.264",
        passthrough=True,
        framing=Framing(),
        max_frame_rate=video_codecs.FASTEST_INPUT,
        timecode_track=node.get("timecodeTrack") == "ENABLED",
        drop_frame=node.get("dropFrameTimecode") != "DISABLED",
    )


def capture_spec(node: Node, job: Job) -> Capture:
    settings = video_codecs.own_settings(node.child("codecSettings"), "frameCaptureSettings")
    rate = Fraction(settings.get("framerateNumerator", 1), settings.get("framerateDenominator", 1))
    if rate > video_codecs.HIGHEST_FRAME_RATE:
        reason = f"Gives more than {video_codecs.HIGHEST_FRAME_RATE} images a second"
        raise settings.error(reason, "framerateNumerator")
    steps = node.child("videoPreprocessors")
    corrector = steps.child("colorCorrector")
    # A JPEG has one colour space, and no place for a timecode but its picture.
    if (colour := _conversion(corrector)) and colour.hdr:
        raise corrector.error("A JPEG cannot be HDR", "colorSpaceConversion")
    corrector.unused("hdr10Metadata", "sdrReferenceWhiteLevel")
    node.unused("colorMetadata", "timecodeInsertion", "timecodeTrack")
    return Capture(
        interval=1 / rate,
        limit=settings.get("maxCaptures"),
        quality=settings.get("quality", 80),
        framing=_framing(node, None),
        graphics=pictures.graphics(steps.child("imageInserter")),
        drop_frame=node.get("dropFrameTimecode") != "DISABLED",
    )


def deinterlaces_all_frames(job: Job) -> bool:
    """Outputs share one decode, so the progressive ones must agree. Frame captures follow them."""
    asked: dict[bool, Node] = {}
    for group in job.root.items("outputGroups"):
        for output in group.items("outputs"):
            video = output.child("videoDescription")
            deinterlacer = video.child("videoPreprocessors").child("deinterlacer")
            deinterlacer.unused("mode")  # both leave progressive frames alone
            forced = deinterlacer.get("control") == "FORCE_ALL_FRAMES"
            if video and (forced or not is_capture(video)):
                asked.setdefault(forced, deinterlacer)
    if len(asked) > 1:
        reason = "FORCE_ALL_FRAMES must be set on every video output of a job, or on none"
        raise asked[True].error(reason, "control")
    return True in asked


def _conversion(corrector: Node) -> Colour | None:
    corrector.unused("sampleRangeConversion")
    return corrector.choose("colorSpaceConversion", _CONVERSIONS, "NONE")


def _framing(node: Node, pixel_aspect: Fraction | None) -> Framing:
    policy, pad = node.choose("scalingBehavior", _SCALING, "DEFAULT")
    steps = node.child("videoPreprocessors")
    return Framing(
        width=node.get("width"),
        height=node.get("height"),
        policy=policy,
        pad=pad,
        pixel_aspect=pixel_aspect,
        crop=pictures.rectangle(node.child("crop")),
        position=pictures.rectangle(node.child("position")),
        retouch=_retouch(steps) if steps else None,
        timecode=_burn_in(steps.child("timecodeBurnin"))
        if "timecodeBurnin" in steps.value
        else None,
    )


def _retouch(steps: Node) -> Retouch | None:
    corrector, reducer = steps.child("colorCorrector"), steps.child("noiseReducer")
    if not (corrector or "noiseReducer" in steps.value):
        return None
    brightness, contrast, saturation = (
        Fraction(corrector.get(name, _NEUTRAL_LEVEL), _NEUTRAL_LEVEL)
        for name in ("brightness", "contrast", "saturation")
    )
    retouch = Retouch(
        brightness=(brightness - 1) / 2,
        contrast=contrast,
        saturation=saturation,
        hue=corrector.get("hue", 0),
    )
    name = reducer.get("filter", "BILATERAL" if "noiseReducer" in steps.value else "NONE")
    reducer.unused(*_DENOISER_SETTINGS)  # the filter decides
    if name in ("SPATIAL", "TEMPORAL"):
        strength = Fraction(reducer.child(f"{name.lower()}FilterSettings").get("strength", 4), 16)
    else:
        strength = Fraction(reducer.child("filterSettings").get("strength", 0) + 1, 4)
    if _DENOISERS[name] and strength:
        retouch = replace(retouch, denoise=_DENOISERS[name], denoise_strength=strength)
    return None if retouch == Retouch() else retouch


def _burn_in(node: Node) -> TimecodeBurnIn:
    down, across = node.get("position", "TOP_CENTER").split("_")
    return TimecodeBurnIn(
        size=node.get("fontSize", 32),
        x=_PLACES[across],
        y=_PLACES[down],
        prefix=node.get("prefix", ""),
    )
