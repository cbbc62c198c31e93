"""A job's inputs."""

import re
from contextlib import suppress
from datetime import MAXYEAR, UTC, date, datetime
from fractions import Fraction

from reelastic.frontends.mediaconvert.merging import files_of
from reelastic.frontends.mediaconvert.translate import pictures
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
from reelastic.frontends.mediaconvert.translate.video import deinterlaces_all_frames
from reelastic.frontends.mediaconvert.translate.video_codecs import specified_rate
from reelastic.outbound import url_location
from reelastic.spec.facts import BT709, DISPLAY_P3, PQ, Colour, ColourOverride, InputOverrides, Size
from reelastic.spec.job import Black, Clip, InputSpec
from reelastic.spec.locations import Location

_SRGB = 13
_BLACK_SIZE, _BLACK_RATE = Size(540, 360), Fraction(30000, 1001)
_ROTATIONS = {"AUTO": None, "DEGREE_0": 0, "DEGREES_90": 90, "DEGREES_180": 180, "DEGREES_270": 270}
_COLOUR_SPACES = {
    "FOLLOW": Colour(),
    "REC_601": pictures.REC_601,
    "REC_709": pictures.REC_709,
    "HDR10": pictures.HDR10,
    "HLG_2020": pictures.HLG_2020,
    "P3D65_SDR": Colour(BT709, DISPLAY_P3, _SRGB),
    "P3D65_HDR": Colour(BT709, DISPLAY_P3, PQ),
}
_FULL_RANGE = {"FOLLOW": None, "FULL_RANGE": True, "LIMITED_RANGE": False}
_TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d(@(?P<rate>\d{1,6}(\.\d{1,6})?)(:\d{1,6})?)?")

RULES: Rules = {
    "Input": {
        **each(HONOURED, "fileInput inputClippings inputScanType"),
        **each(HONOURED, "timecodeSource timecodeStart videoSelector crop position imageInserter"),
        **each(HONOURED, "audioSelectors audioSelectorGroups dynamicAudioSelectors"),
        "captionSelectors": HONOURED,
        "filterEnable": neutral("AUTO", "DISABLE", note="Inputs are not filtered."),
        "filterStrength": HINT,
        "videoGenerator": HONOURED,
        "psiControl": Rule("hint", note="Tracks are found whether or not the tables list them."),
    },
    "InputVideoGenerator": {
        **each(HONOURED, "duration framerateDenominator framerateNumerator height width"),
        **each(Rule("hint", note="The silence takes each output's form."), "channels sampleRate"),
        "imageInput": neutral(note="Put the image into the input's imageInserter."),
    },
    "InputClipping": each(HONOURED, "startTimecode endTimecode"),
    "VideoSelector": {
        **each(HONOURED, "rotate colorSpaceUsage sampleRange hdr10Metadata padVideo"),
        "colorSpace": only(*_COLOUR_SPACES),
        "alphaBehavior": only("DISCARD"),
        "maxLuminance": HINT,
        "selectorType": neutral("AUTO"),
    },
    "TimecodeConfig": each(HONOURED, "source start timestampOffset"),
}


def input_specs(job: Job) -> tuple[InputSpec, ...]:
    job.root.need("inputs")
    if not (inputs := job.root.items("inputs")):
        raise job.root.error("Should have at least 1 items", "inputs")
    interlaced = deinterlaces_all_frames(job) or None
    return tuple(_input_spec(node, interlaced) for node in inputs)


def leading_input(job: Job) -> int:
    """Black video leads only where no input is a file."""
    inputs, number = job.root.items("inputs"), job.root.get("followSource", 1)
    if number > (count := len(inputs)):
        raise job.root.error(f"Must be the number of an input, from 1 to {count}", "followSource")
    files = (n for n in (number - 1, *range(count)) if "fileInput" in inputs[n].value)
    return int(next(files, number - 1))


def job_timecode_start(job: Job) -> str | None:
    node = job.root.child("timecodeConfig")
    node.unused("timestampOffset")  # where no playlist has dates
    return _timecode_start(node, "source", "start")


