"""The operations on pipelines."""

from collections.abc import Callable

from msgspec.structs import replace
from sqlalchemy import Connection

from reelastic.db import jobs, metrics, queues
from reelastic.db.database import lock
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.frontend import NAME, pipeline_of, queue_of
from reelastic.frontends.elastictranscoder.operations.access_checks import pipeline_warnings
from reelastic.frontends.elastictranscoder.operations.paging import page, window
from reelastic.frontends.elastictranscoder.rules.pipelines import (
    new_pipeline,
    updated_pipeline,
    with_notifications,
)
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, arn
from reelastic.refusals import Refusal
from reelastic.service.context import Context
from reelastic.service.rights import require
from reelastic.spec.times import new_id, now_millis


def create_pipeline(
    context: Context, key: AccessKey, request: m.CreatePipelineRequest
) -> m.PipelineWithWarnings:
    require(key, "CreatePipeline")
    pipeline = new_pipeline(request, new_id(now_millis()), context.settings)
    # First, since it may be slow: a caller who gives up and tries again must not get two.
    reply = _with_warnings(context, pipeline)
    with context.database.writing() as connection:
        add_pipelines(context, connection, [pipeline])
    return reply


def add_pipelines(context: Context, connection: Connection, new: list[Pipeline]) -> None:
    lock(connection, "pipelines")
    maximum = context.settings.max_pipelines
    if new and queues.count_queues(connection, NAME) + len(new) > maximum:
        raise context.refusal(Refusal.TOO_MANY_PIPELINES, maximum=maximum)
    for pipeline in new:
        queues.insert_queue(connection, queue_of(pipeline))


def read_pipeline(context: Context, key: AccessKey, request: m.IdRequest) -> m.PipelineWithWarnings:
    require_pipeline(context, key, "ReadPipeline", request.id)
    with context.database.reading() as connection:
        pipeline = existing_pipeline(context, connection, request.id)
    return _with_warnings(context, pipeline)


def list_pipelines(context: Context, key: AccessKey, request: m.ListRequest) -> m.PipelinePage:
    require(key, "ListPipelines")
    with context.database.reading() as connection:
        found = queues.list_queues(connection, NAME, window(request), key.pipelines)
    items, token = page([pipeline_of(each) for each in found])
    return m.PipelinePage(pipelines=items, next_page_token=token)


def update_pipeline(
    context: Context, key: AccessKey, request: m.UpdatePipelineRequest
) -> m.PipelineWithWarnings:
    require_pipeline(context, key, "UpdatePipeline", request.id)
    pipeline = _change(
        context, request.id, lambda old: updated_pipeline(old, request, context.settings)
    )
    return _with_warnings(context, pipeline)


def update_pipeline_status(
    context: Context, key: AccessKey, request: m.UpdatePipelineStatusRequest
) -> m.PipelineResponse:
    require_pipeline(context, key, "UpdatePipelineStatus", request.id)
    pipeline = _change(context, request.id, lambda old: replace(old, status=request.status))
    context.wake()
    return m.PipelineResponse(pipeline=pipeline)


def update_pipeline_notifications(
    context: Context, key: AccessKey, request: m.UpdatePipelineNotificationsRequest
) -> m.PipelineResponse:
    require_pipeline(context, key, "UpdatePipelineNotifications", request.id)
    topics = request.notifications
    pipeline = _change(context, request.id, lambda old: with_notifications(old, topics))
    return m.PipelineResponse(pipeline=pipeline)


def delete_pipeline(context: Context, key: AccessKey, request: m.IdRequest) -> m.Deleted:
    require_pipeline(context, key, "DeletePipeline", request.id)
    with context.database.writing() as connection:
        queued = _locked(context, connection, request.id).queued
        if queued or jobs.running_counts(connection)[request.id]:
            raise context.refusal(Refusal.PIPELINE_HAS_JOBS, id=request.id)
        queues.delete_queue(connection, request.id)
        metrics.forget_queue(connection, request.id)
    return m.Deleted()


def require_pipeline(context: Context, key: AccessKey, action: str, pipeline_id: str) -> None:
    require(key, action, arn(context.settings, "pipeline", pipeline_id), pipeline_id)


def find_pipeline(connection: Connection, pipeline_id: str) -> Pipeline | None:
    queue = queues.find_queue(connection, pipeline_id)
    return pipeline_of(queue) if queue and queue.frontend == NAME else None


def existing_pipeline(context: Context, connection: Connection, pipeline_id: str) -> Pipeline:
    pipeline = find_pipeline(connection, pipeline_id)
    if pipeline is None:
        raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=pipeline_id)
    return pipeline


def _locked(context: Context, connection: Connection, pipeline_id: str) -> queues.Queue:
    found = queues.lock_queues(connection, [pipeline_id])
    if not found:
        raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=pipeline_id)
    return found[pipeline_id]


def _change(context: Context, pipeline_id: str, change: Callable[[Pipeline], Pipeline]) -> Pipeline:
    with context.database.writing() as connection:
        pipeline = change(pipeline_of(_locked(context, connection, pipeline_id)))
        queues.save_queue(connection, queue_of(pipeline))
    return pipeline


def _with_warnings(context: Context, pipeline: Pipeline) -> m.PipelineWithWarnings:
    warnings = pipeline_warnings(context.settings, pipeline)
    return m.PipelineWithWarnings(pipeline=pipeline, warnings=warnings)
