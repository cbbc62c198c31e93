"""Runs CreateJob requests through the rules and the engine, with no server and no database."""

import atexit
import os
import shutil
import time
from copy import deepcopy
from pathlib import Path

import msgspec

from reelastic.engine.engine import Engine, run_job
from reelastic.engine.publish import NoReservations
from reelastic.engine.sandbox.pool import Pool
from reelastic.frontends.elastictranscoder.direct import accept
from reelastic.frontends.elastictranscoder.render import render
from reelastic.frontends.elastictranscoder.rules.pipelines import new_pipeline
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreatePipelineRequest,
    CreatePresetRequest,
)
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.times import new_id, now_millis

KMS_KEY = "arn:aws:kms:us-east-1:000000000000:key/test"
ROLE = "arn:aws:iam::000000000000:role/transcoder"

# Media processes stay warm from one test to the next.
_POOL = Pool(Settings(workers=2))
atexit.register(_POOL.close)


def record_of(job):
    submitted = job.timing.submit_time_millis
    return JobRecord(id=job.id, frontend="", queue_id="", submitted_at=submitted, request="")


def ended(job, spec, result):
    return record_of(job).started(spec, now_millis()).ended(result, now_millis())


class Jobs:
    """A pipeline from the folder `inputs` to the folder `outputs`. Keywords are settings.

    jobs = Jobs(tmp_path)
    job = jobs.run(Input={"Key": jobs.add(clip)}, Output={"Key": "a.mp4", "PresetId": ...})
    """

    def __init__(self, folder, *, pool=_POOL, **settings):
        self.settings = Settings(**{"data": Path(folder) / "data", "workers": 2, **settings})
        self.inputs = self.settings.data / "buckets" / "in"
        self.outputs = self.settings.data / "buckets" / "out"
        self.inputs.mkdir(parents=True, exist_ok=True)
        self.outputs.mkdir(exist_ok=True)
        self.pool = pool
        self.engine = Engine(self.settings, pool)
        self.presets = {}
        self._accepted = {}
        self.use_pipeline()

    def use_pipeline(self, **fields):
        """Takes fields of CreatePipeline."""
        usual = {"Name": "test", "Role": ROLE, "InputBucket": "in", "AwsKmsKeyArn": KMS_KEY}
        if "ContentConfig" not in fields:
            usual["OutputBucket"] = "out"
        request = check_request(CreatePipelineRequest, usual | fields)
        self.pipeline = new_pipeline(request, new_id(10**12), self.settings)

    def add(self, file, key=None):
        """Puts a file, or bytes, among the inputs and returns its key."""
        key = key or file.name
        target = self.inputs / key
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file, bytes):
            target.write_bytes(file)
        else:
            shutil.copyfile(file, target)
        os.utime(target, (time.time() - 10,) * 2)  # a fresh file may be watched for more to come
        return key

    def preset(self, based_on=None, **fields):
        """The ID of a new preset, from fields of CreatePreset.

        With the ID of a system preset in `based_on`, they are changes to it; None drops a part.
        """
        base = msgspec.to_builtins(system_preset(based_on, self.settings)) if based_on else {}
        for name, value in fields.items():
            base[name] = (base.get(name) or {}) | value if isinstance(value, dict) else value
        request = check_request(CreatePresetRequest, base | {"Name": "test"})
        preset = new_preset(request, new_id(10**12), self.settings)
        self.presets[preset.id] = preset
        return preset.id

    def spec(self, **fields):
        """From fields of CreateJob. Raises ApiError where the API would refuse them."""
        ids = {output["PresetId"] for output in fields.get("Outputs") or [fields["Output"]]}
        presets = {id: self.presets.get(id) or system_preset(id, self.settings) for id in ids}
        known = {id: preset for id, preset in presets.items() if preset}
        order = accept(fields, self.pipeline, known, self.settings)
        self._accepted[order.job.id] = order.job
        return translate(order, self.settings)

    def shown(self, spec, result):
        """The Job that the API would show for this result."""
        job = deepcopy(self._accepted[spec.id])
        return render(job, ended(job, spec, result))

    def finish(self, prepared, encoded, reservations=None):
        """The Job, after the engine's last stages."""
        result = self.engine.finish(prepared, encoded, reservations or NoReservations())
        return self.shown(prepared.spec, result)

    def run(self, **fields):
        """The Job, as it ended."""
        spec = self.spec(**fields)
        return self.shown(spec, run_job(self.engine, spec))

    def complete(self, **fields):
        """Like `run`, but fails the test, with the reasons, unless the job completes."""
        job = self.run(**fields)
        assert job.status == "Complete", [p.status_detail for p in job.outputs + job.playlists]
        return job

    def files(self):
        """The keys in the output bucket, sorted."""
        files = (path for path in self.outputs.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.outputs).as_posix() for path in files)
