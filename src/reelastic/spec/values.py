"""The base of our own values, and the JSON form in which they are stored."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class Value(msgspec.Struct, frozen=True):
    """An immutable value. Times in it are exact fractions of a second."""


def _encode_fraction(value: object) -> str:
    if not isinstance(value, Fraction):
        raise TypeError(f"{type(value).__name__} has no stored form")
    return str(value)


def dumps(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_encode_fraction)


def loads(data: bytes | str, kind: type[T]) -> T:
    return msgspec.json.decode(data, type=kind, dec_hook=lambda cls, text: cls(text))


def find(value: object, kind: type[T]) -> Iterator[T]:
    """Every part of that kind, at any depth."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Value | tuple):
        for part in msgspec.structs.astuple(value) if isinstance(value, Value) else value:
            yield from find(part, kind)


def mapped(value: Any, kind: type[T], change: Callable[[T], T]) -> Any:
    """A copy in which every part of that kind, at any depth, is changed."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, tuple):
        return tuple(mapped(part, kind, change) for part in value)
    if isinstance(value, Value):
        parts = msgspec.structs.asdict(value)
        return type(value)(**{name: mapped(part, kind, change) for name, part in parts.items()})
    return value
