"""A job with the pipeline and the presets that it names."""

from reelastic.frontends.elastictranscoder.wire.job import Job, JobOptions, job_options
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.spec.values import Value


class ResolvedJob(Value, frozen=True):
    job: Job
    pipeline: Pipeline
    presets: dict[str, Preset]  # by ID

    @property
    def options(self) -> JobOptions:
        return job_options(self.job.user_metadata)

    @property
    def prefix(self) -> str:
        return self.job.output_key_prefix or ""
