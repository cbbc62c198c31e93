"""`reelastic keys`."""

import sys
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated

import typer

from reelastic.cli.installation import Data, open_context
from reelastic.db.keys import AccessKey
from reelastic.frontends.access_keys import ACTIONS, create_key
from reelastic.refusals import invalid
from reelastic.service import keys
from reelastic.service.rights import parse_scope

app = typer.Typer(help="Create, list and revoke access keys.")


@app.command()
def create(
    name: Annotated[str, typer.Option(help="What the key is for")] = "",
    action: Annotated[
        list[str] | None,
        typer.Option(
            help="Allow only this, such as CreateJob, 'List*' or 'mediaconvert:Get*'. "
            "May be repeated"
        ),
    ] = None,
    pipeline: Annotated[
        list[str] | None,
        typer.Option(help="Allow only this pipeline, by ID, and its jobs. May be repeated"),
    ] = None,
    queue: Annotated[
        list[str] | None,
        typer.Option(help="Allow only this MediaConvert queue, and its jobs. May be repeated"),
    ] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(
            help="Allow only reading here: BUCKET, BUCKET/FOLDER or a URL. May be repeated"
        ),
    ] = None,
    write: Annotated[
        list[str] | None,
        typer.Option(
            help="Allow only writing and reading here: BUCKET or BUCKET/FOLDER. May be repeated"
        ),
    ] = None,
    data: Data = None,
) -> None:
    """Make an access key, and print it as shell commands. The secret is shown only now."""
    if queue and not (read or write):
        raise invalid(
            "A MediaConvert job names its own buckets, so --queue alone protects no files. Add "
            "--read and --write, or --write '*' for every bucket."
        )
    scope = parse_scope(read or (), write or ())
    actions = _split(action)
    if scope and not (pipeline or queue):
        actions = actions or ["links:*"]
        if not all(each.startswith("links:") or each == "mediaconvert:Probe" for each in actions):
            raise invalid(
                "With no --pipeline or --queue, the key would see everyone's jobs. Name its own, "
                "or allow it only 'links:*' and mediaconvert:Probe."
            )
    with open_context(data, create=True) as context:
        key = create_key(context, name, actions, _split(pipeline), queue or (), scope)
    print(f"export AWS_ACCESS_KEY_ID={key.id}")
    print(f"export AWS_SECRET_ACCESS_KEY={key.secret}")
    print(_rights(key), file=sys.stderr)


@app.command("list")
def list_keys(data: Data = None) -> None:
    """List the access keys and their rights."""
    with open_context(data) as context:
        stored = keys.list_keys(context)
        configured = keys.configured_key(context.settings)
    if configured:
        print(f"{configured.id}  from REELASTIC_ACCESS_KEY_ID  {_rights(configured)}")
    for key in stored:
        state = f"revoked {_day(key.revoked_at)}" if key.revoked_at else _rights(key)
        print(f"{key.id}  made {_day(key.created_at)}  {key.name or '-'}  {state}")
    if not (configured or stored):
        print("No keys yet. Make one with `reelastic keys create`.")


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="The access key ID")], data: Data = None
) -> None:
    """Revoke a key for good. Running servers refuse it once this command has returned."""
    with open_context(data) as context:
        keys.revoke_key(context, key_id)
    print(f"Revoked {key_id}.")


def _split(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or [] for part in value.split(",")]


def _rights(key: AccessKey) -> str:
    actions = _names(key.actions)
    if key.actions and len(ACTIONS) * 3 / 4 < len(key.actions) < len(ACTIONS):
        actions = f"all but {_names(ACTIONS - key.actions)}"
    files = "files: all"
    if scope := key.scope:
        files = f"reads: {scope.listed(write=False)}; writes: {scope.listed(write=True)}"
    return f"actions: {actions}; pipelines: {_names(key.pipelines)}; {files}"


def _names(names: Collection[str] | None) -> str:
    return "all" if names is None else ", ".join(sorted(names))


def _day(millis: int) -> str:
    return datetime.fromtimestamp(millis / 1000, UTC).date().isoformat()
