"""The console as it is deployed: in Firefox, behind the manual's nginx with TLS, on PostgreSQL."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.browser import firefox  # noqa: F401
from tests.support.daemons import Daemons, free_port
from tests.support.needs import need_program
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY, eventually

MANUAL = Path(__file__).parents[2] / "docs" / "operating.md"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@pytest.fixture
def address(start_service, postgres_url):
    nginx, openssl = need_program("nginx", "/usr/sbin/nginx"), need_program("openssl")
    service = start_service(workers=1, database_url=postgres_url)
    daemons, port = Daemons(), free_port()
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    server = server.replace("443", f"127.0.0.1:{port}").replace("/etc/ssl/", "")
    server = server.replace("http://127.0.0.1:8925", service.url)
    folders = "".join(f"{name}_temp_path {name};" for name in TEMPORARY)
    (daemons.folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {folders} {server} }}"
    )
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "transcoder.key")
    daemons.run(openssl, "req", "-x509", "-nodes", *key, "-out", "transcoder.pem", "-subj", "/CN=a")
    with daemons.spawn(nginx, "-p", daemons.folder, "-c", "nginx.conf", "-e", "stderr") as proxy:
        try:
            daemons.wait_for(port)
            yield f"https://127.0.0.1:{port}"
        finally:
            proxy.kill()
            shutil.rmtree(daemons.folder)


def test_from_sign_in_to_a_playing_video(firefox, address, clip):  # noqa: F811
    firefox.command("Navigate", url=f"{address}/console/pipelines/new")
    firefox.type("[name=key_id]", ACCESS_KEY_ID)
    firefox.type("[name=secret]", SECRET_ACCESS_KEY)
    firefox.click(".primary")
    firefox.find("[name=Name]")
    assert [(c["name"], c["secure"]) for c in firefox.command("GetCookies")] == [
        ("reelastic_session", True)
    ]
    firefox.click("form .primary")
    firefox.type("#drop:not([hidden]) #file", clip)
    firefox.click("[value=webm]")
    firefox.click("#start")

    firefox.find("video")
    video = "document.querySelector('video')"
    firefox.evaluate(f"Object.assign({video}, {{ muted: true, playbackRate: 4 }}).play()")
    eventually(lambda: firefox.evaluate(f"{video}.ended"))
    assert firefox.evaluate(f"{video}.videoWidth") == 192
    link = firefox.evaluate("document.querySelector('#links [readonly]').value")
    assert link.startswith(f"{address}/links/")
    assert firefox.evaluate(f"fetch('{link}').then((reply) => reply.status)") == 200

    firefox.command("Navigate", url=f"{address}/console/jobs?from=2020-01-01")
    firefox.type("[name=q]", clip.name.upper())
    firefox.click("button[value=Complete]")
    firefox.find("[value=Complete][aria-pressed=true]")
    assert firefox.evaluate("document.querySelector('#jobs .lead a').textContent") == clip.name
