"""Everything that running a job needs to know, fixed when the job starts."""

from reelastic.model.job import Job
from reelastic.model.options import JobOptions, job_options
from reelastic.model.pipeline import Pipeline
from reelastic.model.preset import Preset
from reelastic.model.values import Value


class Order(Value, frozen=True):
    job: Job
    pipeline: Pipeline
    presets: dict[str, Preset]  # by ID

    @property
    def options(self) -> JobOptions:
        return job_options(self.job.user_metadata)

    @property
    def prefix(self) -> str:
        return self.job.output_key_prefix or ""
