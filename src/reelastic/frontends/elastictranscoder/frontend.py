"""This API as the core sees it, and how its jobs and pipelines are stored."""

from dataclasses import dataclass

from reelastic.db.queues import Queue
from reelastic.db.tables import decoded
from reelastic.frontends.elastictranscoder import errors
from reelastic.frontends.elastictranscoder.notifications import notifications_for
from reelastic.frontends.elastictranscoder.render import render
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.notify.message import Notification
from reelastic.service.jobs import Event
from reelastic.settings import Settings
from reelastic.spec.failures import Failure
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobRecord
from reelastic.spec.values import dumps

NAME = "elastictranscoder"


@dataclass(frozen=True)
class ElasticTranscoder:
    settings: Settings

    def translate(self, job: JobRecord, queue: Queue) -> JobSpec:
        resolved = ResolvedJob(decoded(job.request, Job), pipeline_of(queue), presets_of(job))
        return translate(resolved, self.settings)

    def notifications(self, job: JobRecord, event: Event) -> list[Notification]:
        if event not in ("started", "ended") or not (job.spec and job.spec.topics):
            return []
        return notifications_for(job_of(job), job.spec.topics, job.spec.role or "")

    def error_number(self, failure: Failure) -> int:
        return errors.error_number(failure)


def job_of(record: JobRecord) -> Job:
    return render(decoded(record.request, Job), record)


def presets_of(record: JobRecord) -> dict[str, Preset]:
    """As they were when the job was made."""
    return decoded(record.presets, dict[str, Preset])


def pipeline_of(queue: Queue) -> Pipeline:
    return decoded(queue.document, Pipeline)


def queue_of(pipeline: Pipeline) -> Queue:
    return Queue(pipeline.id, NAME, pipeline.status == "Paused", dumps(pipeline).decode())