def job_date(job: Job) -> date:
    node = job.root.child("timecodeConfig")
    if not (given := node.get("timestampOffset")):
        return datetime.fromtimestamp(job.submitted_at // 1000, UTC).date()
    with suppress(ValueError):
        if (day := datetime.strptime(given, "%Y-%m-%d").date()).year < MAXYEAR:
            return day
    raise node.error("Must be a date such as 2024-01-25", "timestampOffset")


def _timecode_start(node: Node, source: str, start: str) -> str | None:
    node.unused(start)
    if node.get(source) == "SPECIFIEDSTART":
        node.need(start)
        return timecode(node, start)
    return "00:00:00:00" if node.get(source) == "ZEROBASED" else None


def timecode(node: Node, name: str) -> str | None:
    if (text := node.get(name)) is None:
        return None
    found = _TIMECODE.fullmatch(text)
    if not found or Fraction(found["rate"] or 1) < 1:
        raise node.error("Must be a timecode such as 00:01:30:00 or 00:01:30:00@25", name)
    return found[0]


def _input_spec(node: Node, interlaced: bool | None) -> InputSpec:
    selector = node.child("videoSelector")
    clips = tuple(
        Clip(first=timecode(clip, "startTimecode"), last=timecode(clip, "endTimecode"))
        for clip in node.items("inputClippings")
    )
    black = _black(node)
    return InputSpec(
        None if black else location(node, "fileInput"),
        black=black,
        overrides=InputOverrides(
            interlaced=False if node.get("inputScanType") == "PSF" else interlaced,
            colour=_colour(selector),
            ignore_alpha=selector.get("alphaBehavior") == "DISCARD",
            pad_video=selector.get("padVideo") == "BLACK",
        ),
        clips=clips or (Clip(),),
        timecode_start=_timecode_start(node, "timecodeSource", "timecodeStart"),
        rotation=selector.choose("rotate", _ROTATIONS, "AUTO"),
        crop=pictures.rectangle(node.child("crop")),
        position=pictures.rectangle(node.child("position")),
        graphics=pictures.graphics(node.child("imageInserter")),
    )


def _black(node: Node) -> Black | None:
    """For a generator, and for an input that has only files of audio or captions."""
    own = node.child("videoGenerator")
    if "videoGenerator" not in node.value:
        alone = "fileInput" not in node.value and any(files_of(node.value))
        return Black(_BLACK_SIZE, _BLACK_RATE, None) if alone else None
    if "fileInput" in node.value:
        raise node.error("Give videoGenerator or fileInput, not both")
    size, rate = _BLACK_SIZE, _BLACK_RATE
    if own.value.keys() & {"width", "height"}:
        size = Size(own.need("width"), own.need("height"))
    if own.value.keys() & {"framerateNumerator", "framerateDenominator"}:
        rate = specified_rate(own)
    return Black(size, rate, Fraction(own.need("duration"), 1000))


def _colour(selector: Node) -> ColourOverride:
    return ColourOverride(
        space=selector.choose("colorSpace", _COLOUR_SPACES, "FOLLOW"),
        metadata=pictures.hdr_metadata(selector.child("hdr10Metadata")),
        forced=selector.get("colorSpaceUsage") != "FALLBACK",
        full_range=selector.choose("sampleRange", _FULL_RANGE, "FOLLOW"),
    )


def location(node: Node, name: str) -> Location:
    """The file that a member names."""
    if node.need(name).startswith(("http://", "https://")):
        return url_location(node.need(name))
    bucket, key = s3_address(node, name)
    if not key:
        raise node.error("Names a bucket, and no file in it", name)
    return Location(bucket, key)


def s3_address(node: Node, name: str) -> tuple[str, str]:
    """A key is taken as it is written, and never decoded."""
    scheme, _, rest = node.need(name).partition("://")
    bucket, _, key = rest.partition("/")
    if scheme != "s3" or not bucket:
        raise node.error("Must have the form s3://BUCKET/KEY", name)
    return bucket, key
