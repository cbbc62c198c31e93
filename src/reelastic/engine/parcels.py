"""Files on their way to a bucket, and the rules that hold among those of one job."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from reelastic.engine.names import Name
from reelastic.engine.run import Run
from reelastic.frontends.elastictranscoder.wire.pipeline import PipelineOutputConfig
from reelastic.frontends.elastictranscoder.wire.protection import COUNTER_MODES, Encryption
from reelastic.packaging.names import HLS_TYPE
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.locations import Grant
from reelastic.spec.tasks import Artifact
from reelastic.storage.bucket import Upload

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher


class Owner(NamedTuple):
    """The part of a job that a file belongs to, and that fails with it."""

    kind: Literal["output", "playlist"]
    number: int  # its index in the job


@dataclass(frozen=True)
class Parcel:
    name: Name
    upload: Upload
    is_playlist: bool  # it names other files, so it appears after them
    cipher: "FileCipher | None"  # where it is ours to encrypt

    def is_same_file(self, other: "Parcel") -> bool:
        respelt = replace(self.upload, key=other.upload.key)
        return (respelt, self.cipher) == (other.upload, other.cipher)

    def sealed(self, target: Path) -> "Parcel":
        """With its file encrypted into `target`, if it has a cipher."""
        if not self.cipher:
            return self
        self.cipher.encrypt(self.upload.path, target)
        return replace(self, upload=replace(self.upload, path=target))


Parcels = Mapping[Owner, Sequence[Parcel]]


def wrap(
    run: Run,
    config: PipelineOutputConfig,
    artifact: Artifact,
    folder: Path,
    encryption: Encryption | None = None,
) -> Parcel:
    is_playlist = artifact.role == "playlist" or artifact.content_type == HLS_TYPE
    if is_playlist or artifact.role == "key":  # players must be able to read them
        encryption = None
    mode = encryption.mode if encryption else None
    upload = Upload(
        artifact.key,
        folder / artifact.path,
        artifact.content_type,
        {"Standard": "STANDARD", "ReducedRedundancy": "REDUCED_REDUNDANCY"}.get(
            config.storage_class or ""
        ),
        [
            Grant(
                {"Canonical": "id", "Email": "emailAddress", "Group": "group"}[p.grantee_type],
                p.grantee,
                a.replace("Acp", "ACP"),
            )
            for p in config.permissions or ()
            for a in p.access or ()
        ],  # type: ignore
        mode,
        run.order.pipeline.aws_kms_key_arn or None if mode == "s3-aws-kms" else None,
        secret=artifact.role == "key",
    )
    name = (config.bucket, run.bucket(config.bucket).canonical(artifact.key))
    return Parcel(name, upload, is_playlist, run.cipher(encryption))


def conflicts(parcels: Parcels) -> dict[Owner, Failure]:
    """The owners whose files cannot all be written, for reasons that lie within the job."""
    clashes = _clashes(parcels)
    rest = {owner: files for owner, files in parcels.items() if owner not in clashes}
    return clashes | _reused_key_streams(rest)


def _clashes(parcels: Parcels) -> dict[Owner, Failure]:
    """The first to want a name has it. Those who want it for the very same file share it."""
    claimed: dict[Name, tuple[Owner, Parcel]] = {}
    failures = {}
    for owner, files in parcels.items():
        own: dict[Name, tuple[Owner, Parcel]] = {}
        for parcel in files:
            first, other = claimed.get(parcel.name) or own.setdefault(parcel.name, (owner, parcel))
            if not parcel.is_same_file(other):
                cause = (
                    f"Another file of this job, from {first.kind} {first.number + 1}, has the "
                    "same name; give each its own key or pattern."
                )
                error = JobError(Fault.EXISTS, cause, bucket=parcel.name[0], key=parcel.upload.key)
                failures[owner] = error.failure
                break
        else:
            claimed |= own
    return failures


def _reused_key_streams(parcels: Parcels) -> dict[Owner, Failure]:
    """In CTR and GCM, two files under one key and IV give each other's plain text away."""
    users: dict[tuple[bytes, bytes], list[tuple[Owner, Parcel]]] = defaultdict(list)
    for owner, files in parcels.items():
        for parcel in files:
            if (cipher := parcel.cipher) and cipher.mode in COUNTER_MODES:
                users[cipher.key, cipher.iv].append((owner, parcel))
    failures: dict[Owner, Failure] = {}
    for uses in users.values():
        first, *others = {parcel.name: parcel.upload.key for _, parcel in uses}.values()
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
