"""Takes a request through routing, signature, throttle and parsing to its operation."""

import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.operations import access_checks as reach
from reelastic.frontends.elastictranscoder.operations import jobs, pipelines, presets
from reelastic.frontends.elastictranscoder.operations.submission import Submission, create_jobs
from reelastic.frontends.elastictranscoder.rules.requests import parse_request
from reelastic.frontends.elastictranscoder.wire.messages import IdRequest, JobResponse
from reelastic.frontends.elastictranscoder.wire.shapes import Shape
from reelastic.http.authentication import Authenticator
from reelastic.http.boundary import Reply
from reelastic.http.call import Call
from reelastic.http.executors import Batcher, Executor
from reelastic.http.routing import route
from reelastic.http.throttle import Throttle
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context

_LARGE_BODY = 32 * 1024  # checking more than this would hold up the event loop
_SDK_TIMEOUT_SECONDS = 60


class Gateway:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        authenticator: Authenticator,
        throttle: Throttle,
    ) -> None:
        self._context, self._draining = context, draining
        self._authenticator, self._throttle = authenticator, throttle
        self._parsing = Executor("parse", threads=1)
        self._submissions: Batcher[Submission, JobResponse] = Batcher(
            "create-job", partial(create_jobs, context)
        )
        self._job_reads: Batcher[tuple[AccessKey, IdRequest], JobResponse] = Batcher(
            "read-job", partial(jobs.read_jobs, context)
        )
        reads, writes = Executor("read", threads=4), Executor("write", threads=4)
        # These may wait for S3, STS or SNS as well.
        outside = Executor("outside", threads=8, deadline=_SDK_TIMEOUT_SECONDS - 5)
        self._operations: dict[str, tuple[Executor, Callable[[Context, AccessKey, Any], Shape]]] = {
            "CreatePipeline": (outside, pipelines.create_pipeline),
            "ListPipelines": (reads, pipelines.list_pipelines),
            "ReadPipeline": (outside, pipelines.read_pipeline),
            "UpdatePipeline": (outside, pipelines.update_pipeline),
            "UpdatePipelineStatus": (writes, pipelines.update_pipeline_status),
            "UpdatePipelineNotifications": (writes, pipelines.update_pipeline_notifications),
            "DeletePipeline": (writes, pipelines.delete_pipeline),
            "TestRole": (outside, reach.test_role),
            "CreatePreset": (writes, presets.create_preset),
            "ListPresets": (reads, presets.list_presets),
            "ReadPreset": (reads, presets.read_preset),
            "DeletePreset": (writes, presets.delete_preset),
            "CancelJob": (writes, jobs.cancel_job),
            "ListJobsByPipeline": (reads, jobs.list_jobs_by_pipeline),
            "ListJobsByStatus": (reads, jobs.list_jobs_by_status),
        }

    async def __call__(self, call: Call) -> Reply:
        operation, in_path = route(call.method, call.path)
        call.operation = operation.name
        if self._draining.is_set():
            raise ApiError(Refusal.UNAVAILABLE)
        key, body = await self._authenticator.signed(call)
        self._throttle.admit(key.id, operation.name)
        parse = partial(parse_request, operation, body, dict(call.query) | in_path)
        request = await self._parsing.run(parse) if len(body) > _LARGE_BODY else parse()
        if isinstance(request, IdRequest):
            call.about["job_id" if operation.name.endswith("Job") else "resource_id"] = request.id
        response = await self._start(call, operation.name, key, request)
        if isinstance(response, JobResponse):
            call.about["job_id"] = response.job.id
        return Reply(operation.status, msgspec.json.encode(response))

    def _start(self, call: Call, name: str, key: AccessKey, request: Any) -> Awaitable[Shape]:
        if name == "ReadJob":
            return self._job_reads.submit((key, request))
        if name == "CreateJob":
            invocation_id = call.headers.get("amz-sdk-invocation-id")
            return self._submissions.submit(Submission(key, request, invocation_id))
        executor, function = self._operations[name]
        return executor.run(partial(function, self._context, key, request))
