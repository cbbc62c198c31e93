"""From what arrives on the wire to a typed request."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from reelastic.frontends.elastictranscoder.rules.shapes import check_shape, quotable
from reelastic.frontends.elastictranscoder.wire.messages import CreatePipelineRequest
from reelastic.frontends.elastictranscoder.wire.operations import Operation
from reelastic.frontends.elastictranscoder.wire.pipeline import Role
from reelastic.frontends.elastictranscoder.wire.shapes import Shape, unwrap
from reelastic.refusals import decode_body, invalid

S = TypeVar("S", bound=Shape)

_ROLE = re.compile(unwrap(Role)[1].pattern or "", re.ASCII)


def parse_request(operation: Operation, body: bytes, params: Mapping[str, str]) -> Any:
    """An `operation.request`. `params` holds the members from the query string and the path."""
    if not operation.has_body:
        return check_request(operation.request, dict(params))
    raw = decode_body(body)
    if isinstance(raw, dict):
        raw |= {name: value for name, value in params.items() if f"{{{name}}}" in operation.path}
    return check_request(operation.request, raw)


def check_request(shape: type[S], raw: object) -> S:
    if shape is CreatePipelineRequest and isinstance(raw, dict):
        _check_role(raw.get("Role"))
    return check_shape(shape, raw)


def _check_role(role: object) -> None:
    """The original looked at the role before anything else."""
    if role == "":
        raise invalid("Role cannot be blank")
    if isinstance(role, str) and not _ROLE.fullmatch(role):
        raise invalid(f"Role ARN is invalid: {quotable(role)}")
