"""Loads what users saved from either API, under its old IDs and names. All or nothing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reelastic.db.database import lock
from reelastic.frontends.elastictranscoder.operations import importing as first
from reelastic.frontends.mediaconvert.operations import importing as second
from reelastic.refusals import ApiError, invalid
from reelastic.service.context import Context
from reelastic.service.saved_replies import replies_in

Resource = first.Resource | second.Resource


class Imported(NamedTuple):
    added: list[Resource]
    present: list[Resource]  # here already, and left as they are
    differing: list[Resource]  # those of `present` that are not as the files have them


def import_replies(context: Context, files: Mapping[str, bytes]) -> Imported:
    """`files` has each file's content under the name to blame it by."""
    wanted = _wanted(context, files)
    result = Imported([], [], [])
    with context.database.writing() as connection:
        lock(connection, "import")
        for each in wanted:
            stored = (
                second.add(context, connection, each)
                if isinstance(each, second.Resource)
                else first.find(context, connection, each)
            )
            (result.added if stored is None else result.present).append(each)
            if stored is not None and _differ(context, stored, each):
                result.differing.append(each)
        first.add(context, connection, result.added)
    return result


def _differ(context: Context, one: Resource, other: Resource) -> bool:
    if isinstance(one, second.Resource) and isinstance(other, second.Resource):
        return second.contents(context, one) != second.contents(context, other)
    return one != other


def _wanted(context: Context, files: Mapping[str, bytes]) -> list[Resource]:
    """Refuses with a line for each thing that is wrong, so that all can be mended at once."""
    wanted: dict[tuple[type, str, str], Resource] = {}
    problems = []
    for name, content in files.items():
        saved: list[tuple[Any, str, dict[str, Any]]] = []
        try:
            for reply in replies_in(content):
                api = first if (found := second.saved_in(reply)) is None else second
                saved += [
                    (api, *each) for each in (first.saved_in(reply) if found is None else found)
                ]
        except ApiError as error:
            problems.append(f"{name}: {error}")
            continue
        for api, kind, raw in saved:
            try:
                if (each := api.imported(context, kind, raw)) is None:
                    continue
                earlier = wanted.setdefault((type(each), kind, each.id), each)
                if _differ(context, earlier, each):
                    raise invalid("It is given twice, with different contents.")
            except ApiError as error:
                label = raw.get("Id" if api is first else "Name", raw.get("name"))
                problems.append(f"{name}: {kind.lower()} {label!r}: {error}")
    if problems:
        raise invalid("\n".join([*problems, "Nothing was imported."]))
    return list(wanted.values())
