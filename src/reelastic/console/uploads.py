"""Taking a file into a pipeline's input bucket."""

import contextlib
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.operations.pipelines import (
    existing_pipeline,
    require_pipeline,
)
from reelastic.frontends.elastictranscoder.rules.drafts import short_stem
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service.context import Context
from reelastic.service.files import interactive_bucket, require_file
from reelastic.settings import Settings
from reelastic.spec.failures import JobError
from reelastic.storage.bucket import Upload
from reelastic.storage.disk import disk_cause

_SPARE_BYTES = 256 * 2**20  # the database may be on the same disk
_ABANDONED_SECONDS = 24 * 3600


def largest_upload(settings: Settings) -> int:
    return min(settings.max_upload_bytes, settings.max_input_bytes)


def plain_name(name: str) -> str:
    """One part of a key, which is safe as a file's name and as UserMetadata."""
    name = re.sub(r"[^\w.]+", "-", re.split(r"[/\\]", name)[-1])
    return (short_stem(name).strip(".-") or "file") + Path(name).suffix[:10].rstrip(".")


def make_folder_buckets(settings: Settings, pipeline: Pipeline) -> None:
    if settings.storage == "local":
        for name in (pipeline.input_bucket, pipeline.content_config.bucket):
            with contextlib.suppress(OSError):  # using the bucket then names what is wrong
                (settings.data / "buckets" / name).mkdir(parents=True, exist_ok=True)


def store_upload(
    context: Context, key: AccessKey, pipeline_id: str, name: str, size: int, body: Iterable[bytes]
) -> str:
    """Gives the new object's key, which the caller cannot choose. `body` has `size` bytes."""
    settings = context.settings
    require_pipeline(context, key, "CreateJob", pipeline_id)
    with context.database.reading() as connection:
        pipeline = existing_pipeline(context, connection, pipeline_id)
    if size > largest_upload(settings):
        raise ApiError(Refusal.TOO_LARGE, maximum=largest_upload(settings))
    if size == 0:
        raise invalid("The file is empty.")
    token = secrets.token_hex(6)
    folder = key.scope.home(pipeline.input_bucket) if key.scope else None
    object_key, writer = f"{folder or ''}uploads/{token}/{plain_name(name)}", f"upload-{token}"
    try:
        bucket = interactive_bucket(settings, pipeline.input_bucket, pipeline.role)
        require_file(key, bucket, object_key, write=True)
        if missing := bucket.missing_right(write=True):  # before the wait, not after it
            raise invalid(f"The input bucket {bucket.name} takes no uploads. {missing}")
        with tempfile.NamedTemporaryFile(dir=_room_for(settings, size)) as file:
            file.writelines(body)
            file.flush()
            bucket.put([Upload(object_key, Path(file.name))], writer)
    except JobError as error:
        raise invalid(error.failure.message) from error
    except OSError as error:
        raise ApiError(Refusal.WRITE_FAILED, disk_cause(error)) from error
    return object_key


def _room_for(settings: Settings, size: int) -> Path:
    folder = settings.data / "incoming"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for left in folder.iterdir():  # by a process that was killed
        with contextlib.suppress(FileNotFoundError):
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                left.unlink()
    if shutil.disk_usage(folder).free < size + _SPARE_BYTES:
        raise invalid("The server's disk has no room for this file.")
    return folder
