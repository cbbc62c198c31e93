"""The video stream that an output makes of the inputs: its size, rate and colour."""

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from reelastic.plan.framing import ImageSizes, Picture, framed, leading, with_timecode
from reelastic.plan.geometry import in_whole_fields, lay_out, with_overlays
from reelastic.plan.timeline import Timeline, output_timecode
from reelastic.spec.encodes import REFERENCE_WHITE, Layout, VideoEncode
from reelastic.spec.facts import (
    BT470BG,
    BT601,
    BT709,
    BT2020,
    Colour,
    HdrMetadata,
    Size,
    VideoFacts,
)
from reelastic.spec.failures import Fault, JobError, need
from reelastic.spec.job import ColourConversion, Overlay, VideoSpec
from reelastic.spec.levels import LEVELS, Level, vbv_limits
from reelastic.spec.quality import score_of
from reelastic.spec.times import format_rate, nearest

# Of a bit rate that follows the input's.
_HIGHEST_BIT_RATE = 62_500_000
_LOWEST_BIT_RATE = 16_000
# x265 crashes on a picture that is only one of its blocks wide.
_SMALLEST = {"H.265": Size(34, 18), "av1": Size(16, 16)}
_MOST_MPEG2_BITS = 80  # for each pixel, in FFmpeg's packets

_FILM, _NTSC = Fraction(24000, 1001), Fraction(30000, 1001)
_BROADCAST_RATES = (_FILM, Fraction(24), Fraction(25), _NTSC, Fraction(50), Fraction(60))
_COMMON_RATES = (Fraction(10), Fraction(15), Fraction(30), *_BROADCAST_RATES)
_MPEG2_RATES = sorted([*_BROADCAST_RATES, Fraction(30), 2 * _NTSC])

_SRGB = 13
_STANDARD = (BT709, BT470BG, BT601)
_HD = Size(1920, 1080)
_SD = (Size(720, 480), Size(720, 576))
# The matrix that each conversion starts from, and the one that it ends in.
_CONVERSIONS = {"601-to-709": (BT601, BT709), "709-to-601": (BT709, BT601)}

_STORED_PICTURES = 4  # what B-frames need to serve as references


def plan_video(
    video: VideoSpec, pictures: Sequence[Picture], timeline: Timeline, images: ImageSizes
) -> tuple[VideoEncode, ColourConversion | None]:
    lead, control = leading(pictures, timeline).facts, video.rate_control
    if video.framing:
        rows = 4 if video.field_order != "progressive" and "420" in video.pixel_format else 2
        layouts, pixel_aspect = framed(
            video.framing, video.graphics, pictures, timeline, images, rows
        )
    else:
        layouts, pixel_aspect = _layouts(video, pictures, sized_overlays(video, images))
    rate = frame_rate(lead.rate, video)
    conversion = _conversion(video, lead.coded, layouts[0].frame, rate, timeline.segmented)
    colour = _colour(video, lead, conversion)
    bit_rate = control.bit_rate or max(lead.bit_rate, _LOWEST_BIT_RATE)
    follows = video.follow_fields and lead.first_field != "progressive"
    stamped = video.timecode_in_stream or video.timecode_track
    timecode = output_timecode(timeline, rate, video.drop_frame) if stamped else None
    encode = VideoEncode(
        codec=video.codec,
        size=layouts[0].frame,
        rate=rate,
        frames=max(1, nearest(video_length(timeline) * rate)),
        bit_rate=min(bit_rate, control.max_bit_rate or control.bit_rate or _HIGHEST_BIT_RATE),
        source_area=max(picture.size.width * picture.size.height for picture in pictures),
        layouts=with_timecode(layouts, video.framing, timeline, rate, video.drop_frame),
        pixel_aspect=pixel_aspect,
        pixel_format=video.pixel_format,
        colour=colour,
        tagged=video.tagged,
        hdr_metadata=_hdr_metadata(video, colour, lead, pictures),
        sdr_white=video.sdr_white if colour.hdr else REFERENCE_WHITE,
        untagged_matrix=_CONVERSIONS[conversion][0] if conversion else None,
        field_order=lead.first_field if follows else video.field_order,
        profile=video.profile,
        level=video.level,
        high_tier=video.high_tier,
        reference_frames=video.reference_frames,
        b_frames=video.b_frames,
        cabac=video.cabac,
        rate_mode=control.mode,
        max_bit_rate=control.max_bit_rate,
        buffer_size=control.buffer_size,
        vmaf=score_of(control.level) if control.mode == "qvbr" else None,
        gop=max(1, nearest(video.gop_seconds * rate)) if video.gop_seconds else video.gop,
        fixed_gop=video.fixed_gop,
        effort=video.effort,
        loops=video.loops,
        blend=video.blend and any(picture.facts.rate % rate for picture in pictures),
        timecode=timecode if video.timecode_in_stream else None,
        timecode_track=timecode if video.timecode_track else None,
    )
    _check_encodable(encode)
    return replace(encode, level=_fitting_level(encode)) if video.fit_level else encode, conversion


