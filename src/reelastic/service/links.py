"""Signed links: each lets its holder read a folder or a file, or upload one file, for a while.

A link is made from an access key alone, so nothing is stored for it. docs/links.md has the formula.
"""

import hmac
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Annotated, Literal
from urllib.parse import quote

import msgspec

from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.spec.scope import climbs
from reelastic.spec.values import Value

ROOT = "/links/"
ACTIONS = {"read": "links:Read", "upload": "links:Upload"}  # as an access key lists them
DEFAULT_SECONDS = 3600

_CONTEXT = "reelastic-link."  # so that nothing else that a secret signs can pass for a link
_TOKEN = re.compile(r"([\w-]{1,4000})\.[\w-]{43}", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_LONGEST_KEY = 1024  # bytes, as in S3
_MANIFESTS = (".m3u8", ".mpd", ".ism", ".ismc")


class Link(
    Value, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel"
):
    """What is signed."""

    allow: Literal["read", "upload"]
    access_key: str
    bucket: str
    path: str  # one key; for reading also a folder, which is empty or ends in a slash
    expires: int  # epoch seconds
    role: str | None = None  # that reaches S3
    hls_keys: bool = False  # whether stored HLS keys may be read
    max_bytes: Annotated[int, msgspec.Meta(gt=0)] | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if "/" in self.bucket or not _is_plain(self.bucket):
            raise ValueError("A link needs a bucket's name")
        if self.path and not _is_plain(self.path.removesuffix("/")):
            raise ValueError("A link's path cannot hold `//`, `.`, `..` or a control character")
        if self.allow == "upload" and self.is_folder:
            raise ValueError("An upload link names one file, not a folder")
        if self.allow == "upload" and (self.max_bytes or 0) <= 0:
            raise ValueError("An upload link needs a size limit above 0")

    @property
    def is_folder(self) -> bool:
        return self.path[-1:] in ("", "/")

    def key_of(self, file: str) -> str | None:
        """The key for what follows the token in a URL. None if the link does not reach it."""
        if not self.is_folder:
            return self.path if file == self.path.rpartition("/")[2] else None
        # Programs give hidden names to files that they have not finished; so do we.
        hidden = file.startswith(".") or "/." in file
        return self.path + file if _is_plain(self.path + file) and not hidden else None


def _is_plain(key: str) -> bool:
    """Whether it means the same to a browser, a proxy, a file system and S3."""
    bounded = f"/{key}/"
    return not (
        "//" in bounded
        or "/./" in bounded
        or (".." in key and climbs(key))
        or _CONTROL.search(key)
        or len(key.encode()) > _LONGEST_KEY
    )


def expiry(seconds: float) -> int:
    if seconds < 1:
        raise ValueError("A link must last at least a second")
    return int(time.time() + seconds)


def link_url(endpoint: str, link: Link, secret: str, file: str = "") -> str:
    """`file` is the one to open, within the folder of a link that has one."""
    if not link.is_folder:
        if file:
            raise ValueError("A link to a folder needs a path that ends in a slash")
        file = link.path.rpartition("/")[2]
        if link.allow == "read" and file.endswith(_MANIFESTS):
            raise ValueError(
                f"A player needs the segments too: name the folder, with its slash, then {file}"
            )
    elif file and link.key_of(file) is None:
        raise ValueError("The file must be within the link's folder, and not hidden")
    payload = _base64(msgspec.json.encode(link))
    return f"{endpoint.rstrip('/')}{ROOT}{payload}.{_signature(payload, secret)}/{quote(file)}"


def read_token(token: str) -> Link:
    """What a token claims. Nothing of it holds until `check_signature` has passed."""
    try:
        if match := _TOKEN.fullmatch(token):
            return msgspec.json.decode(urlsafe_b64decode(match[1] + "=="), type=Link)
    except msgspec.ValidationError as error:
        raise invalid(f"The link is not valid: {error}.") from None
    except (ValueError, msgspec.DecodeError):
        pass
    raise invalid("The link is incomplete or was altered.")


def check_signature(token: str, secret: str) -> None:
    payload, _, signature = token.partition(".")
    if not hmac.compare_digest(signature, _signature(payload, secret)):
        raise ApiError(Refusal.WRONG_SIGNATURE)


def _signature(payload: str, secret: str) -> str:
    return _base64(hmac.digest(secret.encode(), (_CONTEXT + payload).encode(), "sha256"))


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
