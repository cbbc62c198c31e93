"""Where watermarks go, and at what size."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.preset import PresetWatermark
from reelastic.plan.geometry import Shown, even, scale_factors
from reelastic.spec.encodes import Layout, Mark
from reelastic.spec.facts import Rect, Size
from reelastic.spec.times import nearest


class Watermark(NamedTuple):
    key: str
    size: Size
    slot: PresetWatermark


def with_marks(
    layout: Layout,
    watermarks: Sequence[Watermark],
    pixel_aspect: Fraction = Fraction(1),
    pixel: Fraction = Fraction(1),
) -> Layout:
    """`pixel` is the length of one of the preset's `px`, which is less on a thumbnail."""
    marks = (_place(watermark, layout, pixel_aspect, pixel) for watermark in watermarks)
    return replace(layout, marks=tuple(mark for mark in marks if mark))


def _place(
    watermark: Watermark, layout: Layout, pixel_aspect: Fraction, pixel: Fraction
) -> Mark | None:
    slot = watermark.slot
    whole = Rect(0, 0, layout.frame.width, layout.frame.height)
    area = whole if slot.target == "Frame" else layout.content

    def length(text: str, reference: int) -> Fraction:
        if text.endswith("%"):
            return Fraction(text[:-1]) * reference / 100
        return int(text.removesuffix("px")) * pixel

    def position(start: int, room: int, side: int, align: str | None, offset: str | None) -> int:
        if align == "Center":
            return start + (room - side) // 2
        margin = nearest(length(offset or "0px", room))
        return start + (room - side - margin if align in ("Right", "Bottom") else margin)

    box = Shown(
        length(slot.max_width or "100%", area.width) * pixel_aspect,
        length(slot.max_height or "100%", area.height),
    )
    opacity = Fraction(slot.opacity or 100) / 100
    if not (box.width and box.height and opacity):
        return None
    across, down = scale_factors(watermark.size, box, slot.sizing_policy or "ShrinkToFit")
    width = even(watermark.size.width * across / pixel_aspect)
    height = even(watermark.size.height * down)
    x = position(area.x, area.width, width, slot.horizontal_align, slot.horizontal_offset)
    y = position(area.y, area.height, height, slot.vertical_align, slot.vertical_offset)
    return Mark(watermark.key, Rect(x, y, width, height), opacity)
