"""The HTTP application."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.routing import Route

from reelastic.api.authentication import Authenticator
from reelastic.api.boundary import Boundary
from reelastic.api.extras import Extras
from reelastic.api.gateway import Gateway
from reelastic.api.tally import Tally
from reelastic.api.throttle import Throttle
from reelastic.notify.signing import CERTIFICATE_PATH
from reelastic.service.context import Context


def create_app(context: Context, draining: threading.Event) -> Starlette:
    """Once `draining` is set, new requests are turned away and those under way finish."""
    tally = Tally(context.database)
    authenticator, throttle = Authenticator(context), Throttle(context.settings)
    extras = Extras(context, draining, authenticator, throttle, tally)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        # A full collection holds up every request, and most of what it walks is imported code.
        gc.freeze()
        storing = asyncio.create_task(tally.keep_storing())
        yield
        storing.cancel()
        await tally.store()

    routes = [
        Route("/healthz", Boundary(extras.health, tally), methods=["GET"]),
        Route("/metrics", Boundary(extras.metrics, tally), methods=["GET"]),
        Route(CERTIFICATE_PATH, Boundary(extras.certificate, tally), methods=["GET"]),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    # The operations take all other paths, so that an unknown one gets the API's kind of error.
    app.router.default = Boundary(Gateway(context, draining, authenticator, throttle), tally)
    app.router.redirect_slashes = False
    return app
