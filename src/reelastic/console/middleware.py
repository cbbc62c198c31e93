"""What every request goes through: its session, the cross-site checks and the error page."""

import asyncio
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
from reelastic.console.wording import Problem, explain
from reelastic.db.database import DatabaseError
from reelastic.refusals import ApiError, Refusal
from reelastic.service.context import Context
from reelastic.service.sessions import session_key
from reelastic.spec.failures import JobError

log = logging.getLogger(__name__)

Endpoint = Callable[[Request], Awaitable[Response]]

_LARGEST_FORM = 64 * 1024
_FORM_SECONDS = 30
_FORGED = Problem(
    403,
    "Not accepted",
    "This form is from an earlier session, or from another site. Go back, reload that page and "
    "try again.",
)
_SIGNED_OUT = Problem(401, "Signed out", "Your session has ended. Sign in again.")


class SessionMiddleware:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        refusal_for: Callable[[Exception], ApiError],
    ) -> None:
        self._context, self._draining, self._refusal_for = context, draining, refusal_for

    def public(self, page: Callable[[Guest], Response]) -> Endpoint:
        """The page itself must ask whether a form `is_own`."""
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
            if private and changes and not guest.is_own:
                return await run_in_threadpool(_show, guest, _FORGED)
            response = await run_in_threadpool(page, guest)
            if changes:
                log.info("Console request answered %d", response.status_code, extra=guest.about)
            return response
        except ClientDisconnect:
            return Response(status_code=400)
        except asyncio.CancelledError:  # the server is stopping
            return JSONResponse({"message": Refusal.UNAVAILABLE.message}, 503)
        except Exception as error:
            return await run_in_threadpool(self._refuse, guest, error)

    def _refuse(self, guest: Guest, error: Exception) -> Response:
        refusal = error if isinstance(error, JobError) else self._refusal_for(error)
        problem, reference = explain(refusal), None
        if problem.status >= 500 or refusal is not error:
            reference = str(uuid4())
            expected = isinstance(error, ApiError | DatabaseError)
            log.log(
                logging.WARNING if expected else logging.ERROR,
                f"Console request failed: {error}",
                extra=guest.about | {"request_id": reference},
                exc_info=None if expected else error,
            )
        return _show(guest, problem, reference)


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


def _to_sign_in(guest: Guest) -> Response:
    request = guest.request
    if guest.is_script:
        return _show(guest, _SIGNED_OUT)
    query = request.scope["query_string"].decode("latin-1")
    wanted = request.scope["raw_path"].decode("latin-1") + (query and f"?{query}")
    return redirect("/sign-in", next=wanted if request.method == "GET" else None)


def _show(guest: Guest, problem: Problem, reference: str | None = None) -> Response:
    if guest.is_script:
        return JSONResponse({"message": problem.message}, problem.status)
    return guest.page("problem", problem.status, problem=problem, reference=reference)
