"""Decides whether a link holds now, and words the refusal if it does not."""

import asyncio
import logging
import time
from typing import NamedTuple

import msgspec

from reelastic.db.database import DatabaseError
from reelastic.db.keys import AccessKey
from reelastic.frontends.link_rights import require_link
from reelastic.http.authentication import Authenticator
from reelastic.http.executors import Executor
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.links import Link, check_signature, read_token
from reelastic.service.uploads import NoRoom
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.folder import UNUSABLE_KEY

log = logging.getLogger(__name__)

# On every reply. The link is the only credential, so any origin may use it. The console has this
# origin too, so nothing may run in it, whatever a browser takes a file for.
HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Content-Security-Policy": "default-src 'none'; media-src 'self'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
JSON_HEADERS = {"Content-Type": "application/json", "Cache-Control": "no-store"}

_MOST_KEPT = 10_000
_NO_FILE = "There is no such file."
_STORAGE_REFUSALS = {
    Fault.NO_BUCKET: (404, "There is no such bucket."),
    Fault.NOT_FOUND: (404, _NO_FILE),
    Fault.EXISTS: (409, "Another file has this name, and the link may not replace it."),
    Fault.READ_DENIED: (403, "The storage denies reading the file."),
    Fault.WRITE_DENIED: (403, "The storage denies writing the file."),
    Fault.ROLE_REFUSED: (403, "The link's role cannot be assumed."),
}


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message

    @property
    def body(self) -> bytes:
        return msgspec.json.encode({"message": self.message})


def refusal_of(error: BaseException) -> Refused:
    """Logs a fault of the server's, and never the link."""
    if isinstance(error, Refused):
        return error
    if isinstance(error, JobError) and error.failure.kind in _STORAGE_REFUSALS:
        status, message = _STORAGE_REFUSALS[error.failure.kind]
        return Refused(status, f"{message} {error.failure.cause}" if status == 403 else message)
    if isinstance(error, JobError) and error.failure.cause in UNUSABLE_KEY:
        return Refused(400, error.failure.cause)
    if isinstance(error, NoRoom):
        return Refused(507, error.message)
    if isinstance(error, JobError | ApiError):
        cause = error.failure.cause if isinstance(error, JobError) else error.cause
        log.warning("The storage failed a link: %s", cause)
        return Refused(503, f"The storage failed. {cause}")
    if isinstance(error, asyncio.CancelledError):  # the server is stopping
        return Refused(503, Refusal.UNAVAILABLE.message)
    if isinstance(error, DatabaseError):
        log.warning("The database failed: %s", error)
        return Refused(503, Refusal.UNAVAILABLE.message)
    log.error("A link failed", exc_info=error)
    return Refused(500, Refusal.UNEXPECTED.message)


class _Checked(NamedTuple):
    link: Link
    key: AccessKey


class LinkAccess:
    def __init__(self, context: Context, authenticator: Authenticator) -> None:
        self._context, self._authenticator = context, authenticator
        self._executor = Executor("link-rights", threads=2)
        self._checked: dict[str, _Checked] = {}

    async def admit(self, token: str, allow: str, *, begun: bool = False) -> Link:
        """A transfer that has `begun` outlasts the link's expiry, but not its key."""
        known = self._checked.get(token)
        try:
            link = known.link if known else read_token(token)
            key = await self._authenticator.find(link.access_key)
            # The key is another object each time that it has been looked up again.
            if not known or known.key is not key:
                await self._check(token, link, key)
        except ApiError as error:
            if error.refusal in (Refusal.UNKNOWN_KEY, Refusal.WRONG_SIGNATURE):
                raise Refused(403, "The link was altered, or its access key is revoked.") from None
            raise Refused(403, error.message) from None
        if link.expires <= time.time() and not begun:
            raise Refused(403, "The link has expired.")
        if link.allow != allow:
            raise Refused(403, f"This is no link to {allow} with.")
        return link

    async def _check(self, token: str, link: Link, key: AccessKey) -> None:
        check_signature(token, key.secret)
        if key.pipelines is None:
            require_link(self._context, key, link)
        else:
            await self._executor.run(lambda: require_link(self._context, key, link))
        if len(self._checked) >= _MOST_KEPT:
            self._checked.clear()
        self._checked[token] = _Checked(link, key)


def key_in(link: Link, file: str) -> str:
    if (key := link.key_of(file)) is None:
        raise Refused(403, "The link does not reach this path.")
    return key
