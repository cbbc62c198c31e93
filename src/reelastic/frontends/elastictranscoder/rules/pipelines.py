"""Creating and updating pipelines."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import asdict, replace

from reelastic.frontends.elastictranscoder.warnings import pipeline_warning
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreatePipelineRequest,
    OutputConfigChange,
    UpdatePipelineRequest,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import (
    Notifications,
    Permission,
    Pipeline,
    PipelineOutputConfig,
    PipelineWarning,
    arn,
)
from reelastic.frontends.elastictranscoder.wire.shapes import Shape
from reelastic.refusals import invalid
from reelastic.settings import Settings
from reelastic.storage.buckets import email_grantee_problem

S = TypeVar("S", bound=Shape)

_GROUPS = ("AllUsers", "AuthenticatedUsers", "LogDelivery")


def new_pipeline(request: CreatePipelineRequest, id: str, settings: Settings) -> Pipeline:
    if not request.output_bucket:
        if not (request.content_config and request.content_config.bucket):
            raise invalid(
                "[OutputBucket and ContentConfig:Bucket are not allowed to both be null.]"
            )
        if not (request.thumbnail_config and request.thumbnail_config.bucket):
            raise invalid(
                "[ThumbnailConfig:Bucket is not allowed to be null if ContentConfig is specified.]"
            )
    blank = Pipeline(
        id=id,
        arn=arn(settings, "pipeline", id),
        notifications=Notifications(progressing="", completed="", warning="", error=""),
        content_config=PipelineOutputConfig(permissions=[]),
        thumbnail_config=PipelineOutputConfig(permissions=[]),
    )
    return updated_pipeline(blank, UpdatePipelineRequest(id=id, **asdict(request)), settings)


def updated_pipeline(
    pipeline: Pipeline, request: UpdatePipelineRequest, settings: Settings
) -> Pipeline:
    """What is absent stays; `""` clears a string and `[]` a list."""
    content, thumbnails = request.content_config, request.thumbnail_config
    if request.output_bucket:
        if content:
            raise invalid("[OutputBucket and ContentConfig are mutually exclusive.]")
        if thumbnails:
            raise invalid("[OutputBucket and ThumbnailConfig are mutually exclusive.]")
        content = thumbnails = OutputConfigChange(bucket=request.output_bucket)
    content_config = _updated_config(pipeline.content_config, content, settings)
    thumbnail_config = _updated_config(pipeline.thumbnail_config, thumbnails, settings)
    shared = content_config.bucket == thumbnail_config.bucket
    merged = _merged(pipeline, request)
    return replace(
        merged,
        output_bucket=content_config.bucket if shared else None,
        aws_kms_key_arn=merged.aws_kms_key_arn or None,
        notifications=_merged(pipeline.notifications, request.notifications),
        content_config=content_config,
        thumbnail_config=thumbnail_config,
    )


def with_notifications(pipeline: Pipeline, notifications: Notifications) -> Pipeline:
    return replace(pipeline, notifications=_merged(pipeline.notifications, notifications))


def region_warnings(
    pipeline: Pipeline, region: str, bucket_regions: Mapping[str, str]
) -> list[PipelineWarning]:
    """Codes 6000-6008. A bucket that `bucket_regions` lacks gives no warning."""
    content = bucket_regions.get(pipeline.content_config.bucket)
    thumbnails = bucket_regions.get(pipeline.thumbnail_config.bucket)
    key = _region_in(pipeline.aws_kms_key_arn)
    topics = pipeline.notifications
    pairs = {
        6000: (region, bucket_regions.get(pipeline.input_bucket)),
        6001: (region, content),
        6002: (region, thumbnails),
        6003: (region, _region_in(topics.progressing)),
        6004: (region, _region_in(topics.warning)),
        6005: (region, _region_in(topics.completed)),
        6006: (region, _region_in(topics.error)),
        6007: (key, content),
        6008: (key, thumbnails),
    }
    return [pipeline_warning(code) for code, (a, b) in pairs.items() if a and b and a != b]


def _region_in(resource: str | None) -> str | None:
    parts = (resource or "").split(":")
    return parts[3] if len(parts) > 5 else None


def _merged(old: S, change: Shape | None) -> S:
    given = asdict(change) if change else {}
    return replace(old, **{name: value for name, value in given.items() if value is not None})


def _updated_config(
    config: PipelineOutputConfig, change: OutputConfigChange | None, settings: Settings
) -> PipelineOutputConfig:
    config = _merged(config, change)
    for permission in config.permissions or []:
        _check_permission(permission)
        if permission.grantee_type == "Email" and (problem := email_grantee_problem(settings)):
            raise invalid(f"The GranteeType Email cannot be used. {problem}")
    return replace(config, storage_class=config.storage_class or None)


def _check_permission(permission: Permission) -> None:
    if not (permission.grantee_type and permission.grantee) or permission.access is None:
        raise invalid("Each of Permissions needs a GranteeType, a Grantee and Access.")
    if permission.grantee_type == "Group" and permission.grantee not in _GROUPS:
        raise invalid(
            f"The Grantee of a Group must be one of {', '.join(_GROUPS)}, "
            f"not '{permission.grantee}'."
        )
