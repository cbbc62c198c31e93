"""Writes one object to S3: in one request or in parts, and never over another writer's."""

import contextlib
import hashlib
import os
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from reelastic import aws
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Grant
from reelastic.storage.bucket import BLOCK, WRITING, Upload, each
from reelastic.storage.reader import RangeReader
from reelastic.storage.s3_api import DIGEST, RECEIPT, REPLACED, WRITER, S3Api
from reelastic.storage.s3_faults import job_errors

PART = 16 * 2**20
_MOST_PARTS = 10_000
_ENCRYPTIONS = {"s3": "AES256", "s3-aws-kms": "aws:kms"}
_GROUPS = {
    "AllUsers": "http://acs.amazonaws.com/groups/global/AllUsers",
    "AuthenticatedUsers": "http://acs.amazonaws.com/groups/global/AuthenticatedUsers",
    "LogDelivery": "http://acs.amazonaws.com/groups/s3/LogDelivery",
}

# Endpoints that answer 501 to If-None-Match, as Backblaze B2 does.
_without_conditions: set[str] = set()


def is_large(upload: Upload) -> bool:
    return upload.path.stat().st_size > PART


def digest(path: Path) -> str:
    """An ETag cannot serve: in parts or under KMS it is no digest of the content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Uploader:
    def __init__(self, api: S3Api, upload: Upload, writer: str, overwrite: bool) -> None:
        self._api = api
        self._upload = upload
        self._key = upload.key
        self._writer = writer
        self._overwrite = overwrite
        self._replaced: tuple[str, ...] = ()
        self._upload_id = ""  # of the multipart upload that is open
        self._parts: list[dict[str, Any]] = []

    def stage(self) -> None:
        """Sends the content as a multipart upload, which nobody sees until `run` completes it."""
        with self._job_errors():
            if not self._is_stored():
                self._with_properties(self._send_parts)

    def run(self) -> None:
        with self._job_errors():
            # Conditions alone will not do: Ceph, for one, ignores them in a versioned bucket.
            if self._upload_id or not self._is_stored():
                self._with_properties(self._send)

    def abort(self) -> None:
        if self._upload_id:
            self._api.abort(self._key, self._upload_id)
            self._upload_id = ""

    @contextlib.contextmanager
    def _job_errors(self) -> Iterator[None]:
        upload = self._upload
        asked = {
            "the grantees": upload.grants,
            f"the canned ACL {upload.canned_acl}": upload.canned_acl,
            f"the storage class {upload.storage_class}": upload.storage_class,
            "server-side encryption": upload.encryption_mode in _ENCRYPTIONS,
        }
        suspects = " and ".join(name for name, value in asked.items() if value)
        hint = suspects and f"Check that the server accepts {suspects}."
        if any(grant.grantee_type == "emailAddress" for grant in upload.grants):
            hint += f" {aws.NO_EMAIL_GRANTEES}"
        with job_errors(self._api.bucket, self._key, WRITING, hint):
            yield

    def _with_properties(self, send: Callable[[dict[str, Any]], None]) -> None:
        upload = self._upload
        if upload.secret and not upload.encryption_mode:
            try:
                return send(self._properties(replace(upload, encryption_mode="s3")))
            except aws.FAULTS as error:
                if aws.http_status(error) not in (400, 501):
                    raise
        return send(self._properties(upload))

    def _send(self, properties: dict[str, Any]) -> None:
        def attempt() -> None:
            if not self._upload_id and is_large(self._upload):
                self._send_parts(properties)
            if not self._upload_id:
                body = self._body(0, self._upload.path.stat().st_size)
                return self._conditionally(lambda **more: body("put_object", **properties, **more))
            try:
                return self._conditionally(self._complete)
            finally:
                self.abort()

        # S3 wants a write that raced with another begun anew, all its parts included.
        self._api.backoff.run(
            attempt, lambda error: aws.error_code(error) == "ConditionalRequestConflict"
        )

    def _send_parts(self, properties: dict[str, Any]) -> None:
        size = self._upload.path.stat().st_size
        length = max(PART, -(-size // _MOST_PARTS))
        created = self._api.call("create_multipart_upload", Key=self._key, **properties)
        self._upload_id = created["UploadId"]

        def send(start: int) -> dict[str, Any]:
            number = start // length + 1
            body = self._body(start, min(length, size - start))
            reply = body("upload_part", UploadId=self._upload_id, PartNumber=number)
            return {"PartNumber": number, "ETag": reply["ETag"]}

        try:
            self._parts = each(send, range(0, max(size, 1), length))
        except BaseException:
            self.abort()
            raise

    def _complete(self, **condition: str) -> None:
        # Ceph ignores the condition here too, so look again as late as possible.
        if condition and self._is_stored():
            return
        request = {"UploadId": self._upload_id, "MultipartUpload": {"Parts": self._parts}}
        try:
            self._api.call("complete_multipart_upload", Key=self._key, **request, **condition)
        except aws.FAULTS as error:
            # What a second try hears when only the reply to the first was lost.
            if aws.error_code(error) != "NoSuchUpload" or not self._is_stored():
                raise
        self._upload_id = ""

    def _conditionally(self, write: Callable[..., object]) -> None:
        if self._overwrite:
            write()
            return
        endpoint = self._api.client().meta.endpoint_url
        if endpoint not in _without_conditions:
            try:
                write(IfNoneMatch="*")
                return
            except aws.FAULTS as error:
                if aws.http_status(error) == 412:
                    if not self._is_stored(taken=True):
                        write()
                    return
                if aws.http_status(error) != 501:
                    raise
        # This look alone now guards others' objects, so a denied one must not pass for absence.
        if not self._is_stored(absent=(404,)):
            write()
            _without_conditions.add(endpoint)  # only now is it sure what the 501 was about

    def _is_stored(self, taken: bool = False, absent: tuple[int, ...] = (403, 404)) -> bool:
        """Whether an earlier try stored this very file. Raises for another writer's object."""
        found = self._api.stored(self._key, absent)
        foreign = taken if found is None else found.marks.writer != self._writer
        if foreign and not self._overwrite:
            raise self._error(Fault.EXISTS)
        self._replaced = found.marks.replaced_for(self._writer) if found else ()
        return found is not None and not foreign and found.digest == self._digest

    @cached_property
    def _digest(self) -> str:
        return digest(self._upload.path)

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
        metadata = {
            WRITER: self._writer,
            DIGEST: self._digest,
            RECEIPT: upload.receipt,
            REPLACED: " ".join(self._replaced),
        }
        properties = {
            "ContentType": upload.content_type,
            "Metadata": {name: value for name, value in metadata.items() if value},
            "StorageClass": upload.storage_class,
            "ACL": upload.canned_acl,
            "ServerSideEncryption": _ENCRYPTIONS.get(upload.encryption_mode or ""),
            "SSEKMSEncryptionContext": upload.kms_context,
        }
        if upload.encryption_mode == "s3-aws-kms" and upload.kms_key:
            regions = {aws.region_of(upload.kms_key), self._api.region} - {None}
            if len(regions) > 1:
                raise self._error(Fault.KMS_REGION, "Use a KMS key in the bucket's region.")
            properties["SSEKMSKeyId"] = upload.kms_key
        if upload.canned_acl and upload.grants:
            raise self._error(Fault.STORAGE, "S3 takes a canned ACL or grants, not both.")
        grantees = defaultdict(list)
        for grant in dict.fromkeys(upload.grants):
            grantees[f"Grant{grant.permission}"].append(self._grantee(grant))
        properties |= {header: ", ".join(names) for header, names in grantees.items()}
        return {name: value for name, value in properties.items() if value}

    def _grantee(self, grant: Grant) -> str:
        kind: str = grant.grantee_type
        name = grant.grantee
        if kind == "group":
            kind, name = "uri", _GROUPS.get(name, "")
        # A quote or a comma would end this grant and begin another.
        if not re.fullmatch(r"[\w.+'@:/-]+", name, re.ASCII):
            raise self._error(Fault.STORAGE, "A Grantee among the permissions is not valid.")
        return f'{kind}="{name}"'

    def _error(self, kind: Fault, cause: str = "") -> JobError:
        return JobError(kind, cause, bucket=self._api.bucket, key=self._key)
