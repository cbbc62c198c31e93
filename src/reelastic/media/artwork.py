"""Album art: the given pictures and the input's own, merged into a finished audio file."""

import io
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.stream import Disposition
from msgspec.structs import replace
from mutagen import flac, id3, mp3, mp4

from reelastic.media.filters import Chain
from reelastic.media.images import ImageTooLarge, UnreadableImage, read_image, write_image
from reelastic.media.opening import open_media
from reelastic.media.video.conversion import cropping, scaling
from reelastic.model.encodes import Layout
from reelastic.model.errors import JobError
from reelastic.model.facts import RGB, Colour, Size
from reelastic.model.job import Artwork, JobAlbumArt
from reelastic.model.rendition import Rendition
from reelastic.model.sources import Source

Fit = Callable[[Size, Size, str, str], Layout]  # source, box, sizing policy, padding policy

_MOST_PICTURES = 20
_LARGEST = Size(4096, 3072)
_AUTO_SIDE = 600
_FLAC_BLOCK = 2**24 - 2**10  # a metadata block's length has 24 bits
_PNG, _JPEG = "image/png", "image/jpeg"
_SIGNATURES = {_PNG: b"\x89PNG", _JPEG: b"\xff\xd8"}
_WHITE = 255
# FFmpeg's names for the picture types of ID3 and FLAC, in the order of their numbers.
_KINDS = (
    *("Other", "32x32 pixels 'file icon'", "Other file icon", "Cover (front)", "Cover (back)"),
    *("Leaflet page", "Media (e.g. label side of CD)", "Lead artist/lead performer/soloist"),
    *("Artist/performer", "Conductor", "Band/Orchestra", "Composer", "Lyricist/text writer"),
    *("Recording Location", "During recording", "During performance"),
    *("Movie/video screen capture", "A bright coloured fish", "Illustration"),
    *("Band/artist logotype", "Publisher/Studio logotype"),
)
_FRONT_COVER = _KINDS.index("Cover (front)")


@dataclass(frozen=True)
class _Picture:
    data: bytes
    size: Size = Size(0, 0)  # until it has been read
    kind: int = _FRONT_COVER
    title: str = ""

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)

    @property
    def mime(self) -> str | None:
        return next((m for m, start in _SIGNATURES.items() if self.data.startswith(start)), None)


def add_album_art(
    rendition: Rendition,
    request: JobAlbumArt,
    first_input: Source,
    images: Mapping[str, Source],
    folder: Path,
    fit: Fit,
) -> Rendition:
    """Writes a new file, since other outputs may share the rendition's own. 4009 to 4013."""
    policy = request.merge_policy or "Replace"
    own = [] if policy == "Replace" else _embedded(first_input)
    wanted = [] if policy == "Fallback" and own else request.artwork or []
    if len(own) + len(wanted) > _MOST_PICTURES:
        cause = f"The input has {len(own)} pictures and the job adds {len(wanted)}; "
        raise JobError(4009, f"{cause}a file holds {_MOST_PICTURES}.")
    own = [_checked(picture, number) for number, picture in enumerate(own, 1)]
    given = [_made(artwork, images[artwork.input_key], fit) for artwork in wanted]
    pictures = own + given if policy == "Append" else given + own
    if not pictures:
        return rendition
    target = folder / f"artwork-{rendition.index}.{rendition.container}"
    shutil.copyfile(folder / rendition.paths[0], target)
    {"mp3": _tag_mp3, "flac": _tag_flac, "mp4": _tag_mp4}[rendition.container](target, pictures)
    return replace(rendition, paths=(target.name,), size=target.stat().st_size)


def _embedded(source: Source) -> list[_Picture]:
    with open_media(source) as container:
        streams = [s for s in container.streams.video if s.disposition & Disposition.attached_pic]
        # FFmpeg gives these packets, one for each stream, before any other.
        packets = zip(streams, container.demux(streams), strict=False)
        return [_described(bytes(packet), packet.stream.metadata) for _, packet in packets]


def _described(data: bytes, tags: Mapping[str, str]) -> _Picture:
    kind = _KINDS.index(tags["comment"]) if tags.get("comment") in _KINDS else _FRONT_COVER
    return _Picture(data, kind=kind, title=tags.get("title", ""))


def _checked(picture: _Picture, number: int) -> _Picture:
    """Unchanged, unless it is in a format that players do not expect."""
    remedy = "use the MergePolicy Replace to leave it out."
    try:
        frame = read_image(picture, _LARGEST)
    except UnreadableImage:
        raise JobError(4011, f"The input's picture {number} is damaged; {remedy}") from None
    except ImageTooLarge as size:
        raise JobError(4013, f"The input's picture {number} is {size}; {remedy}") from None
    data = picture.data if picture.mime else write_image(frame, "png")
    return _Picture(data, Size(frame.width, frame.height), picture.kind, picture.title)


def _made(artwork: Artwork, source: Source, fit: Fit) -> _Picture:
    key = artwork.input_key
    try:
        frame = read_image(source, _LARGEST)
    except UnreadableImage:
        raise JobError(4010, f"Save {key} again as PNG or JPEG.") from None
    except ImageTooLarge as size:
        raise JobError(4012, f"{key} is {size}; make it smaller.") from None
    sides = (artwork.max_width, artwork.max_height)
    box = Size(*(int(side) if side and side != "auto" else _AUTO_SIDE for side in sides))
    policies = artwork.sizing_policy or "ShrinkToFit", artwork.padding_policy or "NoPad"
    layout = fit(Size(frame.width, frame.height), box, *policies)
    image_format = artwork.album_art_format or ("png" if key.endswith(".png") else "jpg")
    return _Picture(write_image(_on_white(frame, layout), image_format), layout.frame)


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


def _tag_mp3(path: Path, pictures: Sequence[_Picture]) -> None:
    file = mp3.MP3(path)
    file.tags = tags = file.tags or id3.ID3()
    for number, picture in enumerate(pictures, 1):
        title = picture.title
        while tags.getall(f"APIC:{title}"):  # ID3 allows one picture for each description
            title = f"{title} {number}".strip()
        frame = id3.APIC(id3.Encoding.UTF16, picture.mime, picture.kind, title, picture.data)
        tags.add(frame)
    tags.update_to_v23()  # Windows and many car stereos read nothing newer
    file.save(v2_version=3)


def _tag_flac(path: Path, pictures: Sequence[_Picture]) -> None:
    file = flac.FLAC(path)
    for picture in pictures:
        if len(picture.data) + len(picture.title.encode()) > _FLAC_BLOCK:
            raise JobError(1000, "A picture in a FLAC file has at most 16 MiB; use a smaller jpg.")
        block = flac.Picture()
        block.data, block.mime, block.desc = picture.data, picture.mime, picture.title
        block.width, block.height = picture.size.width, picture.size.height
        block.type, block.depth = picture.kind, 24
        file.add_picture(block)
    file.save()


def _tag_mp4(path: Path, pictures: Sequence[_Picture]) -> None:
    formats = {_PNG: mp4.MP4Cover.FORMAT_PNG, _JPEG: mp4.MP4Cover.FORMAT_JPEG}
    file = mp4.MP4(path)
    file["covr"] = [mp4.MP4Cover(p.data, formats[p.mime or _PNG]) for p in pictures]
    file.save()
