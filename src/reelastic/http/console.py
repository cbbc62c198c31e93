"""The way to the console, which is loaded at its first visit so that the service starts sooner."""

import asyncio
import threading

from starlette.types import ASGIApp, Receive, Scope, Send

from reelastic.http.boundary import refusal_for
from reelastic.service.context import Context


class LazyConsole:
    def __init__(self, context: Context, draining: threading.Event) -> None:
        self._context, self._draining = context, draining
        self._loading = asyncio.Lock()
        self._console: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            self._console = self._console or await asyncio.to_thread(self._load)
        await self._console(scope, receive, send)

    def _load(self) -> ASGIApp:
        from reelastic.console.app import Console

        return Console(self._context, self._draining, refusal_for)
