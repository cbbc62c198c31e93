"""Files on their way to a bucket, and the rules that hold among those of one job."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from reelastic.engine.context import JobContext
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.locations import COUNTER_MODES, Destination, Location
from reelastic.spec.tasks import Artifact
from reelastic.spec.values import find
from reelastic.storage.bucket import Upload
from reelastic.storage.buckets import require_in_scope

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher

Name = tuple[str, str]  # bucket and canonical key


class Owner(NamedTuple):
    """The part of a job that a file belongs to, and that fails with it."""

    kind: Literal["output", "manifest"]
    number: int  # its index in the job


@dataclass(frozen=True)
class PendingUpload:
    """A file on its way to a bucket."""

    name: Name
    artifact: Artifact
    upload: Upload
    cipher: "FileCipher | None"  # where it is ours to encrypt

    @property
    def is_playlist(self) -> bool:
        """It names other files, so it appears after them."""
        return self.artifact.role in ("playlist", "manifest")

    def is_same_file(self, other: "PendingUpload") -> bool:
        respelt = replace(self.upload, key=other.upload.key)
        return (respelt, self.cipher) == (other.upload, other.cipher)

    def encrypted(self, target: Path) -> "PendingUpload":
        """With its file encrypted into `target`, if it has a cipher."""
        if not self.cipher:
            return self
        self.cipher.encrypt(self.upload.path, target)
        return replace(self, upload=replace(self.upload, path=target))


Uploads = Mapping[Owner, Sequence[PendingUpload]]


def pending_upload(
    job: JobContext, destination: Destination, artifact: Artifact, folder: Path
) -> PendingUpload:
    # Players must be able to read playlists and keys.
    clear = artifact.role in ("playlist", "manifest", "key")
    encryption = destination.encryption
    if clear and not (encryption and encryption.all_files):
        encryption = None
    kms = encryption if encryption and encryption.mode == "s3-aws-kms" else None
    mode = encryption.mode if encryption else None
    upload = Upload(
        artifact.key,
        folder / artifact.path,
        artifact.content_type,
        storage_class=destination.storage_class,
        grants=destination.grants,
        canned_acl=destination.canned_acl,
        encryption_mode=mode,
        kms_key=(kms.kms_key or job.spec.kms_key) if kms else None,
        kms_context=kms.kms_context if kms else None,
        secret=artifact.role == "key",
    )
    # Here every name is final, whatever templates, variables and languages went into it.
    bucket = job.bucket(destination.bucket)
    require_in_scope(job.spec.scope, bucket, artifact.key, write=True)
    name = (destination.bucket, bucket.canonical(artifact.key))
    return PendingUpload(name, artifact, upload, job.cipher(encryption))


def check_inputs_are_kept(job: JobContext, files: Sequence[PendingUpload]) -> None:
    if not job.spec.keep_inputs:
        return
    stored = (each for each in find(job.spec, Location) if each.url is None)
    inputs = {job.bucket(each.bucket).identity(each.key) for each in stored}
    for file in files:
        if job.bucket(file.name[0]).identity(file.name[1]) in inputs:
            raise JobError(
                Fault.INVALID,
                f"The output {'/'.join(file.name)} would replace a file that the job reads; "
                "give it another name.",
            )


def conflicts(uploads: Uploads) -> dict[Owner, Failure]:
    """The owners whose files cannot all be written, for reasons that lie within the job."""
    clashes = _clashes(uploads)
    rest = {owner: files for owner, files in uploads.items() if owner not in clashes}
    return clashes | _reused_key_streams(rest)


def _clashes(uploads: Uploads) -> dict[Owner, Failure]:
    """The first to want a name has it. Those who want it for the very same file share it."""
    claimed: dict[Name, tuple[Owner, PendingUpload]] = {}
    failures = {}
    for owner, files in uploads.items():
        own: dict[Name, tuple[Owner, PendingUpload]] = {}
        for file in files:
            first, other = claimed.get(file.name) or own.setdefault(file.name, (owner, file))
            if not file.is_same_file(other):
                cause = (
                    f"Another file of this job, from {first.kind} {first.number + 1}, has the "
                    "same name; give each its own key or pattern."
                )
                error = JobError(Fault.EXISTS, cause, bucket=file.name[0], key=file.upload.key)
                failures[owner] = error.failure
                break
        else:
            claimed |= own
    return failures


def _reused_key_streams(uploads: Uploads) -> dict[Owner, Failure]:
    """In CTR and GCM, two files under one key and IV give each other's plain text away."""
    users: dict[tuple[bytes, bytes], list[tuple[Owner, PendingUpload]]] = defaultdict(list)
    for owner, files in uploads.items():
        for file in files:
            if (cipher := file.cipher) and cipher.mode in COUNTER_MODES:
                users[cipher.key, cipher.iv].append((owner, file))
    failures: dict[Owner, Failure] = {}
    for uses in users.values():
        first, *others = {file.name: file.upload.key for _, file in uses}.values()
        if others:
            cause = (
                f"One key and initialization vector would encrypt both {first} and {others[0]}, "
                "which in aes-ctr and aes-gcm gives their contents away; use aes-cbc-pkcs7, or "
                "HLS content protection."
            )
            failures |= dict.fromkeys(
                (owner for owner, _ in uses), JobError(Fault.INVALID, cause).failure
            )
    return failures
