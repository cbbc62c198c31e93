"""`reelastic watch`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from reelastic import logs
from reelastic.cli.installation import Data, open_context
from reelastic.cli.signals import on_signals
from reelastic.frontends.mediaconvert.direct import request_from
from reelastic.frontends.mediaconvert.names import name_in
from reelastic.frontends.mediaconvert.watching import WatchTemplate
from reelastic.refusals import ApiError, invalid
from reelastic.service.arrivals import open_arrivals
from reelastic.service.rights import parse_scope
from reelastic.service.saved_replies import read_saved
from reelastic.service.watching import Watcher
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.scope import Area
from reelastic.storage.buckets import open_bucket


def watch(
    where: Annotated[str, typer.Argument(help="BUCKET or BUCKET/FOLDER")],
    template: Annotated[
        str, typer.Option(help="A MediaConvert job template: its name, or a .json file")
    ],
    destination: Annotated[
        str | None,
        typer.Option(help="BUCKET or BUCKET/FOLDER for the outputs", show_default="the template's"),
    ] = None,
    role: Annotated[str | None, typer.Option(help="The ARN of the role that reaches S3")] = None,
    queue: Annotated[
        str | None, typer.Option(help="The jobs' queue", show_default="the template's")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(help="Only names like this, such as '*.mp4'. May be repeated"),
    ] = None,
    settle: Annotated[
        float, typer.Option(min=0, help="Seconds for which a file in a folder must not change")
    ] = 5,
    name: Annotated[
        str | None,
        typer.Option(help="Each file gets one job for each name", show_default="the template's"),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Start jobs for the files that are there, and exit")
    ] = False,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Note those files as done, and exit")
    ] = False,
    data: Data = None,
) -> None:
    """Start a job for each file that arrives. Give it the settings of `serve`, which runs them."""
    if not template:
        raise invalid("Give --template a job template's name, or a .json file.")
    source, is_file = _folder(where), template.lower().endswith(".json")
    members = read_saved(Path(template), request_from) if is_file else {"jobTemplate": template}
    members |= {member: value for member, value in (("role", role), ("queue", queue)) if value}
    name = name or (Path(template).stem if is_file else name_in(template, "jobTemplate"))
    with open_context(data) as context:
        settings = context.settings
        logs.configure(settings.log_level)
        if not members.get("role"):
            if settings.storage == "s3" and settings.assume_role:
                raise invalid("Give --role: the ARN of the role that reaches the buckets.")
            members["role"] = f"arn:aws:iam::{settings.account_id}:role/unused"
        jobs = WatchTemplate(members, source, _folder(destination) if destination else None)
        for area in (source, *jobs.output_folders(context)):
            _require_bucket(settings, area.bucket, members["role"])
        arrivals = open_arrivals(settings, source, members["role"])
        watcher = Watcher(context, name, arrivals, jobs, include or (), settle)
        if skip_existing:
            print(f"Files noted as done: {watcher.skip_existing()}")
            return
        stop = threading.Event()
        on_signals(stop.set)
        if once:
            watcher.run_once(stop)
            raise typer.Exit(bool(watcher.failed))
        next(arrivals.scan(), None)  # a bucket that cannot be listed is a mistake, at the start
        print(f"Reelastic is watching {source}", flush=True)
        watcher.run(stop)


def _require_bucket(settings: Settings, name: str, role: str) -> None:
    """With a mistyped destination, each file would use up its one job."""
    try:
        open_bucket(settings, name, role).missing_right(write=False)
    except JobError as error:
        if error.failure.kind != Fault.NO_BUCKET:
            raise
        folder = settings.data.resolve() / "buckets"
        hint = f" Buckets are the folders in {folder}, or links there to other folders."
        raise invalid(f"There is no bucket {name}.{hint * (settings.storage == 'local')}") from None


def _folder(text: str) -> Area:
    try:
        if (scope := parse_scope((), [text])) is not None:
            return scope.write[0]
    except ApiError:
        pass
    raise invalid(f"'{text}' is not BUCKET or BUCKET/FOLDER. Name a bucket, not its path.")
