"""Reads one S3 object at random, in a process that has no credentials, through a signed URL."""

import contextlib
import shutil
import threading
import weakref
from dataclasses import dataclass
from functools import partial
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
from reelastic.storage.reader import read_ahead
from reelastic.storage.s3_api import S3Api
from reelastic.storage.s3_faults import job_errors
from reelastic.storage.url_files import URL_SECONDS, new_url_file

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
        http = URLLib3Session(self.ca_bundle or True, dict(self.proxies), timeout=(5, 30))
        return read_ahead(self.info.size, partial(self._get, http), http.close)

    def _get(self, http: URLLib3Session, start: int, length: int) -> bytes:
        headers = {"Range": f"bytes={start}-{start + length - 1}", "If-Match": self.info.version}

        def attempt() -> bytes:
            reply = http.send(AWSRequest("GET", self.url_file.read_text(), headers).prepare())
            if reply.status_code >= 300:
                raw = {
                    "status_code": reply.status_code,
                    "headers": reply.headers,
                    "body": reply.content,
                }
                raise ClientError(RestXMLParser().parse(raw, None), "GetObject")
            return bytes(reply.content)

        with job_errors(self.bucket, self.key, READING):
            return self.backoff.run(attempt, aws.is_transient)


def lend(api: S3Api, key: str, info: ObjectInfo) -> RemoteFile:
    """Copies of the handle work, however long they read, while this one is referenced."""
    url_file = new_url_file()
    released = threading.Event()

    def sign() -> str:
        sign_url = api.client(api.region).generate_presigned_url
        url: str = sign_url("get_object", {"Bucket": api.bucket, "Key": key}, URL_SECONDS)
        url_file.parent.mkdir(mode=0o700, exist_ok=True)  # swept, if the machine slept long
        with whole_file(url_file) as draft:
            draft.write_text(url)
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
