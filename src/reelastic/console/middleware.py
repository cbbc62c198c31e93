"""What every request goes through: its session, the cross-site checks and the error page."""

import asyncio
import hmac
import logging
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import parse_qsl
from uuid import uuid4

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from reelastic.console.visit import COOKIE, Guest, Visit, redirect
from reelastic.db.database import DatabaseError
from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS, error_reply
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.sessions import session_key

log = logging.getLogger(__name__)

Endpoint = Callable[[Request], Awaitable[Response]]

_LARGEST_FORM = 64 * 1024
_FORM_SECONDS = 30
_FORGED = "This form has expired, or came from another site. Reload the page and try again."


class SessionMiddleware:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        refusal_for: Callable[[Exception], ApiError],
    ) -> None:
        self._context, self._draining, self._refusal_for = context, draining, refusal_for

    def public(self, page: Callable[[Guest], Response]) -> Endpoint:
        return partial(self._answer, page, False)

    def private(self, page: Callable[[Visit], Response]) -> Endpoint:
        return partial(self._answer, page, True)

    async def _answer(
        self, page: Callable[..., Response], private: bool, request: Request
    ) -> Response:
        """Pages block, so they run in threads. A form is read first: a slow one holds none."""
        guest = Guest(request, self._context, request.cookies.get(COOKIE, ""))
        try:
            if self._draining.is_set():
                raise ApiError(Refusal.UNAVAILABLE)
            form = await _read_form(request)
            if private:
                key = await run_in_threadpool(session_key, self._context, guest.token)
                if key is None:
                    return _to_sign_in(guest)
                guest = Visit(request, self._context, guest.token, key)
            guest.form = form
            changes = request.method not in ("GET", "HEAD")
            if changes and not _is_own(guest):
                return await run_in_threadpool(_problem, guest, 403, "Not accepted", _FORGED)
            response = await run_in_threadpool(page, guest)
            if changes:
                log.info("Console request answered %d", response.status_code, extra=guest.about)
            return response
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return await run_in_threadpool(self._refuse, guest, error)

    def _refuse(self, guest: Guest, error: Exception) -> Response:
        refusal = self._refusal_for(error)
        entry, reference = API_ERRORS[error_reply(refusal).code], None
        if entry.status >= 500 or refusal is not error:
            reference = str(uuid4())
            expected = isinstance(error, ApiError | DatabaseError)
            log.log(
                logging.WARNING if expected else logging.ERROR,
                f"Console request failed: {error}",
                extra=guest.about | {"request_id": reference},
                exc_info=None if expected else error,
            )
        return _problem(guest, entry.status, entry.title, refusal.message, entry.remedy, reference)


async def _read_form(request: Request) -> FormData:
    if request.method != "POST":
        return FormData()
    body = bytearray()
    try:
        async with asyncio.timeout(_FORM_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _LARGEST_FORM:
                    raise ApiError(Refusal.TOO_LARGE, maximum=_LARGEST_FORM)
    except TimeoutError:
        raise ClientDisconnect from None
    return FormData([*parse_qsl(body.decode(errors="replace"), keep_blank_values=True)])


def _is_own(guest: Guest) -> bool:
    """SameSite lets in other ports and subdomains; the browser's word and the token do not."""
    headers = guest.request.headers
    given = headers.get("x-csrf-token") or guest.field("csrf")
    return (
        bool(guest.token)
        and headers.get("sec-fetch-site", "same-origin") == "same-origin"
        and hmac.compare_digest(given.encode(), guest.csrf.encode())
    )


def _to_sign_in(guest: Guest) -> Response:
    request = guest.request
    if request.method == "PUT":
        return _problem(guest, 401, "Signed out", "Your session has ended. Sign in again.")
    query = request.scope["query_string"].decode("latin-1")
    wanted = request.scope["raw_path"].decode("latin-1") + (query and f"?{query}")
    return redirect("/sign-in", next=wanted if request.method == "GET" else None)


def _problem(
    guest: Guest,
    status: int,
    title: str,
    message: str,
    remedy: str | None = None,
    reference: str | None = None,
) -> Response:
    if guest.request.method == "PUT":  # an upload, whose script shows the message
        return JSONResponse({"message": message}, status)
    return guest.page(
        "problem", status, title=title, message=message, remedy=remedy, reference=reference
    )
