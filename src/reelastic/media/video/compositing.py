"""The last touches to an output frame: bars, watermarks, fields and tags."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import av

from reelastic.media.filters import Chain, Step
from reelastic.media.video.conversion import cropping, padding, scaling
from reelastic.media.video.retouching import TimecodeBurner, retouching
from reelastic.spec.encodes import Layout, Mark
from reelastic.spec.facts import Colour, FieldOrder, Rect, Size

Images = Callable[[str], av.VideoFrame]  # by key

MIX_STEPS = 16

_FULL = Fraction(1)
_OVERLAY_FORMATS = {
    "yuv420p": "yuv420",
    "yuv422p": "yuv422",
    "yuv420p10le": "yuv420p10",
    "yuv422p10le": "yuv422p10",
    "yuv444p10le": "yuv444p10",
}
_FIELD_MODES = {"progressive": "prog", "top": "tff", "bottom": "bff"}


class Finisher:
    """Its frames are its own, so their times may be set while others still read the content."""

    def __init__(
        self,
        layout: Layout,
        colour: Colour,
        images: Images,
        pixel_aspect: Fraction = Fraction(1),
        field_order: FieldOrder = "progressive",
        tagged: bool = True,
    ) -> None:
        self._layout, self._colour, self._images = layout, colour, images
        tags = colour if tagged else Colour()
        self._tags = [
            f"setparams={_FIELD_MODES[field_order]}:color_primaries={tags.primaries}"
            f":color_trc={tags.transfer}" + ("" if tagged else ":colorspace=unknown"),
            f"setsar={pixel_aspect}:max=65535",
            # Captions, orientation and HDR metadata would otherwise pass into the output.
            "sidedata=delete",
        ]
        self._marks = [(mark, shown) for mark in layout.marks if (shown := _shown_part(mark))]
        self._prepared: dict[int, av.VideoFrame] = {}
        self._overlays: dict[int, tuple[Fraction, Step]] = {}
        self._strengths: list[Fraction] | None = None
        self._last: tuple[av.VideoFrame, av.VideoFrame] | None = None
        self._burner = layout.timecode and TimecodeBurner(layout.timecode, layout.frame, colour)

    def __call__(self, content: av.VideoFrame, time: Fraction) -> av.VideoFrame:
        """`time` is the frame's in the output, so that chunks agree on a fade."""
        strengths = [m.showing.strength(time) if m.showing else _FULL for m, _ in self._marks]
        if strengths != self._strengths:
            self._strengths, self._last = strengths, None
            layout, pixel_format = self._layout, content.format.name
            marks = [self._overlay(n, s, pixel_format) for n, s in enumerate(strengths) if s]
            # Overlay pairs its inputs by time, so that must rise from the image's zero.
            first = ["setpts=N", *retouching(layout.retouch, pixel_format)]
            steps = [*first, *padding(layout.content, layout.frame), *marks, *self._tags]
            self._chain = Chain(content, steps)
        if self._last is None or self._last[0] is not content:
            self._last = content, self._chain(content)
        return self._burner.draw(self._last[1], time) if self._burner else self._last[1]

    def _overlay(self, number: int, strength: Fraction, pixel_format: str) -> Step:
        if number not in self._overlays or self._overlays[number][0] != strength:
            mark, shown = self._marks[number]
            if number not in self._prepared:
                self._prepared[number] = self._prepare(mark, shown)
            image, area = self._prepared[number], _on_chroma_grid(shown) if mark.within else shown
            steps = [
                f"colorchannelmixer=aa={min(float(mark.opacity * strength), 1):.6f}",
                *scaling(area.size, pixel_format.replace("yuv", "yuva"), self._colour),
            ]
            overlay = f"overlay={area.x}:{area.y}:format={_OVERLAY_FORMATS[pixel_format]}"
            self._overlays[number] = strength, (overlay, Chain(image, steps)(image))
        return self._overlays[number][1]

    def _prepare(self, mark: Mark, shown: Rect) -> av.VideoFrame:
        image = self._images(mark.key)
        part = _image_part(Size(image.width, image.height), mark.area, shown)
        size = f"scale={shown.width}:{shown.height}"
        enlarge = f"{size}:flags=bicubic" if mark.within else "null"
        steps = [
            cropping(part),
            # Without this, the colour of invisible pixels bleeds into the mark's edge.
            "format=gbrap",
            "premultiply=inplace=1",
            f"{size}:flags=area" if shown.width < part.width else enlarge,
            "unpremultiply=inplace=1",
        ]
        if mark.within:
            grid = _on_chroma_grid(shown)
            steps.append(f"pad={grid.width}:{grid.height}:{shown.x % 2}:{shown.y % 2}:black@0")
        prepared = Chain(image, steps)(image)
        if not self._colour.hdr:
            return prepared
        from reelastic.media.video.tone_mapping import image_in_hdr  # NumPy is slow to import

        return image_in_hdr(prepared, self._colour, mark.white)


