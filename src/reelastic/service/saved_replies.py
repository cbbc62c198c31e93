"""Reads the replies that users saved from AWS's CLI or console."""

import json
import re
from typing import Any

from reelastic.refusals import invalid

NOT_A_REPLY = (
    "Expected the JSON reply of ListPipelines, ReadPipeline, ListPresets or ReadPreset; or of "
    "MediaConvert's, a preset, job template or queue, or a list of them."
)

_VALUE_START = re.compile(r"\S")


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


def objects_in(value: Any) -> list[dict[str, Any]]:
    values = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in values):
        raise invalid(NOT_A_REPLY)
    return values
