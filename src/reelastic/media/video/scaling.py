"""Makes every size that a task needs from one decoded picture, each once."""

from collections import deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import av

from reelastic.media.filters import Chain
from reelastic.media.probing.picture import LINEAR, colour_of, has_alpha
from reelastic.media.video.conversion import (
    as_limited_range,
    cropping,
    flattening,
    from_linear,
    narrowing_range,
    orienting,
    padding,
    scaling,
)
from reelastic.media.video.decoding import Decoded
from reelastic.spec.encodes import REFERENCE_WHITE, Layout
from reelastic.spec.facts import BT2020, Colour, Orientation, Rect, Size, VideoFacts

Operation = Callable[[av.VideoFrame], av.VideoFrame]


class Target(NamedTuple):
    """The content of an output frame: upright, cropped and sized, without bars or marks."""

    layout: Layout
    pixel_format: str
    colour: Colour
    untagged_matrix: int | None = None
    sdr_white: int = REFERENCE_WHITE


class _View(NamedTuple):
    """Targets with the same view differ only in size."""

    orientation: Orientation
    part: Rect  # of the stored picture
    pixel_format: str
    colour: Colour
    source_colour: Colour
    source_format: str
    repairs: tuple[str, ...]  # filters that do away with transparency, or a wrong range
    sdr_white: int


class _Node:
    def __init__(self, size: Size, operation: Operation, parent: "_Node | None") -> None:
        self.size, self._operation, self._parent = size, operation, parent
        # Blending goes back and forth between two pictures.
        self._made: deque[tuple[av.VideoFrame, av.VideoFrame]] = deque(maxlen=2)

    def picture(self, source: av.VideoFrame) -> av.VideoFrame:
        for origin, made in self._made:
            if origin is source:
                return made
        made = self._operation(self._parent.picture(source) if self._parent else source)
        self._made.append((source, made))
        return made


def lazily(*steps: str, threads: int = 1) -> Operation:
    """A chain of filters that is set up for the first frame that it gets."""
    chains: list[Chain] = []

    def run(frame: av.VideoFrame) -> av.VideoFrame:
        if not chains:
            chains.append(Chain(frame, steps, threads))
        return chains[0](frame)

    return run


