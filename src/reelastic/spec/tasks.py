"""What a job's stages hand on. Paths are relative to the job's scratch folder."""

from typing import Literal

from reelastic.spec.failures import Failure, JobWarning
from reelastic.spec.values import Value


class Piece(Value, frozen=True):
    """What one task made of one encode."""

    paths: tuple[str, ...]  # one file for a stream, and one for each still picture
    first: int  # the number of its first frame or picture
    count: int  # frames, samples or pictures
    delay: int = 0  # how many frames decoding runs ahead of showing


class TaskResult(Value, frozen=True):
    pieces: dict[str, Piece] = {}  # by encode
    failures: dict[str, Failure] = {}  # by encode
    warnings: dict[str, tuple[JobWarning, ...]] = {}  # by encode


class Artifact(Value, frozen=True):
    """A finished file that waits to be published."""

    key: str  # with the prefix
    path: str
    content_type: str
    role: Literal["media", "thumbnail", "caption", "key", "playlist"]
