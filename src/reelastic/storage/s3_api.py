"""Calls on one S3 bucket. They retry transient faults, and raise the SDK's errors for the rest."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from reelastic import aws
from reelastic.retry import Backoff
from reelastic.settings import Settings
from reelastic.storage.bucket import Marks

T = TypeVar("T")

# In an object's metadata.
WRITER, DIGEST = "reelastic-writer", "reelastic-digest"
RECEIPT, REPLACED = "reelastic-receipt", "reelastic-replaced"
_AWS_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")  # other servers say "default" and the like
_NEXT_PAGE = {
    "NextContinuationToken": "ContinuationToken",
    "NextKeyMarker": "KeyMarker",
    "NextUploadIdMarker": "UploadIdMarker",
}


@dataclass(frozen=True)
class Stored:
    """What a HEAD request tells of an object."""

    marks: Marks
    digest: str | None
    version_id: str | None  # where the bucket keeps the versions before it


class S3Api:
    def __init__(self, settings: Settings, bucket: str, role: str | None) -> None:
        self.settings = settings
        self.bucket = bucket
        self.backoff = Backoff(timeout=settings.retry_seconds)
        self._role = role

    def client(self, region: str | None = None) -> aws.Client:
        return aws.client(self.settings, "s3", self._role, region)

    def retrying(self, action: Callable[[], T]) -> T:
        return self.backoff.run(action, aws.is_transient)

    def call(self, operation: str, **request: Any) -> Any:
        def attempt() -> Any:
            if "Body" in request:
                request["Body"].seek(0)
            return getattr(self.client(), operation)(Bucket=self.bucket, **request)

        return self.retrying(attempt)

    def pages(self, operation: str, **request: Any) -> Iterator[Any]:
        """The SDK's paginators cannot go on after a fault."""
        while True:
            yield (page := self.call(operation, **request))
            if not page.get("IsTruncated"):
                return
            request |= {asked: page[given] for given, asked in _NEXT_PAGE.items() if given in page}

    def head(self, key: str, absent: tuple[int, ...] = (403, 404)) -> Any:
        """None for an absent object. To a role that may not list, S3 says that with a 403."""
        try:
            return self.call("head_object", Key=key)
        except aws.FAULTS as error:
            if aws.http_status(error) not in absent:
                raise
            return None

    def stored(self, key: str, absent: tuple[int, ...] = (403, 404)) -> Stored | None:
        if not (head := self.head(key, absent)):
            return None
        # Some servers and proxies change the case of header names.
        found = {name.lower(): value for name, value in head.get("Metadata", {}).items()}
        replaced = tuple(found.get(REPLACED, "").split())
        version = head.get("VersionId")
        return Stored(
            Marks(found.get(WRITER), found.get(RECEIPT, ""), replaced),
            found.get(DIGEST),
            None if version == "null" else version,
        )

    def open_uploads(self, prefix: str) -> list[tuple[str, str]]:
        """The key and ID of each multipart upload, as far as the role may list them."""
        with contextlib.suppress(*aws.FAULTS):
            pages = self.pages("list_multipart_uploads", Prefix=prefix)
            return [(u["Key"], u["UploadId"]) for page in pages for u in page.get("Uploads", [])]
        return []

    def abort_uploads(self, prefix: str, wanted: Callable[[str], bool]) -> None:
        """Ends those that a crash left open."""
        for key, upload_id in self.open_uploads(prefix):
            if wanted(key):
                self.abort(key, upload_id)

    def abort(self, key: str, upload_id: str) -> None:
        with contextlib.suppress(*aws.FAULTS):
            self.call("abort_multipart_upload", Key=key, UploadId=upload_id)

    @cached_property
    def region(self) -> str | None:
        """S3 names it even in a refusal."""
        try:
            reply = self.call("head_bucket")
        except aws.FAULTS as error:
            if aws.is_transient(error):  # a guess would sign URLs for the wrong host
                raise
            reply = getattr(error, "response", None) or {}
        headers = reply.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        region: str = headers.get("x-amz-bucket-region", "")
        return region if _AWS_REGION.fullmatch(region) else None
