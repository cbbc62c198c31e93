"""`reelastic import`."""

from pathlib import Path
from typing import Annotated

import typer

from reelastic.cli.installation import Data, open_context
from reelastic.frontends.elastictranscoder.operations.importing import import_replies


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Saved JSON replies of list-pipelines, read-pipeline, list-presets or read-preset",
            exists=True,
            dir_okay=False,
        ),
    ],
    data: Data = None,
) -> None:
    """Load saved pipelines and presets with their old IDs.

    Nothing is loaded unless all of it can be. What is here already stays as it is, so the command
    is safe to repeat.
    """
    with open_context(data, create=True) as context:
        result = import_replies(context, {str(path): path.read_bytes() for path in files})
    for each in result.added:
        print(f"Imported {type(each).__name__.lower()} {each.id} {each.name!r}")
    for each in result.differing:
        kind = type(each).__name__.lower()
        print(f"Kept {kind} {each.id}, which is here already and differs from the saved one")
    print(f"{len(result.added)} imported, {len(result.present)} here already.")
