"""What every request goes through: its session, the cross-site checks and the error page."""

import hmac
import logging
import threading
from collections.abc import Callable
from urllib.parse import parse_qsl
from uuid import uuid4

from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from reelastic.console.visit import COOKIE, Guest, Visit, redirect
from reelastic.model.catalogue import API_ERRORS, Refusal
from reelastic.model.errors import ApiError
from reelastic.service.context import Context
from reelastic.service.sessions import session_key
from reelastic.store.database import StoreError

log = logging.getLogger(__name__)

# Starlette runs a plain function in a thread, so pages may block.
Endpoint = Callable[[Request], Response]

_LARGEST_FORM = 64 * 1024
_FORGED = "This form has expired, or came from another site. Reload the page and try again."


class Gate:
    def __init__(
        self,
        context: Context,
        draining: threading.Event,
        refusal_for: Callable[[Exception], ApiError],
    ) -> None:
        self._context, self._draining, self._refusal_for = context, draining, refusal_for

    def public(self, page: Callable[[Guest], Response]) -> Endpoint:
        return self._endpoint(page, private=False)

    def private(self, page: Callable[[Visit], Response]) -> Endpoint:
        return self._endpoint(page, private=True)

    def _endpoint(self, page: Callable[..., Response], private: bool) -> Endpoint:
        def endpoint(request: Request) -> Response:
            guest = Guest(request, self._context, request.cookies.get(COOKIE, ""))
            try:
                if self._draining.is_set():
                    raise ApiError(Refusal.UNAVAILABLE)
                if private:
                    if (key := session_key(self._context, guest.token)) is None:
                        return _to_sign_in(guest)
                    guest = Visit(request, self._context, guest.token, key)
                if request.method in ("GET", "HEAD"):
                    return page(guest)
                if request.method == "POST":
                    guest.form = _read_form(guest)
                if not _is_own(guest):
                    return _problem(guest, 403, "Not accepted", _FORGED)
                response = page(guest)
                log.info("Console request answered %d", response.status_code, extra=guest.about)
                return response
            except ClientDisconnect:
                return Response(status_code=400)
            except Exception as error:
                return self._refuse(guest, error)

        return endpoint

    def _refuse(self, guest: Guest, error: Exception) -> Response:
        refusal = self._refusal_for(error)
        entry, reference = API_ERRORS[refusal.code], None
        if refusal.status >= 500 or refusal is not error:
            reference = str(uuid4())
            expected = isinstance(error, ApiError | StoreError)
            log.log(
                logging.WARNING if expected else logging.ERROR,
                f"Console request failed: {error}",
                extra=guest.about | {"request_id": reference},
                exc_info=None if expected else error,
            )
        return _problem(
            guest, refusal.status, entry.title, refusal.message, entry.remedy, reference
        )


def _read_form(guest: Guest) -> FormData:
    body = bytearray()
    for chunk in guest.body():
        body += chunk
        if len(body) > _LARGEST_FORM:
            raise ApiError(Refusal.TOO_LARGE, maximum=_LARGEST_FORM)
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
