"""Writes one object to S3: in one request or in parts, and never over another writer's."""

import hashlib
import os
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from reelastic import aws
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.bucket import BLOCK, WRITING, Upload, each
from reelastic.storage.reader import RangeReader
from reelastic.storage.s3_api import DIGEST, WRITER, S3Api
from reelastic.storage.s3_faults import job_errors
from reelastic.storage.s3_grants import grants

PART = 16 * 2**20
_MOST_PARTS = 10_000
_ENCRYPTIONS = {"s3": "AES256", "s3-aws-kms": "aws:kms"}


def is_large(upload: Upload) -> bool:
    return upload.path.stat().st_size > PART


class Uploader:
    def __init__(self, api: S3Api, upload: Upload, writer: str, overwrite: bool) -> None:
        self._api = api
        self._upload = upload
        self._key = upload.key
        self._writer = writer
        self._overwrite = overwrite

    def run(self) -> None:
        upload = self._upload
        asked = {
            "the grantees in the pipeline's Permissions": upload.grants,
            "the pipeline's StorageClass": upload.storage_class,
            "server-side encryption": upload.encryption_mode in _ENCRYPTIONS,
        }
        suspects = " and ".join(name for name, value in asked.items() if value)
        hint = suspects and f"Check that the server accepts {suspects}."
        with job_errors(self._api.bucket, self._key, WRITING, hint):
            # Conditions alone will not do: Ceph, for one, ignores them in a versioned bucket.
            if self._is_stored():
                return None
            if upload.secret and not upload.encryption_mode:
                try:
                    return self._send(replace(upload, encryption_mode="s3"))
                except aws.FAULTS as error:
                    if aws.http_status(error) not in (400, 501):
                        raise
            return self._send(upload)

    def _send(self, upload: Upload) -> None:
        properties = self._properties(upload)
        send = self._send_parts if is_large(upload) else self._send_whole
        # S3 wants a write that raced with another begun anew, all its parts included.
        self._api.backoff.run(
            lambda: send(properties),
            lambda error: aws.error_code(error) == "ConditionalRequestConflict",
        )

    def _send_whole(self, properties: dict[str, Any]) -> None:
        body = self._body(0, self._upload.path.stat().st_size)
        self._conditionally(lambda **condition: body("put_object", **properties, **condition))

    def _send_parts(self, properties: dict[str, Any]) -> None:
        api, key = self._api, self._key
        size = self._upload.path.stat().st_size
        length = max(PART, -(-size // _MOST_PARTS))
        upload_id = api.call("create_multipart_upload", Key=key, **properties)["UploadId"]

        def send(start: int) -> dict[str, Any]:
            number = start // length + 1
            body = self._body(start, min(length, size - start))
            reply = body("upload_part", UploadId=upload_id, PartNumber=number)
            return {"PartNumber": number, "ETag": reply["ETag"]}

        def complete(**condition: str) -> None:
            # Ceph ignores the condition here too, so look again as late as possible.
            if condition and self._is_stored():
                return
            request = {"Key": key, "UploadId": upload_id, "MultipartUpload": {"Parts": parts}}
            try:
                api.call("complete_multipart_upload", **request, **condition)
            except aws.FAULTS as error:
                # What a second try hears when only the reply to the first was lost.
                if aws.error_code(error) != "NoSuchUpload" or not self._is_stored():
                    raise

        try:
            parts = each(send, range(0, size, length))
            self._conditionally(complete)
        except BaseException:
            api.abort(key, upload_id)
            raise

    def _conditionally(self, write: Callable[..., object]) -> None:
        if not self._overwrite:
            try:
                write(IfNoneMatch="*")
                return
            except aws.FAULTS as error:
                if aws.http_status(error) != 412:
                    raise
            if self._is_stored(taken=True):
                return
        write()

    def _is_stored(self, taken: bool = False) -> bool:
        """Whether an earlier try stored this very file. Raises 3002 for another writer's."""
        found = self._api.metadata(self._key)
        foreign = taken if found is None else found.get(WRITER) != self._writer
        if foreign and not self._overwrite:
            raise self._error(Fault.EXISTS)
        return found is not None and self._marks.items() <= found.items()

    @cached_property
    def _marks(self) -> dict[str, str]:
        """An ETag cannot serve: in parts or under KMS it is no digest of the content."""
        with self._upload.path.open("rb") as file:
            return {WRITER: self._writer, DIGEST: hashlib.file_digest(file, "sha256").hexdigest()}

    def _body(self, start: int, length: int) -> Callable[..., Any]:
        """Makes calls that carry this stretch of the file, which is never all in memory."""

        def call(operation: str, **request: Any) -> Any:
            with self._upload.path.open("rb") as file:
                body = RangeReader.open(
                    length, lambda at, n: os.pread(file.fileno(), n, start + at), lambda: None
                )
                md5 = hashlib.md5(usedforsecurity=False)
                while block := body.read(BLOCK):
                    md5.update(block)
                checksum = b64encode(md5.digest()).decode()
                return self._api.call(
                    operation, Key=self._key, Body=body, ContentMD5=checksum, **request
                )

        return call

    def _properties(self, upload: Upload) -> dict[str, Any]:
        properties = {"ContentType": upload.content_type, "Metadata": self._marks}
        if upload.storage_class:
            properties["StorageClass"] = upload.storage_class
        if upload.encryption_mode in _ENCRYPTIONS:
            properties["ServerSideEncryption"] = _ENCRYPTIONS[upload.encryption_mode]
        if upload.encryption_mode == "s3-aws-kms" and upload.kms_key:
            regions = {aws.region_of(upload.kms_key), self._api.region} - {None}
            if len(regions) > 1:
                raise self._error(
                    Fault.KMS_REGION, "Give the pipeline a KMS key in the bucket's region."
                )
            properties["SSEKMSKeyId"] = upload.kms_key
        try:
            return properties | grants(upload.grants)
        except ValueError as error:
            raise self._error(Fault.STORAGE, str(error)) from None

    def _error(self, kind: Fault, cause: str = "") -> JobError:
        return JobError(kind, cause, bucket=self._api.bucket, key=self._key)
