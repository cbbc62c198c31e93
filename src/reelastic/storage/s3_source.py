"""Reads one S3 object at random, in a process that has no credentials, through a signed URL."""

import contextlib
import shutil
import threading
import weakref
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from botocore.awsrequest import AWSRequest
from botocore.exceptions import ClientError
from botocore.httpsession import URLLib3Session
from botocore.parsers import RestXMLParser
from botocore.utils import get_environ_proxies

from reelastic import aws
from reelastic.retry import Backoff
from reelastic.spec.failures import JobError
from reelastic.storage.bucket import READING, ObjectInfo
from reelastic.storage.disk import whole_file
from reelastic.storage.reader import RangeReader
from reelastic.storage.s3_api import S3Api
from reelastic.storage.s3_faults import job_errors
from reelastic.storage.url_files import URL_SECONDS, new_url_file

_BLOCK = 2**19
_MOST_AHEAD = 8
_MOST_KEPT = 32
# A URL dies with the credentials that signed it, and the SDK promises those ten minutes.
_RENEW_SECONDS = 120


@dataclass(frozen=True)
class RemoteFile:
    bucket: str
    key: str
    info: ObjectInfo
    url_file: Path
    ca_bundle: str | None
    proxies: tuple[tuple[str, str], ...]
    backoff: Backoff

    def open(self) -> BinaryIO:
        blocks = _Blocks(self)
        return RangeReader.open(self.info.size, blocks.fetch, blocks.close)


def lend(api: S3Api, key: str, info: ObjectInfo) -> RemoteFile:
    """Copies of the handle work, however long they read, while this one is referenced."""
    url_file = new_url_file()
    released = threading.Event()

    def sign() -> str:
        sign_url = api.client(api.region).generate_presigned_url
        url: str = sign_url("get_object", {"Bucket": api.bucket, "Key": key}, URL_SECONDS)
        url_file.parent.mkdir(mode=0o700, exist_ok=True)  # swept, if the machine slept long
        with whole_file(url_file) as partial:
            partial.write_text(url)
        return url

    def renew() -> None:
        while not released.wait(_RENEW_SECONDS):
            with contextlib.suppress(JobError, OSError, *aws.FAULTS):  # the old URL lasts a while
                sign()
        release()  # again: a renewal under way may have brought the file back

    def release() -> None:
        released.set()
        shutil.rmtree(url_file.parent, ignore_errors=True)

    proxies = tuple(get_environ_proxies(sign()).items())
    file = RemoteFile(
        api.bucket, key, info, url_file, aws.ca_bundle(api.settings), proxies, api.backoff
    )
    weakref.finalize(file, release)
    threading.Thread(target=renew, name="renew-url", daemon=True).start()
    return file


class _Blocks:
    """Fetches further ahead the longer reading goes straight on, so transfer overlaps decoding."""

    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._http = URLLib3Session(file.ca_bundle or True, dict(file.proxies), timeout=(5, 30))
        self._pool = ThreadPoolExecutor(_MOST_AHEAD)
        self._kept: OrderedDict[int, Future[bytes]] = OrderedDict()
        self._last = 0
        self._run = 0

    def fetch(self, start: int, length: int) -> bytes:
        index, skip = divmod(start, _BLOCK)
        if index != self._last:
            self._run = self._run + 1 if index == self._last + 1 else 0
            self._last = index
        for wanted in range(index, index + 1 + min(self._run // 2, _MOST_AHEAD)):
            if wanted * _BLOCK < self._file.info.size and wanted not in self._kept:
                self._kept[wanted] = self._pool.submit(self._get, wanted)
        self._kept.move_to_end(index)
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return self._kept[index].result()[skip : skip + length]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._http.close()

    def _get(self, index: int) -> bytes:
        file = self._file
        span = f"bytes={index * _BLOCK}-{(index + 1) * _BLOCK - 1}"
        headers = {"Range": span, "If-Match": file.info.version}

        def attempt() -> bytes:
            reply = self._http.send(AWSRequest("GET", file.url_file.read_text(), headers).prepare())
            if reply.status_code >= 300:
                raw = {
                    "status_code": reply.status_code,
                    "headers": reply.headers,
                    "body": reply.content,
                }
                raise ClientError(RestXMLParser().parse(raw, None), "GetObject")
            return bytes(reply.content)

        with job_errors(file.bucket, file.key, READING):
            return file.backoff.run(attempt, aws.is_transient)
