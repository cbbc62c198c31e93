"""Turns a job's wrapped keys into usable ones, and makes those that it leaves out."""

import os
from functools import cached_property

from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import DataKey, Encryption
from reelastic.storage.cipher import KEY_BYTES, FileCipher
from reelastic.storage.key_services import BuiltinKms, KeyRefused, KeyService, open_key_service


def sealed_key(settings: Settings, plain: bytes, iv: bytes = b"") -> DataKey:
    """For a key that a request gives in the clear."""
    return DataKey(_sealer(settings).wrap(plain), iv, sealed=True)


def _sealer(settings: Settings) -> KeyService:
    return BuiltinKms(settings, "sealed")


class Keys:
    """The keys under one KMS key. Each is unwrapped once, and held in memory only."""

    def __init__(self, settings: Settings, kms_key: str | None, role: str | None = None) -> None:
        self._settings, self._kms_key, self._role = settings, kms_key, role
        self._plain: dict[bytes, bytes] = {}
        self.generated: dict[str, DataKey] = {}

    def completed(self, key: DataKey, iv_bytes: int = 16) -> DataKey:
        """With what it lacks. Keys of one name get the same; store the result."""
        if key.sealed or (key.wrapped and key.iv):
            return key
        if key.name not in self.generated:
            try:
                wrapped = key.wrapped or self._service.generate()
            except KeyRefused as refusal:
                raise JobError(
                    Fault.KEY_GENERATION_FAILED, str(refusal), arn=self._kms_key
                ) from None
            self.generated[key.name] = DataKey(wrapped, key.iv or os.urandom(iv_bytes), key.name)
        return self.generated[key.name]

    def unwrap(self, key: DataKey) -> bytes:
        """The plain key, of whatever length."""
        if key.wrapped not in self._plain:
            try:
                service = _sealer(self._settings) if key.sealed else self._service
                self._plain[key.wrapped] = service.unwrap(key.wrapped)
            except KeyRefused as refusal:
                raise JobError(Fault.UNWRAP_FAILED, str(refusal), md5=key.md5) from None
        return self._plain[key.wrapped]

    def cipher(self, encryption: Encryption) -> FileCipher | None:
        """None where S3 does the encrypting."""
        if not (key := encryption.key):
            return None
        plain = self.unwrap(key)
        if len(plain) not in KEY_BYTES:
            cause = "Wrap the key's raw bytes, not its hex or base64 text."
            raise JobError(Fault.KEY_LENGTH, cause, bits=8 * len(plain), md5=key.md5)
        return FileCipher(encryption.mode, plain, key.iv)

    @cached_property
    def _service(self) -> KeyService:
        if not self._kms_key:  # an update can clear it while a job waits
            cause = "The job uses encryption, but its pipeline has no AwsKmsKeyArn."
            raise JobError(Fault.INVALID, cause)
        return open_key_service(self._settings, self._kms_key, self._role)
