"""An installation with no server: the operations, called directly, on each kind of database."""

import pytest

from reelastic.db import jobs, queue
from reelastic.db.database import open_database
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.rules import status
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire import messages
from reelastic.service.context import Context
from reelastic.service.pipelines import create_pipeline
from reelastic.service.submission import create_job
from reelastic.settings import Settings
from reelastic.spec.times import now_millis
from tests.support.service import ROLE

ADMIN = AccessKey("admin", "secret")
GENERIC_720P = "1351620000001-000010"
PIPELINE = {"Name": "test", "Role": ROLE, "InputBucket": "in", "OutputBucket": "out"}
PRESET = {
    "Name": "voice",
    "Container": "mp3",
    "Audio": {"Codec": "mp3", "SampleRate": "44100", "BitRate": "64", "Channels": "1"},
}


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return Settings(data=tmp_path, database_url=url)


@pytest.fixture
def context(empty_settings):
    database = open_database(empty_settings)
    yield Context(empty_settings, database)
    database.close()


def job_fields(pipeline_id, preset_id=GENERIC_720P, **fields):
    output = {"Key": "out.mp4", "PresetId": preset_id}
    return {"PipelineId": pipeline_id, "Input": {"Key": "in.mp4"}, "Output": output} | fields


def job_request(pipeline_id, **fields):
    return check_request(messages.CreateJobRequest, job_fields(pipeline_id, **fields))


def add_pipeline(context):
    request = check_request(messages.CreatePipelineRequest, PIPELINE)
    return create_pipeline(context, ADMIN, request).pipeline.id


def add_job(context, pipeline_id, **fields):
    return create_job(context, ADMIN, job_request(pipeline_id, **fields)).job.id


def start_next(context, pipeline_id):
    """The order whose turn it was, or None."""
    with context.database.writing() as connection:
        order = queue.next_order(connection, pipeline_id)
        if order:
            assert jobs.save_job(connection, status.start(order.job, now_millis()), "Submitted")
        return order
