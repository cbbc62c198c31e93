"""Reads and writes the boxes of MP4 and HEIF files (ISO/IEC 14496-12)."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO, NamedTuple

# The `uuid` box in which a Smooth Streaming fragment gives its start and length.
TFXD = bytes.fromhex("6d1d9b0542d544e680e2141daff757b2")

_HEADER = struct.Struct(">I4s")
# A `trun`'s flags for the fields of each sample: duration, size, flags and composition offset.
_DURATION, _SIZE, _FLAGS, _COMPOSITION = 0x100, 0x200, 0x400, 0x800
# A `tfhd`'s flags for its optional fields, with their lengths.
_DEFAULT_DURATION, _DEFAULT_SIZE = 0x08, 0x10
_TRACK_FIELDS = ((0x01, 8), (0x02, 4), (_DEFAULT_DURATION, 4), (_DEFAULT_SIZE, 4))


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int  # where its content starts
    end: int

    def read(self, file: BinaryIO) -> bytes:
        file.seek(self.body)
        return file.read(self.end - self.body)


class Run(NamedTuple):
    """One track's samples in one fragment."""

    track: int
    offset: int  # of the first, from the start of the `moof`
    sizes: tuple[int, ...]
    durations: tuple[int, ...]
    composition_offsets: tuple[int, ...]


def scan(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """The boxes in a range of a file, up to any that is too short for its own header.

    The caller may move the file's position between them.
    """
    end = file.seek(0, 2) if end is None else end
    while start + _HEADER.size <= end:
        file.seek(start)
        size, kind = _HEADER.unpack(file.read(_HEADER.size))
        if size == 1:
            size = int.from_bytes(file.read(8))
        box = Box(kind, start, file.tell(), start + size if size else end)
        if box.end < box.body:
            return
        yield box
        start = box.end


def locate(file: BinaryIO, *path: bytes) -> Box:
    """The first box at a path from the top of the file."""
    box = next(box for box in scan(file) if box.kind == path[0])
    for kind in path[1:]:
        box = next(child for child in scan(file, box.body, box.end) if child.kind == kind)
    return box


def children(content: bytes) -> list[tuple[bytes, bytes]]:
    """The kind and content of each box in another's content."""
    return [(box.kind, content[box.body : box.end]) for box in scan(BytesIO(content))]


def build(kind: bytes, *content: bytes) -> bytes:
    body = b"".join(content)
    return _HEADER.pack(_HEADER.size + len(body), kind) + body


def read_run(traf: bytes) -> Run:
    """Reads a track fragment as FFmpeg writes it: one `trun`, with any defaults in the `tfhd`."""
    parts = dict(children(traf))
    tfhd, trun = parts[b"tfhd"], parts[b"trun"]
    flags, track = struct.unpack_from(">II", tfhd)
    defaults, position = {}, 8
    for flag, length in _TRACK_FIELDS:
        if flags & flag:
            defaults[flag] = int.from_bytes(tfhd[position : position + length])
            position += length

    flags, count, offset = struct.unpack_from(">IIi", trun)
    present = [flag for flag in (_DURATION, _SIZE, _FLAGS, _COMPOSITION) if flags & flag]
    length = count * len(present)
    table = struct.unpack_from(f">{length}i", trun, len(trun) - 4 * length)

    def column(flag: int, default: int) -> tuple[int, ...]:
        return table[present.index(flag) :: len(present)] if flag in present else (default,) * count

    return Run(
        track,
        offset,
        sizes=column(_SIZE, defaults.get(_DEFAULT_SIZE, 0)),
        durations=column(_DURATION, defaults.get(_DEFAULT_DURATION, 0)),
        composition_offsets=column(_COMPOSITION, 0),
    )
