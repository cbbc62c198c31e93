"""Queues. `Default` is stored when it is first needed."""

from sqlalchemy import Connection

from reelastic.db import jobs, queues
from reelastic.db.database import lock
from reelastic.db.queues import Queue
from reelastic.db.tables import decoded
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import (
    DEFAULT_QUEUE,
    NAME,
    action,
    arn,
    check_name,
    name_in,
    queue_id,
)
from reelastic.frontends.mediaconvert.operations.common import (
    check_tags,
    conflict,
    created,
    not_found,
    over_quota,
    page_of,
    require,
    updated,
)
from reelastic.refusals import invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.service.rights import may
from reelastic.spec.values import dumps

DEFAULT_ID = queue_id(DEFAULT_QUEUE)

_LOCK = "mediaconvert queues"


def create_queue(context: Context, request: Request) -> Document:
    name = request.members["name"]
    require(context, request.key, "CreateQueue", "queue", name)
    resource = new_queue(request.members)
    with context.database.writing() as connection:
        if not add_queue(context, connection, resource):
            raise conflict(f"A queue with the name {name} already exists.")
    return {"queue": _reply(context, _row(resource), 0)}


def get_queue(context: Context, request: Request) -> Document:
    name = _permitted(context, request, "GetQueue")
    ensure_default(context)
    with context.database.reading() as connection:
        if not (queue := queues.find_queue(connection, queue_id(name))):
            raise not_found(context, "queue", name)
        return {"queue": _reply(context, queue, jobs.running_counts(connection)[queue.id])}


def update_queue(context: Context, request: Request) -> Document:
    name = _permitted(context, request, "UpdateQueue")
    _check(request.members)
    with context.database.writing() as connection:
        queue = locked_queue(context, connection, name)
        queue = save_queue(connection, queue, updated(resource_of(queue), request.members))
        running = jobs.running_counts(connection)[queue.id]
    context.wake()
    return {"queue": _reply(context, queue, running)}


def delete_queue(context: Context, request: Request) -> Document:
    name = _permitted(context, request, "DeleteQueue")
    if name == DEFAULT_QUEUE:
        raise invalid("The queue Default cannot be deleted.")
    with context.database.writing() as connection:
        queue = locked_queue(context, connection, name)
        if queue.queued or jobs.running_counts(connection)[queue.id]:
            raise conflict(f"The queue {name} has unfinished jobs; wait for them or cancel them.")
        queues.delete_queue(connection, queue.id)
    return {}


def list_queues(context: Context, request: Request) -> Document:
    require(context, request.key, "ListQueues", "queue")
    ensure_default(context)
    with context.database.reading() as connection:
        visible = {
            queue.id: queue
            for queue in queues.all_queues(connection)
            if queue.frontend == NAME and may(request.key, action("ListQueues"), queue.id)
        }
        running = jobs.running_counts(connection)
    page, more = page_of(map(resource_of, visible.values()), request.members)
    ids = [queue_id(resource["name"]) for resource in page]
    return {"queues": [_reply(context, visible[id], running[id]) for id in ids], **more}


def new_queue(members: Document) -> Document:
    check_name(members["name"])
    _check(members)
    return created({"status": "ACTIVE", "pricingPlan": "ON_DEMAND"} | members)


def add_queue(context: Context, connection: Connection, resource: Document) -> bool:
    """False if its name is in use."""
    add_default(connection)
    if queues.find_queue(connection, queue_id(resource["name"])):
        return False
    if queues.count_queues(connection, NAME) >= (maximum := context.settings.max_pipelines):
        raise over_quota("queues", maximum, "REELASTIC_MAX_PIPELINES")
    queues.insert_queue(connection, _row(resource))
    return True


def add_default(connection: Connection) -> None:
    """Also keeps others from adding queues until the transaction ends."""
    lock(connection, _LOCK)
    if not queues.find_queue(connection, DEFAULT_ID):
        resource = new_queue({"name": DEFAULT_QUEUE}) | {"type": "SYSTEM"}
        queues.insert_queue(connection, _row(resource))


def ensure_default(context: Context) -> None:
    with context.database.reading() as connection:
        if queues.find_queue(connection, DEFAULT_ID):
            return
    with context.database.writing() as connection:
        add_default(connection)


def locked_queue(context: Context, connection: Connection, name: str) -> Queue:
    if name == DEFAULT_QUEUE:
        add_default(connection)
    if not (queue := queues.lock_queues(connection, [queue_id(name)]).get(queue_id(name))):
        raise not_found(context, "queue", name)
    return queue


def save_queue(connection: Connection, queue: Queue, resource: Document) -> Queue:
    queue = _row(resource)._replace(queued=queue.queued)
    queues.save_queue(connection, queue)
    return queue


def resource_of(queue: Queue) -> Document:
    return decoded(queue.document, Document)


def with_defaults(context: Context, resource: Document) -> Document:
    """As replies have it."""
    return {"concurrentJobs": context.settings.max_running_jobs} | resource


def _row(resource: Document) -> Queue:
    paused, limit = resource["status"] == "PAUSED", resource.get("concurrentJobs")
    return Queue(queue_id(resource["name"]), NAME, paused, dumps(resource).decode(), 0, limit)


def _permitted(context: Context, request: Request, operation: str) -> str:
    name = name_in(request.members["name"], "queue")
    require(context, request.key, operation, "queue", name, queue_id(name))
    return name


def _check(members: Document) -> None:
    check_tags(members.get("tags", {}))
    if members.get("pricingPlan") == "RESERVED" or "reservationPlanSettings" in members:
        name = "pricingPlan" if "pricingPlan" in members else "reservationPlanSettings"
        raise invalid(f"/{name}: Reelastic has no reserved queues; use concurrentJobs.")
    if members.get("concurrentJobs", 1) < 1:
        raise invalid("/concurrentJobs: Should be >= 1; pause the queue to start no job")


def _reply(context: Context, queue: Queue, running: int) -> Document:
    resource = resource_of(queue)
    resource.pop("tags", None)
    return {
        "arn": arn(context.settings, "queue", resource["name"]),
        **with_defaults(context, resource),
        "submittedJobsCount": queue.queued,
        "progressingJobsCount": running,
    }
