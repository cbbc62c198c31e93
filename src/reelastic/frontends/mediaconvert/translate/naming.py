"""Where a group's files go, and the `$...$` variables in their names."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import chain
from posixpath import splitext
from typing import NamedTuple

from reelastic.frontends.mediaconvert.merging import files_of
from reelastic.frontends.mediaconvert.translate.inputs import s3_address
from reelastic.frontends.mediaconvert.translate.reader import HONOURED, Job, Node, Rules, each
from reelastic.outbound import url_location
from reelastic.spec.locations import Destination, Encryption, EncryptionMode
from reelastic.spec.names import literal

RULES: Rules = {
    "DestinationSettings": {"s3Settings": HONOURED},
    "S3DestinationSettings": each(HONOURED, "accessControl encryption storageClass"),
    "S3DestinationAccessControl": {"cannedAcl": HONOURED},
    "S3EncryptionSettings": each(HONOURED, "encryptionType kmsEncryptionContext kmsKeyArn"),
}

_VARIABLE = re.compile(r"\$(?:([A-Za-z]+)(?:%([0-9]{1,3})d?)?)?\$")
_ENCRYPTIONS: dict[str, EncryptionMode] = {
    "SERVER_SIDE_ENCRYPTION_S3": "s3",
    "SERVER_SIDE_ENCRYPTION_KMS": "s3-aws-kms",
}


class Field(NamedTuple):
    """A variable whose value is not known yet; see `spec/names.py`."""

    name: str


Variables = Mapping[str, str | int | Field]

_OF_OUTPUT: Variables = {
    "w": Field("width"),
    "h": Field("height"),
    "f": Field("frame_rate"),
    "rv": Field("video_kbps"),
    "ra": Field("audio_kbps"),
    "rc": Field("total_kbps"),
}
OF_DASH: Variables = {
    "Number": Field("number"),
    "Time": Field("time"),
    "Bandwidth": Field("bandwidth"),
}


class Naming:
    """Of one output group. Its results are templates."""

    def __init__(self, settings: Node, job: Job, ladder: bool = False) -> None:
        """With a `ladder`, the names of the output with video end in the number of the rung."""
        self._settings, self._job, self._ladder = settings, job, ladder
        self.bucket, key = s3_address(settings, "destination")
        self.base = self.expanded(key)
        if key[-1:] in ("", "/"):
            self.base += literal(_input_stem(job))

    @cached_property
    def destination(self) -> Destination:
        return _destination(self.bucket, self._settings.child("destinationSettings"))

    def expanded(self, text: str, more: Variables | None = None) -> str:
        """What is no variable here stays as it is written."""
        if "$" not in text:
            return literal(text)
        times = _times(self._job.submitted_at // 1000)
        variables, parts, position = {"fn": _input_stem(self._job), **times, **(more or {})}, [], 0
        while found := _VARIABLE.search(text, position):
            name, width = found.groups()
            parts.append(literal(text[position : found.start()]))
            position, form = found.end(), f"0{int(width)}" if width else ""
            match variables.get(name) if name else "$":
                case Field(field):
                    parts.append(f"{{{field}:{form}}}")
                case int(number):
                    parts.append(format(number, form))
                case str(value):
                    parts.append(literal(value))
                case None:  # its second dollar may open a variable
                    parts.append("$")
                    position = found.start() + 1
        return "".join([*parts, literal(text[position:])])

    def modifier(self, text: str, extension: str, more: Variables | None = None) -> str:
        """A name or segment modifier."""
        return self.expanded(text, {**_OF_OUTPUT, "ex": extension, **(more or {})})

    def stem(self, output: Node, extension: str, more: Variables | None = None) -> str:
        """What all of an output's files start with."""
        modifier = self.modifier(output.get("nameModifier", ""), extension, more)
        if self._ladder and output.child("videoDescription"):
            modifier += "_{rung}"
        elif self._ladder and not modifier:  # AWS's console gives a ladder's outputs none
            kind = "audio" if output.value.get("audioDescriptions") else "captions"
            modifier = f"_{kind}{int(output.pointer.rpartition('/')[2]) + 1}"
        return self.base + modifier


@lru_cache(maxsize=1)
def _times(seconds: int) -> Variables:
    start = datetime.fromtimestamp(seconds, UTC)
    return {"dt": f"{start:%Y%m%dT%H%M%S}", "d": f"{start:%Y%m%d}", "t": f"{start:%H%M%S}"}


def _input_stem(job: Job) -> str:
    """Black video has no name, so the first file that there is gives it."""
    inputs = sorted(job.root.value["inputs"], key=lambda each: "fileInput" not in each)
    if not (address := job.named_after or next(chain.from_iterable(map(files_of, inputs)), None)):
        return "video"
    path = address if address.startswith("s3://") else url_location(address).key
    return splitext(path.rpartition("/")[2])[0]


def _destination(bucket: str, settings: Node) -> Destination:
    s3 = settings.child("s3Settings")
    acl = s3.child("accessControl").get("cannedAcl")
    return Destination(
        bucket,
        storage_class=s3.get("storageClass"),
        canned_acl=acl and acl.lower().replace("_", "-"),
        encryption=_encryption(s3.child("encryption")),
    )


def _encryption(node: Node) -> Encryption | None:
    if not node:
        return None
    if (mode := node.choose("encryptionType", _ENCRYPTIONS)) == "s3":
        return Encryption(mode, all_files=True)
    key, context = node.get("kmsKeyArn"), node.get("kmsEncryptionContext")
    return Encryption(mode, kms_key=key, kms_context=context, all_files=True)
