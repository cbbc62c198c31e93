"""The original's words for values that do not fit their shape."""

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