class Scaler:
    """For one input. It starts afresh when the stream changes size, shape or colour."""

    def __init__(self, video: VideoFacts, targets: Sequence[Target], threads: int) -> None:
        self._video, self._targets = video, targets
        # Scaling is a third of a ladder's work, so one thread cannot feed many cores.
        self._threads = max(1, threads // 2)
        self._kind: object = None
        self._nodes: list[_Node] = []
        self._current: Decoded | None = None

    def picture(self, decoded: Decoded, target: int) -> av.VideoFrame:
        frame = decoded.frame
        if decoded is not self._current:
            self._current = decoded
            size, colour = Size(frame.width, frame.height), colour_of(frame)
            kind = size, frame.format.name, colour, decoded.coded_pixel_aspect
            if kind != self._kind:
                self._kind = kind
                # Premultiplied colours are on black already.
                straight = self._video.alpha == "straight" and has_alpha(frame)
                repairs = tuple(flattening(frame.format)) if straight else ()
                if self._video.colour_override.full_range is False:
                    repairs += tuple(as_limited_range(frame.format))
                self._build(size, frame.format.name, colour, decoded.coded_pixel_aspect, repairs)
        return self._nodes[target].picture(frame)

    def _build(
        self,
        size: Size,
        stored: str,
        colour: Colour,
        coded_aspect: Fraction,
        repairs: tuple[str, ...],
    ) -> None:
        video = self._video
        as_probed = (size, coded_aspect) == (video.coded, video.coded_pixel_aspect)
        visible = video.visible if as_probed else Rect(0, 0, size.width, size.height)
        # How much wider than the probed picture this one is shown.
        widening = Fraction(1)
        if not as_probed:
            probed = video.visible.width * video.pixel_aspect / video.visible.height
            widening = size.width * coded_aspect / size.height / probed
        views: dict[_View, list[_Node]] = {}
        nodes: dict[int, _Node] = {}
        by_size = sorted(enumerate(self._targets), key=lambda t: -t[1].layout.crop.width)
        for number, (layout, pixel_format, wanted, untagged_matrix, white) in by_size:
            window = _stored_window(layout, video.visible.size, visible)
            part, inner = _placement(layout, window, widening)
            source_colour = video.colour_override.applied(colour).assumed(
                video.coded, untagged_matrix
            )
            view = _View(
                layout.orientation,
                part,
                pixel_format,
                wanted,
                source_colour,
                stored,
                repairs,
                white,
            )
            node = _node_for(view, inner.size, views.setdefault(view, []), self._threads)
            bars = padding(inner, layout.crop.size)
            nodes[number] = _Node(layout.crop.size, lazily(*bars), node) if bars else node
        self._nodes = [nodes[number] for number in range(len(self._targets))]


def _stored_window(layout: Layout, probed: Size, visible: Rect) -> Rect:
    """Where the layout's window lies in a stored picture, which may have changed its size."""
    if not (window := layout.window):
        return visible
    whole = layout.orientation.turn(probed)
    for _ in range(layout.orientation.rotation // 90):
        window = Rect(window.y, whole.width - window.x - window.width, window.height, window.width)
        whole = Size(whole.height, whole.width)
    x = whole.width - window.x - window.width if layout.orientation.mirrored else window.x
    across, down = Fraction(visible.width, whole.width), Fraction(visible.height, whole.height)
    return Rect(
        visible.x + int(x * across),
        visible.y + int(window.y * down),
        max(1, int(window.width * across)),
        max(1, int(window.height * down)),
    )


def _placement(layout: Layout, visible: Rect, widening: Fraction) -> tuple[Rect, Rect]:
    """The part of the stored picture that is shown, and where in the content it goes."""
    turn = layout.orientation.turn
    scaled, kept = turn(layout.scaled), turn(layout.crop.size)
    # A picture of another shape is fitted into the room that the probed one had.
    width = Fraction(scaled.width) * min(widening, Fraction(1))
    height = Fraction(scaled.height) / max(widening, Fraction(1))
    if abs(widening - 1) < Fraction(1, 100):
        width, height = Fraction(scaled.width), Fraction(scaled.height)
    inner = Size(
        *(max(2, min(k, round(s / 2) * 2)) for k, s in ((kept.width, width), (kept.height, height)))
    )
    part_width = max(1, min(visible.width, round(visible.width * kept.width / width)))
    part_height = max(1, min(visible.height, round(visible.height * kept.height / height)))
    x, y = (visible.width - part_width) // 4 * 2, (visible.height - part_height) // 4 * 2
    inner, room = turn(inner), layout.crop.size
    left, top = (room.width - inner.width) // 4 * 2, (room.height - inner.height) // 4 * 2
    return (
        Rect(visible.x + x, visible.y + y, part_width, part_height),
        Rect(left, top, inner.width, inner.height),
    )


def _node_for(view: _View, size: Size, made: list[_Node], threads: int) -> _Node:
    stored = view.orientation.turn(view.part.size)
    larger = [
        node
        for node in made
        if size.width <= node.size.width <= stored.width
        and size.height <= node.size.height <= stored.height
    ]
    if same := [node for node in made if node.size == size]:
        return same[0]
    parent = larger[-1] if larger else None  # the nearest is the cheapest to read
    if parent:
        steps = scaling(size, view.pixel_format, view.colour, parent.size)
        node = _Node(size, lazily(*steps, threads=threads), parent)
    else:
        node = _Node(size, _from_source(view, size, threads), None)
    made.append(node)
    return node


def _needs_mapping(view: _View) -> bool:
    source, target = view.source_colour, view.colour
    if source.hdr or target.hdr:
        return (source.primaries, source.transfer) != (target.primaries, target.transfer)
    return source.primaries != target.primaries and source.wide_gamut


def _differs_only_in_range(view: _View) -> bool:
    """As the files of many cameras do."""
    source, target = view.source_colour, view.colour
    formats = {view.source_format.replace("yuvj", "yuv"), view.pixel_format}
    alike = source.matrix == target.matrix and source.transfer != LINEAR and formats == {"yuv420p"}
    return alike and source.full_range and not target.full_range


def _from_source(view: _View, size: Size, threads: int) -> Operation:
    source = view.source_colour
    stored = view.orientation.turn(size)
    levels = "pc" if source.full_range else "tv"
    first = [f"setparams=colorspace={source.matrix}:range={levels}", cropping(view.part)]
    first += view.repairs
    if source.transfer == LINEAR:
        first += from_linear()
    resize = scaling(stored, view.pixel_format, view.colour, view.part.size)
    last = [*resize, *orienting(view.orientation)]
    if view.orientation.rotation % 180 and "422" in view.pixel_format:
        last += scaling(size, view.pixel_format, view.colour)  # it can only be turned as 4:4:4
    if not _needs_mapping(view):
        if stored == view.part.size and _differs_only_in_range(view):
            first += narrowing_range()
        return lazily(*first, *last, threads=threads)
    from reelastic.media.video.tone_mapping import ToneMapper  # NumPy is slow to import

    # Scaling comes first, since mapping costs far more for each pixel.
    deep = scaling(stored, "yuv420p10le", Colour(BT2020), view.part.size)
    prepare = lazily(*first, *deep, threads=threads)
    tone_map = ToneMapper(source, view.colour, view.sdr_white, "10" in view.pixel_format)
    finish = lazily(*last)
    return lambda frame: finish(tone_map(prepare(frame)))
