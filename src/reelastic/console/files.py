"""Serves a job's files to its player, with byte ranges and never as a page or a script."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from reelastic.console.visit import Visit
from reelastic.frontends.elastictranscoder.operations import jobs
from reelastic.packaging.names import HLS_TYPE
from reelastic.refusals import Refusal
from reelastic.service.files import JobFile, find_file

_BLOCK = 256 * 1024
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_STILLS = ("thumbnail", "poster", "sprites")
# Others, such as XML, could be taken for a page.
_SAFE_TYPES = ("image/", "video/", "audio/", "text/vtt", HLS_TYPE)


def content(visit: Visit) -> Response:
    return _serve(visit, is_still=False)


def still(visit: Visit) -> Response:
    return _serve(visit, is_still=True)


def _serve(visit: Visit, is_still: bool) -> Response:
    job, resolved = jobs.read_whole(visit.context, visit.key, visit.id)
    key = visit.request.path_params["key"]
    # Whoever may read the job may read its files, but not the key of protected HLS.
    files = (f for f in job.result.files if f.role != "key" and (f.role in _STILLS) == is_still)
    listed = (
        next((each for each in files if each.key == key), None) if resolved.pipeline.id else None
    )
    if not listed or (file := find_file(visit.context.settings, visit.key, job, listed)) is None:
        raise visit.context.refusal(Refusal.NOT_FOUND, resource="file of this job", id=key)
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
    if (part := _part(asked or "", size)) is not None:
        if not part:
            return Response(None, 416, {"Content-Range": f"bytes */{size}"})
        span, status = part, 206
        headers["Content-Range"] = f"bytes {span.start}-{span[-1]}/{size}"
    headers["Content-Length"] = str(len(span))
    blocks = iter(()) if visit.request.method == "HEAD" else _blocks(file, span)
    return StreamingResponse(blocks, status, headers, content_type)


def _part(asked: str, size: int) -> range | None:
    """None unless one range is asked for; HTTP lets a server answer all else with the whole."""
    match = _RANGE.fullmatch(asked)
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def _blocks(file: JobFile, span: range) -> Iterator[bytes]:
    with file.source.open() as reader:
        reader.seek(span.start)
        for start in span[::_BLOCK]:
            yield reader.read(min(_BLOCK, span.stop - start))
