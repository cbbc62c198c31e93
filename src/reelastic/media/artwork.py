"""Album art: the given pictures and the input's own, merged into a finished audio file."""

import io
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.stream import Disposition
from msgspec.structs import replace

from reelastic.media.filters import Chain
from reelastic.media.images import ImageTooLarge, UnreadableImage, read_image, write_image
from reelastic.media.opening import open_media
from reelastic.media.tagging import JPEG, PNG, Picture, add_pictures
from reelastic.media.video.conversion import cropping, scaling
from reelastic.spec.encodes import Layout
from reelastic.spec.facts import RGB, Colour, Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import AlbumArt, Artwork, Sizing
from reelastic.spec.rendition import Rendition
from reelastic.spec.sources import Source

LayOut = Callable[[Size, Sizing], tuple[Layout, Fraction]]

_MOST_PICTURES = 20
_LARGEST = Size(4096, 3072)
_WHITE = 255


@dataclass(frozen=True)
class _Embedded:
    data: bytes
    tags: Mapping[str, str]

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


def add_album_art(
    rendition: Rendition,
    art: AlbumArt,
    first_input: Source,
    images: Mapping[str, Source],
    folder: Path,
    lay_out: LayOut,
) -> Rendition:
    """Writes a new file, since other outputs may share the rendition's own."""
    own = [] if art.merge == "replace" else _embedded(first_input)
    wanted = () if art.merge == "fallback" and own else art.artwork
    if len(own) + len(wanted) > _MOST_PICTURES:
        cause = f"The input has {len(own)} pictures and the job adds {len(wanted)}; "
        raise JobError(Fault.TOO_MUCH_ARTWORK, f"{cause}a file holds {_MOST_PICTURES}.")
    kept = [_kept(picture, number) for number, picture in enumerate(own, 1)]
    given = [_made(artwork, images[artwork.image.path], lay_out) for artwork in wanted]
    pictures = kept + given if art.merge == "append" else given + kept
    if not pictures:
        return rendition
    target = folder / f"artwork-{rendition.index}.{rendition.container}"
    shutil.copyfile(folder / rendition.paths[0], target)
    add_pictures(target, rendition.container, pictures)
    return replace(rendition, paths=(target.name,), size=target.stat().st_size)


def _embedded(source: Source) -> list[_Embedded]:
    with open_media(source) as container:
        streams = [s for s in container.streams.video if s.disposition & Disposition.attached_pic]
        # FFmpeg gives these packets, one for each stream, before any other.
        packets = zip(streams, container.demux(*streams), strict=False)
        return [_Embedded(bytes(packet), stream.metadata) for stream, packet in packets]


def _kept(embedded: _Embedded, number: int) -> Picture:
    """Unchanged, unless it is in a format that players do not expect."""
    remedy = "use the merge policy Replace to leave it out."
    try:
        frame = read_image(embedded, _LARGEST)
    except UnreadableImage:
        raise JobError(
            Fault.EMBEDDED_ARTWORK_UNREADABLE, f"The input's picture {number} is damaged; {remedy}"
        ) from None
    except ImageTooLarge as size:
        raise JobError(
            Fault.EMBEDDED_ARTWORK_TOO_LARGE, f"The input's picture {number} is {size}; {remedy}"
        ) from None
    data = embedded.data if embedded.data.startswith((PNG, JPEG)) else write_image(frame, "png")
    kind, title = embedded.tags.get("comment", ""), embedded.tags.get("title", "")
    return Picture(data, Size(frame.width, frame.height), kind, title)


def _made(artwork: Artwork, source: Source, lay_out: LayOut) -> Picture:
    key = artwork.image.key
    try:
        frame = read_image(source, _LARGEST)
    except UnreadableImage:
        raise JobError(Fault.ARTWORK_UNREADABLE, f"Save {key} again as PNG or JPEG.") from None
    except ImageTooLarge as size:
        raise JobError(Fault.ARTWORK_TOO_LARGE, f"{key} is {size}; make it smaller.") from None
    layout, _ = lay_out(Size(frame.width, frame.height), artwork.sizing)
    return Picture(write_image(_on_white(frame, layout), artwork.format), layout.frame)


def _on_white(frame: av.VideoFrame, layout: Layout) -> av.VideoFrame:
    """White fills the padding, and shows through where the picture is transparent."""
    rgba = frame.to_ndarray().astype(np.uint16)
    flat = _WHITE - (_WHITE - rgba[..., :3]) * rgba[..., 3:] // _WHITE
    frame = av.VideoFrame.from_ndarray(flat.astype(np.uint8), "rgb24")
    content, size = layout.content, layout.frame
    steps = [
        *scaling(layout.scaled, "rgb24", Colour(RGB, full_range=True)),
        cropping(layout.crop),
        f"pad={size.width}:{size.height}:{content.x}:{content.y}:white",
    ]
    return Chain(frame, steps)(frame)
