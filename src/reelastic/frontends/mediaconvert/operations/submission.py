"""CreateJob."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from reelastic.db import jobs, queues
from reelastic.db.jobs import Entry
from reelastic.db.keys import AccessKey
from reelastic.frontends.mediaconvert.merging import merged, outputs_of, with_presets
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import (
    DEFAULT_QUEUE,
    NAME,
    arn,
    name_in,
    queue_id,
    queue_name,
)
from reelastic.frontends.mediaconvert.operations.common import (
    check_running,
    check_tags,
    not_found,
    over_quota,
    require,
)
from reelastic.frontends.mediaconvert.operations.queues import DEFAULT_ID, add_default
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES, Saved
from reelastic.frontends.mediaconvert.render import input_addresses, job_reply
from reelastic.frontends.mediaconvert.stored import Accepted, seal
from reelastic.frontends.mediaconvert.translate.checking import check_settings
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.refusals import ApiError, invalid
from reelastic.service.api import Request, each_alone
from reelastic.service.context import Context
from reelastic.service.jobs import Intake, accepting
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.times import new_id, now_millis
from reelastic.spec.values import dumps

TOKEN_MILLIS = 60_000

_LONGEST_TOKEN = 64
_ROLE = re.compile(r"arn:[\w-]+:iam::[\w-]*:role/\S+", re.ASCII)
_ROLE_NAME = re.compile(r"[\w+=,.@-]{1,64}", re.ASCII)
_INHERITED = (
    "queue",
    "priority",
    "accelerationSettings",
    "statusUpdateInterval",
    "hopDestinations",
)
_DEFAULTS = TEMPLATES.defaults | {"billingTagsSource": "JOB"}
_NOT_ECHOED = ("settings", "tags", "queue", "priority", "jobEngineVersion")

Find = Callable[[Saved, str], Document]


class _Draft(NamedTuple):
    """A job that has passed every check that needs no lock."""

    queue_id: str
    priority: int
    request: Accepted
    inputs: tuple[str, ...]


def create_jobs(context: Context, requests: Sequence[Request]) -> list[Document | ApiError]:
    """Each is accepted or refused by itself, as if they had come one after another."""
    with context.database.reading() as connection:
        find = _finder(context, connection)
        drafts = each_alone(lambda request: _draft(context, request, find), requests)
    try:
        return _store(context, requests, drafts)
    except IntegrityError:
        # Another process took one of the tokens meanwhile, for a queue that we had not locked.
        return _store(context, requests, drafts)


def _finder(context: Context, connection: Connection) -> Find:
    @cache
    def find(saved: Saved, given: str) -> Document:
        return saved.named(context, connection, name_in(given, saved.kind))

    return find


def _draft(context: Context, request: Request, find: Find) -> _Draft:
    settings, members = context.settings, dict(request.members)
    require(context, request.key, "CreateJob", "queue")
    document = members["settings"]
    if given := members.pop("jobTemplate", None):
        template = find(TEMPLATES, given)
        check_running(template)
        members = {name: template[name] for name in _INHERITED if name in template} | members
        members["jobTemplate"] = arn(settings, "jobTemplate", template["name"])
        # A preset that the job names is the job's word too, so it wins over the template.
        document = merged(template["settings"], _expanded(document, find))
    queue = queue_id(members.get("queue") or DEFAULT_QUEUE)
    _check(members)
    members["role"] = _role(settings, members["role"])
    document = _expanded(document, find)
    try:
        check_settings(document, now_millis(), settings)
    except BadSetting as error:
        raise invalid(str(error)) from None
    require(context, request.key, "CreateJob", "queue", queue_name(queue), queue)

    echoed = {name: v for name, v in (_DEFAULTS | members).items() if name not in _NOT_ECHOED}
    if "jobEngineVersion" in members:
        echoed["jobEngineVersionRequested"] = members["jobEngineVersion"]
    groups = tuple((_group_type(g), len(g["outputs"])) for g in document["outputGroups"])
    return _Draft(
        queue,
        members.get("priority", 0),
        Accepted(echoed, seal(settings, document), groups, members.get("tags", {})),
        tuple(input_addresses(document)),
    )


def _expanded(document: Document, find: Find) -> Document:
    named = {output["preset"] for output in outputs_of(document) if "preset" in output}
    return with_presets(document, {n: find(PRESETS, n)["settings"] for n in sorted(named)})


def _check(members: Document) -> None:
    check_running(members)
    check_tags(members.get("tags", {}))
    token = members.get("clientRequestToken", "")
    if len(token) > _LONGEST_TOKEN or not token.isascii():
        raise invalid(f"/clientRequestToken: Should be at most {_LONGEST_TOKEN} ASCII characters")


def _role(settings: Settings, given: str) -> str:
    """Never empty, which would reach AWS with the server's own credentials."""
    assumed = settings.storage == "s3" and settings.assume_role
    if given and (not assumed or _ROLE.fullmatch(given)):
        return given
    if _ROLE_NAME.fullmatch(given) and int(settings.account_id):
        return f"arn:aws:iam::{settings.account_id}:role/{given}"
    raise invalid(
        "/role: Should be a role's ARN, such as arn:aws:iam::123456789012:role/NAME, or its name "
        "if REELASTIC_ACCOUNT_ID is set"
    )


