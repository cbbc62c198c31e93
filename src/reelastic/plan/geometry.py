"""Sizing, cropping and padding: where a picture and its overlays go in a frame."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.spec.encodes import Layout, Mark
from reelastic.spec.facts import Orientation, Rect, Size, VideoFacts
from reelastic.spec.job import Alignment, Length, Overlay, Sizing, SizingPolicy
from reelastic.spec.times import nearest

_LARGEST_FRAME = Size(4096, 3072)
_SQUARE = Fraction(1)


class Shown(NamedTuple):
    """A picture's size on the screen, in square pixels."""

    width: Fraction
    height: Fraction


def even(length: Fraction) -> int:
    """The nearest even number, ties down."""
    return max(2, 2 * math.ceil(length / 2 - Fraction(1, 2)))


def shown_size(video: VideoFacts, orientation: Orientation) -> Shown:
    width, height = video.visible.width * video.pixel_aspect, Fraction(video.visible.height)
    return Shown(height, width) if orientation.rotation % 180 else Shown(width, height)


def scale_factors(
    source: Size | Shown, box: Shown, policy: SizingPolicy
) -> tuple[Fraction, Fraction]:
    across, down = box.width / source.width, box.height / source.height
    if policy == "stretch":
        return across, down
    factor = {
        "fit": min(across, down),
        "fill": max(across, down),
        "keep": _SQUARE,
        "shrink-to-fit": min(across, down, _SQUARE),
        "shrink-to-fill": min(max(across, down), _SQUARE),
    }[policy]
    return factor, factor


def _centred(inner: Size, outer: Size) -> Rect:
    # Even offsets keep subsampled colour on its luma.
    x, y = (outer.width - inner.width) // 4 * 2, (outer.height - inner.height) // 4 * 2
    return Rect(x, y, inner.width, inner.height)


def fit(
    source: Size | Shown,
    box: Size,
    policy: SizingPolicy,
    pad: bool = False,
    pixel_aspect: Fraction = _SQUARE,
    canvas: Size | None = None,
    rounded: Callable[[Fraction], int] = even,
) -> Layout:
    """Sizes `source` against the box as it is shown. Padding fills `canvas`, or else the box."""
    shown_box = Shown(box.width * pixel_aspect, Fraction(box.height))
    across, down = scale_factors(source, shown_box, policy)
    scaled = Size(rounded(source.width * across / pixel_aspect), rounded(source.height * down))
    kept = Size(min(scaled.width, box.width), min(scaled.height, box.height))
    frame = (canvas or box) if pad else kept
    return Layout(Orientation(), scaled, _centred(kept, scaled), _centred(kept, frame), frame)


def lay_out(source: Size | Shown, sizing: Sizing) -> tuple[Layout, Fraction]:
    """The layout, and the shape of the frame's pixels."""
    box, shape = sizing.box, sizing.display_aspect
    if sizing.keep_aspect:
        shape = Fraction(source.width) / source.height
    if box is None:
        layout = fit(source, _LARGEST_FRAME, "shrink-to-fit")
        if shape is None:
            return layout, _SQUARE
        box = layout.frame
    pixel_aspect = shape * box.height / box.width if shape else _SQUARE
    return fit(source, box, sizing.policy, sizing.pad, pixel_aspect, sizing.canvas), pixel_aspect


def in_whole_fields(layout: Layout) -> Layout:
    """Each field of an interlaced frame needs an even height too, so two rows may have to go."""
    frame = Size(layout.frame.width, max(4, layout.frame.height // 4 * 4))
    kept = Size(layout.crop.width, min(layout.crop.height, frame.height))
    crop, content = _centred(kept, layout.scaled), _centred(kept, frame)
    return Layout(layout.orientation, layout.scaled, crop, content, frame)


def resized(layout: Layout, across: Fraction, down: Fraction) -> Layout:
    """The same composition at another size, at which no timecode would be legible."""

    def size(old: Size) -> Size:
        return Size(even(old.width * across), even(old.height * down))

    def moved(old: Rect) -> Rect:
        new = size(old.size)
        return Rect(int(old.x * across), int(old.y * down), new.width, new.height)

    scaled, kept, frame = size(layout.scaled), size(layout.crop.size), size(layout.frame)
    content = _centred(kept, frame)
    if layout.content != _centred(layout.crop.size, layout.frame):
        x, y = int(layout.content.x * across) // 2 * 2, int(layout.content.y * down) // 2 * 2
        content = replace(
            content, x=min(x, frame.width - kept.width), y=min(y, frame.height - kept.height)
        )
    marks = tuple(
        replace(mark, area=moved(mark.area), within=mark.within and moved(mark.within))
        for mark in layout.marks
    )
    crop = _centred(kept, scaled)
    return replace(
        layout, scaled=scaled, crop=crop, content=content, frame=frame, marks=marks, timecode=None
    )


def with_overlays(
    layout: Layout,
    overlays: Sequence[tuple[Overlay, Size]],
    pixel_aspect: Fraction = _SQUARE,
    pixel: Fraction = Fraction(1),
) -> Layout:
    """Each comes with its image's size. `pixel` is less than 1 on a thumbnail."""
    marks = (_place(*each, layout, pixel_aspect, pixel) for each in overlays)
    return replace(layout, marks=tuple(mark for mark in marks if mark))


def _place(
    overlay: Overlay, image: Size, layout: Layout, pixel_aspect: Fraction, pixel: Fraction
) -> Mark | None:
    whole = Rect(0, 0, layout.frame.width, layout.frame.height)
    area = whole if overlay.over_padding else layout.content

    def pixels(length: Length, room: int) -> Fraction:
        return length.amount * (room if length.relative else pixel)

    def position(start: int, room: int, side: int, align: Alignment, offset: Length) -> int:
        if align == "centre":
            return start + (room - side) // 2
        margin = nearest(pixels(offset, room))
        return start + (room - side - margin if align == "end" else margin)

    box = Shown(
        pixels(overlay.max_width, area.width) * pixel_aspect,
        pixels(overlay.max_height, area.height),
    )
    if not (box.width and box.height and overlay.opacity):
        return None
    across, down = scale_factors(image, box, overlay.policy)
    width, height = even(image.width * across / pixel_aspect), even(image.height * down)
    x = position(area.x, area.width, width, overlay.align_x, overlay.offset_x)
    y = position(area.y, area.height, height, overlay.align_y, overlay.offset_y)
    return Mark(overlay.image.path, Rect(x, y, width, height), overlay.opacity)
