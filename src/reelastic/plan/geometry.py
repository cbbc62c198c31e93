"""Sizing, cropping and padding: where a picture goes in a frame."""

import math
from fractions import Fraction
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire.preset import Thumbnails, VideoParameters
from reelastic.spec.encodes import Layout, Mark
from reelastic.spec.facts import Orientation, Rect, Size, VideoFacts

_AUTO_BOX = Size(1920, 1080)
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


def scale_factors(source: Size | Shown, box: Shown, sizing: str) -> tuple[Fraction, Fraction]:
    across, down = box.width / source.width, box.height / source.height
    if sizing == "Stretch":
        return across, down
    factor = {
        "Fit": min(across, down),
        "Fill": max(across, down),
        "Keep": _SQUARE,
        "ShrinkToFit": min(across, down, _SQUARE),
        "ShrinkToFill": min(max(across, down), _SQUARE),
    }[sizing]
    return factor, factor


def _centred(inner: Size, outer: Size) -> Rect:
    # Even offsets keep subsampled colour on its luma.
    x, y = (outer.width - inner.width) // 4 * 2, (outer.height - inner.height) // 4 * 2
    return Rect(x, y, inner.width, inner.height)


def fit(
    source: Size | Shown,
    box: Size,
    sizing: str,
    padding: str,
    pixel_aspect: Fraction = _SQUARE,
    canvas: Size | None = None,
) -> Layout:
    """Sizes `source` against the box as it is shown. Padding fills `canvas`, or else the box."""
    shown_box = Shown(box.width * pixel_aspect, Fraction(box.height))
    across, down = scale_factors(source, shown_box, sizing)
    scaled = Size(even(source.width * across / pixel_aspect), even(source.height * down))
    kept = Size(min(scaled.width, box.width), min(scaled.height, box.height))
    frame = (canvas or box) if padding == "Pad" else kept
    return Layout(Orientation(), scaled, _centred(kept, scaled), _centred(kept, frame), frame)


def video_layout(source: Shown, video: VideoParameters) -> tuple[Layout, Fraction]:
    """The layout, and the shape of the frame's pixels."""
    if video.resolution is None:
        box = _box(video)
        shape = _ratio(video.display_aspect_ratio)
        pixel_aspect = shape * box.height / box.width if shape else _SQUARE
        return fit(source, box, *_policies(video), pixel_aspect), pixel_aspect
    shape = _ratio(video.aspect_ratio)
    if video.resolution == "auto":
        layout = fit(source, _LARGEST_FRAME, "ShrinkToFit", "NoPad")
        if shape is None:
            return layout, _SQUARE
        frame = layout.frame
    else:
        frame = _resolution(video.resolution)
    pixel_aspect = (shape or source.width / source.height) * frame.height / frame.width
    return fit(source, frame, "Fit", "Pad", pixel_aspect), pixel_aspect


def thumbnail_layout(source: Shown, thumbnails: Thumbnails) -> Layout:
    if thumbnails.resolution is None:
        return fit(source, _box(thumbnails), *_policies(thumbnails))
    frame = box = _resolution(thumbnails.resolution)
    if shape := _ratio(thumbnails.aspect_ratio):
        box = fit(Shown(shape, _SQUARE), frame, "Fit", "NoPad").frame
    return fit(source, box, "Fit", "Pad", canvas=frame)


def in_whole_fields(layout: Layout) -> Layout:
    """Each field of an interlaced frame needs an even height too, so two rows may have to go."""
    frame = Size(layout.frame.width, max(4, layout.frame.height // 4 * 4))
    kept = Size(layout.crop.width, min(layout.crop.height, frame.height))
    crop, content = _centred(kept, layout.scaled), _centred(kept, frame)
    return Layout(layout.orientation, layout.scaled, crop, content, frame)


def resized(layout: Layout, across: Fraction, down: Fraction) -> Layout:
    """The same composition at another size."""

    def size(old: Size) -> Size:
        return Size(even(old.width * across), even(old.height * down))

    def moved(old: Rect) -> Rect:
        new = size(old.size)
        return Rect(int(old.x * across), int(old.y * down), new.width, new.height)

    scaled, kept, frame = size(layout.scaled), size(layout.crop.size), size(layout.frame)
    marks = tuple(Mark(mark.key, moved(mark.area), mark.opacity) for mark in layout.marks)
    return Layout(
        layout.orientation, scaled, _centred(kept, scaled), _centred(kept, frame), frame, marks
    )


def _box(settings: VideoParameters | Thumbnails) -> Size:
    def side(text: str | None, auto: int) -> int:
        return auto if text is None or text == "auto" else int(text)

    return Size(
        side(settings.max_width, _AUTO_BOX.width), side(settings.max_height, _AUTO_BOX.height)
    )


def _policies(settings: VideoParameters | Thumbnails) -> tuple[str, str]:
    return settings.sizing_policy or "ShrinkToFit", settings.padding_policy or "NoPad"


def _resolution(text: str) -> Size:
    return Size(*map(int, text.split("x")))


def _ratio(text: str | None) -> Fraction | None:
    return None if text is None or text == "auto" else Fraction(text.replace(":", "/"))
