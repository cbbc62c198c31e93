from urllib.parse import quote

import pytest

from reelastic.console.signing_in import LoginThrottle
from tests.console.visitor import Visitor, new_key, signed_in
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY


@pytest.mark.parametrize(
    "path", ["", "/jobs", "/pipelines", "/presets", "/workers", "/jobs/1/files/a.mp4", "/other"]
)
def test_a_stranger_is_sent_to_sign_in(service, path):
    assert Visitor(service).get(path).url.startswith(f"{service.url}/console/sign-in")


def test_serve_says_where_the_console_is(service):
    assert f"{service.url}/console\n" in service.log


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/console/jobs?status=Error", "/console/jobs?status=Error"),
        ("//127.0.0.1:0/console/jobs", "/console/jobs"),
        ("http://127.0.0.1:0/", "/console/jobs"),
    ],
)
def test_signing_in_leads_on_only_within_the_console(service, wanted, reached):
    reply = Visitor(service).try_sign_in(path=f"/sign-in?next={quote(wanted)}")
    assert reply.url == service.url + reached


def test_the_cookie_is_new_and_hidden_from_scripts(service):
    visitor = Visitor(service)
    before = visitor.get("/sign-in").cookies["reelastic_session"]
    cookie = visitor.try_sign_in().history[0].headers["Set-Cookie"]
    assert before not in cookie
    assert {"HttpOnly", "SameSite=lax", "Path=/console"} <= set(cookie.split("; "))
    behind_tls = Visitor(service).get("/sign-in", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in behind_tls.headers["Set-Cookie"]


def test_signing_out_ends_the_session_for_a_copy_of_its_cookie_too(service, admin):
    copy = Visitor(service)
    copy.http.cookies = admin.http.cookies.copy()
    assert copy.is_signed_in
    admin.post("/sign-out")
    assert not copy.is_signed_in


def test_a_session_holds_in_every_process_until_its_key_changes(start_service, postgres_url):
    one = start_service(workers=0, database_url=postgres_url)
    other = start_service(
        workers=0, database_url=postgres_url, data=one.data, secret_access_key="another-secret"
    )
    key = new_key(one)
    stored, configured = signed_in(one, key), signed_in(one)
    stored.url = configured.url = other.url
    assert stored.is_signed_in
    assert not configured.is_signed_in
    assert stored.get("/jobs?pipeline=%00").status_code == 404
    assert "No worker is running" in stored.get("/workers").text
    one.cli("keys", "revoke", key.id)
    assert not stored.is_signed_in


def test_guessing_is_slowed_for_that_key_alone(service):
    key, visitor = new_key(service), Visitor(service)
    statuses = [visitor.try_sign_in(key.id, "wrong é").status_code for _ in range(7)]
    assert statuses[:5] == [403] * 5
    assert 429 in statuses
    assert not visitor.is_signed_in
    assert visitor.try_sign_in().status_code == 200


def test_one_mistyped_id_is_not_held_up_by_another(service):
    one, other = Visitor(service), Visitor(service)
    assert 429 in [one.try_sign_in("AKIANOSUCHKEY").status_code for _ in range(7)]
    assert other.try_sign_in("AKIAMISTYPED").status_code == 403


def test_a_second_sign_in_tab_leads_on(service):
    visitor, key = Visitor(service), new_key(service)
    visitor.get("/sign-in")
    stale = visitor.csrf
    visitor.try_sign_in(key.id, key.secret)
    same = visitor.post("/sign-in", csrf=stale, key_id=key.id, secret=key.secret)
    assert same.url.endswith("/jobs")

    form = {"key_id": ACCESS_KEY_ID, "secret": SECRET_ACCESS_KEY}
    assert "Enter the secret once more" in visitor.post("/sign-in", csrf=stale, **form).text
    assert ACCESS_KEY_ID in visitor.post("/sign-in", **form).text


def test_the_wait_doubles_until_a_sign_in_succeeds():
    throttle = LoginThrottle()
    assert [throttle.wait("a", 0) for _ in range(6)] == [0, 0, 0, 0, 0, 15]
    assert [throttle.wait("a", 15), throttle.wait("a", 15)] == [0, 30]
    throttle.forgive("a")
    assert throttle.wait("a", 15) == 0


def test_a_change_needs_this_sessions_token_and_this_site(service, admin, paused):
    path, other = f"/pipelines/{paused}/status", signed_in(service)
    for token in ("", "é", other.csrf):
        assert admin.post(path, status="Active", csrf=token).status_code == 403
    for site in ("cross-site", "same-site"):
        assert admin.post(path, {"Sec-Fetch-Site": site}, status="Active").status_code == 403
    assert admin.get(f"{path}?status=Active&csrf={admin.csrf}").status_code == 404
    assert admin.send("PUT", f"/uploads?pipeline={paused}", data=b"x").status_code == 403
    assert service.client.read_pipeline(Id=paused)["Pipeline"]["Status"] == "Paused"


def test_another_site_cannot_sign_a_browser_in(service):
    key = new_key(service)
    assert Visitor(service).post("/sign-in", key_id=key.id, secret=key.secret).status_code == 403


def test_pages_allow_no_inline_script_no_frame_and_no_cache(admin):
    headers = admin.get("/jobs").headers
    policy = set(headers["Content-Security-Policy"].split("; "))
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= policy
    assert headers["Cache-Control"] == "no-store"


def test_a_huge_form_is_refused(admin):
    assert admin.post("/jobs/new", key="x" * 70_000).status_code == 413