def _shown_part(mark: Mark) -> Rect | None:
    area, within = mark.area, mark.within or mark.area
    x, y = max(area.x, within.x), max(area.y, within.y)
    width = min(area.x + area.width, within.x + within.width) - x
    height = min(area.y + area.height, within.y + within.height) - y
    return Rect(x, y, width, height) if width > 0 and height > 0 else None


def _image_part(image: Size, area: Rect, shown: Rect) -> Rect:
    """What of an image that is spread over `area` lies in `shown`."""
    x = (shown.x - area.x) * image.width // area.width
    y = (shown.y - area.y) * image.height // area.height
    width = max(1, shown.width * image.width // area.width)
    return Rect(x, y, width, max(1, shown.height * image.height // area.height))


def _on_chroma_grid(area: Rect) -> Rect:
    """The filter places images only at even positions."""
    x, y = area.x // 2 * 2, area.y // 2 * 2
    return Rect(
        x, y, (area.x + area.width - x + 1) // 2 * 2, (area.y + area.height - y + 1) // 2 * 2
    )


def black(size: Size, pixel_format: str, colour: Colour) -> av.VideoFrame:
    frame = av.VideoFrame(size.width, size.height, "rgb24")
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    frame.pts = 0
    return Chain(frame, scaling(size, pixel_format, colour))(frame)


def mixed(one: av.VideoFrame, other: av.VideoFrame, weight: int) -> av.VideoFrame:
    """With `weight` parts in MIX_STEPS of the other."""
    from reelastic.media.video.tone_mapping import pixels_of  # NumPy is slow to import

    result = av.VideoFrame(one.width, one.height, one.format.name)
    result.colorspace, result.color_range = one.colorspace, one.color_range
    result.pts, result.time_base = one.pts, one.time_base
    kind = "u1" if one.format.components[0].bits == 8 else "<u2"
    for plane in range(len(one.planes)):
        a, b = (pixels_of(frame, plane, kind).astype("u2") for frame in (one, other))
        a *= MIX_STEPS - weight
        b *= weight
        a += b
        a += MIX_STEPS // 2
        pixels_of(result, plane, kind)[:] = a // MIX_STEPS
    return result


class Weaver:
    """Makes an interlaced frame of each two pictures, one field from each."""

    def __init__(self, field_order: FieldOrder) -> None:
        self._order = ("top", "bottom") if field_order == "top" else ("bottom", "top")
        self._chains: list[Chain] = []
        self._count = 0

    def feed(self, picture: av.VideoFrame) -> Iterator[av.VideoFrame]:
        if not self._chains:
            self._chains = [Chain(picture, [f"field={name}"]) for name in self._order]
        field = self._chains[self._count % 2](picture)
        if self._count == 0:
            self._chains.append(Chain(field, [f"weave={self._order[0]}"]))
        self._count += 1
        return self._chains[2].feed(field)
