"""This API's routes, and the operation that answers each."""

from collections.abc import Callable
from functools import partial
from typing import Any

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.operations import access_checks, jobs, pipelines, presets
from reelastic.frontends.elastictranscoder.operations.submission import Submission, create_jobs
from reelastic.frontends.elastictranscoder.rules.requests import parse_request
from reelastic.frontends.elastictranscoder.wire.messages import IdRequest, JobResponse
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.refusals import ApiError
from reelastic.service.api import Api, Batched, Request, Route, Single
from reelastic.service.context import Context

_AWS_RATES = {"CreateJob": (2, 100), "ReadJob": (4, 50)}


def _create_jobs(context: Context, requests: list[Request]) -> list[JobResponse | ApiError]:
    submissions = [
        Submission(key, members, headers.get("amz-sdk-invocation-id"))
        for key, members, headers in requests
    ]
    return create_jobs(context, submissions)


def _read_jobs(context: Context, requests: list[Request]) -> list[JobResponse | ApiError]:
    return jobs.read_jobs(context, [request[:2] for request in requests])


def _single(work: Any, operation: Callable[[Context, AccessKey, Any], object]) -> Single:
    return Single(work, lambda context, request: operation(context, request.key, request.members))


def _about(operation: str, message: object) -> dict[str, str]:
    if isinstance(message, IdRequest):
        return {"job_id" if operation.endswith("Job") else "resource_id": message.id}
    return {"job_id": message.job.id} if isinstance(message, JobResponse) else {}


_HANDLERS: dict[str, Single | Batched] = {
    "CreatePipeline": _single("outside", pipelines.create_pipeline),
    "ListPipelines": _single("read", pipelines.list_pipelines),
    "ReadPipeline": _single("outside", pipelines.read_pipeline),
    "UpdatePipeline": _single("outside", pipelines.update_pipeline),
    "UpdatePipelineStatus": _single("write", pipelines.update_pipeline_status),
    "UpdatePipelineNotifications": _single("write", pipelines.update_pipeline_notifications),
    "DeletePipeline": _single("write", pipelines.delete_pipeline),
    "TestRole": _single("outside", access_checks.test_role),
    "CreatePreset": _single("write", presets.create_preset),
    "ListPresets": _single("read", presets.list_presets),
    "ReadPreset": _single("read", presets.read_preset),
    "DeletePreset": _single("write", presets.delete_preset),
    "CreateJob": Batched(_create_jobs),
    "ReadJob": Batched(_read_jobs),
    "CancelJob": _single("write", jobs.cancel_job),
    "ListJobsByPipeline": _single("read", jobs.list_jobs_by_pipeline),
    "ListJobsByStatus": _single("read", jobs.list_jobs_by_status),
}


def api() -> Api:
    routes = [
        Route(
            name,
            each.method,
            each.path,
            each.status,
            partial(parse_request, each),
            _HANDLERS[name],
            _AWS_RATES.get(name),
        )
        for name, each in OPERATIONS.items()
    ]
    return Api(routes, error_reply, _about)
