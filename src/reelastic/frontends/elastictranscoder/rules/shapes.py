"""Checks a request against its shape, in the original's words for what is wrong."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from reelastic.frontends.elastictranscoder.wire.shapes import Limits, Shape, members, unwrap
from reelastic.refusals import ApiError, Refusal, invalid

# () is the request; (parent, name) is a member and (parent, number) an item of a list.
Place = tuple[()] | tuple["Place", str | int]

_LONGEST_QUOTE = 1100
_MOST_REPORTED = 100


class Violations:
    def __init__(self) -> None:
        self._items: list[str] = []

    def add(self, value: str | None, place: Place, must: str) -> None:
        shown = "null" if value is None else f"'{quotable(value)}'"
        self._items.append(
            f"Value {shown} at '{_path(place)}' failed to satisfy constraint: Member must {must}"
        )
        if len(self._items) == _MOST_REPORTED:
            self.refuse_if_any()

    def too_long(self, value: str, place: Place, most: int) -> None:
        self.add(value, place, f"have length less than or equal to {most}")

    def refuse_if_any(self) -> None:
        if count := len(self._items):
            errors = "error" if count == 1 else "errors"
            raise invalid(f"{count} validation {errors} detected: {'; '.join(self._items)}")


def quotable(value: str) -> str:
    """Unchecked text, made short enough for a message and safe to encode."""
    if len(value) > _LONGEST_QUOTE:
        value = value[:_LONGEST_QUOTE] + "..."
    return value.encode(errors="backslashreplace").decode()


def wrong_kind(value: object, wanted: str, place: Place) -> ApiError:
    if isinstance(value, dict):
        return ApiError(Refusal.UNREADABLE, "Start of structure or map found where not expected.")
    if isinstance(value, list):
        return ApiError(Refusal.UNREADABLE, "Start of list found where not expected.")
    subject = f"The value at '{_path(place)}'" if place else "The body"
    return ApiError(Refusal.UNREADABLE, f"{subject} must be {wanted}.")


def _path(place: Place) -> str:
    if not place:
        return ""
    parent, step = place
    name = f"{step}.member" if isinstance(step, int) else step[0].lower() + step[1:]
    return f"{_path(parent)}.{name}" if parent else name


S = TypeVar("S", bound=Shape)
Check = Callable[[Any, Place, Violations], Any]

# For strings with no limit of their own. The longest KMS ciphertext just fits, in base64.
LONGEST_STRING = 8192

# PostgreSQL and file names cannot hold NUL, and UTF-8 cannot hold half a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# The patterns are Java's, in which nothing matches these.
_LINE_BREAK = re.compile("[\n\r\x85\u2028\u2029]")


def check_shape(shape: type[S], raw: object) -> S:
    """Raises one `ApiError` that lists all violations."""
    violations = Violations()
    value: S = _structure(shape)(raw, (), violations)
    violations.refuse_if_any()
    return value


def _compile(annotation: Any) -> Check:
    kind, limits = unwrap(annotation)
    if kind is str:
        return _string(limits)
    if get_origin(kind) is list:
        return _list(_compile(get_args(kind)[0]), limits)
    if get_origin(kind) is dict:
        key, item = get_args(kind)
        return _map(_compile(key), _compile(item), limits)
    return _structure(kind)


@cache
def _structure(shape: type[Shape]) -> Check:
    table = [
        (member.name, member.attribute, _compile(member.annotation), member.required | member.blank)
        for member in members(shape)
        if not unwrap(member.annotation)[1].reply_only
    ]

    def check(raw: Any, place: Place, violations: Violations) -> Shape:
        if type(raw) is not dict:
            raise wrong_kind(raw, "an object", place)
        fields = {}
        for name, attribute, check_member, required in table:
            value = raw.get(name)
            if value is not None:
                fields[attribute] = check_member(value, (place, name), violations)
            elif required:
                violations.add(None, (place, name), "not be null")
                fields[attribute] = None
        return shape(**fields)

    return check


def _list(check_item: Check, limits: Limits) -> Check:
    most = limits.max or limits.cap

    def check(raw: Any, place: Place, violations: Violations) -> list[Any]:
        if type(raw) is not list:
            raise wrong_kind(raw, "a list", place)
        if most and len(raw) > most:
            violations.too_long(f"[{len(raw)} items]", place, most)
            return []
        return [
            check_item(item, (place, number), violations)
            for number, item in enumerate(raw, 1)
            if item is not None
        ]

    return check


def _map(check_key: Check, check_item: Check, limits: Limits) -> Check:
    most = limits.max or limits.cap

    def check(raw: Any, place: Place, violations: Violations) -> dict[str, Any]:
        if type(raw) is not dict:
            raise wrong_kind(raw, "an object", place)
        if most and len(raw) > most:
            violations.too_long(f"{{{len(raw)} entries}}", place, most)
            return {}
        return {
            check_key(key, place, violations): check_item(item, place, violations)
            for key, item in raw.items()
            if item is not None
        }

    return check


def _string(limits: Limits) -> Check:
    least, most = limits.min or 0, limits.max or LONGEST_STRING
    known = frozenset(limits.choices + limits.extensions)
    # An enumeration goes by its values alone: its pattern would take `23x97` for `23.97`.
    pattern = re.compile(limits.pattern, re.ASCII) if limits.pattern else None
    matches = pattern.fullmatch if pattern and not limits.choices else lambda _: None

    def check(raw: Any, place: Place, violations: Violations) -> str:
        if type(raw) is not str:
            raise wrong_kind(raw, "a string", place)
        if raw in known:
            return raw
        if len(raw) > most:
            violations.too_long(raw, place, most)
            return raw
        if len(raw) < least:
            violations.add(raw, place, f"have length greater than or equal to {least}")
        plain = raw.isprintable()
        # Line breaks are ruled out first, since they make `.*` backtrack.
        if pattern and ((not plain and _LINE_BREAK.search(raw)) or not matches(raw)):
            violations.add(raw, place, f"satisfy regular expression pattern: {limits.pattern}")
        elif not plain and _UNSTORABLE.search(raw):
            violations.add(raw, place, "be Unicode text without NUL characters")
        return raw

    return check
