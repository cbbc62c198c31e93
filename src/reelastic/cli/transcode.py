"""`reelastic transcode`: one job, with no server."""

import contextlib
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer
from msgspec.structs import replace

from reelastic.engine.cancellation import Cancelled
from reelastic.engine.sandbox.pool import Pool
from reelastic.settings import load_settings
from reelastic.spec.encodes import Effort

_STOPPED = 130  # what shells report for Ctrl-C


def transcode(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="Media files. Several are joined, in this order."),
    ],
    presets: Annotated[
        list[str],
        typer.Option(
            "--preset",
            metavar="ID_OR_NAME",
            help="A system preset, such as 'Generic 720p'. Give one for each output.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path(),
    playlist: Annotated[
        Literal["hls", "dash"] | None, typer.Option(help="Segment the outputs, and list them.")
    ] = None,
    segment_seconds: Annotated[
        int, typer.Option(min=1, max=60, help="The length of a playlist's segments.")
    ] = 6,
    effort: Annotated[Effort, typer.Option(help="Trades time for quality.")] = "balanced",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Media tasks at once. By default, one for each core.")
    ] = None,
) -> None:
    """Transcode files as the service would. Outputs are named after the input and the preset."""
    settings = load_settings(workers=workers)
    pool = Pool(settings)
    with contextlib.closing(pool), tempfile.TemporaryDirectory(prefix="reelastic-") as data:
        # These take a while to load, and so does a media process.
        pool.warm(1)
        from reelastic.cli.local_job import LocalJob
        from reelastic.engine.engine import Engine, run_job

        scratch = None if (settings.scratch or "").startswith("s3://") else settings.scratch
        settings = replace(
            settings, data=Path(data), storage="local", scratch=scratch, database_url=None
        )
        metadata = {"reelastic:effort": effort, "reelastic:overwrite": str(overwrite).lower()}
        local = LocalJob(inputs, presets, out, playlist, segment_seconds, metadata, settings)
        out.mkdir(parents=True, exist_ok=True)
        engine = Engine(settings, pool, local.buckets)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: engine.stop_all())
        try:
            with _progress_bar(" + ".join(path.name for path in inputs)) as progress:
                result = run_job(engine, local.spec, progress)
        except Cancelled:
            print("Stopped. Nothing was written.", file=sys.stderr)
            raise typer.Exit(_STOPPED) from None
    local.report(result)
    if result.failures:
        raise typer.Exit(1)


@contextlib.contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(title[:40]), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