def _check_encodable(encode: VideoEncode) -> None:
    width, height = encode.size.width, encode.size.height
    least = _SMALLEST.get(encode.codec, Size(2, 2))
    if width < least.width or height < least.height:
        cause = (
            f"The output would be {width}x{height}; its codec needs {least.width}x{least.height}."
        )
        raise JobError(Fault.INVALID, cause)
    most = int(_MOST_MPEG2_BITS * width * height * encode.rate)
    if encode.codec == "mpeg2" and encode.rate_mode == "cbr" and encode.bit_rate > most:
        cause = f"MPEG-2 cannot pad {width}x{height} to over {most} bit/s; use a lower bit rate."
        raise JobError(Fault.INVALID, cause)


def video_length(timeline: Timeline) -> Fraction:
    last = timeline.inputs[timeline.cuts[-1].input].video
    return timeline.length(last.end) if last and not last.padded else timeline.cuts[-1].end


def padding_of(timeline: Timeline) -> Fraction:
    """How long black stands in for the inputs' video."""
    black = Fraction(0)
    for cut in timeline.cuts:
        if not (video := timeline.inputs[cut.input].video):
            black += cut.duration
        elif video.padded:
            shown = min(video.end, cut.start + cut.duration) - max(video.start, cut.start)
            black += cut.duration - max(shown, Fraction(0))
    return black


def sized_overlays(video: VideoSpec, images: ImageSizes) -> list[tuple[Overlay, Size]]:
    return [(overlay, need(images[overlay.image.path])) for overlay in video.overlays]


def _layouts(
    video: VideoSpec, pictures: Sequence[Picture], overlays: Sequence[tuple[Overlay, Size]]
) -> tuple[tuple[Layout, ...], Fraction]:
    sized = [lay_out(picture.shown, video.sizing) for picture in pictures]
    if video.field_order != "progressive":
        sized = [(in_whole_fields(layout), aspect) for layout, aspect in sized]
    first, pixel_aspect = sized[0]
    for number, (layout, aspect) in enumerate(sized, 1):
        if (layout.frame, aspect) != (first.frame, pixel_aspect):
            raise JobError(
                Fault.SIZES_DIFFER, size_mismatch(first, layout, number), count=len(pictures)
            )
    layouts = tuple(
        with_overlays(picture.laid_out(layout), overlays, pixel_aspect)
        for picture, (layout, _) in zip(pictures, sized, strict=True)
    )
    return layouts, pixel_aspect


def size_mismatch(first: Layout, other: Layout, number: int) -> str:
    if first.frame == other.frame:
        return f"Input #{number} has another shape than input #1; give an aspect ratio."
    a, b = first.frame, other.frame
    return (
        f"Input #1 gives {a.width}x{a.height} and input #{number} gives {b.width}x{b.height}; "
        "padding makes them equal."
    )


def frame_rate(source: Fraction, video: VideoSpec) -> Fraction:
    if video.frame_rate:
        return video.frame_rate
    rate, limit = source, video.max_frame_rate
    if source > limit:
        rate = max((r for r in _COMMON_RATES if r <= limit and source % r == 0), default=limit)
    if video.codec == "mpeg2" and rate not in _MPEG2_RATES:
        # MPEG-2 can state only a few rates. A multiple repeats frames evenly.
        allowed = [r for r in _MPEG2_RATES if rate <= r <= limit] or [limit]
        return next((r for r in allowed if r % rate == 0), allowed[0])
    return rate


