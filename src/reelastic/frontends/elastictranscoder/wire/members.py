"""Reads the members of a shape back from its annotations."""

from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec

from reelastic.frontends.elastictranscoder.wire.shapes import Limits, Shape


class Member(NamedTuple):
    name: str  # on the wire
    attribute: str
    annotation: Any
    required: bool  # it has no default
    blank: bool  # its default is ""


def members(shape: type[Shape]) -> list[Member]:
    return [
        Member(field.encode_name, field.name, field.type, field.required, field.default == "")
        for field in msgspec.structs.fields(shape)
    ]


def unwrap(annotation: Any) -> tuple[Any, Limits]:
    """The bare type, without `| None`, and its limits."""
    if get_origin(annotation) in (Union, UnionType):
        (annotation,) = (choice for choice in get_args(annotation) if choice is not NoneType)
    if get_origin(annotation) is Annotated:
        bare, limits = get_args(annotation)
        return bare, limits
    return annotation, Limits()
