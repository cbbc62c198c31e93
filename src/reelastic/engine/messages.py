"""What passes between a media process and its parent."""

from collections.abc import Callable
from typing import NamedTuple


class Call(NamedTuple):
    function: Callable[..., object]
    arguments: tuple[object, ...]


class Ready(NamedTuple):
    """The process has loaded its libraries."""


class Progress(NamedTuple):
    fraction: float


class Logged(NamedTuple):
    logger: str
    level: int
    text: str


class Returned(NamedTuple):
    value: object  # a Failure, if the function raised
