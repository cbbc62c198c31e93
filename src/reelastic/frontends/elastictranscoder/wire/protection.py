"""A job's encryption and content protection settings. Keys here are always wrapped."""

from typing import Annotated

from reelastic.frontends.elastictranscoder.wire.shapes import Limits, Shape, one_of

_BASE64 = r"(^(?:[A-Za-z0-9\+/]{4})*(?:[A-Za-z0-9\+/]{2}==|[A-Za-z0-9\+/]{3}=)?$)"
_GUID = (
    r"(^[0-9A-Fa-f]{8}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}-[0-9A-Fa-f]{12}$)"
    r"|(^[0-9A-Fa-f]{32}$)"
)

Base64 = Annotated[str, Limits(f"^$|{_BASE64}")]
NonEmptyBase64 = Annotated[str, Limits(_BASE64)]
InitializationVector = Annotated[str, Limits(min=0, max=255)]
EncryptionMode = Annotated[str, one_of("s3", "s3-aws-kms", "aes-cbc-pkcs7", "aes-ctr", "aes-gcm")]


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
