"""Checks values against the model's shapes, each of which is compiled once to a function."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, Required, TypedDict

import msgspec

from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.translate.reader import NEUTRAL, BadSetting

Check = Callable[[Any], Any]

_INT32 = 2**31
# Some of the model's patterns take time by the square of a text's length.
_LONGEST_MATCHED = 4096
_MOST_NAMED = 12
# The model has the limits of its fractions only in their shapes' names.
_BOUND = re.compile(r"(Min|Max)(Negative)?(\d+)")
_NUMBER = re.compile(r"-?[0-9]{1,10}(\.[0-9]{1,20})?")


class _Violation(Exception):
    """Its path grows on the way out, so that a good value pays for no pointer."""

    def __init__(self, reason: str) -> None:
        self.reason, self.pointer = reason, ""

    def under(self, key: object) -> "_Violation":
        self.pointer = f"/{str(key)[:100].replace('~', '~0').replace('/', '~1')}{self.pointer}"
        return self


def checked(shape: str, value: object) -> Any:
    """Without nulls, and with numbers as numbers. Raises BadSetting.

    As in AWS's messages, a pointer into `settings` starts there.
    """
    with suppress(msgspec.ValidationError):
        # Several times as fast, for what needs neither tidying nor a refusal.
        typed = msgspec.convert(value, _type(shape))
        if typed == value and b"\\u0000" not in msgspec.json.encode(value):
            return typed
    try:
        return _check(shape)(value)
    except _Violation as error:
        inside = error.pointer.startswith("/settings/")
        pointer = error.pointer.removeprefix("/settings") if inside else error.pointer
        raise BadSetting(pointer, error.reason) from None


def wire_form(shape: str, value: Any) -> Any:
    """With the SDKs' PascalCase names changed to those on the wire. The keys of maps are data."""
    found = model.service_model()["shapes"][shape]
    if found["type"] == "list" and isinstance(value, list):
        return [wire_form(model.item_shape(shape), item) for item in value]
    if found["type"] == "map" and isinstance(value, dict):
        return {key: wire_form(model.item_shape(shape), item) for key, item in value.items()}
    if found["type"] != "structure" or not isinstance(value, dict):
        return value
    shapes, result = model.members(shape), {}
    for given, item in value.items():
        name = found["members"].get(given, {}).get("locationName", given)
        result[name] = wire_form(shapes[name], item) if name in shapes else item
    return result


@cache
def _check(shape: str) -> Check:
    found = model.service_model()["shapes"][shape]
    match found["type"]:
        case "structure":
            return _structure(shape, found)
        case "list" | "map" as kind:
            return _collection(_check(model.item_shape(shape)), list if kind == "list" else dict)
        case "string":
            return _enum(found["enum"]) if "enum" in found else _text(found)
        case "integer" | "long" | "double":
            return _number(*_number_limits(shape, found))
    return _boolean


@cache
def _type(shape: str) -> Any:
    """For msgspec, which drops the members that it does not know."""
    found = model.service_model()["shapes"][shape]
    generic: Any = {"structure": TypedDict, "list": list, "map": dict}.get(found["type"], Literal)
    match found["type"]:
        case "structure":
            types = {name: _type(member) for name, member in model.members(shape).items()}
            required = {name: Required[types[name]] for name in _required(found)}
            return generic(shape, types | required, total=False)
        case "list":
            return generic[_type(model.item_shape(shape))]
        case "map":
            return generic[str, _type(model.item_shape(shape))]
        case "string" if "enum" in found:
            return generic[tuple(found["enum"])]
        case "string":
            shortest, longest, pattern = _text_limits(found)
            limits = msgspec.Meta(min_length=shortest, max_length=longest, pattern=pattern)
            return Annotated[str, limits]
        case "integer" | "long" | "double":
            kind, least, most = _number_limits(shape, found)
            return Annotated[kind, msgspec.Meta(ge=least, le=most)]
    return bool


def _required(found: Any) -> list[str]:
    return [found["members"][name]["locationName"] for name in found.get("required", ())]


def _text_limits(found: Any) -> tuple[int, int, str | None]:
    pattern = found.get("pattern")
    longest = found.get("max", _LONGEST_MATCHED if pattern else _INT32)
    # In Python, `$` also matches before a last newline, and `\d` matches any script's digits.
    pattern = pattern and pattern.replace("$", r"\Z").replace(r"\d", "[0-9]")
    return found.get("min", 0), longest, pattern


def _number_limits(shape: str, found: Any) -> tuple[type, int, int]:
    if found["type"] != "double":
        return int, found.get("min", -_INT32), found.get("max", _INT32 - 1)
    bounds = {end: -int(n) if minus else int(n) for end, minus, n in _BOUND.findall(shape)}
    return float, bounds.get("Min", -_INT32), bounds.get("Max", _INT32)


def _structure(shape: str, found: Any) -> Check:
    checks = {name: _check(member) for name, member in model.members(shape).items()}
    required = _required(found)
    absent = "The '{}' field is required." if "Request" in shape else "{} is a required property"

    def check(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _Violation("Should be an object")
        result = {}
        try:
            for name, member in value.items():
                if member is None:
                    continue
                if name in checks:
                    result[name] = checks[name](member)
                elif member not in NEUTRAL:  # a newer SDK may switch off what we have not heard of
                    raise _Violation("Reelastic does not know this member; remove it")
        except _Violation as error:
            raise error.under(name) from None
        for name in required:
            if name not in result:
                raise _Violation(absent.format(name))
        return result

    return check


def _collection(check_item: Check, kind: type) -> Check:
    def check(value: Any) -> object:
        if type(value) is not kind:
            raise _Violation(f"Should be {'an array' if kind is list else 'an object'}")
        result: Any = value.copy()  # type: ignore[attr-defined]
        try:
            for key, item in enumerate(result) if kind is list else result.items():
                result[key] = check_item(item)
        except _Violation as error:
            raise error.under(key) from None
        return result

    return check


def _enum(values: list[str]) -> Check:
    known = frozenset(values)
    named = ", ".join(values[:_MOST_NAMED]) + (", ..." if len(values) > _MOST_NAMED else "")

    def check(value: Any) -> str:
        if not isinstance(value, str) or value not in known:
            raise _Violation(f"Should be equal to one of the allowed values: {named}")
        return value

    return check


def _text(found: Any) -> Check:
    """Never quotes the value, which may be a key."""
    shortest, longest, pattern = _text_limits(found)

    def check(value: Any) -> str:
        if type(value) is int:
            value = str(value)
        if not isinstance(value, str) or "\0" in value:
            raise _Violation("Should be a string, without NUL characters")
        if len(value) < shortest:
            raise _Violation(f"Should be at least {shortest} characters long")
        if len(value) > longest:
            raise _Violation(f"Should be at most {longest} characters long")
        if pattern and not re.search(pattern, value):
            raise _Violation(f"Should match the pattern: {found['pattern']}")
        return value

    return check


def _number(kind: type, least: int, most: int) -> Check:
    def check(value: Any) -> object:
        # A query has only text, and JavaScript's SDK passes on whatever it is given.
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            value = float(value)
        if type(value) not in (int, float):
            raise _Violation("Should be a number")
        if not least <= value <= most:
            raise _Violation(f"Should be >= {least}" if value < least else f"Should be <= {most}")
        if kind is int and value % 1:
            raise _Violation("Should be a whole number")
        return kind(value)

    return check


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _Violation("Should be true or false")
    return value
