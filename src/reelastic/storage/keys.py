"""Turns a job's wrapped keys into usable ones, and makes those that it leaves out."""

import hashlib
import os
from base64 import b64decode, b64encode
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.protection import (
    Encryption,
    HlsContentProtection,
    PlayReadyDrm,
)
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.cipher import CBC, CTR, GCM, KEY_BYTES, FileCipher
from reelastic.storage.key_services import KeyRefused, KeyService, open_key_service

Protection = Encryption | HlsContentProtection | PlayReadyDrm
Generated = TypeVar("Generated", Encryption, HlsContentProtection)


def key_fields(wrapped: bytes) -> dict[str, str]:
    """A wrapped key and a fresh IV, as the API carries them."""
    values = {
        "key": wrapped,
        "key_md5": hashlib.md5(wrapped, usedforsecurity=False).digest(),
        "initialization_vector": os.urandom(16),
    }
    return {name: b64encode(value).decode() for name, value in values.items()}


class Keys:
    """The keys of one pipeline. Each is unwrapped once, and held in memory only."""

    def __init__(self, settings: Settings, pipeline: Pipeline) -> None:
        self._settings = settings
        self._pipeline = pipeline
        self._plain: dict[str, bytes] = {}

    def completed(self, protection: Generated) -> Generated:
        """With a new key and IV where it needs them and has none; store the result. 4019."""
        if protection.key or (isinstance(protection, Encryption) and not _is_aes(protection)):
            return protection
        try:
            return replace(protection, **key_fields(self._service.generate()))
        except KeyRefused as refusal:
            raise JobError(
                Fault.KEY_GENERATION_FAILED, str(refusal), arn=self._pipeline.aws_kms_key_arn
            ) from None

    def unwrap(self, protection: Protection) -> bytes:
        """The plain key, of whatever length. 4018."""
        wrapped = protection.key or ""
        if wrapped not in self._plain:
            try:
                self._plain[wrapped] = self._service.unwrap(b64decode(wrapped))
            except KeyRefused as refusal:
                raise JobError(Fault.UNWRAP_FAILED, str(refusal), md5=protection.key_md5) from None
        return self._plain[wrapped]

    def cipher(self, encryption: Encryption | None) -> FileCipher | None:
        """None unless the mode is one of the `aes-` three. 4017, 4018."""
        if not (encryption and encryption.mode and _is_aes(encryption)):
            return None
        key = self.unwrap(encryption)
        if len(key) not in KEY_BYTES:
            cause = "Wrap the key's raw bytes, not its hex or base64 text."
            raise JobError(Fault.KEY_LENGTH, cause, bits=8 * len(key), md5=encryption.key_md5)
        return FileCipher(encryption.mode, key, b64decode(encryption.initialization_vector or ""))

    @cached_property
    def _service(self) -> KeyService:
        if not self._pipeline.aws_kms_key_arn:  # an update can clear it while a job waits
            raise JobError(
                Fault.INVALID, "The job uses encryption, but its pipeline has no AwsKmsKeyArn."
            )
        return open_key_service(self._settings, self._pipeline.aws_kms_key_arn, self._pipeline.role)


def _is_aes(encryption: Encryption) -> bool:
    return encryption.mode in (CBC, CTR, GCM)
