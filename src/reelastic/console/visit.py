"""One request to the console, as its pages see it."""

import asyncio
import hmac
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from anyio import from_thread
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from reelastic.console.rendering import render, url
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.operations import pipelines
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import IdRequest
from reelastic.service import rights
from reelastic.service.context import Context

COOKIE = "reelastic_session"

_SILENCE_SECONDS = 30


def redirect(path: str, **query: str | None) -> Response:
    return RedirectResponse(url(path, **query), 303)


class Guest:
    """Someone who may not have signed in. `token` is their cookie."""

    def __init__(self, request: Request, context: Context, token: str) -> None:
        self.request, self.context, self.token = request, context, token
        self.form = FormData()
        self.about = {"path": request.scope["path"]}  # for the log

    @property
    def csrf(self) -> str:
        return hmac.new(self.token.encode(), b"csrf", sha256).hexdigest()

    def query(self, name: str) -> str | None:
        return _storable(self.request.query_params.get(name, "")) or None

    def field(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def fields(self, name: str) -> list[str]:
        return [_storable(str(value)) for value in self.form.getlist(name)]

    def body(self) -> Iterator[bytes]:
        """As it arrives. A sender who falls silent counts as gone, so that the thread is freed."""
        stream = self.request.stream()

        async def more() -> bytes:
            try:
                return await asyncio.wait_for(anext(stream, b""), _SILENCE_SECONDS)
            except TimeoutError:
                raise ClientDisconnect from None

        while chunk := from_thread.run(more):
            yield chunk

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        html = render(template, visit=self, **values)
        return HTMLResponse(html, status, {"Cache-Control": "no-store"})


class Visit(Guest):
    def __init__(self, request: Request, context: Context, token: str, key: AccessKey) -> None:
        super().__init__(request, context, token)
        self.key = key
        self.about["access_key"] = key.id

    @property
    def id(self) -> str:
        """Of the job, pipeline or preset in the path."""
        return check_request(IdRequest, {"Id": self.request.path_params["id"]}).id

    @property
    def invocation_id(self) -> str:
        """The same when a form is sent twice, as a double click does."""
        return sha256(repr(self.form.multi_items()).encode()).hexdigest()

    def may(self, action: str, pipeline_id: str | None = None) -> bool:
        return rights.may(self.key, action, pipeline_id)

    def pipeline_names(self) -> dict[str, str]:
        """By ID. A key that may not list its pipelines still knows their IDs."""
        if not self.may("ListPipelines"):
            return {each: each for each in sorted(self.key.pipelines or ())}
        queues = pipelines.list_queues(self.context, self.key)
        return {pipeline.id: pipeline.name for pipeline, _ in queues}


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # PostgreSQL cannot even search for a NUL
