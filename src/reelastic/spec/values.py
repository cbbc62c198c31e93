"""The base of our own values, and the JSON form in which they are stored."""

from fractions import Fraction
from typing import TypeVar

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
