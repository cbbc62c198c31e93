"""Finds the operation that a method and a path stand for."""

import re
from collections import defaultdict
from urllib.parse import unquote

from reelastic.frontends.elastictranscoder.wire.operations import API_VERSION, OPERATIONS, Operation
from reelastic.refusals import ApiError, Refusal

_VERSION = re.compile(r"/(\d{4}-\d\d-\d\d)/")

_ROUTES: dict[str, list[tuple[re.Pattern[str], Operation]]] = defaultdict(list)
for _operation in OPERATIONS.values():
    _pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", _operation.path) + "/?"
    _ROUTES[_operation.method].append((re.compile(_pattern), _operation))


def route(method: str, path: str) -> tuple[Operation, dict[str, str]]:
    """The operation, and the members of its request that travel in the path."""
    for pattern, operation in _ROUTES.get(method, ()):
        if match := pattern.fullmatch(path):
            return operation, {name: unquote(value) for name, value in match.groupdict().items()}
    version = _VERSION.match(path)
    if version and version[1] != API_VERSION:
        raise ApiError(Refusal.WRONG_VERSION, version=version[1])
    raise ApiError(Refusal.UNKNOWN_OPERATION)
