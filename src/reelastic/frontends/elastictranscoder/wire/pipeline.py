"""Pipelines as the API shows them, and ARNs."""

from typing import Annotated, Literal

import msgspec

from reelastic.frontends.elastictranscoder.wire.shapes import Id, Limits, Name, Shape, one_of
from reelastic.settings import Settings

BucketName = Annotated[str, Limits(r"^(\w|\.|-){1,255}$")]
Role = Annotated[str, Limits(r"^arn:aws:iam::\w{12}:role/.+$")]
KeyArn = Annotated[str, Limits(min=0, max=255)]
SnsTopic = Annotated[str, Limits(r"(^$)|(^arn:aws:sns:.*:\w{12}:.+$)")]
PipelineStatus = Annotated[str, one_of("Active", "Paused")]
AccessControl = Annotated[str, one_of("FullControl", "Read", "ReadAcp", "WriteAcp")]


class Notifications(Shape, kw_only=True):
    progressing: SnsTopic | None = None
    completed: SnsTopic | None = None
    warning: SnsTopic | None = None
    error: SnsTopic | None = None


class Permission(Shape, kw_only=True):
    grantee_type: Annotated[str, one_of("Canonical", "Email", "Group")] | None = None
    grantee: Annotated[str, Limits(min=1, max=255)] | None = None
    access: Annotated[list[AccessControl], Limits(max=30)] | None = None


class PipelineOutputConfig(Shape, kw_only=True):
    bucket: BucketName = ""
    storage_class: Annotated[str, one_of("ReducedRedundancy", "Standard")] | None = None
    permissions: Annotated[list[Permission], Limits(max=30)] | None = None


class Pipeline(Shape, kw_only=True):
    id: Id = ""
    arn: str = ""
    name: Name = ""
    status: PipelineStatus = "Active"
    input_bucket: BucketName = ""
    output_bucket: BucketName | None = None
    role: Role = ""
    aws_kms_key_arn: KeyArn | None = None
    notifications: Notifications = msgspec.field(default_factory=Notifications)
    content_config: PipelineOutputConfig = msgspec.field(default_factory=PipelineOutputConfig)
    thumbnail_config: PipelineOutputConfig = msgspec.field(default_factory=PipelineOutputConfig)


class PipelineWarning(Shape, kw_only=True):
    code: str = ""
    message: str = ""


def arn(settings: Settings, kind: Literal["pipeline", "preset", "job"], id: str) -> str:
    return f"arn:aws:elastictranscoder:{settings.region}:{settings.account_id}:{kind}/{id}"
