"""The pages on pipelines, and on MediaConvert's queues."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress

from starlette.responses import Response

from reelastic.console.apis.base import Api, Buckets, QueueView
from reelastic.console.visit import Visit, redirect
from reelastic.console.wording import explain
from reelastic.db import jobs
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.settings import Settings
from reelastic.spec.failures import JobError
from reelastic.storage.buckets import open_bucket

_BUCKET = re.compile(r"(?!\.+\Z)[\w.-]{1,255}", re.ASCII)


def index(api: Api, visit: Visit) -> Response:
    visit.require(api, "list_queues")
    with visit.context.database.reading() as connection:
        running = jobs.running_counts(connection)
    queues = [queue for queue in visit.queues.values() if queue.api is api]
    return visit.page("queues", api=api, queues=queues, running=running)


def form(api: Api, visit: Visit, refusal: ApiError | None = None) -> Response:
    visit.require(api, "create_queue")
    # Buckets of its own: pipelines that share one can read and overwrite each other's files.
    suffix = secrets.token_hex(3)
    problem = refusal and explain(refusal)
    status = problem.status if problem else 200
    return visit.page("new_queue", status, api=api, suffix=suffix, problem=problem)


def create(api: Api, visit: Visit) -> Response:
    visit.require(api, "create_queue")
    try:
        buckets = None if api.default_queue else given_buckets(visit)
        queue_id = api.create_queue(visit.context, visit.key, _name(api, visit), buckets)
    except ApiError as refusal:
        return form(api, visit, refusal)
    if buckets:
        make_folders(visit.context.settings, buckets.input, buckets.output)
    if visit.can(api, "create_job", queue_id):
        return redirect("/jobs/new", pipeline=queue_id, notice=api.noun)
    return _to_list(api, visit, api.noun)


def show(api: Api, visit: Visit, refusal: ApiError | None = None) -> Response:
    visit.require(api, "list_queues")
    if not (queue := _find(api, visit)):
        raise ApiError(Refusal.NOT_FOUND, resource=api.noun, id=visit.id)
    problem = refusal and explain(refusal)
    status = problem.status if problem else 200
    return visit.page("queue", status, api=api, queue=queue, problem=problem)


def rename(api: Api, visit: Visit) -> Response:
    try:
        api.rename_queue(visit.context, visit.key, visit.id, _name(api, visit))
    except ApiError as refusal:
        return show(api, visit, refusal)
    return _to_list(api, visit)


def set_status(api: Api, visit: Visit) -> Response:
    if (status := visit.field("status")) not in ("Active", "Paused"):
        raise invalid("The status must be Active or Paused.")
    api.pause_queue(visit.context, visit.key, visit.id, status == "Paused")
    return _to_list(api, visit)


def delete(api: Api, visit: Visit) -> Response:
    try:
        api.delete_queue(visit.context, visit.key, visit.id)
    except ApiError as refusal:
        if refusal.refusal not in (Refusal.NOT_FOUND, Refusal.PIPELINE_NOT_FOUND):  # gone already
            return show(api, visit, refusal)
    return _to_list(api, visit, "deleted")


def given_buckets(visit: Visit) -> Buckets:
    """A form that only uploads has no field for an output bucket."""
    settings = visit.context.settings
    source, target, role = (visit.given(n).strip() for n in ("InputBucket", "OutputBucket", "Role"))
    if "OutputBucket" not in visit.form:
        target = source
    for what, name in (("input", source), ("output", target)):
        try:
            usable = _BUCKET.fullmatch(name) and open_bucket(settings, name)
        except JobError:
            usable = None
        if not usable:
            raise invalid(
                f"The {what} bucket needs a name of letters, digits, dots, dashes and "
                "underscores, and not of dots alone."
            )
    if not role and (settings.storage == "local" or not settings.assume_role):
        role = f"arn:aws:iam::{settings.account_id}:role/reelastic"  # it is never assumed
    return Buckets(source, target, role)


def make_folders(settings: Settings, *buckets: str) -> None:
    for name in buckets if settings.storage == "local" else ():
        with suppress(OSError):  # using the bucket then names what is wrong
            (settings.data / "buckets" / name).mkdir(parents=True, exist_ok=True)


def _name(api: Api, visit: Visit) -> str:
    name = visit.field("Name").strip()
    if not (name.strip(".") and name.isprintable() and len(name) <= api.longest_name):
        raise invalid(f"Give the {api.noun} a name of up to {api.longest_name} characters.")
    return name


def _find(api: Api, visit: Visit) -> QueueView | None:
    own = (queue for queue in visit.queues.values() if queue.api is api)
    return next((queue for queue in own if api.handle(queue.id) == visit.id), None)


def _to_list(api: Api, visit: Visit, notice: str = "") -> Response:
    return redirect(f"/{api.section}" if api.section in visit.sections else "", notice=notice)


# A queue may have any name, "new" too, so each of its own pages ends in a verb.
PAGES: list[tuple[str, str, Callable[[Api, Visit], Response]]] = [
    ("GET", "", index),
    ("GET", "/new", form),
    ("POST", "/new", create),
    ("GET", "/{id:path}/edit", show),
    ("POST", "/{id:path}/edit", rename),
    ("POST", "/{id:path}/status", set_status),
    ("POST", "/{id:path}/delete", delete),
]
