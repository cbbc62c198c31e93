"""Serves a job's files to its player, with byte ranges and never as a page or a script."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from reelastic.console.visit import Visit
from reelastic.packaging.names import HLS_TYPE
from reelastic.refusals import ApiError, Refusal
from reelastic.service.files import JobFile, find_file, within
from reelastic.service.link_files import byte_range

_BLOCK = 256 * 1024
_STORAGE_SECONDS = 10
# Others, such as XML, could be taken for a page.
_SAFE_TYPES = ("image/", "video/", "audio/", "text/vtt", HLS_TYPE)


def content(visit: Visit) -> Response:
    job, settings = visit.job("read_job"), visit.context.settings
    key, bucket = visit.request.path_params["key"], visit.query("bucket")
    # Whoever may read the job may read its files, but not the key of protected HLS.
    named = (file for file in job.result.files if file.key == key and file.role != "key")
    listed = next((file for file in named if bucket in (None, file.bucket)), None)
    file = listed and within(
        settings, _STORAGE_SECONDS, partial(find_file, settings, visit.key, job, listed)
    )
    if not listed or not file:
        raise ApiError(
            Refusal.NO_FILE, "This file is not in its bucket, or another has replaced it."
        )
    path, size = PurePosixPath(key), file.info.size
    safe = listed.content_type.startswith(_SAFE_TYPES)
    content_type = listed.content_type if safe else "application/octet-stream"
    disposition = "inline" if content_type.startswith("image/") else "attachment"
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": "private, no-cache",
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(path.name)}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    span, status = range(size), 200
    # With no validator of ours to match, an If-Range asks for the whole.
    asked = None if "if-range" in visit.request.headers else visit.request.headers.get("range")
    if (part := byte_range(asked or "", size)) is not None:
        if not part:
            return Response(None, 416, {"Content-Range": f"bytes */{size}"})
        span, status = part, 206
        headers["Content-Range"] = f"bytes {span.start}-{span[-1]}/{size}"
    headers["Content-Length"] = str(len(span))
    blocks = iter(()) if visit.request.method == "HEAD" else _blocks(file, span)
    return StreamingResponse(blocks, status, headers, content_type)


def _blocks(file: JobFile, span: range) -> Iterator[bytes]:
    with file.source.open() as reader:
        reader.seek(span.start)
        for start in span[::_BLOCK]:
            yield reader.read(min(_BLOCK, span.stop - start))
