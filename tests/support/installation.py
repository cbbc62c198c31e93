"""An installation with no server: the operations, called directly, on each kind of database."""

import pytest

from reelastic.db import queues
from reelastic.db.database import open_database
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.frontend import ElasticTranscoder
from reelastic.frontends.elastictranscoder.operations.pipelines import create_pipeline
from reelastic.frontends.elastictranscoder.operations.submission import create_job
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire import messages
from reelastic.service import jobs
from reelastic.service.context import Context
from reelastic.settings import Settings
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
    """The job whose turn it was, or None."""
    with context.database.writing() as connection:
        queue = queues.lock_queues(connection, [pipeline_id])[pipeline_id]
        return jobs.start_next(connection, ElasticTranscoder(context.settings), queue)
