"""Serves a job's files to its player, with byte ranges and never as a page or a script."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from reelastic.console.visit import Visit
from reelastic.packaging.names import HLS_TYPE
from reelastic.refusals import Refusal
from reelastic.service import jobs
from reelastic.service.files import JobFile, find_file
from reelastic.service.products import products

_BLOCK = 256 * 1024
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
# Of the files that accompany an output. An output's own name says nothing of its type.
_TYPES = {
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".m3u8": HLS_TYPE,
    ".ts": "video/MP2T",
    ".mp4": "video/mp4",
    ".vtt": "text/vtt",
}


def content(visit: Visit) -> Response:
    return _serve(visit, is_still=False)


def still(visit: Visit) -> Response:
    return _serve(visit, is_still=True)


def _serve(visit: Visit, is_still: bool) -> Response:
    order = jobs.read_order(visit.context, visit.key, visit.id)
    key = visit.request.path_params["key"]
    if (file := find_file(visit.context.settings, order, key, is_still)) is None:
        raise visit.context.refusal(Refusal.NOT_FOUND, resource="file of this job", id=key)
    path, size = PurePosixPath(key), file.info.size
    types = {product.key: product.content_type for product in products(order)}
    content_type = types.get(key) or _TYPES.get(path.suffix, "application/octet-stream")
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
