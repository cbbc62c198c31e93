"""The files that media code may read. It is never given a name to open by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol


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
class Sources:
    inputs: Sequence[Source]  # in request order
    images: Mapping[str, Source] = field(default_factory=dict)  # by key
    scripts: Mapping[str, Path] = field(default_factory=dict)  # of burned-in captions, by encode
    audio_files: Mapping[str, Source] = field(default_factory=dict)  # by bucket and key
