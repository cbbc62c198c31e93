"""CreateJob."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from reelastic.db.jobs import Entry
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.frontend import NAME, job_of, pipeline_of
from reelastic.frontends.elastictranscoder.operations.pipelines import require_pipeline
from reelastic.frontends.elastictranscoder.operations.presets import find_presets
from reelastic.frontends.elastictranscoder.rules.jobs import echo, new_job, preset_ids
from reelastic.frontends.elastictranscoder.wire.job import PREFIX, Job, job_options
from reelastic.frontends.elastictranscoder.wire.messages import CreateJobRequest, JobResponse
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.jobs import Intake, accepting
from reelastic.service.rights import idempotency_digest
from reelastic.spec.result import JobRecord
from reelastic.spec.times import new_id, now_millis
from reelastic.spec.values import dumps

_sorted_json = msgspec.json.Encoder(order="deterministic").encode


class Submission(NamedTuple):
    key: AccessKey
    request: CreateJobRequest
    invocation_id: str | None = None  # an SDK's, the same for every try of one call


class _Digests(NamedTuple):
    key: bytes  # the idempotency key's
    request: bytes


def create_job(
    context: Context, key: AccessKey, request: CreateJobRequest, invocation_id: str | None = None
) -> JobResponse:
    [result] = create_jobs(context, [Submission(key, request, invocation_id)])
    if isinstance(result, ApiError):
        raise result
    return result


def create_jobs(
    context: Context, submissions: Sequence[Submission]
) -> list[JobResponse | ApiError]:
    """Each is accepted or refused by itself, as if they had come one after another."""
    # First, since making a job tidies its request.
    digests = [_digests(submission) for submission in submissions]
    results: list[JobResponse | ApiError] = []
    requests = [submission.request for submission in submissions]
    keys = {each.key for each in digests if each}
    with accepting(context, {each.pipeline_id for each in requests}, keys) as intake:
        wanted = {preset_id for request in requests for preset_id in preset_ids(request)}
        batch = _Batch(context, intake, find_presets(context, intake.connection, wanted))
        for submission, digest in zip(submissions, digests, strict=True):
            try:
                results.append(JobResponse(job=echo(batch.accept(submission, digest))))
            except ApiError as refusal:
                results.append(refusal)
    return results


class _Batch:
    def __init__(self, context: Context, intake: Intake, presets: Mapping[str, Preset]) -> None:
        self._context, self._intake, self._presets = context, intake, presets
        self._pipelines = {
            q.id: pipeline_of(q) for q in intake.queues.values() if q.frontend == NAME
        }

    def accept(self, submission: Submission, digests: _Digests | None) -> Job:
        context, settings, request = self._context, self._context.settings, submission.request
        require_pipeline(context, submission.key, "CreateJob", request.pipeline_id)
        if digests and (earlier := self._intake.earlier.get(digests.key)):
            if earlier.request_digest != digests.request:
                raise ApiError(Refusal.CONDITION_FAILED)
            return job_of(earlier.job)
        if not (pipeline := self._pipelines.get(request.pipeline_id)):
            raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=request.pipeline_id)
        now = now_millis()
        job = new_job(
            request, pipeline, self._presets, context.capabilities, new_id(now), now, settings
        )
        if self._intake.depth(pipeline.id) >= settings.max_queued_jobs:
            raise context.refusal(Refusal.TOO_MANY_JOBS, maximum=settings.max_queued_jobs)
        presets = {output.preset_id: self._presets[output.preset_id] for output in job.outputs}
        record = JobRecord(
            id=job.id,
            frontend=NAME,
            queue_id=pipeline.id,
            priority=job_options(job.user_metadata).priority,
            submitted_at=now,
            request=dumps(job).decode(),
            presets=dumps(presets).decode(),
            scope=submission.key.scope,
        )
        inputs = tuple(f"{pipeline.input_bucket}/{each.key}" for each in job.inputs)
        key, request_digest = digests or (None, None)
        self._intake.add(Entry(record, key, request_digest, inputs))
        return job


def _digests(submission: Submission) -> _Digests | None:
    """A caller's own key holds for every access key of the pipeline, so that it outlives one."""
    request = submission.request
    if chosen := (request.user_metadata or {}).get(PREFIX + "idempotency-key"):
        key = [chosen]
    elif submission.invocation_id:
        key = [submission.key.id, submission.invocation_id]
    else:
        return None
    return _Digests(idempotency_digest(request.pipeline_id, _digest(key)), _digest(request))


def _digest(value: object) -> bytes:
    return sha256(_sorted_json(value)).digest()[:16]
