"""Lists in the order of their IDs, which is the order of age."""

from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Select

Query = TypeVar("Query", bound=Select[Any])


class Window(NamedTuple):
    size: int
    ascending: bool = False
    after: str | None = None  # the last ID of the page before
    until: str | None = None  # the list ends short of this


def within(window: Window, query: Query, id_column: ColumnElement[str]) -> Query:
    if window.after is not None:
        query = query.where(
            id_column > window.after if window.ascending else id_column < window.after
        )
    if window.until is not None:
        query = query.where(
            id_column < window.until if window.ascending else id_column > window.until
        )
    return query.order_by(id_column if window.ascending else id_column.desc()).limit(window.size)
