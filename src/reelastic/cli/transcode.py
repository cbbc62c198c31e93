"""`reelastic transcode`: a job for each file, with no server."""

import contextlib
import os
import re
import signal
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal

import typer
from msgspec.structs import replace

from reelastic.cli.signals import STOPS, on_signals
from reelastic.engine.sandbox.pool import Pool
from reelastic.refusals import invalid
from reelastic.settings import load_settings
from reelastic.spec.encodes import Effort
from reelastic.spec.times import parse_time

_STOPPED = 130  # what shells report for Ctrl-C
_TIME = re.compile(r"([0-9]+:){0,2}[0-9]+(\.[0-9]+)?")


def _time(text: str) -> Fraction:
    if not _TIME.fullmatch(text):
        raise typer.BadParameter("give seconds or [HH:]MM:SS, such as 90, 2.5 or 1:30")
    return parse_time(text)


def _length(text: str) -> Fraction:
    if not (seconds := _time(text)):
        raise typer.BadParameter("it must be more than 0")
    return seconds


def transcode(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Media files. Each is a job.", readable=False),
    ],
    presets: Annotated[
        list[str] | None,
        typer.Option(
            "--preset",
            metavar="NAME_OR_FILE",
            help="A system preset, such as 'Generic 720p', or a preset's .json file. Give one for "
            "each output. With none, an MP4 for the web is made.",
        ),
    ] = None,
    job: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A MediaConvert job or template to run on each input."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path(),
    playlist: Annotated[
        Literal["hls", "dash"] | None,
        typer.Option(help="Make a stream: of the presets, or with none, a ladder that fits."),
    ] = None,
    segment_seconds: Annotated[
        int, typer.Option(min=1, max=60, help="The length of a stream's segments.")
    ] = 6,
    join: Annotated[bool, typer.Option("--join", help="Join the inputs into one.")] = False,
    start: Annotated[
        Fraction | None, typer.Option(parser=_time, metavar="TIME", help="Where each clip starts.")
    ] = None,
    duration: Annotated[
        Fraction | None, typer.Option(parser=_length, metavar="TIME", help="How long it lasts.")
    ] = None,
    loudness: Annotated[
        float | None,
        typer.Option(min=-59, max=-5, metavar="LUFS", help="Normalise the audio, such as to -16."),
    ] = None,
    thumbnails: Annotated[
        Fraction | None,
        typer.Option(parser=_length, metavar="TIME", help="Also write a JPEG at this interval."),
    ] = None,
    effort: Annotated[
        Effort | None, typer.Option(help="Trades time for quality.", show_default="balanced")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Make only what is not there yet.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Media tasks at once. By default, one for each core.")
    ] = None,
) -> None:
    """Transcode files as the service would. Outputs are named after the input."""
    if overwrite and skip_existing:
        raise invalid("Give --overwrite or --skip-existing, not both.")
    if out.exists() and not out.is_dir():
        raise invalid(f"--out names a folder, and {out} is a file.")
    began, settings = time.monotonic(), load_settings(workers=workers)
    jobs = [inputs] if join else [[path] for path in dict.fromkeys(inputs)]
    # One job more than there are slots, so that probing and writing overlap the encodes.
    at_once = min(len(jobs), max(1, settings.workers) + 1)
    pool = Pool(settings)
    with contextlib.closing(pool):
        # These take a while to load, and so does a media process.
        pool.warm(at_once)
        from reelastic.cli.batch import Batch, OutFolder
        from reelastic.cli.recipes import IN, OUT, Options, Recipe
        from reelastic.engine.engine import Engine
        from reelastic.spec.job import Clip
        from reelastic.storage.folder import FolderBucket

        # Not a service's scratch, which it clears of the jobs that it does not know.
        settings = replace(settings, storage="local", scratch=None, database_url=None)
        options = Options(
            presets=presets or (),
            job=job,
            playlist=playlist,
            segment_seconds=segment_seconds,
            effort=effort,
            clip=Clip(start or Fraction(0), duration) if start or duration else None,
            loudness=loudness,
            thumbnails=thumbnails,
            overwrite=overwrite,
        )
        recipe = Recipe(options, settings, len(jobs[0]))
        out.mkdir(parents=True, exist_ok=True)
        if not os.access(out, os.W_OK | os.X_OK):
            raise invalid(f"The folder {out.resolve()} cannot be written to; give another --out.")
        buckets = {IN: FolderBucket(IN, Path("/")), OUT: OutFolder(out, inputs)}
        # One that is ignored, as under nohup, stays so.
        heard = [n for n in (*STOPS, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
        with tempfile.TemporaryDirectory(prefix="reelastic-") as data:
            engine = Engine(replace(settings, data=Path(data)), pool, buckets)
            on_signals(engine.stop_all, heard)
            counts = Batch(engine, recipe, out, skip_existing).run(jobs, at_once)
    if len(jobs) > 1 or counts["skipped"]:
        tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
        print(f"{tally} in {time.monotonic() - began:.1f} s.", file=sys.stderr)
    if counts["stopped"]:
        rest = (
            "--skip-existing goes on from here." if counts["complete"] else "Nothing was written."
        )
        print(f"Stopped. {rest}", file=sys.stderr)
        raise typer.Exit(_STOPPED)
    if counts["failed"]:
        raise typer.Exit(1)
