"""How commands other than `serve` reach an installation's database."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from reelastic.db.database import DatabaseError, open_database
from reelastic.db.engines import sqlite_path
from reelastic.db.installation import check_master_key
from reelastic.service.context import Context
from reelastic.settings import SettingError, load_settings

Data = Annotated[
    Path | None, typer.Option(help="The data folder that `serve` uses", file_okay=False)
]


@contextmanager
def open_context(data: Path | None, *, create: bool = False) -> Iterator[Context]:
    settings = load_settings(data=data)
    # Run from the wrong folder, a command would otherwise quietly work on an empty installation.
    if settings.database_url is None and not sqlite_path(settings).exists():
        folder = settings.data.resolve()
        if not create:
            raise SettingError(f"There is no database in {folder}. Name the folder with --data.")
        print(f"Starting a new installation in {folder}.", file=sys.stderr)
    try:
        with closing(open_database(settings)) as database:
            with database.reading() as connection:
                check_master_key(connection, settings, needed=False)
            yield Context(settings, database)
    except DatabaseError as error:
        raise SettingError(f"The database cannot be used: {error}") from None
