"""What the HTTP server needs of an API."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from reelastic.db.keys import AccessKey
from reelastic.refusals import ApiError, ErrorReply
from reelastic.service.context import Context


class Request(NamedTuple):
    key: AccessKey
    members: Any  # as the route's `parse` gave them
    headers: Mapping[str, str]


class Single(NamedTuple):
    """Answers one request. What waits for S3, STS or SNS is "outside" work."""

    work: Literal["read", "write", "outside"]
    answer: Callable[[Context, Request], object]


class Batched(NamedTuple):
    """Answers the requests that arrived together, with one query or one commit."""

    answer: Callable[[Context, list[Request]], Sequence[object]]


class Route(NamedTuple):
    operation: str  # as the log and the metrics name it
    method: str
    path: str  # with `{name}` for each member that travels in it
    status: int
    # From the body, and the members in the path and the query. It must be quick.
    parse: Callable[[bytes, Mapping[str, str]], Any]
    handler: Single | Batched
    aws_rate: tuple[int, int] | None = None  # and burst, which held for a whole account


class Api(NamedTuple):
    routes: Sequence[Route]
    error_reply: Callable[[ApiError], ErrorReply]
    # The IDs to log, from an operation's name and its request's members or its response.
    about: Callable[[str, Any], Mapping[str, str]]


def each_alone(answer: Callable[[Any], object], items: Sequence[Any]) -> list[Any]:
    """For a batch: one request's refusal is its result, and not the others'."""
    results: list[object] = []
    for item in items:
        try:
            results.append(answer(item))
        except ApiError as refusal:
            results.append(refusal)
    return results
