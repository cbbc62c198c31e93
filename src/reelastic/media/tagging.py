"""Writes pictures into the tags of MP3, FLAC and MP4 files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mutagen import flac, id3, mp3, mp4

from reelastic.spec.facts import Size
from reelastic.spec.failures import Fault, JobError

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


def add_pictures(path: Path, container: str, pictures: Sequence[Picture]) -> None:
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
