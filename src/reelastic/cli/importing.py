"""`reelastic import`."""

from pathlib import Path
from typing import Annotated

import typer

from reelastic.cli.installation import Data, open_context
from reelastic.frontends.importing import Resource, import_replies
from reelastic.frontends.mediaconvert.operations.importing import Resource as Converted


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Saved JSON replies of the AWS CLI, or exports from MediaConvert's console",
            exists=True,
            dir_okay=False,
        ),
    ],
    data: Data = None,
) -> None:
    """Load saved pipelines, presets, job templates and queues, with their old IDs and names.

    Nothing is loaded unless all of it can be. What is here already stays as it is, so the command
    is safe to repeat.
    """
    with open_context(data, create=True) as context:
        result = import_replies(context, {str(path): path.read_bytes() for path in files})
    for each in result.added:
        print(f"Imported {_title(each)}")
        if isinstance(each, Converted) and each.note:
            print(f"  Jobs that use it as it is will be refused: {each.note}")
    for each in result.differing:
        print(f"Kept {_title(each)}, which is here already and differs from the saved one")
    print(f"{len(result.added)} imported, {len(result.present)} here already.")


def _title(resource: Resource) -> str:
    if isinstance(resource, Converted):
        return f"{resource.shape.lower().replace('job', 'job ')} {resource.id!r}"
    return f"{type(resource).__name__.lower()} {resource.id} {resource.name!r}"
