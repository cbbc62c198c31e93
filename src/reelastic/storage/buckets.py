"""Opens the buckets that the settings describe, and checks them. S3's libraries load on need."""

import contextlib

from msgspec.structs import replace

from reelastic.retry import Backoff
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.scope import Scope
from reelastic.storage.bucket import READING, WRITING, Bucket
from reelastic.storage.folder import MARKS_FOLDER, FolderBucket

_S3 = "s3://"


def open_bucket(settings: Settings, name: str, role: str | None = None) -> Bucket:
    """Touches nothing yet. Without a role, S3 is reached with the server's own credentials."""
    if settings.storage == "s3":
        from reelastic.storage.s3 import S3Bucket

        return S3Bucket(settings, name, role)
    if name in ("", ".", "..", MARKS_FOLDER) or "/" in name:
        raise JobError(Fault.NO_BUCKET, "A folder cannot have that name.", bucket=name)
    backoff = Backoff(timeout=settings.retry_seconds)
    return FolderBucket(name, settings.data / "buckets" / name, backoff)


def require_in_scope(scope: Scope | None, bucket: Bucket, key: str, *, write: bool) -> None:
    """Before the bucket is asked anything, so that the answer tells nothing of what is there."""
    if scope is None:
        return
    prefixes = scope.covering(bucket.name, bucket.canonical(key), write=write)
    if not any(bucket.leads_into(key, prefix) for prefix in prefixes):
        raise bucket.error(WRITING if write else READING, key, scope.refusal(write=write))


def scratch_bucket(settings: Settings) -> tuple[Bucket, str] | None:
    """The bucket and key prefix of `s3://bucket/prefix`; None where scratch is a folder."""
    if not (settings.scratch and settings.scratch.startswith(_S3)):
        return None
    from reelastic.storage.s3 import S3Bucket

    name, _, prefix = settings.scratch.removeprefix(_S3).strip("/").partition("/")
    # A folder of our own, so that clearing it spares whatever else the bucket holds.
    return S3Bucket(settings, name, None), f"{prefix}/reelastic-scratch/".lstrip("/")


def bucket_problem(settings: Settings, name: str, role: str, write: bool = False) -> str | None:
    """What keeps the role from reading the bucket, or from writing to it too."""
    try:
        bucket = open_bucket(replace(settings, retry_seconds=0), name, role)
        return bucket.missing_right(write=write)
    except JobError as error:
        return error.failure.message


def email_grantee_problem(settings: Settings) -> str | None:
    """Why no object can be granted to an email address here."""
    if settings.storage != "s3":
        return None
    from reelastic import aws

    return aws.NO_EMAIL_GRANTEES if aws.is_amazon_s3(settings) else None


def bucket_region(settings: Settings, name: str, role: str) -> str | None:
    """None for a folder, and whenever it cannot be learnt."""
    with contextlib.suppress(JobError):
        return open_bucket(replace(settings, retry_seconds=0), name, role).region()
    return None
