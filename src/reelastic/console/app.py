"""The console's routes, and the headers that every reply carries."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.responses import Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from reelastic.console import (
    activity,
    files,
    jobs,
    links,
    new_job,
    presets,
    queues,
    signing_in,
    uploads,
)
from reelastic.console.apis import APIS
from reelastic.console.middleware import SessionMiddleware
from reelastic.console.rendering import ROOT
from reelastic.console.visit import Visit
from reelastic.refusals import ApiError
from reelastic.service.context import Context

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Console:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        refusal_for: Callable[[Exception], ApiError],
    ) -> None:
        middleware = SessionMiddleware(context, draining, refusal_for)
        sign_in = signing_in.SignIn()
        pages: list[tuple[str, str, Callable[[Visit], Response]]] = [
            ("GET", "", signing_in.home),
            ("GET", "/", signing_in.home),
            ("POST", "/sign-out", signing_in.sign_out),
            ("GET", "/jobs", jobs.index),
            ("GET", "/jobs/new", new_job.form),
            ("POST", "/jobs/new", new_job.create),
            ("PUT", "/uploads", uploads.Uploads().receive),
            ("GET", "/jobs/{id}", jobs.show),
            ("POST", "/jobs/{id}/stop", jobs.stop),
            ("GET", "/jobs/{id}/again", new_job.form),
            ("POST", "/jobs/{id}/again", new_job.create),
            ("GET", "/jobs/{id}/files/{key:path}", files.content),
            ("GET", "/links/new", links.upload_form),
            ("POST", "/links/new", links.create_upload),
            ("GET", "/workers", activity.workers),
            ("GET", "/notifications", activity.notifications),
            ("POST", "/notifications", activity.resend),
        ]
        for api in APIS.values():
            pages += [
                (verb, f"/{api.section}{path}", partial(page, api))
                for verb, path, page in queues.PAGES
            ]
        for section in ("presets", "templates"):
            pages += [
                ("GET", f"/{section}", partial(presets.index, section)),
                ("GET", f"/{section}/{{id:path}}", partial(presets.show, section)),
            ]
        routes = [
            Mount(f"{ROOT}/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route(f"{ROOT}/sign-in", middleware.public(sign_in.form), methods=["GET"]),
            Route(f"{ROOT}/sign-in", middleware.public(sign_in.submit), methods=["POST"]),
            *(
                Route(ROOT + path, middleware.private(page), methods=[verb])
                for verb, path, page in pages
            ),
            Route(
                f"{ROOT}{{rest:path}}", middleware.private(signing_in.not_found), methods=["GET"]
            ),
        ]
        self._app = ExceptionMiddleware(Router(routes, redirect_slashes=False))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_guarded)
