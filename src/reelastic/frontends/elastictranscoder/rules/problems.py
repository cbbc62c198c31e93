"""Rules yield a sentence for each problem, so that a request hears of all of them at once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from reelastic.refusals import invalid

Problems = Iterator[str]
T = TypeVar("T", bound=Hashable)

LARGEST_WIDTH = 4096
LARGEST_HEIGHT = 3072


def refuse(problems: Iterable[str]) -> None:
    if found := dict.fromkeys(problems):
        raise invalid(" ".join(found))


def repeated(values: Iterable[T]) -> list[T]:
    listed = list(values)
    if len(set(listed)) == len(listed):
        return []
    return [value for value, count in Counter(listed).items() if count > 1]


def either(values: Iterable[object]) -> str:
    *others, last = map(str, values)
    return f"{', '.join(others)} or {last}" if others else last


def whole_number(field: str, text: str | None, least: int, most: int) -> Problems:
    if text is not None and not (text.isascii() and text.isdigit() and least <= int(text) <= most):
        yield f"{field} must be a whole number from {least} to {most}, not '{text}'."


def even_size(
    width_field: str, height_field: str, size: Iterable[str | None], least: tuple[int, int]
) -> Problems:
    """Each side is digits, `auto` or unset."""
    fields, largest = (width_field, height_field), (LARGEST_WIDTH, LARGEST_HEIGHT)
    for field, side, low, high in zip(fields, size, least, largest, strict=True):
        if side and side != "auto" and (int(side) % 2 or not low <= int(side) <= high):
            yield f"{field} must be an even number from {low} to {high}, not {side}."
