"""How the streams of a HEIF or AVIF file make up its picture (ISO/IEC 23008-12).

FFmpeg gives every tile, thumbnail and alpha plane as a stream, and PyAV does not pass on how they
belong together, so that is read here from the file's boxes.
"""

import io
import struct
from fractions import Fraction
from typing import BinaryIO, NamedTuple

from av.stream import Stream

from reelastic.boxes import children, scan
from reelastic.spec.facts import Orientation, Rect, Size, Tiles
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

_BRANDS = ("mif1", "mif2", "msf1", "avif", "avis", "heic", "heix")
_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1\0")
_LARGEST_HEADER = 32 * 2**20
_LONGEST_GRID = 12  # bytes


class Image(NamedTuple):
    """Only a still has the last three; a sequence is an ordinary track."""

    alpha: Tiles | None = None
    premultiplied: bool = False
    tiles: Tiles | None = None
    visible: Rect | None = None
    orientation: Orientation = Orientation()


def image_of(source: Source, stream: Stream) -> Image | None:
    """None for a stream of any other kind of file."""
    tags = stream.container.metadata
    brands = tags.get("major_brand", "") + tags.get("compatible_brands", "")
    if not stream.container.format.name.startswith("mov") or not any(b in brands for b in _BRANDS):
        return None
    # Items and tracks are numbered apart, and only a track has more than one frame.
    moving = stream.frames > 1
    peers = {s.id: s.index for s in stream.container.streams.video if (s.frames > 1) == moving}
    try:
        with source.open() as file:
            kind = b"moov" if moving else b"meta"
            if not (box := next((box for box in scan(file) if box.kind == kind), None)):
                return None
            header = box._replace(end=min(box.end, box.body + _LARGEST_HEADER)).read(file)
            if moving:
                return _sequence(header, stream.id, peers)
            return _Items(header, file, peers).primary()
    except (LookupError, struct.error, ZeroDivisionError):
        raise JobError(
            Fault.DAMAGED, "Parts of its picture are missing; upload it again."
        ) from None


def _number(file: BinaryIO, size: int) -> int:
    data = file.read(size)
    if len(data) < size:
        raise struct.error
    return int.from_bytes(data)


def _sequence(movie: bytes, track_id: int, indices: dict[int, int]) -> Image:
    alpha, premultiplied = None, False
    for track in (content for kind, content in children(movie) if kind == b"trak"):
        boxes = dict(children(track))
        header, references = boxes[b"tkhd"], dict(children(boxes.get(b"tref", b"")))
        [own] = struct.unpack_from(">I", header, 20 if header[0] else 12)
        premultiplied |= own == track_id and b"prem" in references
        # Early writers did not name the kind of an auxiliary track, and it was always alpha.
        is_alpha = b"auxi" not in track or any(name in track for name in _ALPHA)
        if references.get(b"auxl") == track_id.to_bytes(4) and is_alpha and own in indices:
            alpha = Tiles((indices[own],))
    return Image(alpha, premultiplied)


