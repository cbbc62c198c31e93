"""The services that wrap data keys: our own, and AWS KMS."""

import os
from typing import Any, Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from reelastic.settings import Settings
from reelastic.storage.master_key import derive_key

CONTEXT = {"service": "elastictranscoder.amazonaws.com"}
DATA_KEY_BYTES = 16
_NONCE = 12


class KeyRefused(Exception):
    """The message is a sentence for users."""


class KeyService(Protocol):
    """Bound to one KMS key."""

    def wrap(self, plain: bytes) -> bytes: ...

    def unwrap(self, wrapped: bytes) -> bytes: ...

    def generate(self) -> bytes:
        """A new data key, wrapped."""


def open_key_service(settings: Settings, arn: str, role: str | None = None) -> KeyService:
    return AwsKms(settings, arn, role) if settings.kms == "aws" else BuiltinKms(settings, arn)


class BuiltinKms:
    def __init__(self, settings: Settings, arn: str) -> None:
        self._cipher = AESGCM(derive_key(settings, f"kms {arn}"))

    def wrap(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def unwrap(self, wrapped: bytes) -> bytes:
        try:
            return self._cipher.decrypt(wrapped[:_NONCE], wrapped[_NONCE:], None)
        except (InvalidTag, ValueError):
            raise KeyRefused(
                "Wrap the key with `reelastic kms wrap`, under this server's master key and the "
                "pipeline's AwsKmsKeyArn."
            ) from None

    def generate(self) -> bytes:
        return self.wrap(os.urandom(DATA_KEY_BYTES))


class AwsKms:
    def __init__(self, settings: Settings, arn: str, role: str | None) -> None:
        self._settings = settings
        self._arn = arn
        self._role = role

    def wrap(self, plain: bytes) -> bytes:
        return self._call("encrypt", "CiphertextBlob", Plaintext=plain)

    def unwrap(self, wrapped: bytes) -> bytes:
        return self._call("decrypt", "Plaintext", CiphertextBlob=wrapped)

    def generate(self) -> bytes:
        return self._call("generate_data_key", "CiphertextBlob", NumberOfBytes=DATA_KEY_BYTES)

    def _call(self, operation: str, result: str, **request: Any) -> bytes:
        from reelastic import aws

        request |= {"KeyId": self._arn, "EncryptionContext": CONTEXT}
        region = aws.region_of(self._arn)
        try:
            return bytes(
                aws.call(self._settings, "kms", self._role, region, operation, **request)[result]
            )
        except aws.FAULTS as error:
            remedy = _REMEDIES.get(aws.error_code(error), "")
            raise KeyRefused(f"{aws.describe(error, 'KMS')} {remedy}".strip()) from None


_REMEDIES = {
    "InvalidCiphertextException": (
        "Wrap the key with the encryption context service=elastictranscoder.amazonaws.com."
    ),
    "IncorrectKeyException": "Wrap the key under the pipeline's AwsKmsKeyArn.",
    "AccessDeniedException": "Allow the role kms:Decrypt and kms:GenerateDataKey on the KMS key.",
    "DisabledException": "Enable the KMS key.",
    "NotFoundException": "Check the pipeline's AwsKmsKeyArn.",
}
