"""Reading back the files that a job wrote, and no others."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from reelastic.background import in_background
from reelastic.db.keys import AccessKey
from reelastic.refusals import ApiError, Refusal
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.result import JobRecord, StoredFile
from reelastic.spec.sources import LocalFile, Source
from reelastic.storage.bucket import Bucket, ObjectInfo
from reelastic.storage.buckets import open_bucket, require_in_scope
from reelastic.storage.placing import writer_of

T = TypeVar("T")

_RETRY_SECONDS = 3  # a person is waiting
_OUTAGE = "S3 does not answer, so no file can be read or stored now."


class JobFile(NamedTuple):
    source: Source
    info: ObjectInfo


def interactive_bucket(settings: Settings, name: str, role: str | None) -> Bucket:
    timeout = min(settings.retry_seconds, _RETRY_SECONDS)
    return open_bucket(replace(settings, retry_seconds=timeout), name, role)


def within(settings: Settings, seconds: float, ask: Callable[[], T]) -> T:
    """Names an outage in time, where a call to S3 would wait half a minute for each reply."""
    if settings.storage != "s3":
        return ask()
    from reelastic.aws import is_transient

    try:
        return in_background(ask).result(seconds)
    except (TimeoutError, JobError) as error:
        if isinstance(error, JobError) and not is_transient(error):
            raise
        raise ApiError(Refusal.UNAVAILABLE, _OUTAGE) from error


def require_file(key: AccessKey, bucket: Bucket, name: str, *, write: bool) -> None:
    """For a file that a caller reads or writes with no job."""
    try:
        require_in_scope(key.scope, bucket, name, write=write)
    except JobError as error:
        action, resource = "s3:PutObject" if write else "s3:GetObject", f"{bucket.name}/{name}."
        raise ApiError(
            Refusal.NOT_ALLOWED, error.failure.cause, key=key.id, action=action, resource=resource
        ) from None


def find_file(
    settings: Settings, key: AccessKey, job: JobRecord, file: StoredFile
) -> JobFile | None:
    """One of the job's files, if it is still there and no other has taken its place.

    Raises JobError if S3 cannot tell.
    """
    role = job.spec.role if job.spec else None
    try:
        bucket = interactive_bucket(settings, file.bucket, role)
        require_file(key, bucket, file.key, write=False)
        if not bucket.exists(file.key):
            return None
        info = bucket.stat(file.key)
        found = JobFile(bucket.source(file.key, info.version), info)
        if not bucket.is_taken(file.key, job.id):
            return found
        # Some file systems cannot mark a file with its writer. There the name must do.
        if _is_unmarked(found.source):
            first = job.result.files[0]
            media = interactive_bucket(settings, first.bucket, role).source(first.key)
            return found if _is_unmarked(media) else None
    except JobError as error:
        if settings.storage == "s3" and error.failure.kind != Fault.NOT_FOUND:
            raise
    return None


def _is_unmarked(source: Source) -> bool:
    return isinstance(source, LocalFile) and writer_of(source.path) is None
