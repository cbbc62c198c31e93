"""The routes that belong to no API: health, metrics and the signing certificate."""

import threading
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from reelastic.db.database import DatabaseError
from reelastic.db.engines import TIMEOUT_SECONDS
from reelastic.http.authentication import Authenticator
from reelastic.http.boundary import Call, Reply, RequestCounts
from reelastic.http.executors import Executor
from reelastic.http.gateway import Throttle
from reelastic.notify.signing import certificate_of
from reelastic.service.activity import can_write
from reelastic.service.context import Context
from reelastic.service.metrics import read_metrics


class Extras:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        authenticator: Authenticator,
        throttle: Throttle,
        counts: RequestCounts,
    ) -> None:
        self._context, self._draining = context, draining
        self._authenticator, self._throttle, self._counts = authenticator, throttle, counts
        self._checks = Executor("health", threads=2, deadline=TIMEOUT_SECONDS)
        self._certificates = Executor("certificate", threads=1)
        self._scrapes = Executor("metrics", threads=1)

    async def health(self, _: Call) -> Reply:
        if self._draining.is_set():
            return Reply(503, b'{"status":"draining"}')
        try:
            if not await self._checks.run(partial(can_write, self._context)):
                return Reply(503, b'{"status":"disk full"}')
        except DatabaseError:
            return Reply(503, b'{"status":"database unavailable"}')
        return Reply(200, b'{"status":"ok"}')

    async def metrics(self, call: Call) -> Reply:
        key = await self._authenticator.signed_or_basic(call)
        self._throttle.admit(key.id)
        await self._counts.store()
        text = await self._scrapes.run(partial(read_metrics, self._context, key))
        return Reply(200, text, CONTENT_TYPE_PLAIN_0_0_4)

    async def certificate(self, _: Call) -> Reply:
        pem = await self._certificates.run(lambda: certificate_of(self._context.signing_identity))
        return Reply(200, pem.encode(), "text/plain")
