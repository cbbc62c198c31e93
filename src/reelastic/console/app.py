"""The console's routes, and the headers that every reply carries."""

import threading
from collections.abc import Callable
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from reelastic.console import activity, files, jobs, new_job, pipelines, presets, signing_in
from reelastic.console.middleware import SessionMiddleware
from reelastic.console.rendering import ROOT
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
        sign_in, uploads = signing_in.SignIn(), new_job.Uploads()
        pages = [
            ("GET", "", signing_in.home),
            ("GET", "/", signing_in.home),
            ("POST", "/sign-out", signing_in.sign_out),
            ("GET", "/pipelines", pipelines.index),
            ("GET", "/pipelines/new", pipelines.form),
            ("POST", "/pipelines/new", pipelines.create),
            ("POST", "/pipelines/{id}/status", pipelines.set_status),
            ("GET", "/presets", presets.index),
            ("GET", "/presets/{id}", presets.show),
            ("GET", "/jobs", jobs.index),
            ("GET", "/jobs/new", new_job.form),
            ("POST", "/jobs/new", new_job.create),
            ("PUT", "/uploads", uploads.receive),
            ("GET", "/jobs/{id}", jobs.show),
            ("POST", "/jobs/{id}/stop", jobs.stop),
            ("GET", "/jobs/{id}/again", jobs.repeat_form),
            ("POST", "/jobs/{id}/again", jobs.repeat),
            ("GET", "/jobs/{id}/files/{key:path}", files.content),
            ("GET", "/jobs/{id}/stills/{key:path}", files.still),
            ("GET", "/workers", activity.workers),
            ("GET", "/notifications", activity.notifications),
            ("POST", "/notifications", activity.resend),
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
