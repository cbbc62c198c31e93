"""Loads presets, job templates and queues that were saved from AWS's CLI or console."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from reelastic.db import queues
from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import queue_id
from reelastic.frontends.mediaconvert.operations.queues import (
    add_queue,
    new_queue,
    resource_of,
    with_defaults,
)
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES
from reelastic.frontends.mediaconvert.shapes import checked, wire_form
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.refusals import ApiError, invalid
from reelastic.service.context import Context
from reelastic.service.saved_replies import objects_in

_SAVED = {saved.shape: saved for saved in (PRESETS, TEMPLATES)}
_LISTS = {f"{shape.lower()}{s}": shape for shape in (*_SAVED, "Queue") for s in ("", "s")}
_TIMES = ("createdAt", "lastUpdated")


class Resource(NamedTuple):
    shape: str
    document: Document
    note: str = ""  # what a job that uses it would be refused for

    @property
    def id(self) -> str:
        return str(self.document["name"])


def saved_in(reply: dict[str, Any]) -> list[tuple[str, dict[str, Any]]] | None:
    """Each resource with its shape; None if the reply is not this API's."""
    members = {name.lower(): value for name, value in reply.items()}
    if isinstance(settings := members.get("settings"), dict):
        of_job = {"outputgroups", "inputs"} & {name.lower() for name in settings}
        return [("JobTemplate" if of_job else "Preset", reply)]
    if "pricingplan" in members:
        return [("Queue", reply)]
    named = [name for name in members if name in _LISTS]
    if "InputBucket" in reply or "Container" in reply:
        return None
    found = [(_LISTS[name], raw) for name in named for raw in objects_in(members[name])]
    # Elastic Transcoder's replies have `Presets` too.
    return (
        found if named and not any("Id" in raw or "Container" in raw for _, raw in found) else None
    )


def imported(context: Context, shape: str, raw: dict[str, Any]) -> Resource | None:
    """None for what is built in. Settings that we lack are kept, so that the rest can move in."""
    given, request = wire_form(shape, raw), f"Create{shape}Request"
    saved = _SAVED.get(shape)
    if saved and str(given.get("name")) in saved.system():
        return None
    if "role" in {name.lower() for name in given}:
        raise invalid("This is a job. Save it as a job template, and export that.")
    of_replies = model.members(shape).keys() - model.members(request).keys()
    try:
        members = checked(request, {n: v for n, v in given.items() if n not in of_replies})
        times = {name: _seconds(given[name]) for name in _TIMES if given.get(name)}
    except (BadSetting, ValueError, OverflowError) as error:
        raise invalid(str(error)) from None
    if not saved:
        return Resource(shape, new_queue(members | {"pricingPlan": "ON_DEMAND"}) | times)
    document = saved.new(context, members) | times
    try:
        saved.check_support(document)
    except ApiError as error:
        return Resource(shape, document, error.message)
    return Resource(shape, document)


def add(context: Context, connection: Connection, resource: Resource) -> Resource | None:
    """What has its name already, if anything; that stays as it is."""
    if saved := _SAVED.get(resource.shape):
        if saved.add(context, connection, resource.document):
            return None
        present = saved.find(context, connection, [resource.id])[resource.id]
    else:
        if add_queue(context, connection, resource.document):
            return None
        queue = queues.find_queue(connection, queue_id(resource.id))
        assert queue
        present = resource_of(queue)
    return resource._replace(document=present)


def contents(context: Context, resource: Resource) -> Document:
    """What tells two of one name apart."""
    document = resource.document
    if resource.shape == "Queue":
        document = with_defaults(context, document)
    return {n: v for n, v in document.items() if n not in (*_TIMES, "type", "tags")}


def _seconds(time: object) -> int:
    """Version 2 of the CLI prints dates, and version 1 numbers."""
    return int(
        time if isinstance(time, int | float) else datetime.fromisoformat(str(time)).timestamp()
    )
