"""Every setting, declared once. Each is read from the variable REELASTIC_<NAME>."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from reelastic.host import cores, memory_limit

PREFIX = "REELASTIC_"
KEY_ID_PREFIX = "RLST"  # of the access keys that Reelastic makes

Positive = Annotated[int, Meta(gt=0)]
MIB = 2**20
_GIB = 2**30

_AWS_QUOTAS = {"max_pipelines": 4, "max_presets": 50}
# Kubernetes gives each pod REELASTIC_PORT=tcp://... where a Service is named reelastic.
_SERVICE_LINKS = ("tcp://", "udp://", "sctp://")


def _default_workers() -> int:
    """One for each core, as far as a memory limit leaves each a GiB."""
    return int(max(1, min(cores(), memory_limit() / _GIB)))


def _default_task_memory() -> int:
    """Below a container's limit, at which the kernel may end the whole service without a word."""
    return int(min(8 * _GIB, memory_limit() * 3 / 4))


def _about(text: str) -> Meta:
    return Meta(description=text)


EventStatus = Literal[
    "PROGRESSING", "INPUT_INFORMATION", "STATUS_UPDATE", "NEW_WARNING", "QUEUE_HOP",
    "COMPLETE", "ERROR", "CANCELED",
]  # fmt: skip


class EventRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """Where MediaConvert's events go. A filter that is empty lets all through."""

    target: str  # an http(s) URL, or the ARN of an SQS queue, an SNS topic or an event bus
    status: tuple[EventStatus, ...] = ()
    queue: tuple[str, ...] = ()
    user_metadata: dict[str, tuple[str, ...]] = {}
    topic: str | None = None  # wraps each in the SNS envelope, as if it came through this topic
    role: str | None = None  # that reaches the target; None for the server's own credentials
    source: str = "reelastic.mediaconvert"  # on an event bus, which refuses any `aws.` source


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    data: Annotated[Path, _about("Folder for the database, buckets and keys")] = Path(
        "reelastic-data"
    )
    host: Annotated[str, _about("Address to listen on")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535), _about("Port to listen on")] = 8925
    workers: Annotated[int, Meta(ge=0), _about("Media tasks at once; 0 for the API alone")] = (
        msgspec.field(default_factory=_default_workers)
    )

    access_key_id: Annotated[str | None, _about("A key with every right; unset, one is made")] = (
        None
    )
    secret_access_key: Annotated[str | None, _about("Its secret")] = None
    account_id: Annotated[str, Meta(pattern=r"^\d{12}$"), _about("Account in ARNs")] = (
        "000000000000"
    )
    region: Annotated[str, _about("Region in ARNs")] = "us-east-1"

    database_url: Annotated[str | None, _about("postgresql://...; unset, SQLite")] = None
    storage: Annotated[Literal["local", "s3"], _about("Where buckets are")] = "local"
    assume_role: Annotated[bool, _about("Reach AWS as the pipeline's role; false without STS")] = (
        True
    )
    retry_seconds: Annotated[float, Meta(ge=0), _about("Time for retries of a storage fault")] = 60
    allowed_hosts: Annotated[str | None, _about("Hosts of http(s) inputs and key servers")] = None
    scratch: Annotated[str | None, _about("Folder, or s3://bucket, for unfinished work")] = None
    kms: Annotated[Literal["builtin", "aws"], _about("Key service")] = "builtin"
    master_key: Annotated[str | None, _about("Of the built-in key service; unset, one is made")] = (
        None
    )
    topics: Annotated[dict[str, str], _about("JSON object: topic ARN to URL")] = {}
    event_rules: Annotated[dict[str, EventRule], _about("JSON object: name to rule")] = {}
    sns: Annotated[
        bool | None, _about("Send other topics to SNS; unset, if S3 is used by role")
    ] = None
    public_url: Annotated[str | None, _about("Where links and notifications reach the API")] = None

    chunk_seconds: Annotated[Positive, _about("Length of the chunks of a long job")] = 60
    task_memory_bytes: Annotated[Positive, _about("Memory of one media process")] = msgspec.field(
        default_factory=_default_task_memory
    )
    task_stall_seconds: Annotated[Positive, _about("How long one may make no progress")] = 120
    font_folders: Annotated[str, _about("Installed fonts, for burned-in captions; as in PATH")] = (
        "/usr/share/fonts:/usr/local/share/fonts:/System/Library/Fonts:/Library/Fonts"
    )
    strict_tracks: Annotated[bool, _about("Fail with 4008 when an input has no audio")] = False

    drain_seconds: Annotated[int, Meta(ge=0), _about("Time for running jobs after SIGTERM")] = 25
    takeover_seconds: Annotated[Positive, _about("Silence after which a worker is lost")] = 15
    notification_seconds: Annotated[Positive, _about("How long a notification is tried")] = 86_400
    retention_days: Annotated[Positive, _about("How long a finished job is kept")] = 183
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _about("Of the log")] = (
        "info"
    )

    limits: Annotated[Literal["default", "aws"], _about("aws restores the original quotas")] = (
        "default"
    )
    max_pipelines: Annotated[Positive, _about("Pipelines")] = 1000
    max_presets: Annotated[Positive, _about("Custom presets")] = 10_000
    max_queued_jobs: Annotated[Positive, _about("Queued jobs in a pipeline")] = 1_000_000
    max_running_jobs: Annotated[Positive, _about("Running jobs in a pipeline")] = 100
    request_rate: Annotated[Positive, _about("Requests a second for each key")] = 1000
    request_burst: Annotated[Positive, _about("Requests in a burst for each key")] = 5000
    max_request_bytes: Annotated[Positive, _about("Size of a request")] = 4 * MIB
    max_upload_bytes: Annotated[Positive, _about("Size of an upload")] = 10_240 * MIB
    max_input_bytes: Annotated[Positive, _about("Size of a job's inputs")] = 2**40
    max_input_seconds: Annotated[Positive, _about("Length of an input")] = 24 * 3600
    max_input_side: Annotated[Positive, _about("Width or height of an input or watermark")] = 8192
    max_image_bytes: Annotated[Positive, _about("Size of a watermark or artwork file")] = 100 * MIB
    max_caption_bytes: Annotated[Positive, _about("Size of a caption or font file")] = 50 * MIB


def credentials_file(settings: Settings) -> Path:
    """Where the first start puts the key that it makes."""
    return settings.data.resolve() / "credentials"


class SettingError(Exception):
    """A setting that cannot be used; the message names it."""


def load_settings(environ: Mapping[str, str] = os.environ, **flags: object) -> Settings:
    """Flags that are not None win over variables."""
    values: dict[str, object] = {}
    for field in msgspec.structs.fields(Settings):
        variable = PREFIX + field.name.upper()
        flag = flags.get(field.name)
        text = environ.get(variable) if flag is None else str(flag)
        if not text or (field.name == "port" and text.startswith(_SERVICE_LINKS)):
            continue
        try:
            raw = msgspec.json.decode(text) if field.name in ("topics", "event_rules") else text
            values[field.name] = msgspec.convert(
                raw, field.type, strict=False, dec_hook=lambda cls, value: cls(value)
            )
        except msgspec.MsgspecError as error:
            raise SettingError(f"{variable}: {error}") from None
    defaults = _AWS_QUOTAS if values.get("limits") == "aws" else {}
    return Settings(**(defaults | values))  # type: ignore[arg-type]
