"""The pages on pipelines."""

import secrets

from starlette.responses import Response

from reelastic.console import uploads
from reelastic.console.visit import Visit, redirect
from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.operations import pipelines
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreatePipelineRequest,
    UpdatePipelineStatusRequest,
)
from reelastic.refusals import ApiError
from reelastic.service import activity, rights


def index(visit: Visit) -> Response:
    queues = pipelines.list_queues(visit.context, visit.key)
    return visit.page("pipelines", queues=queues, running=activity.running_counts(visit.context))


def form(visit: Visit) -> Response:
    rights.require(visit.key, "CreatePipeline")
    # Buckets of its own: pipelines that share one can read and overwrite each other's files.
    return visit.page("new_pipeline", suffix=secrets.token_hex(3))


def create(visit: Visit) -> Response:
    rights.require(visit.key, "CreatePipeline")
    names = ("Name", "InputBucket", "OutputBucket", "Role")
    try:
        request = check_request(CreatePipelineRequest, {n: visit.field(n).strip() for n in names})
        pipeline = pipelines.create_pipeline(visit.context, visit.key, request).pipeline
    except ApiError as refusal:
        return visit.page("new_pipeline", error_reply(refusal).status, problem=refusal.message)
    uploads.make_folder_buckets(visit.context.settings, pipeline)
    if visit.may("CreateJob", pipeline.id):
        return redirect("/jobs/new", pipeline=pipeline.id, done="pipeline")
    return redirect("/pipelines", done="pipeline")


def set_status(visit: Visit) -> Response:
    change = {"Id": visit.id, "Status": visit.field("status")}
    request = check_request(UpdatePipelineStatusRequest, change)
    pipelines.update_pipeline_status(visit.context, visit.key, request)
    return redirect("/pipelines", done=request.status.lower())
