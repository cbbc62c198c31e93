"""`reelastic backup` and `reelastic restore`."""

from pathlib import Path
from typing import Annotated

import typer

from reelastic.cli.installation import Data
from reelastic.db import backup as backups
from reelastic.settings import SettingError, load_settings


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write", dir_okay=False)],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file if it exists")
    ] = False,
    master_key: Annotated[
        bool, typer.Option(help="Include master.key; leave it out if you keep it apart")
    ] = True,
    data: Data = None,
) -> None:
    """Copy the SQLite database and the master key to one private file. The service may run."""
    if file.exists() and not overwrite:
        raise SettingError(f"{file} exists. Choose another name, or give --overwrite.")
    if backups.back_up(load_settings(data=data), file, with_master_key=master_key):
        print(f"Wrote {file}. It holds the master key, so keep it private.")
    else:
        print(f"Wrote {file}. Restoring it takes the master key, which it does not hold.")


def restore(
    file: Annotated[Path, typer.Argument(help="The backup", exists=True, dir_okay=False)],
    data: Data = None,
) -> None:
    """Put a backup in the place of the SQLite database. Stop the service first."""
    settings = load_settings(data=data)
    replaced = backups.restore(settings, file)
    print(f"Restored {file} to {settings.data.resolve()}.")
    if replaced:
        print(f"What it replaced is in {replaced}.")
