"""The HTTP application."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from reelastic.frontends.registry import APIS
from reelastic.http.authentication import Authenticator
from reelastic.http.boundary import Boundary, RequestCounts, refusal_for
from reelastic.http.extras import Extras
from reelastic.http.gateway import Gateway, Throttle
from reelastic.notify.signing import CERTIFICATE_PATH
from reelastic.service.api import Api
from reelastic.service.context import Context
from reelastic.service.links import ROOT as LINKS_ROOT

_PREFIX_LENGTH = len("/2012-09-25/")


def create_app(context: Context, draining: threading.Event) -> ASGIApp:
    """Once `draining` is set, new requests are turned away and those under way finish."""
    counts = RequestCounts(context.database)
    authenticator, throttle = Authenticator(context), Throttle(context.settings)
    extras = Extras(context, draining, authenticator, throttle, counts)
    gateway = Gateway(context, draining, authenticator, throttle, list(APIS))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        # A full collection holds up every request, and most of what it walks is imported code.
        gc.freeze()
        storing = asyncio.create_task(counts.keep_storing())
        yield
        storing.cancel()
        await counts.store()

    def operations(api: Api) -> ASGIApp:
        return Boundary(gateway.handler(api), counts, api.error_reply)

    def lazily(load: Callable[[], Api]) -> ASGIApp:
        return _Lazy(lambda: operations(load()))

    def console() -> ASGIApp:
        from reelastic.console.app import Console

        return Console(context, draining, refusal_for)

    def links() -> ASGIApp:
        from reelastic.http.links import Links

        return Links(context, draining, authenticator)

    first_version, *other_versions = APIS
    first = APIS[first_version]()
    by_prefix = {f"/{first_version}/": operations(first)}
    by_prefix |= {f"/{version}/": lazily(APIS[version]) for version in other_versions}
    own = {
        "/healthz": extras.health,
        "/metrics": extras.metrics,
        CERTIFICATE_PATH: extras.certificate,
    }
    routes = [
        Route(path, Boundary(handler, counts, first.error_reply), methods=["GET"])
        for path, handler in own.items()
    ]
    routes.append(Route("/console{rest:path}", _Lazy(console)))
    app = Starlette(routes=routes, lifespan=lifespan)
    # An unknown path gets an error that SDKs can read.
    app.router.default = by_prefix[f"/{first_version}/"]
    app.router.redirect_slashes = False

    linked = _Lazy(links)

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette's layers would be a tenth of the work of reading a job.
        # Links need uvicorn's own `send`, which those layers wrap.
        path = scope.get("path", "")
        others = linked if path.startswith(LINKS_ROOT) else app
        await by_prefix.get(path[:_PREFIX_LENGTH], others)(scope, receive, send)

    return application


class _Lazy:
    """Loaded at its first request, so that the service starts sooner and stays smaller."""

    def __init__(self, load: Callable[[], ASGIApp]) -> None:
        self._load = load
        self._loading = asyncio.Lock()
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app is None:
            async with self._loading:
                self._app = self._app or await asyncio.to_thread(self._load)
                gc.freeze()
        await self._app(scope, receive, send)
