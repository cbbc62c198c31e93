"""Probe. The request has no role, so buckets are reached with the server's own credentials."""

import mimetypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from reelastic.engine.context import Inputs, JobContext
from reelastic.engine.failures import CancelToken
from reelastic.engine.sandbox import calls
from reelastic.engine.sandbox.pool import Pool
from reelastic.engine.scratch import Scratch
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.operations.common import require
from reelastic.frontends.mediaconvert.tracks import probe_result
from reelastic.frontends.mediaconvert.translate.inputs import location
from reelastic.frontends.mediaconvert.translate.reader import BadSetting, Node
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import InputSpec, JobSpec
from reelastic.spec.locations import Location
from reelastic.spec.sources import Source

_MOST_FILES = 20
_RETRY_SECONDS = 5
_STALL_SECONDS = 8  # a call may last five times as long, which is within an SDK's patience
_REFUSALS = {
    **dict.fromkeys((Fault.NOT_FOUND, Fault.NO_BUCKET, Fault.HTTP_NOT_FOUND), Refusal.NO_FILE),
    **dict.fromkeys((Fault.READ_DENIED, Fault.HOST_NOT_ALLOWED), Refusal.FILE_DENIED),
    **dict.fromkeys((Fault.HTTP_UNAUTHORISED, Fault.HTTP_FORBIDDEN), Refusal.FILE_DENIED),
    Fault.URL_MALFORMED: Refusal.INVALID,
    **dict.fromkeys((Fault.STORAGE, Fault.INTERNAL), Refusal.UNAVAILABLE),
}


class Prober:
    """Its media processes start with the first request."""

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._lock = threading.Lock()

    def probe(self, context: Context, request: Request) -> Document:
        require(context, request.key, "Probe", "queue")
        files = Node(request.members, "ProbeRequest").items("inputFiles")
        if not 0 < len(files) <= _MOST_FILES:
            raise invalid(f"/inputFiles: Should have 1 to {_MOST_FILES} items")
        try:
            places = [location(node, "fileUrl") for node in files]
        except BadSetting as error:
            raise invalid(str(error)) from None
        inputs = tuple(map(InputSpec, places))
        spec = JobSpec(id="probe", inputs=inputs, outputs=(), scope=request.key.scope)
        job = self._job(context.settings, spec)
        try:
            return {"probeResults": [_probe(job, each) for each in places]}
        except JobError as error:
            failure = error.failure
            raise ApiError(
                _REFUSALS.get(failure.kind, Refusal.UNPROCESSABLE), failure.message
            ) from None

    def _job(self, settings: Settings, spec: JobSpec) -> JobContext:
        settings = replace(
            settings,
            retry_seconds=min(settings.retry_seconds, _RETRY_SECONDS),
            task_stall_seconds=min(settings.task_stall_seconds, _STALL_SECONDS),
        )
        with self._lock:
            self._pool = self._pool or Pool(settings)
        never = CancelToken(threading.Event())
        return JobContext(spec, settings, self._pool, Scratch(settings), never, {})


def _probe(job: JobContext, file: Location) -> Document:
    inputs = Inputs(job)
    inputs.check_media([file])
    found = inputs.stat(file)
    metadata = {
        "eTag": '"' + found.version.strip('"') + '"',
        "fileSize": found.size,
        "lastModified": found.modified,
        "mimeType": found.content_type or mimetypes.guess_type(file.key)[0],
    }
    known = {name: value for name, value in metadata.items() if value is not None}
    return _contents(job, inputs.source(file)) | {"metadata": known}


def _contents(job: JobContext, source: Source) -> Document:
    """As on AWS, an unknown format, such as a playlist's, is no error. A broken file is one."""
    with _unless_unrecognised():
        return probe_result(job.call(0, calls.read_headers, source))
    with _unless_unrecognised():  # a job's probe tells the two apart
        job.call(0, calls.probe, source, InputOverrides(), job.limits, False)
    return {"container": {}}


@contextmanager
def _unless_unrecognised() -> Iterator[None]:
    try:
        yield
    except JobError as error:
        if error.failure.kind != Fault.UNRECOGNISED:
            raise
