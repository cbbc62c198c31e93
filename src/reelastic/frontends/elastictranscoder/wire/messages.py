"""The request and the response of each operation."""

from typing import Annotated

from reelastic.frontends.elastictranscoder.wire.job import (
    CreateJobOutput,
    CreateJobPlaylist,
    Job,
    JobInput,
    JobStatus,
    Key,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import (
    BucketName,
    KeyArn,
    Notifications,
    Permission,
    Pipeline,
    PipelineStatus,
    PipelineWarning,
    Role,
    SnsTopic,
)
from reelastic.frontends.elastictranscoder.wire.preset import (
    AudioParameters,
    Preset,
    PresetContainer,
    Thumbnails,
    VideoParameters,
)
from reelastic.frontends.elastictranscoder.wire.shapes import (
    Description,
    Flag,
    Id,
    Limits,
    Name,
    Shape,
    one_of,
)


class IdRequest(Shape, kw_only=True):
    id: Id


class ListRequest(Shape, kw_only=True):
    ascending: Flag | None = None
    page_token: Id | None = None


class Deleted(Shape, kw_only=True):
    """The SDK model has no member here, but boto 2 needs a body."""

    success: Flag = "true"


class OutputConfigChange(Shape, kw_only=True):
    """A `PipelineOutputConfig` of which any part may be left out; `""` clears the class."""

    bucket: BucketName | None = None
    storage_class: (
        Annotated[str, one_of("ReducedRedundancy", "Standard", extensions=("",))] | None
    ) = None
    permissions: Annotated[list[Permission], Limits(max=30)] | None = None


class CreatePipelineRequest(Shape, kw_only=True):
    name: Name
    input_bucket: BucketName
    output_bucket: BucketName | None = None
    role: Role
    aws_kms_key_arn: KeyArn | None = None
    notifications: Notifications | None = None
    content_config: OutputConfigChange | None = None
    thumbnail_config: OutputConfigChange | None = None


class UpdatePipelineRequest(IdRequest, kw_only=True):
    name: Name | None = None
    input_bucket: BucketName | None = None
    output_bucket: BucketName | None = None  # in the original's guide, but not in its SDK model
    role: Role | None = None
    aws_kms_key_arn: KeyArn | None = None
    notifications: Notifications | None = None
    content_config: OutputConfigChange | None = None
    thumbnail_config: OutputConfigChange | None = None


class UpdatePipelineStatusRequest(IdRequest, kw_only=True):
    status: PipelineStatus


class UpdatePipelineNotificationsRequest(IdRequest, kw_only=True):
    notifications: Notifications


class PipelineResponse(Shape, kw_only=True):
    pipeline: Pipeline


class PipelineWithWarnings(PipelineResponse, kw_only=True):
    warnings: list[PipelineWarning] = []


class PipelinePage(Shape, kw_only=True):
    pipelines: list[Pipeline]
    next_page_token: Id | None = None


class TestRoleRequest(Shape, kw_only=True):
    role: Role
    input_bucket: BucketName
    output_bucket: BucketName
    topics: Annotated[list[SnsTopic], Limits(max=30)]


class TestRoleResponse(Shape, kw_only=True):
    success: Flag
    messages: list[str] = []


class CreatePresetRequest(Shape, kw_only=True):
    name: Name
    description: Description | None = None
    container: PresetContainer
    video: VideoParameters | None = None
    audio: AudioParameters | None = None
    thumbnails: Thumbnails | None = None


class PresetResponse(Shape, kw_only=True):
    preset: Preset


class CreatePresetResponse(PresetResponse, kw_only=True):
    warning: str = ""


class PresetPage(Shape, kw_only=True):
    presets: list[Preset]
    next_page_token: Id | None = None


class CreateJobRequest(Shape, kw_only=True):
    pipeline_id: Id
    input: JobInput | None = None
    inputs: Annotated[list[JobInput], Limits(max=200)] = []
    output: CreateJobOutput | None = None
    outputs: Annotated[list[CreateJobOutput], Limits(max=30)] = []
    output_key_prefix: Key | None = None
    playlists: Annotated[list[CreateJobPlaylist], Limits(max=30)] = []
    user_metadata: Annotated[dict[str, str], Limits(cap=10)] | None = None


class CancelJobRequest(IdRequest, kw_only=True):
    force: Flag | None = None  # stops a running job; the original had no such member


class ListJobsByPipelineRequest(ListRequest, kw_only=True):
    pipeline_id: Id


class ListJobsByStatusRequest(ListRequest, kw_only=True):
    status: JobStatus


class JobResponse(Shape, kw_only=True):
    job: Job


class JobPage(Shape, kw_only=True):
    jobs: list[Job]
    next_page_token: Id | None = None
