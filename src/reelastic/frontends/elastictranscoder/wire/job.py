"""Jobs, as the API shows them."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from reelastic.frontends.elastictranscoder.wire.shapes import (
    AspectRatio,
    Description,
    DigitsOrAuto,
    FrameRate,
    Id,
    ImageFormat,
    Limits,
    Name,
    PaddingPolicy,
    Resolution,
    Shape,
    SizingPolicy,
    one_of,
)
from reelastic.spec.encodes import Effort

_BASE64 = r"(^(?:[A-Za-z0-9\+/]{4})*(?:[A-Za-z0-9\+/]{2}==|[A-Za-z0-9\+/]{3}=)?$)"
_GUID = (
    r"(^[0-9A-Fa-f]{8}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{12}$)"
    r"|(^[0-9A-Fa-f]{32}$)"
)

Base64 = Annotated[str, Limits(f"^$|{_BASE64}")]
NonEmptyBase64 = Annotated[str, Limits(_BASE64)]
InitializationVector = Annotated[str, Limits(min=0, max=255)]
EncryptionMode = Annotated[str, one_of("s3", "s3-aws-kms", "aes-cbc-pkcs7", "aes-ctr", "aes-gcm")]

_SECONDS = r"\d{1,5}(\.\d{0,3})?"
_CLOCK = r"([0-1]?[0-9]:|2[0-3]:)?([0-5]?[0-9]:)?[0-5]?[0-9](\.\d{0,3})?"

Key = Annotated[str, Limits(min=1, max=255)]
LongKey = Annotated[str, Limits(min=1, max=1024)]
ImageKey = Annotated[
    str, Limits(r"(^.{1,1020}.jpg$)|(^.{1,1019}.jpeg$)|(^.{1,1020}.png$)", min=1, max=1024)
]
FloatString = Annotated[str, Limits(r"^\d{1,5}(\.\d{0,5})?$")]
Time = Annotated[str, Limits(f"(^{_SECONDS}$)|(^{_CLOCK}$)")]
TimeOffset = Annotated[str, Limits(f"(^[+-]?{_SECONDS}$)|(^[+-]?{_CLOCK}$)")]
JobStatus = Annotated[str, one_of("Submitted", "Progressing", "Complete", "Canceled", "Error")]
CaptionMergePolicy = Annotated[str, one_of("MergeOverride", "MergeRetain", "Override")]
JobContainer = Annotated[
    str,
    one_of(
        *("auto", "3gp", "asf", "avi", "divx", "flv", "mkv", "mov", "mp4", "mpeg", "mpeg-ps"),
        *("mpeg-ts", "mxf", "ogg", "ts", "vob", "wav", "webm", "mp3", "m4a", "aac"),
    ),
]

PREFIX = "reelastic:"

FileName = Annotated[str, msgspec.Meta(min_length=1)]
LanguageCode = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z]{2}|-[0-9]{3})?\Z")]


class Encryption(Shape, kw_only=True):
    mode: EncryptionMode | None = None
    key: Base64 | None = None
    key_md5: Base64 | None = None
    initialization_vector: InitializationVector | None = None


class HlsContentProtection(Shape, kw_only=True):
    method: Annotated[str, one_of("aes-128")] | None = None
    key: Base64 | None = None
    key_md5: Base64 | None = None
    initialization_vector: InitializationVector | None = None
    license_acquisition_url: Annotated[str, Limits(min=0, max=512)] | None = None
    key_storage_policy: Annotated[str, one_of("NoStore", "WithVariantPlaylists")] | None = None


class PlayReadyDrm(Shape, kw_only=True):
    format: Annotated[str, one_of("microsoft", "discretix-3.0")] | None = None
    key: NonEmptyBase64 | None = None
    key_md5: NonEmptyBase64 | None = None
    key_id: Annotated[str, Limits(_GUID)] | None = None
    initialization_vector: InitializationVector | None = None
    license_acquisition_url: Annotated[str, Limits(min=1, max=512)] | None = None


class TimeSpan(Shape, kw_only=True):
    start_time: Time | None = None
    duration: Time | None = None


class Clip(Shape, kw_only=True):
    time_span: TimeSpan | None = None


class CaptionSource(Shape, kw_only=True):
    key: LongKey = ""
    language: Key | None = None
    time_offset: TimeOffset | None = None
    label: Name | None = None
    encryption: Encryption | None = None


CaptionSources = Annotated[list[CaptionSource], Limits(max=20)]


class InputCaptions(Shape, kw_only=True):
    merge_policy: CaptionMergePolicy | None = None
    caption_sources: CaptionSources | None = None


class CaptionFormat(Shape, kw_only=True):
    format: Annotated[str, one_of("mov-text", "srt", "scc", "webvtt", "dfxp", "cea-708")] = ""
    pattern: Annotated[str, Limits(r"(^$)|(^.*\{language\}.*$)")] | None = None
    encryption: Encryption | None = None


class Captions(InputCaptions, kw_only=True):
    caption_formats: Annotated[list[CaptionFormat], Limits(max=4)] | None = None


class DetectedProperties(Shape, kw_only=True):
    width: int | None = None
    height: int | None = None
    frame_rate: FloatString | None = None
    file_size: int | None = None
    duration_millis: int | None = None


class JobInput(Shape, kw_only=True):
    key: LongKey = ""
    frame_rate: FrameRate | None = None
    resolution: Resolution | None = None
    aspect_ratio: AspectRatio | None = None
    interlaced: Annotated[str, one_of("auto", "true", "false")] | None = None
    container: JobContainer | None = None
    encryption: Encryption | None = None
    time_span: TimeSpan | None = None
    input_captions: InputCaptions | None = None
    detected_properties: Annotated[DetectedProperties, Limits(reply_only=True)] | None = None


class JobWatermark(Shape, kw_only=True):
    preset_watermark_id: Name = ""
    input_key: ImageKey = ""
    encryption: Encryption | None = None


class Artwork(Shape, kw_only=True):
    input_key: ImageKey = ""
    max_width: DigitsOrAuto | None = None
    max_height: DigitsOrAuto | None = None
    sizing_policy: SizingPolicy | None = None
    padding_policy: PaddingPolicy | None = None
    album_art_format: ImageFormat | None = None
    encryption: Encryption | None = None


class JobAlbumArt(Shape, kw_only=True):
    merge_policy: Annotated[str, one_of("Replace", "Prepend", "Append", "Fallback")] | None = None
    artwork: Annotated[list[Artwork], Limits(cap=20)] | None = None


class CreateJobOutput(Shape, kw_only=True):
    key: Key = ""
    thumbnail_pattern: Annotated[str, Limits(r"(^$)|(^.*\{count\}.*$)")] | None = None
    thumbnail_encryption: Encryption | None = None
    rotate: Annotated[str, one_of("auto", "0", "90", "180", "270")] | None = None
    preset_id: Id = ""
    segment_duration: FloatString | None = None
    watermarks: Annotated[list[JobWatermark], Limits(cap=4)] = []
    album_art: JobAlbumArt | None = None
    composition: Annotated[list[Clip], Limits(cap=1)] | None = None
    captions: Captions | None = None
    encryption: Encryption | None = None


class JobOutput(CreateJobOutput, kw_only=True):
    id: str = ""
    status: JobStatus = "Submitted"
    status_detail: Description | None = None
    duration: int | None = None
    width: int | None = None
    height: int | None = None
    frame_rate: FloatString | None = None
    file_size: int | None = None
    duration_millis: int | None = None
    applied_color_space_conversion: str | None = None


class CreateJobPlaylist(Shape, kw_only=True):
    name: Key = ""
    format: Annotated[str, one_of("HLSv3", "HLSv4", "Smooth", "MPEG-DASH")] = ""
    output_keys: Annotated[list[Key], Limits(max=30)] = []
    hls_content_protection: HlsContentProtection | None = None
    play_ready_drm: PlayReadyDrm | None = None


class Playlist(CreateJobPlaylist, kw_only=True):
    status: JobStatus = "Submitted"
    status_detail: Description | None = None


class Timing(Shape, kw_only=True):
    submit_time_millis: int | None = None
    start_time_millis: int | None = None
    finish_time_millis: int | None = None


class Progress(Shape, kw_only=True):
    """How far a running job is. The original had no such member."""

    percent: int = 0
    remaining_millis: int | None = None


class Job(Shape, kw_only=True):
    """`input` and `output` repeat the first of `inputs` and `outputs`, in replies only."""

    id: Id = ""
    arn: str = ""
    pipeline_id: Id = ""
    input: JobInput | None = None
    inputs: Annotated[list[JobInput], Limits(max=200)] = []
    output: JobOutput | None = None
    outputs: list[JobOutput] = []
    output_key_prefix: Key | None = None
    playlists: list[Playlist] = []
    status: JobStatus = "Submitted"
    user_metadata: dict[str, str] | None = None
    timing: Timing = msgspec.field(default_factory=Timing)
    progress: Progress | None = None


class JobOptions(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    effort: Effort = "balanced"  # for presets that name none
    idempotency_key: str | None = None
    priority: Annotated[int, msgspec.Meta(ge=-50, le=50)] = 0  # higher starts first
    overwrite: bool = False
    poster: FileName | None = None
    sprites: FileName | None = None
    sprite_interval: Annotated[int, msgspec.Meta(ge=1, le=3600)] = 5
    hls_container: Literal["ts", "fmp4"] = "ts"
    ladder: bool = False  # fits a stream's renditions to the input
    copy: bool = False  # copy a stream that already meets the preset
    loudness: Annotated[float, msgspec.Meta(ge=-59, le=-5)] | None = None  # in LUFS
    true_peak: Annotated[float, msgspec.Meta(ge=-8, le=0)] = -1  # in dBTP
    audio_language: LanguageCode | None = None


def job_options(metadata: Mapping[str, str] | None) -> JobOptions:
    """Raises `msgspec.ValidationError` for an unknown key or a bad value."""
    ours = {k.removeprefix(PREFIX): v for k, v in (metadata or {}).items() if k.startswith(PREFIX)}
    return msgspec.convert(ours, JobOptions, strict=False)
