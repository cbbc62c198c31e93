"""What a file's bytes tell that demuxers do not: where joined files meet, and how the last ends."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, Literal, NamedTuple

from reelastic.spec.sources import Source
from reelastic.spec.timing import Part

Ending = Literal[
    "whole",  # the file has all the bytes that it declares
    "cut",  # it lacks some, or stops inside a packet
    "open",  # it declares none, and stops between packets
    "unknown",
]

BLOCK = 2**20
HEAD = 2**12
BOX_NAME = re.compile(rb"[\x20-\x7e\xa9]{4}")
OWN_ZEROS = 4  # with which a whole file may end, as in a length or a checksum
TRANSFER_BLOCK = 512


class Layout(NamedTuple):
    size: int
    parts: tuple[Part, ...] = (Part(),)
    ending: Ending = "unknown"
    # For an MP4 or a file of chunks that is cut off: how many bytes it declares.
    declared_size: int = 0
    fragmented: bool = False
    is_mp4: bool = False
    header_size: int = 0  # with any cover art, fonts and index, as far as it is intact
    padding: int = 0  # zeros or text after a whole last packet


def before_zeros(file: BinaryIO, size: int) -> int:
    """The size less the zeros at the end."""
    while block := read_tail(file, size, BLOCK):
        kept = len(block.rstrip(b"\0"))
        size -= len(block) - kept
        if kept:
            break
    return size


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(count)


def read_tail(file: BinaryIO, size: int, count: int) -> bytes:
    return read_at(file, size - count, min(size, count))


def find_all(file: BinaryIO, pattern: bytes, position: int) -> Iterator[int]:
    while len(block := read_at(file, position, BLOCK + len(pattern) - 1)) >= len(pattern):
        yield from (position + found.start() for found in re.finditer(re.escape(pattern), block))
        position += BLOCK


def parts_from(starts: list[int]) -> tuple[Part, ...]:
    return (*(Part(start, stop) for start, stop in pairwise(starts)), Part(starts[-1]))


def later_files(source: Source, position: int) -> Iterator[int]:
    """Where, from that position on, the bytes recur with which the file begins."""
    with source.open() as file:
        yield from find_all(file, file.read(4), position)


def zeros_around(file: BinaryIO, position: int) -> range:
    """The run of zeros at that position. It is empty if no other bytes follow them."""
    start = before_zeros(file, position)
    while block := read_at(file, position, BLOCK):
        if rest := block.lstrip(b"\0"):
            return range(start, position + len(block) - len(rest))
        position += len(block)
    return range(0)
