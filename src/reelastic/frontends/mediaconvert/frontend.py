"""This API as the core sees it."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from reelastic.db.queues import Queue
from reelastic.frontends.mediaconvert import errors, events
from reelastic.frontends.mediaconvert.stored import accepted, holds_secrets, unseal
from reelastic.notify.message import Notification
from reelastic.notify.routes import rule_topic
from reelastic.service.jobs import Event
from reelastic.settings import Settings
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobRecord
from reelastic.storage.sealed_urls import with_sealed_urls


@dataclass(frozen=True)
class MediaConvert:
    settings: Settings

    def translate(self, job: JobRecord, queue: Queue) -> JobSpec:
        # Loaded with the first job, so that a service without any never is.
        from reelastic.frontends.mediaconvert.translate.job import translate
        from reelastic.frontends.mediaconvert.translate.reader import BadSetting

        request = accepted(job)
        document, role = unseal(self.settings, request.settings), request.members["role"]
        try:
            spec = translate(document, job.id, role, job.submitted_at, self.settings)
        except BadSetting as error:  # the server's settings or version have changed since
            raise JobError(Fault.INVALID, str(error)) from None
        if holds_secrets(request.settings):
            spec = with_sealed_urls(self.settings, spec)
        wanted = partial(events.rules_for, self.settings, job, request)
        return replace(
            spec,
            atomic=True,
            topics={name: rule_topic(name) for name in self.settings.event_rules},
            list_tracks=bool(wanted("INPUT_INFORMATION")),
            progress_seconds=events.update_seconds(request) if wanted("STATUS_UPDATE") else None,
        )

    def notifications(self, job: JobRecord, event: Event) -> list[Notification]:
        return events.notifications_for(self.settings, job, event)

    def error_number(self, failure: Failure) -> int:
        return errors.error_number(failure)
