"""The examples of docs/publishing.md and docs/links.md, as written but for ports and buckets."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from os import killpg
from pathlib import Path

import pytest
import requests

from tests.support import media
from tests.support.browser import browser, npm_file, page  # noqa: F401
from tests.support.daemons import free_port
from tests.support.needs import need_program
from tests.support.service import PROGRAM, eventually

DOCS = Path(__file__).parents[2] / "docs"
NGINX = """daemon off; master_process off; pid nginx.pid; events {}
http { client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
scgi_temp_path t; access_log off; %s }"""


def examples(name, replacements=None):
    text = (DOCS / name).read_text()
    if replacements:
        text = re.sub("|".join(replacements), lambda found: str(replacements[found[0]]), text)
    return re.findall(r"^```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def with_programs(environ):
    return environ | {"PATH": f"{PROGRAM.parent}:{environ['PATH']}"}


@contextmanager
def terminal(script, folder, environ):
    command = ["bash", "-ec", script]
    with subprocess.Popen(command, cwd=folder, env=environ, start_new_session=True) as process:
        try:
            yield
        finally:
            killpg(process.pid, signal.SIGKILL)


def answers(url):
    try:
        return bool(requests.get(url).status_code)
    except requests.ConnectionError:
        return False


@pytest.mark.parametrize("storage", ["local", "s3"])
def test_a_page_on_another_origin_uploads_and_plays(storage, start_service, page, request):  # noqa: F811
    nginx, proxy_port, site_port = need_program("nginx"), free_port(), free_port()
    names, env = {}, {}
    if storage == "s3":
        ceph = request.getfixturevalue("ceph")
        names = {"my-uploads": ceph.bucket(), "my-videos": ceph.bucket()}
        names["arn:aws:iam::123456789012:role/transcoder"], env = ceph.role(), ceph.env
    service = start_service(data="reelastic-data", storage=storage, workers=1, env=env)
    folder = service.folder
    names |= {"8925": service.settings["port"], "8080": proxy_port, "5000": site_port}
    names["/var/cache/reelastic"] = folder / "cache"
    on_disk, on_s3, template, watch, proxy, key, app, html, site = examples("publishing.md", names)
    variables = on_s3 if storage == "s3" else on_disk
    environ = with_programs(service.environ)

    (folder / "static").mkdir()
    files = {"stream.json": template, "app.py": app, "static/index.html": html}
    for name, text in (files | {"nginx.conf": NGINX % proxy}).items():
        (folder / name).write_text(text)
    shutil.copy(npm_file("hls.js/dist/hls.min.js"), folder / "static")
    media.make_clip(folder / "clip.mp4", 2, size=(320, 180))
    subprocess.run(["bash", "-ec", variables + key], cwd=folder, env=environ, check=True)

    with ExitStack() as stack:
        for script in (watch, site, f"{nginx} -e stderr -p . -c nginx.conf"):
            stack.enter_context(terminal(variables + script, folder, environ))
        for port in (proxy_port, site_port):
            eventually(lambda port=port: answers(f"http://127.0.0.1:{port}/"))
        page.goto(f"http://127.0.0.1:{site_port}/index.html")
        with page.expect_response("**/videos") as signed:
            page.set_input_files("input", folder / "clip.mp4")
        page.wait_for_function("document.querySelector('video').ended")
        played = page.evaluate(
            """() => { const video = document.querySelector("video");
            return [video.videoHeight, video.duration, video.webkitAudioDecodedByteCount > 0]; }"""
        )
        assert played == [180, pytest.approx(2, abs=0.15), True]

        def status(url):
            return page.evaluate("url => fetch(url, {cache: 'no-store'}).then(r => r.status)", url)

        play = signed.value.json()["play"]
        unseen = play.replace(".m3u8", ".mpd")
        assert status(play.replace("/index", "x/index")) == 403
        assert status(play.replace("index.m3u8", "x/..%2Findex.m3u8")) == 403
        assert status(unseen + "?first") == 200
        service.cli("keys", "revoke", re.search(r"ID=(\w+)", (folder / "site.env").read_text())[1])
        assert status(unseen) == status(play + "?again") == 403
    assert "/links/" not in service.log


def test_the_reference_pages_examples(service, tmp_path):
    need_program("curl")
    shell, python, _, node = examples("links.md")
    service.bucket("videos")
    (tmp_path / "demo.mp4").write_bytes(b"video")
    environ = with_programs(service.environ) | {"REELASTIC_PUBLIC_URL": service.url}

    def printed(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environ, text=True).split()

    printed("bash", "-ec", shell)
    assert (tmp_path / "copy.mp4").read_bytes() == b"video"
    upload, one, stream = printed(sys.executable, "-c", python)
    [by_hand] = printed(need_program("node"), "-e", node)
    assert requests.put(upload, b"video").status_code == 201
    for url in (one, stream.replace("index.m3u8", "demo.mp4"), by_hand):
        assert requests.get(url).content == b"video"
