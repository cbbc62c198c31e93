"""Writes one object to S3: in one request or in parts, and never over another writer's."""

import hashlib
import os
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reelastic import aws
from reelastic.model.errors import JobError
from reelastic.model.pipeline import Permission
from reelastic.storage.bucket import BLOCK, WRITING, Upload, each
from reelastic.storage.reader import RangeReader
from reelastic.storage.s3_api import WRITER, S3Api, writer_in
from reelastic.storage.s3_faults import job_errors

PART = 16 * 2**20
_MOST_PARTS = 10_000
_CLASSES = {"Standard": "STANDARD", "ReducedRedundancy": "REDUCED_REDUNDANCY"}
_ENCRYPTIONS = {"s3": "AES256", "s3-aws-kms": "aws:kms"}
_GRANTS = {
    "Read": "GrantRead",
    "ReadAcp": "GrantReadACP",
    "WriteAcp": "GrantWriteACP",
    "FullControl": "GrantFullControl",
}
_GRANTEES = {"Canonical": "id", "Email": "emailAddress", "Group": "uri"}
_GROUPS = {
    "AllUsers": "http://acs.amazonaws.com/groups/global/AllUsers",
    "AuthenticatedUsers": "http://acs.amazonaws.com/groups/global/AuthenticatedUsers",
    "LogDelivery": "http://acs.amazonaws.com/groups/s3/LogDelivery",
}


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
            "the grantees in the pipeline's Permissions": upload.permissions,
            "the pipeline's StorageClass": upload.storage_class,
            "server-side encryption": upload.encryption_mode in _ENCRYPTIONS,
        }
        suspects = " and ".join(name for name, value in asked.items() if value)
        hint = suspects and f"Check that the server accepts {suspects}."
        with job_errors(self._api.bucket, self._key, WRITING, hint):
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
            # Ceph, for one, ignores the condition here.
            if condition and (head := api.head(key)) and writer_in(head) != self._writer:
                raise self._error(3002)
            request = {"Key": key, "UploadId": upload_id, "MultipartUpload": {"Parts": parts}}
            try:
                api.call("complete_multipart_upload", **request, **condition)
            except aws.FAULTS as error:
                # What a second try hears when only the reply to the first was lost.
                if aws.error_code(error) != "NoSuchUpload" or not api.wrote(self._writer, key):
                    raise

        try:
            parts = each(send, range(0, size, length))
            self._conditionally(complete)
        except BaseException:
            api.abort(key, upload_id)
            raise
        api.abort_uploads(key, lambda other: other == key)

    def _conditionally(self, write: Callable[..., object]) -> None:
        if not self._overwrite:
            try:
                write(IfNoneMatch="*")
                return
            except aws.FAULTS as error:
                if aws.http_status(error) != 412:
                    raise
            if not self._api.wrote(self._writer, self._key):
                raise self._error(3002)
        write()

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
        properties = {"ContentType": upload.content_type, "Metadata": {WRITER: self._writer}}
        if upload.storage_class:
            properties["StorageClass"] = _CLASSES[upload.storage_class]
        if upload.encryption_mode in _ENCRYPTIONS:
            properties["ServerSideEncryption"] = _ENCRYPTIONS[upload.encryption_mode]
        if upload.encryption_mode == "s3-aws-kms" and upload.kms_key:
            regions = {aws.region_of(upload.kms_key), self._api.region} - {None}
            if len(regions) > 1:
                raise self._error(3006, "Give the pipeline a KMS key in the bucket's region.")
            properties["SSEKMSKeyId"] = upload.kms_key
        grants = defaultdict(list)
        for permission in upload.permissions or ():
            for access in dict.fromkeys(permission.access or ()):
                grants[_GRANTS[access]].append(self._grantee(permission))
        return properties | {header: ", ".join(names) for header, names in grants.items()}

    def _grantee(self, permission: Permission) -> str:
        kind, name = permission.grantee_type, permission.grantee or ""
        if kind == "Group":
            name = _GROUPS.get(name, "")
        # A quote or a comma would end this grant and begin another.
        if not kind or not re.fullmatch(r"[\w.+'@:/-]+", name, re.ASCII):
            raise self._error(3000, "A Grantee in the pipeline's Permissions is not valid.")
        return f'{_GRANTEES[kind]}="{name}"'

    def _error(self, code: int, cause: str = "") -> JobError:
        return JobError(code, cause, bucket=self._api.bucket, key=self._key)
