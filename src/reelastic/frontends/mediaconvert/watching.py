"""The job that `reelastic watch` makes for a file, from a job template."""

from collections.abc import Iterator
from dataclasses import dataclass

from reelastic.db.keys import AccessKey
from reelastic.frontends.mediaconvert.direct import checked_request
from reelastic.frontends.mediaconvert.merging import merged, settings_member
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import name_in
from reelastic.frontends.mediaconvert.operations.common import not_found
from reelastic.frontends.mediaconvert.operations.saved import TEMPLATES
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.refusals import ApiError, invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.spec.scope import Area

_OPERATOR = AccessKey("watch", "")  # whoever runs the command has the database


@dataclass(frozen=True)
class WatchTemplate:
    """Each file's outputs get a folder named after it."""

    members: Document  # of CreateJob, with `jobTemplate` or `settings`
    source: Area
    destination: Area | None

    def submit(self, context: Context, key: str) -> None:
        base, name = self._settings(context), key.removeprefix(self.source.prefix)
        groups = [
            {"outputGroupSettings": {member: {"destination": self._destination(given, name)}}}
            for member, given in _destinations(base)
        ]
        source = {"fileInput": f"s3://{self.source.bucket}/{key}"}
        # A template's own inputs, such as a bumper or black video, stay.
        inputs = base.get("inputs", ())
        places = [n for n, each in enumerate(inputs) if "videoGenerator" not in each]
        place = min(places, key=lambda n: "fileInput" in inputs[n], default=0)
        own = {"inputs": [*[{}] * place, source], "outputGroups": groups}
        members = checked_request(merged(self.members, {"settings": own}))
        [result] = create_jobs(context, [Request(_OPERATOR, members, {})])
        if isinstance(result, ApiError):
            raise result

    def output_folders(self, context: Context) -> set[Area]:
        if self.destination:
            return {self.destination}
        given = (_split(each) for _, each in _destinations(self._settings(context)))
        # Up to the first variable, such as a date.
        return {Area(bucket, _folder_of(key.partition("$")[0])) for bucket, key in given}

    def _destination(self, given: str, name: str) -> str:
        if self.destination:
            key = "".join(given.split("/", 3)[3:])
            return f"s3://{_literal(f'{self.destination}{name}')}/{key}"
        bucket, key = _split(given)
        folder = _folder_of(key)
        return f"s3://{bucket}/{folder}{_literal(name)}/{key.removeprefix(folder)}"

    def _settings(self, context: Context) -> Document:
        """A saved template is read for each file, so that a change to it holds at once."""
        found: Document | None = self.members
        if given := self.members.get("jobTemplate"):
            name = name_in(given, "jobTemplate")
            with context.database.reading() as connection:
                found = TEMPLATES.find(context, connection, [name]).get(name)
        if not found:
            raise not_found(context, "jobTemplate", name)
        settings: Document = found["settings"]
        return settings


def _destinations(settings: Document) -> Iterator[tuple[str, str]]:
    """For each output group, the member that holds its destination, and what it is."""
    for group in settings.get("outputGroups", ()):
        member = settings_member(group) or "fileGroupSettings"
        yield member, group.get("outputGroupSettings", {}).get(member, {}).get("destination", "")


def _split(destination: str) -> tuple[str, str]:
    bucket, _, key = destination.removeprefix("s3://").partition("/")
    if not bucket:
        raise invalid("An output group of the template has no destination; give --destination.")
    return bucket, key


def _folder_of(key: str) -> str:
    return key[: key.rfind("/") + 1]


def _literal(text: str) -> str:
    return text.replace("$", "$$")
