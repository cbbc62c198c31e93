"""What TestRole and a pipeline's warnings ask of storage. A caller waits, so nothing is retried."""

import contextlib

from msgspec.structs import replace

from reelastic.settings import Settings
from reelastic.spec.failures import JobError
from reelastic.storage.buckets import open_bucket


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
