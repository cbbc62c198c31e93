"""Finds out which access key a request comes from, by its Signature Version 4."""

import base64
import hmac
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

from reelastic.db.keys import AccessKey
from reelastic.http.boundary import Call
from reelastic.http.executors import Batcher
from reelastic.refusals import ApiError, Refusal
from reelastic.service import keys
from reelastic.service.context import Context

ALGORITHM = "AWS4-HMAC-SHA256"

_SKEW_SECONDS = 15 * 60
_LONGEST_EXPIRY = 7 * 24 * 3600
_TIMESTAMP = "%Y%m%dT%H%M%SZ"
_PARTS = ("Credential", "SignedHeaders", "Signature")
_PART = re.compile(r"\b(Credential|SignedHeaders|Signature)=([^,\s]+)")
_CREDENTIAL = re.compile(r"(.+)/(\d{8}/[^/]*/[^/]*/aws4_request)")
_PORT = re.compile(r":\d+$")


class Signature(NamedTuple):
    key_id: str
    # Any region and service will do: boto 2 cuts them from the host name.
    scope: str
    headers: list[str]
    value: str
    timestamp: str
    time: float
    lifetime: int


def read_signature(call: Call) -> Signature:
    if authorization := call.headers.get("authorization"):
        algorithm, parts = authorization.partition(" ")[0], dict(_PART.findall(authorization))
        date = call.headers.get("x-amz-date") or call.headers.get("date")
        lifetime = _SKEW_SECONDS
    else:
        parts = {name.removeprefix("X-Amz-"): value for name, value in call.query}
        if "Credential" not in parts and "Signature" not in parts:
            raise ApiError(Refusal.UNKNOWN_KEY)
        algorithm, date = parts.get("Algorithm", ""), parts.get("Date")
        lifetime = _lifetime(parts.get("Expires"))

    if algorithm != ALGORITHM:
        raise _incomplete(f"The algorithm must be {ALGORITHM}.")
    if missing := [name for name in _PARTS if not parts.get(name)]:
        raise _incomplete(f"It lacks {', '.join(missing)}.")
    credential = _CREDENTIAL.fullmatch(parts["Credential"])
    if credential is None:
        raise _incomplete("Credential must be KEY/DATE/REGION/SERVICE/aws4_request.")
    headers = parts["SignedHeaders"].lower().split(";")
    if "host" not in headers:
        raise _incomplete("SignedHeaders must include host.")
    if not date:
        raise _incomplete("It lacks X-Amz-Date or Date.")
    key_id, scope = credential.groups()
    return Signature(key_id, scope, headers, parts["Signature"], *_moment(date), lifetime)


def check_time(signature: Signature, now: float) -> None:
    if not -_SKEW_SECONDS <= now - signature.time <= signature.lifetime:
        server_time = datetime.fromtimestamp(now, UTC).strftime(_TIMESTAMP)
        raise ApiError(Refusal.EXPIRED, signed=signature.timestamp, now=server_time)


def verify(signature: Signature, secret: str, call: Call, body: bytes) -> None:
    # A key that was derived for one day must not sign for another.
    if signature.scope[:8] == signature.timestamp[:8]:
        key = _signing_key(secret, signature.scope)
        for request in _canonical_requests(signature.headers, call, body):
            digest = sha256(request.encode("latin-1", "replace")).hexdigest()
            text = f"{ALGORITHM}\n{signature.timestamp}\n{signature.scope}\n{digest}"
            expected = hmac.new(key, text.encode(), sha256).hexdigest()
            if hmac.compare_digest(expected.encode(), signature.value.encode()):
                return
    raise ApiError(Refusal.WRONG_SIGNATURE)


def _canonical_requests(names: list[str], call: Call, body: bytes) -> Iterator[str]:
    pairs = [(quote(name, safe=""), quote(value, safe="")) for name, value in call.query]
    query = "&".join(
        f"{name}={value}" for name, value in sorted(pairs) if name != "X-Amz-Signature"
    )
    start = f"{call.method}\n{quote(call.path)}\n{query}\n"
    end = f"\n{';'.join(names)}\n{sha256(body).hexdigest()}"
    values = {name: " ".join(call.headers.get(name, "").split()) for name in names}
    for host in _hosts(values["host"]):
        values["host"] = host
        yield start + "".join([f"{name}:{values[name]}\n" for name in names]) + end


def _hosts(sent: str) -> Iterator[str]:
    """The Ruby v1 SDK signs the host without its port, and others add one that they do not send."""
    yield sent
    yield _PORT.sub("", sent) if _PORT.search(sent) else f"{sent}:443"


@lru_cache(maxsize=1024)
def _signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key


@lru_cache(maxsize=64)
def _moment(date: str) -> tuple[str, float]:
    try:
        moment = datetime.fromisoformat(date) if date[0].isdigit() else parsedate_to_datetime(date)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise _incomplete("The date must look like 20120925T120000Z.") from None
    return moment.strftime(_TIMESTAMP), moment.timestamp()


def _lifetime(expires: str | None) -> int:
    if expires is None:
        return _SKEW_SECONDS
    if not re.fullmatch(r"[0-9]{1,6}", expires) or int(expires) > _LONGEST_EXPIRY:
        raise _incomplete(f"X-Amz-Expires must be at most {_LONGEST_EXPIRY} seconds.")
    return int(expires)


def _incomplete(cause: str) -> ApiError:
    return ApiError(Refusal.INCOMPLETE_SIGNATURE, cause)


class Authenticator:
    def __init__(self, context: Context) -> None:
        self._maximum = context.settings.max_request_bytes
        self._configured = keys.configured_key(context.settings)
        self._lookups: Batcher[str, AccessKey | None] = Batcher(
            "keys", lambda ids: keys.find_keys(context, ids)
        )
        self._known: dict[str, tuple[AccessKey, float]] = {}

    async def signed(self, call: Call) -> tuple[AccessKey, bytes]:
        """The key that signed the request, and the body that it signed."""
        signature = read_signature(call)
        key = await self._find(call, signature.key_id)
        check_time(signature, time.time())
        body = await call.body(self._maximum)
        verify(signature, key.secret, call, body)
        return key, body

    async def signed_or_basic(self, call: Call) -> AccessKey:
        """HTTP Basic takes the key's ID and secret, for tools that cannot sign."""
        scheme, _, encoded = call.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return (await self.signed(call))[0]
        try:
            key_id, _, secret = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            raise ApiError(Refusal.UNKNOWN_KEY) from None
        key = await self._find(call, key_id)
        if not hmac.compare_digest(secret.encode(), key.secret.encode()):
            raise ApiError(Refusal.WRONG_SIGNATURE)
        return key

    async def _find(self, call: Call, key_id: str) -> AccessKey:
        key = await self.find(key_id)
        call.about["access_key"] = key.id
        return key

    async def find(self, key_id: str) -> AccessKey:
        now = time.monotonic()
        if self._configured and key_id == self._configured.id:
            key = self._configured
        elif (known := self._known.get(key_id)) and now < known[1]:
            key = known[0]
        elif found := await self._lookups.submit(key_id):
            key = found
            self._known[key_id] = key, now + keys.TRUSTED_SECONDS
        else:
            raise ApiError(Refusal.UNKNOWN_KEY)
        return key
