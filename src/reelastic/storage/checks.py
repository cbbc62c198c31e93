"""What TestRole and a pipeline's warnings ask of storage. A caller waits, so nothing is retried."""

import contextlib

from msgspec.structs import replace

from reelastic.model.errors import JobError
from reelastic.settings import Settings
from reelastic.storage.bucket import READING
from reelastic.storage.buckets import open_bucket


def bucket_problem(settings: Settings, name: str, role: str) -> str | None:
    """What keeps the role from reading the bucket. Nothing is written: roles may not delete."""
    try:
        open_bucket(replace(settings, retry_seconds=0), name, role).check()
    except JobError as error:
        if error.failure.code == READING and settings.storage == "s3":
            return "Allow the role s3:ListBucket on the bucket."
        return error.failure.message
    return None


def bucket_region(settings: Settings, name: str, role: str) -> str | None:
    """None for a folder, and whenever it cannot be learnt."""
    with contextlib.suppress(JobError):
        return open_bucket(replace(settings, retry_seconds=0), name, role).region()
    return None
