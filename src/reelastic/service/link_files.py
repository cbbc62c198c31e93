"""Opens the files that a read link reaches, and says how each is to be served."""

import contextlib
import errno
import os
import re
import stat
from typing import Any, NamedTuple

from reelastic.packaging.names import HLS_TYPE
from reelastic.service.links import Link
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.bucket import READING
from reelastic.storage.folder import MARKS_FOLDER

OPAQUE = "application/octet-stream"

# Never a stored type, which whoever wrote the object chose. None of these is a page or a script.
_TYPES = {
    "m3u8": HLS_TYPE, "mpd": "application/dash+xml", "ismc": "application/vnd.ms-sstr+xml",
    "ts": "video/mp2t", "mp4": "video/mp4", "m4s": "video/mp4", "m4v": "video/mp4",
    "cmfv": "video/mp4", "ismv": "video/mp4", "mov": "video/quicktime", "webm": "video/webm",
    "m4a": "audio/mp4", "cmfa": "audio/mp4", "isma": "audio/mp4", "aac": "audio/aac",
    "ac3": "audio/ac3", "ec3": "audio/eac3", "eac3": "audio/eac3", "mp3": "audio/mpeg",
    "flac": "audio/flac", "oga": "audio/ogg", "ogg": "audio/ogg", "wav": "audio/wav",
    "jpg": "image/jpeg", "jpeg": "image/jpeg", "png": "image/png", "gif": "image/gif",
    "webp": "image/webp", "vtt": "text/vtt", "ttml": "application/ttml+xml",
}  # fmt: skip
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a FIFO would otherwise wait
_ABSENT = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO}
_SCRATCH = "/reelastic-scratch/"


class OpenFile(NamedTuple):
    size: int
    etag: str
    modified: float  # epoch seconds
    content: Any  # a descriptor, or S3's body if it has been asked for


def content_type(key: str) -> str:
    return _TYPES.get(key.rpartition(".")[2].lower(), OPAQUE)


def is_hls_key(key: str) -> bool:
    return key[-4:].casefold() == ".key"


def byte_range(asked: str, size: int) -> range | None:
    """None unless one range is asked for; HTTP lets a server answer all else with the whole."""
    match = _RANGE.fullmatch(asked)
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def open_in_folder(buckets: str, bucket: str, key: str) -> OpenFile:
    """The bucket may be a symbolic link, and nothing in it may.

    Each part is opened from the one before, so none can be swapped between a check and its use.
    """
    first, *rest = key.split("/")
    try:
        if bucket == MARKS_FOLDER:
            raise FileNotFoundError(errno.ENOENT, "")
        # O_NOFOLLOW holds for a path's last part alone.
        descriptor = os.open(f"{buckets}/{bucket}/{first}", _FOLDER if rest else _FILE)
        while rest:
            parent, name = descriptor, rest.pop(0)
            try:
                descriptor = os.open(name, _FOLDER if rest else _FILE, dir_fd=parent)
            finally:
                os.close(parent)
    except OSError as error:
        kind = Fault.NOT_FOUND if error.errno in _ABSENT else Fault.STORAGE
        kind = READING if isinstance(error, PermissionError) else kind
        raise JobError(kind, f"{error.strerror}.", bucket=bucket, key=key) from None
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode):
        os.close(descriptor)
        raise JobError(Fault.NOT_FOUND, bucket=bucket, key=key)
    etag = f'"{found.st_mtime_ns:x}-{found.st_size:x}"'
    return OpenFile(found.st_size, etag, found.st_mtime, descriptor)


def open_in_s3(settings: Settings, link: Link, key: str, *, body: bool, **request: str) -> OpenFile:
    """It waits for the network. `request` is more of GetObject's parameters."""
    from reelastic.storage.s3_api import S3Api
    from reelastic.storage.s3_faults import job_errors

    if _SCRATCH in f"/{key}":  # the pieces of anybody's unfinished jobs
        raise JobError(Fault.NOT_FOUND, bucket=link.bucket, key=key)
    api = S3Api(settings, link.bucket, link.role)
    with job_errors(link.bucket, key, READING):
        found = None if body else api.head(key)
        if found is None:  # a reply to HEAD does not say why it refuses
            found = api.call("get_object", Key=key, **request)
    modified = found["LastModified"].timestamp()
    return OpenFile(found["ContentLength"], found["ETag"], modified, found.get("Body"))


def close(file: OpenFile) -> None:
    if isinstance(file.content, int):
        os.close(file.content)
    elif file.content is not None:
        with contextlib.suppress(OSError):
            file.content.close()
