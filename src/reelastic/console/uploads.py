"""Taking a file into an input bucket."""

import re
import secrets
import threading
import unicodedata
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from starlette.responses import JSONResponse, Response

from reelastic.console.apis import APIS
from reelastic.console.apis.base import Buckets, QueueView
from reelastic.console.queues import given_buckets, make_folders
from reelastic.console.visit import Visit
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.rules.drafts import short_stem
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service.files import interactive_bucket, require_file, within
from reelastic.service.uploads import IncomingFile, largest_upload
from reelastic.spec.result import JobRecord
from reelastic.spec.scope import overlap
from reelastic.storage.bucket import Upload

_UPLOADS_AT_ONCE = 8  # each holds one of the threads that pages need too
_STORAGE_SECONDS = 10
_SIGNS = "._\u200c\u200d"  # the joiners are part of spelling in Persian and Sinhala


class Target(NamedTuple):
    """Where a form's file and job go, and as whom."""

    queue: QueueView
    buckets: Buckets
    key: AccessKey


class Uploads:
    def __init__(self) -> None:
        self._places = threading.Semaphore(_UPLOADS_AT_ONCE)

    def receive(self, visit: Visit) -> Response:
        headers = visit.request.headers
        # The HTTP parser then holds the body to this length.
        if "content-length" not in headers or "transfer-encoding" in headers:
            raise invalid("An upload must say its length.")
        if not self._places.acquire(blocking=False):
            raise ApiError(Refusal.UNAVAILABLE, "Too many uploads are under way; try again soon.")
        try:
            return JSONResponse({"key": _store(visit, int(headers["content-length"]))}, 201)
        finally:
            self._places.release()


def open_queues(visit: Visit, earlier: JobRecord | None = None) -> list[QueueView]:
    """Those that a form offers. A job is run again in its own."""
    if earlier:
        return [_queue(visit, earlier.queue_id)]
    return [q for q in visit.queues.values() if visit.can(q.api, "create_job", q.id)]


def target(visit: Visit, earlier: JobRecord | None = None) -> Target:
    queue, key = _queue(visit, earlier.queue_id if earlier else visit.given("pipeline")), visit.key
    if earlier:  # its maker chose the files, and must gain nothing by a wider key
        key = replace(key, scope=overlap(key.scope, earlier.scope))
    return Target(queue, queue.buckets or given_buckets(visit), key)


def plain_name(name: str) -> str:
    """One part of a key that is safe as a file's name. Letters keep their marks."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1])
    kept = (c if c in _SIGNS or unicodedata.category(c)[0] in "LMN" else "-" for c in name)
    name = re.sub("-+", "-", "".join(kept))
    return (short_stem(name).strip(".-") or "file") + Path(name).suffix[:10].rstrip(".")


def new_key(key: AccessKey, bucket: str, name: str) -> str:
    """In a folder of its own, so that an upload replaces nothing."""
    home = (key.scope and key.scope.home(bucket)) or ""
    return f"{home}uploads/{secrets.token_hex(6)}/{plain_name(name)}"


def _queue(visit: Visit, queue_id: str) -> QueueView:
    apis = [api for api in APIS.values() if visit.can(api, "create_job", queue_id)]
    if not apis:
        visit.require(next(iter(APIS.values())), "create_job", queue_id)
    for api in apis:
        for queue in api.queues(visit.context):
            if queue.id == queue_id:
                return visit.queues.get(queue_id) or queue._replace(name=api.handle(queue_id))
    raise ApiError(Refusal.NOT_FOUND, resource=apis[0].noun, id=queue_id)


def _store(visit: Visit, size: int) -> str:
    settings, job_id = visit.context.settings, visit.query("job")
    queue, buckets, key = target(visit, visit.job("read_job", job_id) if job_id else None)
    if size > largest_upload(settings):
        raise ApiError(Refusal.TOO_LARGE, maximum=largest_upload(settings))
    if size == 0:
        raise invalid("The file is empty.")
    name = new_key(key, buckets.input, visit.query("name") or "")
    bucket = interactive_bucket(settings, buckets.input, buckets.role)
    require_file(key, bucket, name, write=True)
    if not queue.buckets:
        make_folders(settings, buckets.input)
    # Before the wait for the file, not after it.
    if missing := within(settings, _STORAGE_SECONDS, partial(bucket.missing_right, write=True)):
        raise invalid(f"The input bucket {bucket.name} takes no uploads. {missing}")
    with closing(IncomingFile(settings, size)) as file:
        file.write(visit.body())
        bucket.put([Upload(name, file.path)], f"upload-{secrets.token_hex(6)}")
    return name
