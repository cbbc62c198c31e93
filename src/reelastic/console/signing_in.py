"""Signing in and out, and where a visit begins."""

import hmac
import math
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable

from starlette.responses import RedirectResponse, Response

from reelastic.console.rendering import ROOT
from reelastic.console.visit import COOKIE, Guest, Visit, redirect
from reelastic.refusals import ApiError, Refusal
from reelastic.service import sessions

_FREE_TRIES = 5
_FIRST_WAIT, _LONGEST_WAIT = 15, 900  # seconds
_MOST_REMEMBERED = 10_000

_OWN_PAGE = re.compile(rf"{ROOT}/(?!sign-in)[a-z][!-~]*")
_LONGEST_ID = 128


class LoginThrottle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tries: OrderedDict[Hashable, tuple[int, float]] = OrderedDict()

    def wait(self, who: Hashable, now: float) -> float:
        """Seconds until a try is allowed. With none, this counts as a failure until `forgive`."""
        with self._lock:
            count, allowed_at = self._tries.get(who, (0, now))
            if now < allowed_at:
                return allowed_at - now
            beyond = count + 1 - _FREE_TRIES
            pause = min(_FIRST_WAIT * 2**beyond, _LONGEST_WAIT) if beyond >= 0 else 0
            self._tries[who] = count + 1, now + pause
            self._tries.move_to_end(who)
            if len(self._tries) > _MOST_REMEMBERED:
                self._tries.popitem(last=False)
            return 0

    def forgive(self, who: Hashable) -> None:
        with self._lock:
            self._tries.pop(who, None)


class SignIn:
    def __init__(self) -> None:
        # Apart, so that a flood of made-up IDs cannot push a real key's failures out.
        self._known, self._unknown = LoginThrottle(), LoginThrottle()

    def form(self, guest: Guest) -> Response:
        if guest.token and sessions.session_key(guest.context, guest.token):
            return _onwards(guest)
        return _form(guest)

    def submit(self, guest: Guest) -> Response:
        key_id = guest.field("key_id").strip()[:_LONGEST_ID]
        if not guest.is_own:  # as when another tab has signed in since
            current = sessions.session_key(guest.context, guest.token)
            if current and current.id == key_id:
                return _onwards(guest)
            return _form(guest, 403, "This form was out of date. Enter the secret once more.")
        key = sessions.find_key(guest.context, key_id)
        # By ID too, since behind a proxy everyone has one address.
        client = guest.request.client
        throttle, who = self._known if key else self._unknown, (client and client.host, key_id)
        if wait := math.ceil(throttle.wait(who, time.monotonic())):
            response = _form(guest, 429, f"Too many failed sign-ins. Try again in {wait} seconds.")
            response.headers["Retry-After"] = str(wait)
            return response
        secret = guest.field("secret").strip()
        if key is None or not hmac.compare_digest(secret.encode(), key.secret.encode()):
            return _form(guest, 403, "That key ID and secret do not match an access key.")
        throttle.forgive(who)
        guest.about["access_key"] = key.id
        return _with_cookie(_onwards(guest), guest, sessions.open_session(guest.context, key))


def sign_out(visit: Visit) -> Response:
    sessions.close_session(visit.context, visit.token)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, ROOT)
    return response


def home(visit: Visit) -> Response:
    if visit.can_any("create_job") and not {"jobs", "pipelines", "queues"} & set(visit.sections):
        return redirect("/jobs/new")
    if visit.sections:
        return redirect(f"/{visit.sections[0]}")
    return visit.page("no_pages")


def not_found(visit: Visit) -> Response:
    raise ApiError(Refusal.NO_FILE, "There is no such page.")


def _form(guest: Guest, status: int = 200, problem: str | None = None) -> Response:
    if guest.token:
        return guest.page("sign_in", status, problem=problem)
    guest.token = sessions.new_token()  # no session: it only ties the form to this browser
    return _with_cookie(guest.page("sign_in", status, problem=problem), guest, guest.token)


def _onwards(guest: Guest) -> Response:
    wanted = guest.query("next") or ""
    return RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else ROOT, 303)


def _with_cookie(response: Response, guest: Guest, token: str) -> Response:
    response.set_cookie(
        COOKIE, token, sessions.SESSION_SECONDS, path=ROOT, secure=guest.is_secure, httponly=True
    )
    return response
