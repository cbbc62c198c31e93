"""How the API's types are declared, with the limits on their values, and read back."""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec


class Shape(msgspec.Struct, rename="pascal", kw_only=True):
    """A structure as it travels on the wire.

    A request must give each member that has no default, or whose default is `""`.
    """


@dataclass(frozen=True)
class Limits:
    """Constraints on a string, list or map.

    `pattern` is quoted verbatim in error messages, so values that only Reelastic accepts are
    listed in `extensions` instead.
    """

    pattern: str | None = None
    min: int | None = None
    max: int | None = None
    extensions: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # all that `pattern` stands for, where it is an enumeration
    cap: int | None = None  # a `max` that the original enforced but left out of its SDK model
    reply_only: bool = False  # ignored in a request


def one_of(*values: str, extensions: tuple[str, ...] = ()) -> Limits:
    pattern = "|".join(f"(^{value}$)" for value in values)
    choices = tuple(value.replace("\\", "") for value in values)
    return Limits(pattern, extensions=extensions, choices=choices)


Id = Annotated[str, Limits(r"^\d{13}-\w{6}$")]
Name = Annotated[str, Limits(min=1, max=40)]
Description = Annotated[str, Limits(min=0, max=255)]
Flag = Annotated[str, one_of("true", "false")]
AspectRatio = Annotated[str, one_of("auto", "1:1", "4:3", "3:2", "16:9")]
FRAME_RATES = ("10", "15", "23.97", "24", "25", "29.97", "30", "50", "60")
FrameRate = Annotated[str, one_of("auto", *FRAME_RATES)]
Resolution = Annotated[str, Limits(r"(^auto$)|(^\d{1,5}x\d{1,5}$)")]
DigitsOrAuto = Annotated[str, Limits(r"(^auto$)|(^\d{2,4}$)")]
ImageFormat = Annotated[str, one_of("jpg", "png")]
PaddingPolicy = Annotated[str, one_of("Pad", "NoPad")]
SizingPolicy = Annotated[
    str, one_of("Fit", "Fill", "Stretch", "Keep", "ShrinkToFit", "ShrinkToFill")
]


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
