"""Pipelines. Whoever changes a pipeline's queue locks the pipeline first, and then its jobs."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from reelastic.db.paging import Window, within
from reelastic.db.tables import pipelines
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline


class Queue(NamedTuple):
    pipeline: Pipeline
    depth: int  # its Submitted jobs


_QUEUES = select(pipelines.c.pipeline, pipelines.c.queued).order_by(pipelines.c.id)
_LOCK = _QUEUES.where(pipelines.c.id.in_(bindparam("ids", expanding=True))).with_for_update()
_CHANGE_DEPTH = (
    pipelines.update()
    .where(pipelines.c.id == bindparam("pipeline_id"))
    .values(queued=pipelines.c.queued + bindparam("change"))
)


def insert_pipeline(connection: Connection, pipeline: Pipeline) -> None:
    connection.execute(pipelines.insert().values(id=pipeline.id, **_columns(pipeline)))


def save_pipeline(connection: Connection, pipeline: Pipeline) -> None:
    connection.execute(
        pipelines.update().where(pipelines.c.id == pipeline.id).values(_columns(pipeline))
    )


def delete_pipeline(connection: Connection, pipeline_id: str) -> None:
    connection.execute(pipelines.delete().where(pipelines.c.id == pipeline_id))


def find_pipeline(connection: Connection, pipeline_id: str) -> Pipeline | None:
    query = select(pipelines.c.pipeline).where(pipelines.c.id == pipeline_id)
    pipeline: Pipeline | None = connection.scalar(query)
    return pipeline


def lock_queues(connection: Connection, ids: Collection[str]) -> dict[str, Queue]:
    """Locks those of the pipelines that exist, until the transaction ends."""
    rows = connection.execute(_LOCK, {"ids": list(ids)})
    return {pipeline.id: Queue(pipeline, depth) for pipeline, depth in rows}


def all_queues(connection: Connection) -> list[Queue]:
    return [Queue(*row) for row in connection.execute(_QUEUES)]


def change_depth(connection: Connection, pipeline_id: str, change: int) -> None:
    connection.execute(_CHANGE_DEPTH, {"pipeline_id": pipeline_id, "change": change})


def count_pipelines(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(pipelines)).scalar_one()


def list_pipelines(
    connection: Connection, window: Window, ids: Collection[str] | None = None
) -> list[Pipeline]:
    query = select(pipelines.c.pipeline)
    if ids is not None:
        query = query.where(pipelines.c.id.in_(ids))
    return list(connection.scalars(within(window, query, pipelines.c.id)))


def _columns(pipeline: Pipeline) -> dict[str, object]:
    return {"pipeline": pipeline, "paused": pipeline.status == "Paused"}
