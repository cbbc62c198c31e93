"""Signing in and out, and where a visit begins."""

import hmac
import math
import re
import time

from starlette.responses import RedirectResponse, Response

from reelastic.console.login_throttle import LoginThrottle
from reelastic.console.rendering import ROOT
from reelastic.console.visit import COOKIE, Guest, Visit, redirect
from reelastic.service import sessions

_OWN_PAGE = re.compile(rf"{ROOT}/(?!sign-in)[a-z][!-~]*")
_HOMES = {
    "ListJobsByStatus": "/jobs",
    "ListJobsByPipeline": "/jobs",
    "ListPipelines": "/pipelines",
    "CreateJob": "/jobs/new",
    "ListPresets": "/presets",
    "ReadMetrics": "/workers",
    "ReadJob": "/notifications",
}


class SignIn:
    def __init__(self) -> None:
        self._throttle = LoginThrottle()

    def form(self, guest: Guest) -> Response:
        if guest.token:
            if sessions.session_key(guest.context, guest.token):
                return _onwards(guest)
            return guest.page("sign_in")
        guest.token = sessions.new_token()  # no session: it only ties the form to this browser
        return _with_cookie(guest.page("sign_in"), guest, guest.token)

    def submit(self, guest: Guest) -> Response:
        key = sessions.find_key(guest.context, guest.field("key_id").strip())
        # By key too, since behind a proxy everyone has one address.
        client = guest.request.client
        who = client and client.host, key and key.id
        if wait := math.ceil(self._throttle.wait(who, time.monotonic())):
            problem = f"Too many failed sign-ins. Try again in {wait} seconds."
            response = guest.page("sign_in", 429, problem=problem)
            response.headers["Retry-After"] = str(wait)
            return response
        secret = guest.field("secret").strip()
        if key is None or not hmac.compare_digest(secret.encode(), key.secret.encode()):
            problem = "That key ID and secret do not match an access key."
            return guest.page("sign_in", 403, problem=problem)
        self._throttle.forgive(who)
        guest.about["access_key"] = key.id
        return _with_cookie(_onwards(guest), guest, sessions.open_session(guest.context, key))


def sign_out(visit: Visit) -> Response:
    sessions.close_session(visit.context, visit.token)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, ROOT)
    return response


def home(visit: Visit) -> Response:
    return redirect(next((path for action, path in _HOMES.items() if visit.may(action)), "/jobs"))


def not_found(visit: Visit) -> Response:
    return visit.page("problem", 404, title="Not found", message="There is no such page.")


def _onwards(guest: Guest) -> Response:
    wanted = guest.query("next") or ""
    return RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else ROOT, 303)


def _with_cookie(response: Response, guest: Guest, token: str) -> Response:
    headers = guest.request.headers
    # TLS ends at a proxy, so only the proxy or the browser can say that there is any.
    secure = any(headers.get(h, "").startswith("https") for h in ("origin", "x-forwarded-proto"))
    response.set_cookie(
        COOKIE, token, sessions.SESSION_SECONDS, path=ROOT, secure=secure, httponly=True
    )
    return response
