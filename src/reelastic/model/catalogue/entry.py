"""What the catalogue says of a numbered code."""

from typing import NamedTuple

# Applications match on the original's messages, so they keep its name.
SERVICE = "Amazon Elastic Transcoder"


class Entry(NamedTuple):
    title: str
    message: str  # a `str.format` template
    cause: str
    remedy: str
    retry: bool = False  # whether the same job may succeed if it is sent again
