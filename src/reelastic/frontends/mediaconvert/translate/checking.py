"""CreateJob's check of the settings, which is their translation.

An application sends a few kinds of job, each time with other files, clips and names. So settings
that have passed are remembered without those, wherever they cannot change the verdict.
"""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from itertools import pairwise
from typing import Any

import msgspec

from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.frontends.mediaconvert.translate.naming import Naming
from reelastic.frontends.mediaconvert.translate.reader import BadSetting, Job, Node
from reelastic.settings import Settings

_MOST_REMEMBERED = 10_000
# In the JSON of inputs: addresses and timecodes that are good whatever the other settings are.
_ALWAYS_GOOD = re.compile(
    rb':"(?:(?:(?<=Input":")|(?<=sourceFile":"))(?:s3://[^/"\\]+/|https?://)[^"\\]+'
    rb'|(?<=Timecode":")\d\d:\d\d:\d\d[:;]\d\d)"'
)
_passed: set[bytes] = set()


def check_settings(document: Mapping[str, Any], now: int, settings: Settings) -> None:
    """Raises BadSetting exactly where `translate` does."""
    try:
        digest = _digest(Job(Node(document, "JobSettings"), now, settings))
    except BadSetting:
        digest = None  # the translation names the first fault, which may be another
    if digest in _passed:
        return
    translate(document, "", "", now, settings)
    if len(_passed) >= _MOST_REMEMBERED:
        _passed.clear()
    if digest:
        _passed.add(digest)


def _digest(job: Job) -> bytes | None:
    """None where the destinations could make two outputs' names the same.

    Groups with equal destinations can collide only by their other settings, and groups of which
    neither starts as the other never do.
    """
    document = job.root.value
    if not document.get("inputs"):
        return None
    groups, places = [], []
    for group in document.get("outputGroups", ()):
        kinds = dict(group.get("outputGroupSettings", ()))
        for name, own in kinds.items():
            if type(own) is dict and "destination" in own:
                naming = Naming(Node(own, ""), job)
                places.append(f"{naming.bucket}/{naming.base}")
                kinds[name] = own | {"destination": ""}
        groups.append(group | {"outputGroupSettings": kinds})
    numbers = {place: number for number, place in enumerate(places)}
    if not _prefix_free(numbers):
        return None
    if len(numbers) == len(places):
        groups = list(map(_without_modifiers, groups))
    rest = {**document, "inputs": [numbers[place] for place in places], "outputGroups": groups}
    text = msgspec.json.encode(rest)
    inputs = _ALWAYS_GOOD.sub(b"\0", msgspec.json.encode(document["inputs"]))
    return None if b"$fn" in text else sha256(inputs + text).digest()


def _without_modifiers(group: dict[str, Any]) -> dict[str, Any]:
    """If they keep its outputs' names apart, and from those of its manifests."""
    outputs = group.get("outputs", ())
    modifiers = [output.get("nameModifier", "") for output in outputs]
    kinds = group["outputGroupSettings"].values()
    if (
        not _prefix_free([".", *modifiers])
        or "$" in "".join(modifiers)
        or any(type(own) is dict and "additionalManifests" in own for own in kinds)
    ):
        return group
    return group | {"outputs": [output | {"nameModifier": None} for output in outputs]}


def _prefix_free(texts: Iterable[str]) -> bool:
    return not any(later.startswith(text) for text, later in pairwise(sorted(texts)))
