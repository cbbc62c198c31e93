"""The files that media code may read. It is never given a name to open by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol

from reelastic.spec.facts import Size


class Source(Protocol):
    """A picklable handle to a file's plain bytes."""

    def open(self) -> BinaryIO:
        """A new seekable reader with a position of its own."""


@dataclass(frozen=True)
class LocalFile:
    path: Path

    def open(self) -> BinaryIO:
        return self.path.open("rb")


@dataclass(frozen=True)
class BlackFrame:
    """A Y4M file of one frame."""

    size: Size

    def open(self) -> BinaryIO:
        width, height = self.size.width, self.size.height
        header = f"YUV4MPEG2 W{width} H{height} F30:1 Ip A1:1 Cmono\nFRAME\n"
        return BytesIO(header.encode() + bytes(width * height))


@dataclass(frozen=True)
class Sources:
    inputs: Sequence[Source]  # in request order
    images: Mapping[str, Source] = field(default_factory=dict)  # by key
    scripts: Mapping[str, Path] = field(default_factory=dict)  # of burned-in captions, by encode
    audio_files: Mapping[str, Source] = field(default_factory=dict)  # by bucket and key
