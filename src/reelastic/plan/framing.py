"""Puts the pictures of unlike inputs into one frame, cropped, placed and with their graphics."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.plan.geometry import Shown, fit, shown_size
from reelastic.plan.timeline import (
    Timeline,
    input_timecode,
    job_timecode,
    output_timecode,
    seconds_until,
)
from reelastic.spec.encodes import Layout, Mark, Showing
from reelastic.spec.facts import Orientation, Rect, Size, VideoFacts
from reelastic.spec.failures import Failure, Fault, JobError, need
from reelastic.spec.job import Framing, Graphic
from reelastic.spec.plan import Cut
from reelastic.spec.times import nearest

ImageSizes = Mapping[str, Size | Failure]  # by path

_LONGEST_SIDE = 8192


class Picture(NamedTuple):
    """A cut's picture as one output turns it."""

    facts: VideoFacts
    orientation: Orientation
    cut: Cut  # if its input has no video, the rest is the leading input's

    @property
    def shown(self) -> Shown:
        return shown_size(self.facts, self.orientation)

    @property
    def size(self) -> Size:
        return self.orientation.turn(self.facts.visible.size)

    @property
    def pixel_aspect(self) -> Fraction:
        shape = self.facts.pixel_aspect
        return 1 / shape if self.orientation.rotation % 180 else shape

    def laid_out(self, layout: Layout) -> Layout:
        return replace(layout, orientation=self.orientation)


def pictures_of(timeline: Timeline, rotation: int | None = None) -> list[Picture]:
    """One for each cut. `rotation` is the output's."""
    if (lead := timeline.leading_input) is None:
        raise JobError(Fault.NO_TRACK, "Use an audio-only preset for this input.", track="video")
    pictures = []
    for cut in timeline.cuts:
        index = cut.input if timeline.inputs[cut.input].video else lead
        facts, turn = timeline.inputs[index].video, timeline.spec.inputs[index].rotation
        assert facts
        turn = turn if rotation is None else rotation
        pictures.append(
            Picture(facts, facts.orientation if turn is None else Orientation(turn), cut)
        )
    return pictures


def leading(pictures: Sequence[Picture], timeline: Timeline) -> Picture:
    lead = timeline.leading_input
    return next(picture for picture in pictures if picture.cut.input == lead)


def even_up(length: Fraction | int) -> int:
    return max(2, 2 * math.ceil(Fraction(length) / 2))


def framed(
    framing: Framing,
    graphics: Sequence[Graphic],
    pictures: Sequence[Picture],
    timeline: Timeline,
    images: ImageSizes,
    rows: int = 2,
) -> tuple[tuple[Layout, ...], Fraction]:
    """A layout for each picture, and the shape of the pixels. `rows` divides the height."""
    lead = leading(pictures, timeline)
    pixel_aspect = framing.pixel_aspect or lead.pixel_aspect
    frame = _frame(framing, lead, timeline, pixel_aspect, rows)
    whole, origin = _whole(frame), job_timecode(timeline)
    on_top = [
        _mark(each, images, whole, seconds_until(each.start, origin) if each.start else Fraction(0))
        for each in graphics
    ]
    layouts = []
    for picture in pictures:
        if timeline.inputs[picture.cut.input].video:
            layout = _layout(framing, picture, timeline, frame, pixel_aspect)
            marks = [*_input_marks(picture, layout, timeline, images), *on_top]
        else:
            layout, marks = Layout(Orientation(), frame, whole, whole, frame), on_top
        layouts.append(replace(layout, marks=tuple(mark for mark in marks if mark.opacity)))
    return tuple(layouts), pixel_aspect


def _whole(size: Size) -> Rect:
    return Rect(0, 0, size.width, size.height)


def _inside(area: Rect, size: Size, what: str, where: str) -> Rect:
    if area.x + area.width > size.width or area.y + area.height > size.height:
        raise JobError(
            Fault.INVALID,
            f"The {what}, {area.width}x{area.height} at {area.x},{area.y}, does not lie inside "
            f"{where}, which is {size.width}x{size.height}.",
        )
    return area


def _window(framing: Framing, picture: Picture, timeline: Timeline) -> Rect:
    source = timeline.spec.inputs[picture.cut.input]
    # An output's crop is meant for the files, unless black video is all there is.
    filler = source.black and picture.cut.input != timeline.leading_input
    crop = source.crop or (None if filler else framing.crop) or _whole(picture.size)
    return _inside(crop, picture.size, "crop", f"the picture of input #{picture.cut.input + 1}")


