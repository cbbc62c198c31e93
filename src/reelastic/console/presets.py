"""The pages on presets and on job templates."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace
from starlette.responses import Response

from reelastic.console.apis import APIS
from reelastic.console.apis.base import Api, Catalog, Entry
from reelastic.console.visit import Visit
from reelastic.refusals import ApiError, Refusal
from reelastic.service import rights

_PAGE_SIZE = 200
_SECRETS = ("staticKeyValue",)
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


def index(section: str, visit: Visit) -> Response:
    catalogs = _catalogs(section)
    if section not in visit.sections:
        rights.require(visit.key, catalogs[0][1].lists)
    words = (visit.query("q") or "").casefold().split()
    found = [
        (api, catalog, entry)
        for api, catalog in catalogs
        if visit.may(catalog.lists)
        for entry in catalog.entries(visit.context, visit.key)
        if all(word in _searched(api, entry) for word in words)
    ]
    asked = visit.query("page") or ""
    page = max(int(asked), 1) if re.fullmatch("[0-9]{1,6}", asked) else 1
    rows, more = found[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE], found[page * _PAGE_SIZE :]
    return visit.page("presets", section=section, rows=rows, page=page, more=bool(more))


def show(section: str, visit: Visit) -> Response:
    for api, catalog in _catalogs(section):
        if visit.query("api") in (None, api.name):
            entry = catalog.entry(visit.context, visit.key, visit.id)
            cards: dict[str, list[tuple[str, str]]] = {}
            for title, name, value in _settings(entry.settings):
                cards.setdefault(title, []).append((name, _shown(name, value, catalog.units)))
            return visit.page("preset", api=api, catalog=catalog, entry=entry, cards=cards)
    raise ApiError(Refusal.NOT_FOUND, resource="API", id=visit.query("api"))


def offered(section: str, visit: Visit) -> list[Entry]:
    """For the form of a job: the system's, which are no secret, and a page of the others."""
    found: list[Entry] = []
    for api, catalog in _catalogs(section):
        if catalog.form_field and visit.can(api, "create_job"):
            entries = catalog.entries(visit.context, replace(visit.key, actions=None))
            custom = _PAGE_SIZE if visit.may(catalog.lists) else 0
            found += (entry for n, entry in enumerate(entries) if entry.system or n < custom)
    return found


def _catalogs(section: str) -> list[tuple[Api, Catalog]]:
    return [(api, c) for api in APIS.values() for c in api.catalogs if c.section == section]


def _searched(api: Api, entry: Entry) -> str:
    return f"{entry.id} {entry.name} {entry.description} {entry.summary} {api.title}".casefold()


def _settings(
    members: Mapping[str, Any], items: tuple[str, ...] = (), own: str = ""
) -> Iterator[tuple[str, str, Any]]:
    """Each with its card's title: the list items that it lies in, and its own object."""
    for name, value in members.items():
        if isinstance(value, dict):
            yield from _settings(value, items or (name,), name if items else "")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for number, item in enumerate(value, 1):
                yield from _settings(item, (*items, f"{name} {number}"))
        elif value not in (None, "", []):
            yield " · ".join(filter(None, (*items, own))) or "General", name, value


def _shown(name: str, value: Any, units: Mapping[str, str]) -> str:
    if name in _SECRETS:
        return "hidden"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if name in units and _NUMBER.fullmatch(str(value)):
        return f"{float(value):,.10g}\N{NO-BREAK SPACE}{units[name]}"
    return str(value)
