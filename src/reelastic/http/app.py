"""The HTTP application."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from reelastic.frontends.elastictranscoder.wire.operations import API_VERSION
from reelastic.http.authentication import Authenticator
from reelastic.http.boundary import Boundary
from reelastic.http.console import LazyConsole
from reelastic.http.extras import Extras
from reelastic.http.gateway import Gateway
from reelastic.http.request_counts import RequestCounts
from reelastic.http.throttle import Throttle
from reelastic.notify.signing import CERTIFICATE_PATH
from reelastic.service.context import Context


def create_app(context: Context, draining: threading.Event) -> ASGIApp:
    """Once `draining` is set, new requests are turned away and those under way finish."""
    counts = RequestCounts(context.database)
    authenticator, throttle = Authenticator(context), Throttle(context.settings)
    extras = Extras(context, draining, authenticator, throttle, counts)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        # A full collection holds up every request, and most of what it walks is imported code.
        gc.freeze()
        storing = asyncio.create_task(counts.keep_storing())
        yield
        storing.cancel()
        await counts.store()

    routes = [
        Route("/healthz", Boundary(extras.health, counts), methods=["GET"]),
        Route("/metrics", Boundary(extras.metrics, counts), methods=["GET"]),
        Route(CERTIFICATE_PATH, Boundary(extras.certificate, counts), methods=["GET"]),
        Route("/console{rest:path}", LazyConsole(context, draining)),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    # The operations take all other paths, so that an unknown one gets the API's kind of error.
    operations = Boundary(Gateway(context, draining, authenticator, throttle), counts)
    app.router.default = operations
    app.router.redirect_slashes = False
    prefix = f"/{API_VERSION}/"

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette's layers would be a tenth of a ReadJob's work.
        chosen = operations if scope.get("path", "").startswith(prefix) else app
        await chosen(scope, receive, send)

    return application
