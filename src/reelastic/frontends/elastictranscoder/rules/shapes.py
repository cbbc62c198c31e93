"""Turns raw JSON into a typed shape, checking it against the `Limits` in the annotations.

Each type is compiled once into a function of (value, place, violations).
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from reelastic.frontends.elastictranscoder.rules.violations import Place, Violations, wrong_kind
from reelastic.frontends.elastictranscoder.wire.members import members, unwrap
from reelastic.frontends.elastictranscoder.wire.shapes import Limits, Shape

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
