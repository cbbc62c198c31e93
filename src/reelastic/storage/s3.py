"""A bucket in S3, or on a server that speaks its protocol."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from reelastic import aws
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.storage.bucket import BLOCK, READING, WRITING, Bucket, ObjectInfo, Upload, each
from reelastic.storage.disk import whole_file
from reelastic.storage.s3_api import WRITER, S3Api
from reelastic.storage.s3_faults import job_errors
from reelastic.storage.s3_source import lend
from reelastic.storage.s3_upload import PART, Uploader, is_large

_HEADS_PER_PAGE = 50  # about as many as take the time of one page of a listing


class S3Bucket(Bucket):
    def __init__(self, settings: Settings, name: str, role: str | None) -> None:
        self.name = name
        self._api = S3Api(settings, name, role)

    def canonical(self, key: str) -> str:
        return key

    def region(self) -> str | None:
        return self._api.region

    def missing_right(self, *, write: bool) -> str | None:
        right = "s3:ListBucket"
        with job_errors(self.name, "", READING):
            try:
                some = _keys_in(self._api.call("list_objects_v2", MaxKeys=1))
                right = "s3:GetObject"
                for key in some:
                    self._api.call("head_object", Key=key)
                right = "s3:PutObject"
                if write:  # a part of no upload can be refused, but never stored
                    self._api.call("upload_part", Key="reelastic", UploadId="none", PartNumber=1)
            except aws.FAULTS as error:
                if aws.http_status(error) == 403 and aws.error_code(error) in (
                    "AccessDenied",
                    "403",
                ):
                    return f"Allow the role {right}."
                if right == "s3:ListBucket":
                    raise
        return None

    def stat(self, key: str) -> ObjectInfo:
        with job_errors(self.name, key, READING):
            if not (found := self._api.head(key)):
                # A reply to HEAD has no body to say whether the key or the bucket is at fault.
                found = self._api.call("get_object", Key=key)
                found["Body"].close()
            return ObjectInfo(found["ContentLength"], found["ETag"])

    def source(self, key: str, version: str | None = None) -> Source:
        info = self.require_version(key, version)
        with job_errors(self.name, key, READING):
            return lend(self._api, key, info)

    def download(self, key: str, target: Path, version: str | None = None) -> None:
        info = self.require_version(key, version)

        def fetch(start: int) -> None:
            span = f"bytes={start}-{start + PART - 1}"
            request = {"Bucket": self.name, "Key": key, "Range": span, "IfMatch": info.version}
            body = self._api.client().get_object(**request)["Body"]
            with contextlib.closing(body), partial.open("r+b") as file:
                file.seek(start)
                file.writelines(body.iter_chunks(BLOCK))

        with job_errors(self.name, key, READING), whole_file(target) as partial:
            partial.touch()
            each(lambda start: self._api.retrying(lambda: fetch(start)), range(0, info.size, PART))

    def is_taken(self, key: str, writer: str | None = None) -> bool:
        with job_errors(self.name, key, WRITING):
            found = self._api.metadata(key)
        return found is not None and (writer is None or found.get(WRITER) != writer)

    def require_free(self, keys: Sequence[str], writer: str) -> None:
        if keys:
            super().require_free(self._maybe_present(keys), writer)

    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        def send(upload: Upload) -> None:
            Uploader(self._api, upload, writer, overwrite).run()

        each(send, list(itertools.filterfalse(is_large, uploads)))
        for upload in filter(is_large, uploads):  # each overlaps its own parts
            send(upload)
            self._api.abort_uploads(upload.key, upload.key.__eq__)

    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        def stays(key: str) -> bool:
            try:
                if self._api.wrote(writer, key):
                    self.delete([key])
            except (JobError, *aws.FAULTS):
                return True
            return False

        if not keys:
            return []
        try:
            self._api.abort_uploads(_shared_start(keys), set(keys).__contains__)
            present = self._maybe_present(keys)
        except JobError as error:
            return [] if error.failure.kind == Fault.NO_BUCKET else list(keys)
        return list(itertools.compress(present, each(stays, present)))

    def delete(self, keys: Sequence[str]) -> None:
        def delete(key: str) -> None:
            with job_errors(self.name, key, WRITING):
                self._api.call("delete_object", Key=key)

        each(delete, keys)

    def list_keys(self, prefix: str = "") -> Iterator[str]:
        with job_errors(self.name, prefix, READING):
            for page in self._api.pages("list_objects_v2", Prefix=prefix):
                yield from _keys_in(page)

    def clear(self, prefix: str) -> None:
        self._api.abort_uploads(prefix, lambda key: True)
        super().clear(prefix)

    def _maybe_present(self, keys: Sequence[str]) -> list[str]:
        """Rules keys out by listing, as far as the role may and as long as it beats asking."""
        prefix = _shared_start(keys)
        found: set[str] = set()
        listed_to = ""
        try:
            with job_errors(self.name, keys[0], READING):
                request = {"Prefix": prefix, "MaxKeys": min(1000, 20 * len(keys))}
                pages = self._api.pages("list_objects_v2", **request)
                for page in itertools.islice(pages, 1 + len(keys) // _HEADS_PER_PAGE):
                    found.update(_keys_in(page))
                    listed_to = max(_keys_in(page), default=listed_to)
                    if not page.get("IsTruncated"):
                        listed_to = max(keys)
        except JobError as error:
            if error.failure.kind != READING:
                raise
        return [key for key in keys if key in found or key > listed_to]


def _keys_in(page: Any) -> list[str]:
    return [item["Key"] for item in page.get("Contents", [])]


def _shared_start(keys: Sequence[str]) -> str:
    return os.path.commonprefix(keys)  # noqa: RUF071 - prefixes in S3 go by character
