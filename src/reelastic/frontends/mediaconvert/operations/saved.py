"""Presets and job templates: settings that are saved under a name."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection

from reelastic.db import presets
from reelastic.db.database import lock
from reelastic.db.paging import Window
from reelastic.db.tables import decoded
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import NAME, Kind, arn, check_name, name_in
from reelastic.frontends.mediaconvert.operations.common import (
    check_running,
    check_tags,
    conflict,
    created,
    not_found,
    over_quota,
    page_of,
    require,
    updated,
)
from reelastic.frontends.mediaconvert.stored import seal, shown_to, unseal
from reelastic.frontends.mediaconvert.system import (
    preset_from_name,
    system_presets,
    system_templates,
)
from reelastic.frontends.mediaconvert.translate.job import SUPPORT
from reelastic.frontends.mediaconvert.translate.reader import BadSetting, check_support
from reelastic.refusals import invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.spec.values import dumps

_ALL = Window(2**31 - 1)


class _Listed(msgspec.Struct, rename="camel"):
    """What a list is sorted and filtered by, which is quick to read of thousands."""

    name: str
    created_at: int
    category: str | None = None


@dataclass(frozen=True, eq=False)
class Saved:
    """One kind. A resource is a document as its reply has it, with its `tags` and no ARN."""

    kind: Kind
    shape: str  # in the model, and in the operations' names
    job_shape: str  # the part of a job that its settings stand for
    system: Callable[[], dict[str, Document]]
    defaults: Document
    from_name: Callable[[str], Document | None] = lambda name: None

    def create(self, context: Context, request: Request) -> Document:
        name = self._permitted(context, request, "Create")
        resource = self.new(context, request.members)
        self.check_support(resource)
        with context.database.writing() as connection:
            if not self.add(context, connection, resource, request.key.quota_owner):
                raise conflict(f"A {self.kind} with the name {name} already exists.")
        return {self.kind: self._reply(context, request, resource)}

    def get(self, context: Context, request: Request) -> Document:
        name = self._permitted(context, request, "Get")
        with context.database.reading() as connection:
            resource = self.named(context, connection, name)
        return {self.kind: self._reply(context, request, resource)}

    def update(self, context: Context, request: Request) -> Document:
        """A member that is given replaces the old one whole, as `settings` do."""
        name = self._permitted(context, request, "Update")
        members = self._with_queue_arn(context, request.members)
        self.check_support(members)
        with context.database.writing() as connection:
            resource = updated(self.locked(context, connection, name), members)
            self.save(context, connection, resource)
        return {self.kind: self._reply(context, request, resource)}

    def delete(self, context: Context, request: Request) -> Document:
        name = self._permitted(context, request, "Delete")
        with context.database.writing() as connection:
            self.locked(context, connection, name)
            presets.delete_preset(connection, self._stored_as, name)
        return {}

    def page(self, context: Context, request: Request) -> Document:
        require(context, request.key, f"List{self.shape}s", self.kind)
        members, category = request.members, request.members.get("category")
        with context.database.reading() as connection:
            every = list(self.system().values())
            if members.get("listBy") != "SYSTEM":
                texts = presets.list_presets(connection, self._stored_as, _ALL)
                every = msgspec.to_builtins([decoded(text, _Listed) for text in texts])
            page, more = page_of((r for r in every if category in (None, r["category"])), members)
            names = [each["name"] for each in page]
            found = self.find(context, connection, names)
        replies = [self._reply(context, request, found[name]) for name in names if name in found]
        return {f"{self.kind}s": replies, **more}

    def new(self, context: Context, members: Document) -> Document:
        check_name(members["name"])
        check_tags(members.get("tags", {}))
        return created(self.defaults | self._with_queue_arn(context, members))

    def check_support(self, members: Document) -> None:
        """Whether the settings are whole and agree shows only once a job has merged them."""
        check_running(members)
        try:
            check_support(members.get("settings", {}), self.job_shape, SUPPORT)
        except BadSetting as error:
            raise invalid(str(error)) from None

    def find(
        self, context: Context, connection: Connection, names: Collection[str]
    ) -> dict[str, Document]:
        system = self.system()
        found = {name: system[name] for name in names if name in system}
        texts = presets.find_presets(connection, self._stored_as, set(names) - set(found))
        for name, text in texts.items():
            parts = decoded(text, dict[str, msgspec.Raw])
            settings = unseal(context.settings, parts.pop("settings"))
            found[name] = decoded(dumps(parts).decode(), Document) | {"settings": settings}
        return found

    def named(self, context: Context, connection: Connection, name: str) -> Document:
        """A system preset that was imported wins over what its name says."""
        resource = self.find(context, connection, [name]).get(name) or self.from_name(name)
        if not resource:
            raise not_found(context, self.kind, name)
        return resource

    def add(
        self, context: Context, connection: Connection, resource: Document, owner: str | None = None
    ) -> bool:
        """False if its name is in use."""
        lock(connection, self._stored_as)
        if self.find(context, connection, [resource["name"]]):
            return False
        maximum = context.settings.max_presets
        if presets.count_presets(connection, self._stored_as, owner) >= maximum:
            raise over_quota(f"{self.kind}s", maximum, "REELASTIC_MAX_PRESETS")
        text = _stored(context, resource)
        presets.insert_preset(connection, self._stored_as, resource["name"], text, owner)
        return True

    def locked(self, context: Context, connection: Connection, name: str) -> Document:
        """For changing it."""
        if name in self.system():
            raise invalid(f"{name} is a system {self.kind}, which cannot be changed or deleted.")
        lock(connection, self._stored_as)
        if not (resource := self.find(context, connection, [name]).get(name)):
            raise not_found(context, self.kind, name)
        return resource

    def save(self, context: Context, connection: Connection, resource: Document) -> None:
        text = _stored(context, resource)
        presets.update_preset(connection, self._stored_as, resource["name"], text)

    @property
    def _stored_as(self) -> str:
        return f"{NAME}/{self.kind}"

    def _permitted(self, context: Context, request: Request, verb: str) -> str:
        name = name_in(request.members["name"], self.kind)
        require(context, request.key, verb + self.shape, self.kind, name)
        return name

    def _with_queue_arn(self, context: Context, members: Document) -> Document:
        if not members.get("queue"):
            return members
        return members | {
            "queue": arn(context.settings, "queue", name_in(members["queue"], "queue"))
        }

    def _reply(self, context: Context, request: Request, resource: Document) -> Document:
        shown = {name: value for name, value in resource.items() if name != "tags"}
        shown["settings"] = shown_to(request.key, resource["settings"])
        return {"arn": arn(context.settings, self.kind, resource["name"])} | self.defaults | shown


def _stored(context: Context, resource: Document) -> str:
    return dumps(resource | {"settings": seal(context.settings, resource["settings"])}).decode()


PRESETS = Saved("preset", "Preset", "Output", system_presets, {}, preset_from_name)
TEMPLATES = Saved(
    "jobTemplate",
    "JobTemplate",
    "JobSettings",
    system_templates,
    {
        "accelerationSettings": {"mode": "DISABLED"},
        "statusUpdateInterval": "SECONDS_60",
        "priority": 0,
    },
)