class _Items:
    def __init__(self, meta: bytes, file: BinaryIO, indices: dict[int, int]) -> None:
        self._meta, self._file, self._indices = dict(children(meta[4:])), file, indices
        self._types, self._references = self._read_types(), self._read_references()
        self._properties = self._read_properties()

    def primary(self) -> Image:
        item = int.from_bytes(self._meta[b"pitm"][4:])
        # These two show their first input, at most cropped, turned or with a gain map.
        derived = self._types[item] in (b"iden", b"tmap")
        base = self._references[b"dimg", item][0] if derived else item
        visible = Rect(0, 0, *struct.unpack_from(">4x2I", dict(self._properties[base])[b"ispe"]))
        orientation = Orientation()
        for each in dict.fromkeys([base, item]):
            for kind, value in self._properties.get(each, ()):
                if kind == b"clap":
                    visible = _clean_aperture(value, visible.size)
                elif kind == b"irot":  # anticlockwise
                    rotation = (orientation.rotation - 90 * value[0]) % 360
                    orientation = Orientation(rotation, orientation.mirrored)
                elif kind == b"imir":  # 1 exchanges left and right, 0 top and bottom
                    rotation = ((0 if value[0] & 1 else 180) - orientation.rotation) % 360
                    orientation = Orientation(rotation, not orientation.mirrored)
        alphas = (
            self._tiles(each)
            for (kind, each), targets in self._references.items()
            if kind == b"auxl" and base in targets
            if dict(self._properties[each]).get(b"auxC", b"")[4:].startswith(_ALPHA)
        )
        premultiplied = (b"prem", base) in self._references
        return Image(next(alphas, None), premultiplied, self._tiles(base), visible, orientation)

    def _tiles(self, item: int) -> Tiles:
        if (b"dimg", item) not in self._references:
            return Tiles((self._indices[item],))
        if self._types[item] != b"grid":
            raise JobError(
                Fault.UNSUPPORTED, "Its picture is made of layers; export it as one image."
            )
        rows, columns = (count + 1 for count in struct.unpack_from("2x2B", self._content(item)))
        parts = self._references[b"dimg", item]
        if len(parts) != rows * columns:
            raise LookupError
        return Tiles(tuple(self._indices[part] for part in parts), columns)

    def _read_types(self) -> dict[int, bytes]:
        listed = self._meta[b"iinf"]
        entries = (e for kind, e in children(listed[8 if listed[0] else 6 :]) if kind == b"infe")
        return dict(struct.unpack_from(">4xI2x4s" if e[0] > 2 else ">4xH2x4s", e) for e in entries)

    def _read_references(self) -> dict[tuple[bytes, int], list[int]]:
        listed = self._meta.get(b"iref", bytes(4))
        width, found = 4 if listed[0] else 2, {}
        for kind, body in children(listed[4:]):
            data = io.BytesIO(body)
            item, count = _number(data, width), _number(data, 2)
            found[kind, item] = [_number(data, width) for _ in range(count)]
        return found

    def _read_properties(self) -> dict[int, list[tuple[bytes, bytes]]]:
        """Each item's, in the order in which they apply."""
        boxes = dict(children(self._meta[b"iprp"]))
        known, data = list(children(boxes[b"ipco"])), io.BytesIO(boxes[b"ipma"])
        version, flags, found = _number(data, 1), _number(data, 3), {}
        width, mask = (2, 0x7FFF) if flags & 1 else (1, 0x7F)
        for _ in range(_number(data, 4)):
            item = _number(data, 4 if version else 2)
            places = [_number(data, width) & mask for _ in range(_number(data, 1))]
            found[item] = [known[place - 1] for place in places if place]
        return found

    def _content(self, item: int) -> bytes:
        """Of a grid, which lies in the header or among the pictures."""
        data = io.BytesIO(self._meta[b"iloc"])
        version = _number(data, 4) >> 24
        offset_size, length_size = divmod(_number(data, 1), 16)
        base_size, index_size = divmod(_number(data, 1), 16)
        width = 4 if version > 1 else 2
        extent_size = (index_size if version else 0) + offset_size + length_size
        for _ in range(_number(data, width)):
            own, method = _number(data, width), _number(data, 2 if version else 0)
            data.seek(2, io.SEEK_CUR)
            base, extents = _number(data, base_size), _number(data, 2)
            if own == item:
                data.seek(index_size if version else 0, io.SEEK_CUR)
                home = io.BytesIO(self._meta[b"idat"]) if method & 15 else self._file
                home.seek(min(base + _number(data, offset_size), home.seek(0, io.SEEK_END)))
                return home.read(_LONGEST_GRID)
            data.seek(extents * extent_size, io.SEEK_CUR)
        raise LookupError


def _clean_aperture(box: bytes, whole: Size) -> Rect:
    numbers = struct.unpack_from(">4IiIiI", box)
    width, height, right, down = map(Fraction, numbers[::2], numbers[1::2])
    x, y = (whole.width - width) / 2 + right, (whole.height - height) / 2 + down
    if min(width, height) < 1 or not (
        0 <= x <= whole.width - width and 0 <= y <= whole.height - height
    ):
        return Rect(0, 0, whole.width, whole.height)
    return Rect(int(x), int(y), int(width), int(height))
