"""The video stream that a preset makes of the inputs."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, cast

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.job import JobOutput
from reelastic.frontends.elastictranscoder.wire.preset import VideoParameters
from reelastic.plan.colour import CONVERSIONS, applied_conversion, output_colour
from reelastic.plan.geometry import Shown, in_whole_fields, shown_size, video_layout
from reelastic.plan.rates import output_rate
from reelastic.plan.timeline import Timeline
from reelastic.plan.watermarks import Watermark, with_marks
from reelastic.spec.encodes import Effort, Layout, VideoEncode
from reelastic.spec.facts import FieldOrder, Orientation, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.times import nearest

_HIGHEST_BIT_RATE = 62_500_000  # that a preset may name
_LOWEST_BIT_RATE = 16_000
_FIELD_ORDERS: dict[str, FieldOrder] = {
    "Progressive": "progressive",
    "TopFirst": "top",
    "BottomFirst": "bottom",
    "Auto": "top",
}


class Picture(NamedTuple):
    """An input's picture as one output turns it."""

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


def pictures_of(timeline: Timeline, output: JobOutput) -> list[Picture]:
    videos = [facts.video for facts in timeline.inputs if facts.video]
    if not videos:
        raise JobError(Fault.NO_TRACK, "Use an audio-only preset for this input.", track="video")
    turn = Orientation(int(output.rotate)) if output.rotate and output.rotate != "auto" else None
    return [Picture(video, turn or video.orientation) for video in videos]


def plan_video(
    video: VideoParameters,
    pictures: Sequence[Picture],
    timeline: Timeline,
    watermarks: Sequence[Watermark],
    segment_duration: Fraction | None,
    effort: Effort,
) -> tuple[VideoEncode, str | None]:
    """The encode, and the name of the colour conversion in it."""
    options = video.codec_options or {}
    first = pictures[0].facts
    field_order = _FIELD_ORDERS[options.get("InterlacedMode", "Progressive")]
    interlaced = field_order != "progressive"
    layouts, pixel_aspect = _layouts(video, pictures, watermarks, interlaced)
    rate = output_rate(first.rate, video)
    conversion = applied_conversion(
        options.get("ColorSpaceConversionMode", "None"),
        first.coded,
        layouts[0].frame,
        rate,
        interlaced=interlaced,
        segmented=timeline.segmented,
    )

    def number(key: str, unit: int = 1) -> int | None:
        return int(options[key]) * unit if options.get(key, "").isdigit() else None

    max_bit_rate = number("MaxBitRate", 1000)
    bit_rate = max(first.bit_rate, _LOWEST_BIT_RATE)
    if video.bit_rate and video.bit_rate != "auto":
        bit_rate = int(video.bit_rate) * 1000
    elif max_bit_rate is None:
        bit_rate = min(bit_rate, _HIGHEST_BIT_RATE)
    encode = VideoEncode(
        codec=video.codec,
        size=layouts[0].frame,
        rate=rate,
        frames=max(1, nearest(timeline.length(pictures[-1].facts.end) * rate)),
        bit_rate=min(bit_rate, max_bit_rate or bit_rate),
        source_bit_rate=max(picture.facts.bit_rate for picture in pictures),
        source_bits_per_pixel=max(picture.bits_per_pixel for picture in pictures),
        layouts=layouts,
        pixel_aspect=pixel_aspect,
        pixel_format=(
            "yuv444p" if video.codec == "gif" else options.get("ChromaSubsampling", "yuv420p")
        ),
        colour=output_colour(first, conversion),
        untagged_matrix=CONVERSIONS[conversion][0] if conversion else None,
        field_order=field_order,
        profile=options.get("Profile"),
        level=options.get("Level"),
        reference_frames=number("MaxReferenceFrames"),
        max_bit_rate=max_bit_rate,
        buffer_size=number("BufferSize", 1000) or (max_bit_rate and 10 * max_bit_rate),
        quality=number("Quality"),
        gop=int(video.keyframes_max_dist or 90),
        fixed_gop=video.fixed_gop == "true",
        segment_duration=segment_duration,
        effort=cast(Effort, options.get("Effort", effort)),
        loops=number("LoopCount"),
    )
    return encode, conversion


def _layouts(
    video: VideoParameters,
    pictures: Sequence[Picture],
    watermarks: Sequence[Watermark],
    interlaced: bool,
) -> tuple[tuple[Layout, ...], Fraction]:
    sized = [video_layout(picture.shown, video) for picture in pictures]
    if interlaced:
        sized = [(in_whole_fields(layout), aspect) for layout, aspect in sized]
    first, pixel_aspect = sized[0]
    for number, (layout, aspect) in enumerate(sized, 1):
        if (layout.frame, aspect) != (first.frame, pixel_aspect):
            raise JobError(
                Fault.SIZES_DIFFER, size_mismatch(first, layout, number), count=len(pictures)
            )
    layouts = tuple(
        with_marks(picture.laid_out(layout), watermarks, pixel_aspect)
        for picture, (layout, _) in zip(pictures, sized, strict=True)
    )
    return layouts, pixel_aspect


def size_mismatch(first: Layout, other: Layout, number: int) -> str:
    if first.frame == other.frame:
        return f"Input #{number} has another shape than input #1; set AspectRatio."
    a, b = first.frame, other.frame
    return (
        f"Input #1 gives {a.width}x{a.height} and input #{number} gives {b.width}x{b.height}; "
        "PaddingPolicy Pad makes them equal."
    )
