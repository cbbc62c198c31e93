"""A real Chromium, and a web server for folders. Import the fixtures into a test module."""

import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from tests.support.needs import need, need_program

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


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, nothing else can start an event loop."""
    from playwright.sync_api import sync_playwright

    program = need_program("chromium", "chromium-browser", "google-chrome")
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
