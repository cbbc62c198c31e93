"""Finds out which access key a request comes from."""

import base64
import hmac
import time

from reelastic.db.keys import AccessKey
from reelastic.http.call import Call
from reelastic.http.executors import Batcher
from reelastic.http.signature import check_time, read_signature, verify
from reelastic.refusals import ApiError, Refusal
from reelastic.service import keys
from reelastic.service.context import Context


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
