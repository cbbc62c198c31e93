"""The tags of jobs, queues, presets and job templates. Each is stored with its resource."""

from collections.abc import Callable
from typing import cast

from msgspec.structs import replace
from sqlalchemy import Connection

from reelastic.db import jobs
from reelastic.db.database import lock
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import Kind, arn, parse_arn, queue_id
from reelastic.frontends.mediaconvert.operations.common import check_tags, require
from reelastic.frontends.mediaconvert.operations.jobs import permitted_job
from reelastic.frontends.mediaconvert.operations.queues import locked_queue, resource_of, save_queue
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES
from reelastic.frontends.mediaconvert.stored import accepted
from reelastic.refusals import invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.spec.values import dumps

Tags = dict[str, str]


def list_tags(context: Context, request: Request) -> Document:
    with context.database.writing() as connection:
        tags, _ = _locked(context, connection, request, "ListTagsForResource")
    return {"resourceTags": {"arn": arn(context.settings, *_target(request)), "tags": tags}}


def tag_resource(context: Context, request: Request) -> Document:
    with context.database.writing() as connection:
        tags, save = _locked(context, connection, request, "TagResource")
        check_tags(tags := tags | request.members["tags"])
        save(tags)
    return {}


def untag_resource(context: Context, request: Request) -> Document:
    gone = set(request.members.get("tagKeys", ()))
    with context.database.writing() as connection:
        tags, save = _locked(context, connection, request, "UntagResource")
        save({name: value for name, value in tags.items() if name not in gone})
    return {}


def _target(request: Request) -> tuple[Kind, str]:
    if not (found := parse_arn(request.members["arn"])):
        raise invalid("/arn: Should be the ARN of a job, queue, preset or job template")
    return cast(Kind, found[0]), found[1]


def _locked(
    context: Context, connection: Connection, request: Request, operation: str
) -> tuple[Tags, Callable[[Tags], object]]:
    """The resource's tags, and what stores others in their place."""
    kind, name = _target(request)
    if kind == "job":
        lock(connection, name)
        found = jobs.find_jobs(connection, [name]).get(name)
        job = accepted(permitted_job(context, request.key, operation, name, found))
        return job.tags, lambda tags: jobs.save_request(
            connection, name, dumps(replace(job, tags=tags)).decode()
        )
    if kind == "queue":
        require(context, request.key, operation, kind, name, queue_id(name))
        queue = locked_queue(context, connection, name)
        own = resource_of(queue)
        return own.get("tags", {}), lambda t: save_queue(connection, queue, own | {"tags": t})
    require(context, request.key, operation, kind, name)
    saved = PRESETS if kind == "preset" else TEMPLATES
    if operation == "ListTagsForResource" and name in saved.system():
        return {}, lambda _: None
    if operation != "ListTagsForResource" and request.key.is_limited:  # all keys share them
        require(context, request.key, f"Update{saved.shape}", kind, name)
    own = saved.locked(context, connection, name)
    return own.get("tags", {}), lambda t: saved.save(context, connection, own | {"tags": t})
