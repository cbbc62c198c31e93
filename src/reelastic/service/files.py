"""Reading back the files that a job wrote, and no others."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.packaging import names
from reelastic.refusals import ApiError, Refusal
from reelastic.service.products import layouts, poster_key, products, thumbnail_series
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import LocalFile, Source
from reelastic.storage.bucket import Bucket, ObjectInfo
from reelastic.storage.buckets import open_bucket
from reelastic.storage.placing import writer_of

_RETRY_SECONDS = 3  # a person is waiting


class JobFile(NamedTuple):
    source: Source
    info: ObjectInfo


def interactive_bucket(settings: Settings, name: str, role: str) -> Bucket:
    timeout = min(settings.retry_seconds, _RETRY_SECONDS)
    return open_bucket(replace(settings, retry_seconds=timeout), name, role)


def find_file(settings: Settings, order: Order, key: str, is_still: bool) -> JobFile | None:
    """Whoever may read the order may read these. The key of protected HLS is not among them."""
    pipeline, made = order.pipeline, layouts(order)
    if not (pipeline.id and made):
        return None
    config = pipeline.thumbnail_config if is_still else pipeline.content_config
    try:
        bucket = interactive_bucket(settings, config.bucket, pipeline.role)
        secrets = {bucket.canonical(names.stored_key_key(each)) for each in made}
        if bucket.canonical(key).casefold() in {each.casefold() for each in secrets}:
            return None
        if not bucket.exists(key):
            return None
        info = bucket.stat(key)
        file = JobFile(bucket.source(key, info.version), info)
        if not bucket.is_taken(key, order.job.id):
            return file
        # Some file systems cannot mark a file with its writer. There the name must do.
        if _is_unmarked(file.source) and _is_named(order, key):
            content = interactive_bucket(settings, pipeline.content_config.bucket, pipeline.role)
            return file if _is_unmarked(content.source(names.media_key(made[0]))) else None
    except JobError as error:
        if settings.storage == "s3" and error.failure.kind != Fault.NOT_FOUND:
            raise ApiError(Refusal.UNAVAILABLE, error.failure.message) from error
    return None


def _is_unmarked(source: Source) -> bool:
    return isinstance(source, LocalFile) and writer_of(source.path) is None


def _is_named(order: Order, key: str) -> bool:
    known = {poster_key(order), *(product.key for product in products(order))}
    known.update(each for series in thumbnail_series(order) for each in series.values())
    known.update(each for layout in layouts(order) for each in names.first_keys(layout))
    return key in known or any(
        re.fullmatch(rf"{re.escape(layout.key)}[0-9]{{5}}\.ts", key)
        for layout in layouts(order)
        if layout.delivery == "hls3"
    )
