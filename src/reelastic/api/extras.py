"""The routes that the original did not have: health, metrics and the signing certificate."""

import threading
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from reelastic.api.authentication import Authenticator
from reelastic.api.boundary import Reply
from reelastic.api.call import Call
from reelastic.api.lanes import Lane
from reelastic.api.tally import Tally
from reelastic.api.throttle import Throttle
from reelastic.notify.signing import certificate_of
from reelastic.service.context import Context
from reelastic.service.metrics import read_metrics
from reelastic.service.rights import READ_METRICS
from reelastic.store.database import StoreError
from reelastic.store.engines import PATIENCE_SECONDS


class Extras:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        authenticator: Authenticator,
        throttle: Throttle,
        tally: Tally,
    ) -> None:
        self._context, self._draining = context, draining
        self._authenticator, self._throttle, self._tally = authenticator, throttle, tally
        self._checks = Lane("health", threads=2, deadline=PATIENCE_SECONDS)
        self._certificates = Lane("certificate", threads=1)
        self._scrapes = Lane("metrics", threads=1)

    async def health(self, _: Call) -> Reply:
        if self._draining.is_set():
            return Reply(503, b'{"status":"draining"}')
        try:
            await self._checks.run(self._context.database.ping)
        except StoreError:
            return Reply(503, b'{"status":"database unavailable"}')
        return Reply(200, b'{"status":"ok"}')

    async def metrics(self, call: Call) -> Reply:
        key = await self._authenticator.signed_or_basic(call)
        self._throttle.admit(key.id, READ_METRICS)
        await self._tally.store()
        text = await self._scrapes.run(partial(read_metrics, self._context, key))
        return Reply(200, text, CONTENT_TYPE_PLAIN_0_0_4)

    async def certificate(self, _: Call) -> Reply:
        pem = await self._certificates.run(lambda: certificate_of(self._context.signing_identity))
        return Reply(200, pem.encode(), "text/plain")