def _shown(window: Rect, picture: Picture) -> Shown:
    return Shown(window.width * picture.pixel_aspect, Fraction(window.height))


def _frame(
    framing: Framing, lead: Picture, timeline: Timeline, pixel_aspect: Fraction, rows: int
) -> Size:
    width, height = framing.width, framing.height
    for name, length, step in (("width", width, 2), ("height", height, rows)):
        if length and length % step:
            wanted = "even" if step == 2 else f"a multiple of {step} in interlaced video"
            raise JobError(Fault.INVALID, f"The {name} is {length}, and must be {wanted}.")
    placed = timeline.spec.inputs[lead.cut.input].position or framing.position
    window = _whole(lead.size) if placed else _window(framing, lead, timeline)
    shown = _shown(window, lead)
    shape = shown.width / shown.height / pixel_aspect
    frame = Size(
        width or even_up(height * shape if height else window.width),
        height or even_up(width / shape if width else window.height),
    )
    if not (framing.pad or placed):
        frame = fit(shown, frame, framing.policy, False, pixel_aspect, rounded=even_up).frame
    if max(frame.width, frame.height) > _LONGEST_SIDE:
        raise JobError(
            Fault.INVALID,
            f"The output would be {frame.width}x{frame.height}, and a side may be "
            f"{_LONGEST_SIDE}; give both a width and a height.",
        )
    return Size(frame.width, math.ceil(frame.height / rows) * rows)


def _layout(
    framing: Framing, picture: Picture, timeline: Timeline, frame: Size, pixel_aspect: Fraction
) -> Layout:
    window = _window(framing, picture, timeline)
    own = timeline.spec.inputs[picture.cut.input].position
    room = _inside(own or framing.position or _whole(frame), frame, "position", "the output")
    policy = "stretch" if own else framing.policy
    layout = fit(_shown(window, picture), room.size, policy, True, pixel_aspect, rounded=even_up)
    content = layout.content
    return replace(
        picture.laid_out(layout),
        content=replace(content, x=room.x + content.x, y=room.y + content.y),
        frame=frame,
        window=None if window.size == picture.size else window,
        retouch=framing.retouch,
    )


def with_timecode(
    layouts: tuple[Layout, ...],
    framing: Framing | None,
    timeline: Timeline,
    rate: Fraction,
    drop_frame: bool,
) -> tuple[Layout, ...]:
    """Burned in, if the framing asks for that."""
    if not (framing and framing.timecode):
        return layouts
    burned = replace(framing.timecode, first=output_timecode(timeline, rate, drop_frame))
    return tuple(replace(layout, timecode=burned) for layout in layouts)


def _mark(graphic: Graphic, images: ImageSizes, within: Rect, start: Fraction) -> Mark:
    image = need(images[graphic.image.path])
    area = Rect(graphic.x, graphic.y, graphic.width or image.width, graphic.height or image.height)
    showing = replace(graphic.showing, start=start)
    timed = showing if showing != Showing() else None
    return Mark(graphic.image.path, area, graphic.opacity, within, timed, graphic.white)


def _input_marks(
    picture: Picture, layout: Layout, timeline: Timeline, images: ImageSizes
) -> list[Mark]:
    """They are timed in the input, and go through its crop and scaling."""
    cut, window = picture.cut, layout.window or _whole(picture.size)
    source, facts = timeline.spec.inputs[cut.input], timeline.inputs[cut.input]
    across = Fraction(layout.scaled.width, window.width)
    down = Fraction(layout.scaled.height, window.height)
    marks = []
    for graphic in source.graphics:
        if graphic.start:
            start = picture.facts.start + seconds_until(
                graphic.start, input_timecode(source, facts)
            )
        else:
            start = next(each.start for each in timeline.cuts if each.input == cut.input)
        mark = _mark(graphic, images, layout.content, cut.position + start - cut.start)
        area = Rect(
            layout.content.x - layout.crop.x + nearest((mark.area.x - window.x) * across),
            layout.content.y - layout.crop.y + nearest((mark.area.y - window.y) * down),
            max(1, nearest(mark.area.width * across)),
            max(1, nearest(mark.area.height * down)),
        )
        untimed = not graphic.start and graphic.showing == Showing()
        marks.append(replace(mark, area=area, showing=None if untimed else mark.showing))
    return marks