def _group_type(group: Document) -> str:
    """Such as FILE_GROUP. Where a job gives no type, the name of the group's settings does."""
    own = group["outputGroupSettings"]
    named = (
        next(re.sub("(?=[A-Z])", "_", name).upper() for name in own) if "type" not in own else ""
    )
    return str(own.get("type", named)).removesuffix("_SETTINGS")


def _store(
    context: Context, requests: Sequence[Request], drafts: Sequence[_Draft | ApiError]
) -> list[Document | ApiError]:
    digests = list(map(_digest, requests))
    wanted = {draft.queue_id for draft in drafts if isinstance(draft, _Draft)}
    with accepting(context, wanted, set(filter(None, digests))) as intake:
        if DEFAULT_ID in wanted - intake.queues.keys():
            add_default(intake.connection)
            intake.queues |= queues.lock_queues(intake.connection, [DEFAULT_ID])
        each = list(zip((request.key for request in requests), drafts, digests, strict=True))
        return each_alone(lambda one: {"job": _accept(context, intake, *one)}, each)


def _accept(
    context: Context, intake: Intake, key: AccessKey, draft: _Draft | ApiError, digest: bytes | None
) -> Document:
    settings, now = context.settings, now_millis()
    earlier = intake.earlier.get(digest) if digest else None
    # Before any refusal: a repeat gets its job even if its preset has been deleted since.
    if earlier and now - earlier.job.submitted_at <= TOKEN_MILLIS:
        return job_reply(settings, key, earlier.job)
    if isinstance(draft, ApiError):
        raise draft
    if draft.queue_id not in intake.queues:
        raise not_found(context, "queue", queue_name(draft.queue_id))
    if intake.depth(draft.queue_id) >= settings.max_queued_jobs:
        raise over_quota("jobs in the queue", settings.max_queued_jobs, "REELASTIC_MAX_QUEUED_JOBS")
    if earlier:
        jobs.release_digest(intake.connection, earlier.job.id)
    job = JobRecord(
        id=new_id(now),
        frontend=NAME,
        queue_id=draft.queue_id,
        priority=draft.priority,
        submitted_at=now,
        request=dumps(draft.request).decode(),
        scope=key.scope,
    )
    intake.add(Entry(job, digest, inputs=draft.inputs))
    return job_reply(settings, key, job, draft.request)


def _digest(request: Request) -> bytes | None:
    """With the access key in it, so that no key is given another's job."""
    token = request.members.get("clientRequestToken")
    return sha256(dumps([NAME, request.key.id, token])).digest()[:16] if token else None
