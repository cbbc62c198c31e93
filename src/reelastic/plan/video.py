"""The video stream that an output makes of the inputs: its size, rate and colour."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.plan.geometry import Shown, in_whole_fields, lay_out, shown_size, with_overlays
from reelastic.plan.timeline import Timeline
from reelastic.spec.encodes import Layout, VideoEncode
from reelastic.spec.facts import BT470BG, BT601, BT709, Colour, Orientation, Size, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import ColourConversion, Overlay, VideoSpec
from reelastic.spec.times import nearest

# Of a bit rate that follows the input's.
_HIGHEST_BIT_RATE = 62_500_000
_LOWEST_BIT_RATE = 16_000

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


class Picture(NamedTuple):
    """A clip's picture as one output turns it."""

    facts: VideoFacts
    orientation: Orientation

    @property
    def shown(self) -> Shown:
        return shown_size(self.facts, self.orientation)

    @property
    def bits_per_pixel(self) -> float:
        facts = self.facts
        return float(facts.bit_rate / (facts.coded.width * facts.coded.height * facts.rate))

    def laid_out(self, layout: Layout) -> Layout:
        return replace(layout, orientation=self.orientation)


def pictures_of(timeline: Timeline, video: VideoSpec) -> list[Picture]:
    """One for each cut."""
    videos = [facts for cut in timeline.cuts if (facts := timeline.inputs[cut.input].video)]
    if not videos:
        raise JobError(Fault.NO_TRACK, "Use an audio-only preset for this input.", track="video")
    turn = None if video.rotation is None else Orientation(video.rotation)
    return [Picture(facts, turn or facts.orientation) for facts in videos]


def plan_video(
    video: VideoSpec,
    pictures: Sequence[Picture],
    timeline: Timeline,
    overlays: Sequence[tuple[Overlay, Size]],
) -> tuple[VideoEncode, ColourConversion | None]:
    first, control = pictures[0].facts, video.rate_control
    layouts, pixel_aspect = _layouts(video, pictures, overlays)
    rate = _frame_rate(first.rate, video)
    conversion = _conversion(video, first.coded, layouts[0].frame, rate, timeline.segmented)
    bit_rate = control.bit_rate or max(first.bit_rate, _LOWEST_BIT_RATE)
    encode = VideoEncode(
        codec=video.codec,
        size=layouts[0].frame,
        rate=rate,
        frames=max(1, nearest(timeline.length(pictures[-1].facts.end) * rate)),
        bit_rate=min(bit_rate, control.max_bit_rate or control.bit_rate or _HIGHEST_BIT_RATE),
        source_bit_rate=max(picture.facts.bit_rate for picture in pictures),
        source_bits_per_pixel=max(picture.bits_per_pixel for picture in pictures),
        layouts=layouts,
        pixel_aspect=pixel_aspect,
        pixel_format=video.pixel_format,
        colour=output_colour(first, conversion),
        untagged_matrix=_CONVERSIONS[conversion][0] if conversion else None,
        field_order=video.field_order,
        profile=video.profile,
        level=video.level,
        reference_frames=video.reference_frames,
        max_bit_rate=control.max_bit_rate,
        buffer_size=control.buffer_size,
        quality=control.quality,
        gop=video.gop,
        fixed_gop=video.fixed_gop,
        effort=video.effort,
        loops=video.loops,
    )
    return encode, conversion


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


def _frame_rate(source: Fraction, video: VideoSpec) -> Fraction:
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
