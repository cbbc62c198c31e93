"""`reelastic serve`."""

import shlex
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
import uvicorn
from msgspec.structs import replace

from reelastic.cli.installation import Data
from reelastic.cli.lifetime import Event, Lifetime, starting
from reelastic.http.app import create_app
from reelastic.service.keys import ensure_first_key
from reelastic.settings import SettingError, Settings, load_settings

_BACKLOG = 2048
_REPLY_SECONDS = 2  # for the requests that are under way at the end
_CLOSING_SECONDS = 2  # then, to refuse the rest and store the counts
# A load balancer answers 502 if we close an idle connection as it sends a request, so it must be
# the one to close: AWS's does after 60 s, and Google's after 600.
IDLE_SECONDS = 620


def serve(
    data: Data = None,
    host: Annotated[
        str | None, typer.Option(help="Address to listen on", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="Port to listen on; 0 for any", show_default="8925")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            help="Media tasks at once; 0 for the API alone", show_default="the number of cores"
        ),
    ] = None,
) -> None:
    """Run the API, the console and the workers."""
    settings = load_settings(data=data, host=host, port=port, workers=workers)
    listener = _listen(settings)  # before anything is changed; early callers wait in its backlog
    settings = replace(settings, port=listener.getsockname()[1])
    with starting():
        lifetime = Lifetime(settings)
        credentials = ensure_first_key(lifetime.context)
        if settings.storage == "local":
            (settings.data / "buckets").mkdir(parents=True, exist_ok=True)
        if settings.workers:
            lifetime.start_worker()
    stop_api = _start_api(listener, lifetime)
    print(_welcome(settings, credentials), flush=True)
    lifetime.run(stop_api)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise SettingError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None


def _start_api(listener: socket.socket, lifetime: Lifetime) -> Callable[[], None]:
    config = uvicorn.Config(
        create_app(lifetime.context, lifetime.draining),
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=_REPLY_SECONDS,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            lifetime.report(Event.FAILED)

    def stop() -> None:
        server.should_exit = True
        thread.join(_REPLY_SECONDS + _CLOSING_SECONDS)

    # Off the main thread it leaves the signals to us, and keeps answering while jobs drain.
    thread = threading.Thread(target=run, name="api", daemon=True)
    thread.start()
    return stop


def _welcome(settings: Settings, credentials: Path | None) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{settings.port}"
    lines = [f"Reelastic is listening on {url}", f"The console is at {url}/console"]
    if settings.storage == "local":
        lines.append(f"Buckets are the folders in {settings.data.resolve() / 'buckets'}")
    if credentials:
        lines.append(f"The access key is in {credentials.resolve()}")
    if not settings.workers:
        lines.append("Jobs wait until `reelastic worker` runs.")
    command, usual = ["reelastic", "sdk", "install"], Settings()
    if (settings.host, settings.port) != (usual.host, usual.port):
        command += ["--endpoint", url]
    if credentials and settings.data != usual.data:
        command += ["--data", str(settings.data.resolve())]
    lines.append("Next, point boto3 and the AWS CLI here. In another terminal, in this folder:")
    lines.append(f'    eval "$({shlex.join(command)})"')
    return "\n".join(lines)
