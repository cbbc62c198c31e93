"""Where files are read and written, and how they are encrypted there."""

import hashlib
from base64 import b64encode
from typing import Literal

from reelastic.spec.values import Value

# The first two ask S3 to encrypt; the others are our own work.
EncryptionMode = Literal["s3", "s3-aws-kms", "aes-cbc-pkcs7", "aes-ctr", "aes-gcm"]
# In these, one key and IV on two files gives the contents of both away.
COUNTER_MODES = ("aes-ctr", "aes-gcm")


class DataKey(Value, frozen=True):
    """Never a plain key. What is empty here is generated, and reported under `name`."""

    wrapped: bytes = b""
    iv: bytes = b""
    name: str = ""
    sealed: bool = False  # wrapped under the master key, not a KMS key; nothing is generated for it

    @property
    def md5(self) -> str:
        """How messages name it."""
        return b64encode(hashlib.md5(self.wrapped, usedforsecurity=False).digest()).decode()


class Encryption(Value, frozen=True):
    mode: EncryptionMode
    key: DataKey | None = None  # of the `aes-` modes
    kms_key: str | None = None  # of "s3-aws-kms", in place of the job's
    kms_context: str | None = None  # likewise; JSON in base64, as S3 takes it
    all_files: bool = False  # S3 encrypts playlists and manifests too


class Location(Value, frozen=True):
    """A file to read. Of one on a web server, `bucket` is the origin and `key` the decoded path."""

    bucket: str
    key: str
    encryption: Encryption | None = None
    url: str | None = None  # never shown; its password and query are sealed in a stored job

    @property
    def address(self) -> str:
        """How messages name it."""
        return f"{self.bucket}/{self.key}"

    @property
    def path(self) -> str:
        """Tells files apart, also those whose URLs differ only in their query."""
        if self.url is None:
            return self.address
        return f"{self.address}#{hashlib.sha256(self.url.encode()).hexdigest()}"


class Grant(Value, frozen=True):
    """A right on an object, in S3's words."""

    grantee_type: Literal["id", "emailAddress", "group"]
    grantee: str
    permission: Literal["Read", "ReadACP", "WriteACP", "FullControl"]


class Destination(Value, frozen=True):
    """A bucket to write to, and what each object gets there."""

    bucket: str
    storage_class: str | None = None  # as S3 names it
    grants: tuple[Grant, ...] = ()
    canned_acl: str | None = None  # likewise
    encryption: Encryption | None = None
