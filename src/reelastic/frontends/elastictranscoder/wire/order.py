"""Everything that running a job needs to know, fixed when the job starts."""

from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput
from reelastic.frontends.elastictranscoder.wire.options import JobOptions, job_options
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.spec.plan import Delivery
from reelastic.spec.values import Value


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

    def delivery(self, output: JobOutput) -> Delivery:
        container = self.presets[output.preset_id].container
        formats = {each.format for each in self.job.playlists if output.key in each.output_keys}
        if container == "ts" and output.segment_duration:
            return "hls4" if "HLSv4" in formats else "hls3"
        if container != "fmp4":
            return "file"
        if "HLSv4" in formats:
            return "hls-fmp4"
        return "smooth" if "Smooth" in formats else "dash"
