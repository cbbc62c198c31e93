"""Real browsers, and a web server for folders. Import the fixtures into a test module."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from tests.support.needs import need, need_program
from tests.support.service import PATIENCE, eventually

NODE_MODULES = Path(__file__).parents[1] / "node_modules"
PATIENCE_MS = 120_000  # only a test that is failing waits this long

_FLAGS = [
    "--autoplay-policy=no-user-gesture-required",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_FIREFOX_PREFS = {
    "marionette.port": 0,
    "media.autoplay.default": 0,
    "network.dns.disabled": True,  # so that it reaches nothing of Mozilla's
    "dom.ipc.processPrelaunch.enabled": False,
}


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, nothing else can start an event loop."""
    from playwright.sync_api import sync_playwright

    # The first is the same engine with no interface around it, and so far cheaper.
    program = need_program(
        "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    )
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_FLAGS) as chromium,
    ):
        yield chromium


@pytest.fixture
def page(browser):
    """A tab with cookies and storage of its own."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


class Firefox:
    """Speaks Marionette, Firefox's own WebDriver protocol: Playwright needs a patched build."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        timeouts = dict.fromkeys(("implicit", "script"), PATIENCE_MS)
        self.command("NewSession", acceptInsecureCerts=True, timeouts=timeouts)

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def find(self, selector):
        """Waits for the element, and gives its ID."""
        [id] = self.command("FindElement", using="css selector", value=selector)["value"].values()
        return id

    def click(self, selector):
        self.command("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.command("ElementSendKeys", id=self.find(selector), text=str(text))

    def evaluate(self, expression):
        return self.command("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def _receive(self):
        digits = b""
        while (byte := self._stream.read(1)).isdigit():
            digits += byte
        return json.loads(self._stream.read(int(digits)))


@pytest.fixture
def firefox(tmp_path_factory):
    program, profile = need_program("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(n)}, {json.dumps(v)});" for n, v in _FIREFOX_PREFS.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env={"HOME": str(profile)}) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = eventually(lambda: announced.exists() and announced.read_text(), "Firefox")
            with (
                socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.kill()


def npm_file(path):
    file = NODE_MODULES / path
    need(file.exists(), f"{path}: run `npm install --no-package-lock` in tests/")
    return file


@contextmanager
def serving(folders):
    """Serves each folder, with byte ranges, under its name. Gives the server's address."""
    mounts = [Mount(f"/{name}", StaticFiles(directory=path)) for name, path in folders.items()]
    config = uvicorn.Config(
        Starlette(routes=mounts),
        loop="asyncio",
        log_config=None,
        lifespan="off",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
