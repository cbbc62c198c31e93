"""A job's life through current boto3."""

from tests.support.converting import Api
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import file_group, job_settings


def test_a_job_runs(service):
    api = Api(service)
    make_clip(api.inputs / "mc/plain.mov", 1)
    job = api.run(job_settings("mc/plain.mov", file_group(destination="s3://out/mc/")))
    assert job["Status"] == "COMPLETE", job
    assert decode(api.outputs / "mc/plain.mp4").size == (160, 90)
