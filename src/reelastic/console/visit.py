"""One request to the console, as its pages see it."""

import asyncio
import hmac
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from typing import Any

from anyio import from_thread
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from reelastic.console.apis import APIS
from reelastic.console.apis.base import Api, QueueView, Right
from reelastic.console.rendering import ROOT, render, url
from reelastic.db import jobs
from reelastic.db.keys import AccessKey
from reelastic.refusals import Refusal
from reelastic.service import activity, rights
from reelastic.service.context import Context
from reelastic.spec.result import JobRecord

COOKIE = "reelastic_session"

_NOTICE, _NOTICE_SECONDS = "reelastic_notice", 30
_SILENCE_SECONDS = 30


def redirect(path: str, *names: str, notice: str = "", **query: str | None) -> Response:
    """The notice goes in a cookie and is shown once; in the address it would outlive its fact."""
    response = RedirectResponse(url(path, *names, **query), 303)
    if notice:
        response.set_cookie(_NOTICE, notice, _NOTICE_SECONDS, path=ROOT, httponly=True)
    return response


class Guest:
    """Someone who may not have signed in. `token` is their cookie."""

    def __init__(self, request: Request, context: Context, token: str) -> None:
        self.request, self.context, self.token = request, context, token
        self.form = FormData()
        self.about = {"path": request.scope["path"]}  # for the log

    @property
    def csrf(self) -> str:
        return hmac.new(self.token.encode(), b"csrf", sha256).hexdigest()

    @property
    def is_own(self) -> bool:
        """SameSite lets in other ports and subdomains; the browser's word and the token do not."""
        headers = self.request.headers
        given = headers.get("x-csrf-token") or self.field("csrf")
        return (
            bool(self.token)
            and headers.get("sec-fetch-site", "same-origin") == "same-origin"
            and hmac.compare_digest(given.encode(), self.csrf.encode())
        )

    @property
    def is_script(self) -> bool:
        """Whether one of our scripts asks, which is answered in JSON."""
        request = self.request
        return request.method == "PUT" or request.headers.get("accept") == "application/json"

    @property
    def is_secure(self) -> bool:
        """TLS ends at a proxy, so only the proxy or the browser can say that there is any."""
        headers = self.request.headers
        return any(headers.get(h, "").startswith("https") for h in ("origin", "x-forwarded-proto"))

    def query(self, name: str) -> str | None:
        return _storable(self.request.query_params.get(name, "")) or None

    def field(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def fields(self, name: str) -> list[str]:
        return [_storable(str(value)) for value in self.form.getlist(name)]

    def given(self, name: str) -> str:
        """In the form, or else in the address."""
        return self.field(name) or self.query(name) or ""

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
        notice = self.request.cookies.get(_NOTICE)
        html = render(template, visit=self, http_status=status, notice=notice, **values)
        response = HTMLResponse(html, status, {"Cache-Control": "no-store"})
        if notice:
            response.delete_cookie(_NOTICE, ROOT)
        return response


class Visit(Guest):
    apis = APIS

    def __init__(self, request: Request, context: Context, token: str, key: AccessKey) -> None:
        super().__init__(request, context, token)
        self.key = key
        self.about["access_key"] = key.id

    @property
    def id(self) -> str:
        """Of the job, queue or preset in the path; empty if it has none."""
        return _storable(self.request.path_params.get("id", ""))

    @property
    def invocation_id(self) -> str:
        """The same when a form is sent twice, as a double click does."""
        return sha256(repr((self.id, self.form.multi_items())).encode()).hexdigest()

    def may(self, action: str) -> bool:
        return rights.may(self.key, action)

    def can(self, api: Api, right: Right, queue_id: str | None = None) -> bool:
        return right in api.actions and rights.may(self.key, api.actions[right], queue_id)

    def can_any(self, right: Right) -> bool:
        return any(self.can(api, right) for api in APIS.values())

    def require(self, api: Api, right: Right, queue_id: str | None = None) -> None:
        rights.require(self.key, api.actions[right], "*", queue_id)

    def job(self, right: Right, job_id: str | None = None) -> JobRecord:
        """Whole, and by default the one in the path. What is hidden is answered for as missing."""
        job_id = job_id or self.id
        with self.context.database.reading() as connection:
            job = jobs.find_job(connection, job_id)
        if not self.can_any(right):
            self.require(next(iter(APIS.values())), right)
        if not (job and self.can(APIS[job.frontend], right, job.queue_id)):
            raise self.context.refusal(Refusal.JOB_NOT_FOUND, id=job_id)
        return job

    @cached_property
    def queues(self) -> dict[str, QueueView]:
        """By ID, those that the key may list, and the bare ones that it knows without."""
        found = {}
        for api in APIS.values():
            for queue in api.queues(self.context):
                if self.can(api, "list_queues", queue.id):
                    found[queue.id] = queue
                elif queue.id in (self.key.pipelines or [api.default_queue]):
                    found[queue.id] = queue._replace(name=api.handle(queue.id))
        return found

    @property
    def must_type_queue(self) -> bool:
        """Whether the key may start jobs in queues that it cannot know of."""
        blind = (a for a in APIS.values() if not (self.can(a, "list_queues") or a.default_queue))
        return self.key.pipelines is None and any(self.can(api, "create_job") for api in blind)

    @property
    def usual_buckets(self) -> tuple[str, str]:
        """The input and output bucket that a form for a queue suggests."""
        if (scope := self.key.scope) and scope.write:
            return scope.write[0].bucket, scope.write[-1].bucket
        return ("input", "output") if self.context.settings.storage == "local" else ("", "")

    @cached_property
    def sections(self) -> list[str]:
        """Those that the key can open."""
        apis = APIS.values()
        catalogs = [catalog for api in apis for catalog in api.catalogs if self.may(catalog.lists)]
        allowed: dict[str, bool] = {
            "jobs": self.can_any("list_jobs") or self.can_any("list_queue_jobs"),
            **{api.section: self.can(api, "list_queues") for api in apis},
            **{str(catalog.section): True for catalog in catalogs},
            "workers": self.may(rights.READ_METRICS),
            "notifications": self.may("ReadJob"),
        }
        return [name for name, given in allowed.items() if given]

    @cached_property
    def has_workers(self) -> bool:
        return activity.has_workers(self.context)


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # PostgreSQL cannot even search for a NUL
