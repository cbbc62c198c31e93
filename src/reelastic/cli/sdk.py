"""`reelastic sdk install`."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from reelastic.frontends.elastictranscoder.sdk import files
from reelastic.frontends.elastictranscoder.sdk.defaults import ENDPOINT_VARIABLES, default_endpoint
from reelastic.refusals import invalid
from reelastic.settings import credentials_file, load_settings

app = typer.Typer(help="Give today's boto3 and AWS CLI the service back.")

_URL = re.compile(r"https?://([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?(/\S*)?")


@app.command()
def install(
    models: Annotated[
        Path | None,
        typer.Option("--dir", help="Folder for the model, in place of ~/.aws/models."),
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(help="The server's URL, if it is not this machine's default.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="The server's data folder, which holds its first key.")
    ] = None,
) -> None:
    """Write the service model for boto3 and the AWS CLI, and print the variables to set.

    What it prints is shell: eval "$(reelastic sdk install)" sets them.
    """
    settings = load_settings(data=data)
    endpoint = endpoint or default_endpoint(settings)
    if not _URL.fullmatch(endpoint):
        raise invalid(
            f"The endpoint must be a URL such as http://127.0.0.1:8925, not {endpoint!r}."
        )
    folder = files.install(models or Path.home() / ".aws" / "models", endpoint)

    variables = dict.fromkeys(ENDPOINT_VARIABLES, endpoint)
    variables["AWS_DEFAULT_REGION"] = settings.region
    if models:
        variables["AWS_DATA_PATH"] = str(models.resolve())
    first_key = credentials_file(settings)
    if has_key := first_key.exists() and not settings.access_key_id:
        variables["AWS_SHARED_CREDENTIALS_FILE"] = str(first_key)

    print(f"# Wrote the service model to {str(folder)!r}. Now set:")
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
    if not has_key:
        _note("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to one of the server's keys, too.")
    elif rivals := [name for name in ("AWS_ACCESS_KEY_ID", "AWS_PROFILE") if name in os.environ]:
        _note(f"Unset {' and '.join(rivals)}, or clients will not use the server's key.")


def _note(text: str) -> None:
    print(f"# {text}", file=sys.stderr)  # where it is seen even under `eval`
