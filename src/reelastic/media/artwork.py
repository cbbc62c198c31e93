"""Album art: the given pictures and the input's own, merged into a finished audio file."""

import io
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.stream import Disposition
from msgspec.structs import replace
from mutagen import flac, id3, mp3, mp4

from reelastic.media.filters import Chain
from reelastic.media.images import ImageTooLarge, UnreadableImage, read_image, write_image
from reelastic.media.opening import open_media
from reelastic.media.probing.containers import unwrapped
from reelastic.media.video.conversion import cropping, scaling
from reelastic.spec.encodes import Layout
from reelastic.spec.facts import RGB, Colour, Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import AlbumArt, Artwork, Sizing
from reelastic.spec.rendition import Rendition
from reelastic.spec.sources import Source

PNG, JPEG = b"\x89PNG", b"\xff\xd8"  # how such files begin

_FLAC_BLOCK = 2**24 - 2**10  # a metadata block's length has 24 bits
# FFmpeg's names for the picture types of ID3 and FLAC, in the order of their numbers.
_KINDS = (
    *("Other", "32x32 pixels 'file icon'", "Other file icon", "Cover (front)", "Cover (back)"),
    *("Leaflet page", "Media (e.g. label side of CD)", "Lead artist/lead performer/soloist"),
    *("Artist/performer", "Conductor", "Band/Orchestra", "Composer", "Lyricist/text writer"),
    *("Recording Location", "During recording", "During performance"),
    *("Movie/video screen capture", "A bright coloured fish", "Illustration"),
    *("Band/artist logotype", "Publisher/Studio logotype"),
)

LayOut = Callable[[Size, Sizing], tuple[Layout, Fraction]]

_MOST_PICTURES = 20
_LARGEST = Size(4096, 3072)
_WHITE = 255


class Picture(NamedTuple):
    data: bytes  # a PNG or a JPEG
    size: Size
    kind: str = ""
    title: str = ""

    @property
    def mime(self) -> str:
        return "image/png" if self.data.startswith(PNG) else "image/jpeg"

    @property
    def type(self) -> int:
        return _KINDS.index(self.kind if self.kind in _KINDS else "Cover (front)")


def _add_pictures(path: Path, container: str, pictures: Sequence[Picture]) -> None:
    {"mp3": _tag_mp3, "flac": _tag_flac, "mp4": _tag_mp4}[container](path, pictures)


def _tag_mp3(path: Path, pictures: Sequence[Picture]) -> None:
    file = mp3.MP3(path)
    tags = file.tags or id3.ID3()
    for number, picture in enumerate(pictures, 1):
        title = picture.title
        while tags.getall(f"APIC:{title}"):  # ID3 allows one picture for each description
            title = f"{title} {number}".strip()
        frame = id3.APIC(id3.Encoding.UTF16, picture.mime, picture.type, title, picture.data)
        tags.add(frame)
    tags.update_to_v23()  # Windows and many car stereos read nothing newer
    tags.save(path, v2_version=3)


def _tag_flac(path: Path, pictures: Sequence[Picture]) -> None:
    file = flac.FLAC(path)
    for picture in pictures:
        if len(picture.data) + len(picture.title.encode()) > _FLAC_BLOCK:
            raise JobError(
                Fault.INVALID, "A picture in a FLAC file has at most 16 MiB; use a smaller jpg."
            )
        block = flac.Picture()
        block.data, block.mime, block.desc = picture.data, picture.mime, picture.title
        block.width, block.height = picture.size.width, picture.size.height
        block.type, block.depth = picture.type, 24
        file.add_picture(block)
    file.save()


def _tag_mp4(path: Path, pictures: Sequence[Picture]) -> None:
    formats = {"image/png": mp4.MP4Cover.FORMAT_PNG, "image/jpeg": mp4.MP4Cover.FORMAT_JPEG}
    file = mp4.MP4(path)
    file["covr"] = [mp4.MP4Cover(p.data, formats[p.mime]) for p in pictures]
    file.save()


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
    _add_pictures(target, rendition.container, pictures)
    return replace(rendition, paths=(target.name,), size=target.stat().st_size)


def _embedded(source: Source) -> list[_Embedded]:
    with open_media(unwrapped(source)) as container:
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
