"""What S3's replies mean for a job."""

import contextlib
from collections.abc import Iterator

from reelastic import aws
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.bucket import CHANGED, READING, WRITING, access
from reelastic.storage.disk import disk_cause

_NEEDS = {
    READING: (
        "Allow s3:GetObject on it, and kms:Decrypt on its key if KMS encrypts it. Without "
        "s3:ListBucket a missing object is refused too."
    ),
    WRITING: (
        "Allow s3:PutObject on it, s3:PutObjectAcl for grants or a canned ACL, and "
        "kms:GenerateDataKey and kms:Decrypt if KMS encrypts it."
    ),
}
_CREDENTIALS = "Check the server's AWS credentials."
_REMEDIES = {
    "AccessControlListNotSupported": (
        "The bucket has ACLs disabled; ask for no permissions on objects, or enable ACLs."
    ),
    "ExpiredToken": _CREDENTIALS,
    "InvalidAccessKeyId": _CREDENTIALS,
    "InvalidObjectState": "The object is archived; restore it first.",
    "InvalidStorageClass": "The server lacks that storage class.",
    "KeyTooLongError": "A key, with its prefix, has at most 1,024 bytes.",
    "KMS.DisabledException": "Enable the KMS key.",
    "KMS.NotFoundException": "Check the KMS key's ARN.",
    "PreconditionFailed": CHANGED,
    "QuotaExceeded": "The bucket's or the user's quota is used up.",
    "RequestTimeTooSkewed": "Set the server's clock.",
    "SignatureDoesNotMatch": _CREDENTIALS,
}


@contextlib.contextmanager
def job_errors(bucket: str, key: str, refusal: Fault, hint: str = "") -> Iterator[None]:
    """`refusal` is the code for being denied; `hint` explains a request that S3 calls invalid."""
    try:
        yield
    except aws.FAULTS as error:
        kind, cause = _meaning(error, refusal, hint)
        raise JobError(kind, cause.strip(), bucket=bucket, key=key, **access(refusal)) from error
    except OSError as error:
        raise JobError(
            Fault.STORAGE, disk_cause(error), bucket=bucket, key=key, **access(refusal)
        ) from error


def _meaning(error: Exception, refusal: Fault, hint: str) -> tuple[Fault, str]:
    name, reply = aws.error_code(error), aws.describe(error, "S3")
    if name in ("NoSuchBucket", "InvalidBucketName"):
        return Fault.NO_BUCKET, ""
    if name == "NoSuchKey":
        return Fault.NOT_FOUND, ""
    if name in _REMEDIES:
        return Fault.STORAGE, f"{reply} {_REMEDIES[name]}"
    if aws.http_status(error) == 403:
        return refusal, f"{reply} {_NEEDS[refusal]}"
    if aws.is_transient(error):
        return (
            Fault.STORAGE,
            f"{reply} It was tried again for a while; submit the job when S3 is back.",
        )
    return Fault.STORAGE, f"{reply} {hint}"
