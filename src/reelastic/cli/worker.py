"""`reelastic worker`."""

from typing import Annotated

import typer

from reelastic.cli.installation import Data
from reelastic.cli.lifetime import Lifetime, starting
from reelastic.settings import SettingError, load_settings


def worker(
    data: Data = None,
    workers: Annotated[
        int | None, typer.Option(help="Media tasks at once", show_default="the number of cores")
    ] = None,
) -> None:
    """Run jobs, without the API. Give it the database and storage settings of `serve`."""
    settings = load_settings(data=data, workers=workers)
    if not settings.workers:
        raise SettingError("REELASTIC_WORKERS: a worker needs at least 1")
    with starting():
        lifetime = Lifetime(settings)
        lifetime.start_worker()
    database = lifetime.context.database
    place = database.engine.url.database if database.is_sqlite else "PostgreSQL"
    print(
        f"Reelastic worker is ready: it runs the jobs in {place}, "
        f"with --workers {settings.workers}.",
        flush=True,
    )
    if settings.storage == "s3" and not settings.scratch:
        print(
            "REELASTIC_SCRATCH is not set, so chunks that are encoded here for another machine "
            "must be encoded again there. Give every machine the same s3://bucket.",
            flush=True,
        )
    lifetime.run()
