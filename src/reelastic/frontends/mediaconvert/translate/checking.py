"""CreateJob's check of the settings, which is their translation.

An application sends a few kinds of job, each time with other files. So settings that have passed
are remembered without their addresses, and only those are checked again.
"""

from collections.abc import Mapping
from hashlib import sha256
from itertools import pairwise
from typing import Any

import msgspec

from reelastic.frontends.mediaconvert.translate.inputs import location
from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.frontends.mediaconvert.translate.naming import Naming
from reelastic.frontends.mediaconvert.translate.reader import BadSetting, Job, Node
from reelastic.settings import Settings

_MOST_REMEMBERED = 10_000
_passed: set[bytes] = set()


def check_settings(document: Mapping[str, Any], now: int, settings: Settings) -> None:
    """Raises BadSetting exactly where `translate` does."""
    try:
        digest = _without_addresses(Job(Node(document, "JobSettings"), now, settings))
    except BadSetting:
        digest = None  # the translation names the first fault, which may be another
    if digest in _passed:
        return
    translate(document, "", "", now, settings)
    if len(_passed) >= _MOST_REMEMBERED:
        _passed.clear()
    if digest:
        _passed.add(digest)


def _without_addresses(job: Job) -> bytes | None:
    """A digest, once the addresses are found good. None where they may decide more than that.

    They do where they could make two outputs' names the same. Groups with equal addresses can
    collide only by their other settings, and groups of which neither starts as the other never do.
    """
    inputs, groups, places = [], [], []
    for node in job.root.items("inputs"):
        location(node, "fileInput")
        inputs.append({**node.value, "fileInput": ""})
    if not inputs:
        return None
    for group in job.root.value.get("outputGroups", ()):
        kinds = dict(group.get("outputGroupSettings", ()))
        for name, own in kinds.items():
            if isinstance(own, dict) and "destination" in own:
                naming = Naming(Node(own, ""), job)
                places.append(f"{naming.bucket}/{naming.base}")
                kinds[name] = own | {"destination": ""}
        groups.append({**group, "outputGroupSettings": kinds})
    numbers = {place: number for number, place in enumerate(places)}
    if any(later.startswith(place) for place, later in pairwise(sorted(numbers))):
        return None
    rest = {**job.root.value, "inputs": inputs, "outputGroups": groups}
    text = msgspec.json.encode([rest, [numbers[place] for place in places]])
    return None if b"$fn" in text else sha256(text).digest()
