"""MediaConvert's API on a running `Service`, through current boto3."""

import boto3
from botocore.config import Config

from reelastic.frontends.mediaconvert import model
from tests.support import causes
from tests.support.service import ACCESS_KEY_ID, PATIENCE, ROLE, SECRET_ACCESS_KEY, awaited_job

V = "/2017-08-29"
FINAL = ("COMPLETE", "ERROR", "CANCELED")


def sdk_form(value, shape="JobSettings"):
    """Settings in the wire's camelCase, as boto3 wants them."""
    found = model.service_model()["shapes"][shape]
    if found["type"] == "list":
        return [sdk_form(item, model.item_shape(shape)) for item in value]
    if found["type"] == "map":
        return {key: sdk_form(item, model.item_shape(shape)) for key, item in value.items()}
    if found["type"] != "structure":
        return value
    members = {m["locationName"]: (name, m["shape"]) for name, m in found["members"].items()}
    return {members[name][0]: sdk_form(item, members[name][1]) for name, item in value.items()}


class Api:
    """A boto3 client that repeats nothing, with a few shortcuts. It makes `in` and `out`."""

    def __init__(self, service, key_id=ACCESS_KEY_ID, secret=SECRET_ACCESS_KEY):
        self.service = service
        self.inputs, self.outputs = service.bucket("in"), service.bucket("out")
        self.client = boto3.client(
            "mediaconvert",
            endpoint_url=service.url,
            region_name="us-east-1",
            aws_access_key_id=key_id,
            aws_secret_access_key=secret,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=PATIENCE),
        )
        causes.watch(self.client)

    def __getattr__(self, name):
        return getattr(self.client, name)

    def submit(self, settings, **fields):
        """`settings` are in camelCase, as tests/support/mediaconvert.py makes them."""
        request = {"Role": ROLE, "Settings": sdk_form(settings)} | fields
        return self.client.create_job(**request)["Job"]["Id"]

    def job(self, job_id):
        return self.client.get_job(Id=job_id)["Job"]

    def wait(self, job_id, until=lambda job: job["Status"] in FINAL):
        return awaited_job(self.job, job_id, until, FINAL)

    def run(self, settings, **fields):
        return self.wait(self.submit(settings, **fields))
