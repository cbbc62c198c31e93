"""A bucket in S3, or on a server that speaks its protocol."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from reelastic import aws
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.storage.bucket import (
    BLOCK,
    READING,
    WRITING,
    Bucket,
    Marks,
    ObjectInfo,
    Upload,
    each,
)
from reelastic.storage.disk import whole_file
from reelastic.storage.s3_api import S3Api
from reelastic.storage.s3_faults import job_errors
from reelastic.storage.s3_source import lend
from reelastic.storage.s3_upload import PART, Uploader, digest, is_large

_HEADS_PER_PAGE = 50  # about as many as take the time of one page of a listing
_ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")
_TEST_KEY = "reelastic-access-test"
_UNREADABLE = (
    "Allow s3:GetObject on it: a job overwrites only an object whose metadata it can read."
)


class S3Bucket(Bucket):
    def __init__(self, settings: Settings, name: str, role: str | None) -> None:
        self.name = name
        self._api = S3Api(settings, name, role)
        self._staged: dict[str, Uploader] = {}
        self._unreadable: set[str] = set()  # listed, but the role may not ask about them

    def canonical(self, key: str) -> str:
        return key

    def region(self) -> str | None:
        with job_errors(self.name, "", READING):
            return self._api.region

    def missing_right(self, *, write: bool) -> str | None:
        right = "s3:ListBucket"
        try:
            with job_errors(self.name, "", READING):
                listed = self._api.call("list_objects_v2", MaxKeys=100).get("Contents", [])
            right = "s3:GetObject, and kms:Decrypt if KMS encrypts the objects"
            self._try_reading(listed)
            right = "s3:PutObject"
            if write:
                self._try_writing()
        except JobError as error:
            if error.failure.kind not in (READING, WRITING):
                raise
            return f"Allow the role {right}."
        return None

    def _try_reading(self, listed: Sequence[Any]) -> None:
        """As a media process reads. With no object to try, S3 must answer that there is none."""
        readable = (o for o in listed if o["Size"] and o.get("StorageClass") not in _ARCHIVES)
        found: Any = next(readable, {"Key": _TEST_KEY, "Size": 1, "ETag": "*"})
        try:
            with job_errors(self.name, found["Key"], READING):
                source = lend(self._api, found["Key"], ObjectInfo(found["Size"], found["ETag"]))
            with source.open() as file:
                file.read(1)
        except JobError as error:
            about_the_object = ("NoSuchKey", "InvalidObjectState", "PreconditionFailed")
            cause = error.__cause__
            if not (isinstance(cause, Exception) and aws.error_code(cause) in about_the_object):
                raise

    def _try_writing(self) -> None:
        """A part of no upload can be denied, but never stored. Servers differ in their error."""
        with job_errors(self.name, _TEST_KEY, WRITING):
            try:
                self._api.call("upload_part", Key=_TEST_KEY, UploadId="none", PartNumber=1)
            except aws.FAULTS as error:
                if aws.http_status(error) < 400 or aws.http_status(error) == 403:
                    raise

    def stat(self, key: str) -> ObjectInfo:
        with job_errors(self.name, key, READING):
            if not (found := self._api.head(key)):
                # A reply to HEAD has no body to say whether the key or the bucket is at fault.
                found = self._api.call("get_object", Key=key)
                found["Body"].close()
            modified = int(found["LastModified"].timestamp()) if "LastModified" in found else None
            return ObjectInfo(
                found["ContentLength"], found["ETag"], modified, found.get("ContentType")
            )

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

    def marks(self, key: str) -> Marks | None:
        with job_errors(self.name, key, WRITING):
            found = self._api.stored(key)
        return found.marks if found else None

    def present(self, keys: Sequence[str]) -> dict[str, Marks]:
        def look(key: str) -> Marks | None:
            with job_errors(self.name, key, WRITING):
                try:
                    found = self._api.stored(key, absent=(404,) if maybe[key] else (403, 404))
                except aws.FAULTS as error:
                    if aws.http_status(error) != 403:
                        raise
                    self._unreadable.add(key)
                    return Marks()
            return found.marks if found else None

        maybe = self._maybe_present(keys) if keys else {}
        found = zip(maybe, each(look, list(maybe)), strict=True)
        return {key: marks for key, marks in found if marks is not None}

    def holds(self, upload: Upload) -> bool:
        with job_errors(self.name, upload.key, READING):
            found = self._api.stored(upload.key)
            return found is not None and found.digest == digest(upload.path)

    def stage(self, uploads: Sequence[Upload], writer: str) -> None:
        def stage(upload: Upload) -> None:
            if upload.key in self._unreadable:
                raise self.error(WRITING, upload.key, _UNREADABLE)
            self._staged[upload.key] = Uploader(self._api, upload, writer, overwrite=True)
            self._staged[upload.key].stage()

        _each_upload(stage, uploads)

    def has_staged(self, keys: Sequence[str], writer: str) -> bool:
        return any(key in keys for key, _ in self._api.open_uploads(_shared_start(keys)))

    def unstage(self, keys: Sequence[str], writer: str) -> None:
        staged = [self._staged.pop(key) for key in keys if key in self._staged]
        each(Uploader.abort, staged)
        if keys:
            with contextlib.suppress(JobError):
                self._api.abort_uploads(_shared_start(keys), set(keys).__contains__)

    def put(self, uploads: Sequence[Upload], writer: str, *, overwrite: bool = False) -> None:
        def send(upload: Upload) -> None:
            staged = self._staged.pop(upload.key, None)
            (staged or Uploader(self._api, upload, writer, overwrite)).run()
            if is_large(upload):
                self._api.abort_uploads(upload.key, upload.key.__eq__)

        _each_upload(send, uploads)

    def withdraw(self, keys: Sequence[str], writer: str) -> list[str]:
        def stays(key: str) -> bool:
            try:
                # More than once, if the job ran more than once in a bucket with versions.
                while (found := self._api.stored(key)) and found.marks.writer == writer:
                    if not found.marks.replaced:
                        self.delete([key])
                        break
                    if not found.version_id:
                        return True
                    self._api.call("delete_object", Key=key, VersionId=found.version_id)
            except (JobError, *aws.FAULTS):
                return True
            return False

        if not keys:
            return []
        self.unstage(keys, writer)
        try:
            present = list(self._maybe_present(keys))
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

    def _maybe_present(self, keys: Sequence[str]) -> dict[str, bool]:
        """Rules keys out by listing, as far as the role may and as long as it beats asking.

        Each of the others comes with whether it was listed.
        """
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
        return {key: key in found for key in keys if key in found or key > listed_to}


def _each_upload(action: Callable[[Upload], None], uploads: Sequence[Upload]) -> None:
    each(action, list(itertools.filterfalse(is_large, uploads)))
    for upload in filter(is_large, uploads):  # each overlaps its own parts
        action(upload)


def _keys_in(page: Any) -> list[str]:
    return [item["Key"] for item in page.get("Contents", [])]


def _shared_start(keys: Sequence[str]) -> str:
    return os.path.commonprefix(keys)  # noqa: RUF071 - prefixes in S3 go by character
