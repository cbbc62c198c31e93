"""The last touches to an output frame: bars, watermarks, fields and tags."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import av

from reelastic.media.filters import Chain, Step
from reelastic.media.video.conversion import padding, scaling
from reelastic.spec.encodes import Layout, Mark
from reelastic.spec.facts import Colour, FieldOrder

Images = Callable[[str], av.VideoFrame]  # by key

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
    ) -> None:
        self._layout, self._colour, self._images = layout, colour, images
        self._tags = [
            f"setparams={_FIELD_MODES[field_order]}"
            f":color_primaries={colour.primaries}:color_trc={colour.transfer}",
            f"setsar={pixel_aspect}:max=65535",
            # Captions, orientation and HDR metadata would otherwise pass into the output.
            "sidedata=delete",
        ]
        self._chain: Chain | None = None

    def __call__(self, content: av.VideoFrame) -> av.VideoFrame:
        if self._chain is None:
            layout, pixel_format = self._layout, content.format.name
            marks = [self._overlay(mark, pixel_format) for mark in layout.marks]
            # Overlay pairs its inputs by time, so that must rise from the image's zero.
            steps = ["setpts=N", *padding(layout.content, layout.frame), *marks, *self._tags]
            self._chain = Chain(content, steps)
        return self._chain(content)

    def _overlay(self, mark: Mark, pixel_format: str) -> Step:
        image = self._images(mark.key)
        size = mark.area.size
        steps = [
            # Without this, the colour of invisible pixels bleeds into the mark's edge.
            "format=gbrap",
            "premultiply=inplace=1",
            f"scale={size.width}:{size.height}:flags=area" if size.width < image.width else "null",
            "unpremultiply=inplace=1",
            f"colorchannelmixer=aa={min(float(mark.opacity), 1)}",
            *scaling(size, pixel_format.replace("yuv", "yuva"), self._colour),
        ]
        picture = Chain(image, steps)(image)
        return f"overlay={mark.area.x}:{mark.area.y}:format={pixel_format[:-1]}", picture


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
