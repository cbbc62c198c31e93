"""Reads the replies that users saved from AWS's CLI or console."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from reelastic.refusals import ApiError, invalid

T = TypeVar("T")

NOT_A_REPLY = (
    "Expected the JSON reply of ListPipelines, ReadPipeline, ListPresets or ReadPreset; or of "
    "MediaConvert's, a preset, job template or queue, or a list of them."
)

_VALUE_START = re.compile(r"\S")
_WRAPPERS = ("preset", "job", "jobtemplate")


def replies_in(content: bytes) -> list[dict[str, Any]]:
    """A file may hold several replies, in a list or one after another."""
    replies, position = [], 0
    try:
        # PowerShell saves a command's output as UTF-16.
        text = content.decode(json.detect_encoding(content))
        while start := _VALUE_START.search(text, position):
            value, position = json.JSONDecoder().raw_decode(text, start.start())
            replies += objects_in(value)
    except (ValueError, RecursionError) as error:
        raise invalid(f"This is not JSON: {error}") from None
    if not replies:
        raise invalid(NOT_A_REPLY)
    return replies


def read_saved(file: Path, read: Callable[[dict[str, Any]], T]) -> T:
    """The one preset, job or template in a file, which may be a whole reply of the AWS CLI."""
    try:
        saved, *others = replies_in(file.read_bytes())
        if others:
            raise invalid(f"It has {len(others) + 1} objects; give one.")
        # A job names the template that it was made from.
        wrapped = (v for name, v in saved.items() if name.lower() in _WRAPPERS)
        return read(next((each for each in wrapped if isinstance(each, dict)), saved))
    except ApiError as error:
        raise invalid(f"{file}: {error}") from None


def objects_in(value: Any) -> list[dict[str, Any]]:
    values = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in values):
        raise invalid(NOT_A_REPLY)
    return values
