"""What passes between a media process and its parent."""

from collections.abc import Callable
from typing import NamedTuple

from reelastic.model.errors import Failure


class Call(NamedTuple):
    function: Callable[..., object]
    arguments: tuple[object, ...]


class Ready(NamedTuple):
    """The process has loaded its libraries."""


class Progress(NamedTuple):
    fraction: float


class Returned(NamedTuple):
    value: object


class Failed(NamedTuple):
    failure: Failure


class Raised(NamedTuple):
    """An unexpected exception. The text is for the log alone."""

    traceback: str
