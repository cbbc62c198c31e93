"""CreateJob. Many requests share one transaction, and so one wait for the disk."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from reelastic.db import pipelines, queue
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.rules.ids import new_id
from reelastic.frontends.elastictranscoder.rules.jobs import echo, new_job, preset_ids
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.messages import CreateJobRequest, JobResponse
from reelastic.frontends.elastictranscoder.wire.options import PREFIX, job_options
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.pipelines import require_pipeline
from reelastic.service.presets import find_presets
from reelastic.spec.times import now_millis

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
    # Before any try, since making a job tidies its request.
    digests = [_digests(submission) for submission in submissions]
    try:
        return _store(context, submissions, digests)
    except IntegrityError:
        # Another process took one of the keys meanwhile, for a pipeline that we had not locked.
        return _store(context, submissions, digests)


def _store(
    context: Context, submissions: Sequence[Submission], digests: Sequence[_Digests | None]
) -> list[JobResponse | ApiError]:
    results: list[JobResponse | ApiError] = []
    with context.database.writing() as connection:
        intake = _Intake(context, connection, submissions, {each.key for each in digests if each})
        for submission, digest in zip(submissions, digests, strict=True):
            try:
                results.append(JobResponse(job=echo(intake.accept(submission, digest))))
            except ApiError as refusal:
                results.append(refusal)
        queue.enqueue(connection, intake.entries)
    if intake.entries:
        context.wake()
    return results


class _Intake:
    """What a batch needs from the database, read once, and what it will add."""

    def __init__(
        self,
        context: Context,
        connection: Connection,
        submissions: Sequence[Submission],
        keys: set[bytes],
    ) -> None:
        requests = [submission.request for submission in submissions]
        self.entries: list[queue.Entry] = []
        self._context = context
        self._queues = pipelines.lock_queues(connection, {each.pipeline_id for each in requests})
        self._added: Counter[str] = Counter()
        self._earlier = queue.find_earlier(connection, keys)
        wanted = {preset_id for request in requests for preset_id in preset_ids(request)}
        self._presets = find_presets(context, connection, wanted)

    def accept(self, submission: Submission, digests: _Digests | None) -> Job:
        request = submission.request
        require_pipeline(self._context, submission.key, "CreateJob", request.pipeline_id)
        if digests is None:
            return self._add(request)
        digest, request_digest = digests
        if digest not in self._earlier:
            job = self._add(request, digest, request_digest)
            self._earlier[digest] = queue.Earlier(job, request_digest)
        elif self._earlier[digest].request_digest != request_digest:
            raise ApiError(Refusal.CONDITION_FAILED)
        return self._earlier[digest].job

    def _add(
        self,
        request: CreateJobRequest,
        digest: bytes | None = None,
        request_digest: bytes | None = None,
    ) -> Job:
        context, settings = self._context, self._context.settings
        if request.pipeline_id not in self._queues:
            raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=request.pipeline_id)
        pipeline, depth = self._queues[request.pipeline_id]
        now = now_millis()
        job = new_job(
            request, pipeline, self._presets, context.capabilities, new_id(now), now, settings
        )
        if depth + self._added[pipeline.id] >= settings.max_queued_jobs:
            raise context.refusal(Refusal.TOO_MANY_JOBS, maximum=settings.max_queued_jobs)
        presets = {output.preset_id: self._presets[output.preset_id] for output in job.outputs}
        priority = job_options(job.user_metadata).priority
        self.entries.append(queue.Entry(job, presets, priority, digest, request_digest))
        self._added[pipeline.id] += 1
        return job


def _digests(submission: Submission) -> _Digests | None:
    """A caller's own key holds for the whole account, so that it outlives an access key."""
    if chosen := (submission.request.user_metadata or {}).get(PREFIX + "idempotency-key"):
        return _Digests(_digest([chosen]), _digest(submission.request))
    if submission.invocation_id:
        return _Digests(
            _digest([submission.key.id, submission.invocation_id]), _digest(submission.request)
        )
    return None


def _digest(value: object) -> bytes:
    return sha256(_sorted_json(value)).digest()[:16]