def _colour(video: VideoSpec, source: VideoFacts, conversion: ColourConversion | None) -> Colour:
    if video.colour:
        return video.colour
    own = source.colour.assumed(source.coded)
    if video.keep_hdr and own.hdr:
        return Colour(BT2020, own.primaries, own.transfer)
    return output_colour(source, conversion)


def _hdr_metadata(
    video: VideoSpec, colour: Colour, lead: VideoFacts, pictures: Sequence[Picture]
) -> HdrMetadata:
    """An input's is true only while its pictures stay as they are."""
    if not colour.hdr:
        return HdrMetadata()
    if lead.colour.transfer != colour.transfer:
        return video.hdr_metadata
    stated = [each.facts.hdr_metadata.light_levels for each in pictures if each.facts.colour.hdr]
    known = [levels for levels in stated if levels]
    brightest = (max(a for a, _ in known), max(b for _, b in known)) if known == stated else None
    return video.hdr_metadata.before(replace(lead.hdr_metadata, light_levels=brightest))


def output_colour(source: VideoFacts, conversion: ColourConversion | None = None) -> Colour:
    """The input's own colour space where every player knows it, and otherwise BT.709."""
    colour = source.colour.assumed(source.coded)
    if colour.hdr or colour.primaries not in _STANDARD:
        colour = Colour(BT709, BT709, BT709)
    matrix = colour.matrix if colour.matrix in _STANDARD else BT709
    transfer = colour.transfer if colour.transfer in (BT709, BT601, _SRGB) else BT709
    return Colour(_CONVERSIONS[conversion][1] if conversion else matrix, colour.primaries, transfer)


def _conversion(
    video: VideoSpec, source: Size, output: Size, rate: Fraction, segmented: bool
) -> ColourConversion | None:
    if video.colour_conversion != "broadcast":
        return video.colour_conversion
    if video.field_order == "progressive" or segmented or rate not in _BROADCAST_RATES:
        return None
    if source in _SD and output == _HD:
        return "601-to-709"
    return "709-to-601" if source == _HD and output in _SD else None


def _fitting_level(encode: VideoEncode) -> str:
    """Its own, if it fits that, or the lowest that it fits.

    An encoder would choose by each chunk's own VBV, and the chunks' headers could differ.
    """
    levels = LEVELS[encode.codec]
    fitting = [name for name, level in levels.items() if name != "1b" and _fits(encode, level)]
    picture = f"{encode.size.width}x{encode.size.height} at {format_rate(encode.rate)} fps"
    if not fitting:
        cause = f"No level of the codec allows {picture}; use a smaller size or frame rate."
        raise JobError(Fault.INVALID, cause)
    if not encode.level:
        return next((name for name in fitting if _is_roomy(encode, levels[name])), fitting[-1])
    if encode.level not in fitting:
        cause = f"Level {encode.level} is too low for {picture}; use level {fitting[0]} or higher."
        raise JobError(Fault.INVALID, cause)
    return encode.level


def _coded(encode: VideoEncode) -> tuple[int, int]:
    """In whole blocks."""
    block = 8 if encode.codec == "H.265" else 16
    size = encode.size
    return math.ceil(size.width / block) * block, math.ceil(size.height / block) * block


def _fits(encode: VideoEncode, level: Level) -> bool:
    width, height = _coded(encode)
    return (
        width * height <= level.picture
        and max(width, height) ** 2 <= 8 * level.picture
        and width * height * encode.rate <= level.per_second
    )


def _is_roomy(encode: VideoEncode, level: Level) -> bool:
    """Whether it would not hold the encoder back."""
    rate, buffer = vbv_limits(level, encode.profile, encode.high_tier)
    if encode.codec == "H.264":
        if level.stored < _STORED_PICTURES * math.prod(_coded(encode)):
            return False
        if encode.field_order != "progressive" and level.picture < LEVELS["H.264"]["2.1"].picture:
            return False  # lower levels have no fields
    elif encode.high_tier and not level.high_tier:
        return False
    # Nothing but the level limits the peaks of a stream that has no maximum.
    peak = encode.max_bit_rate or 2 * encode.bit_rate
    return peak <= rate and (encode.buffer_size or 0) <= buffer
