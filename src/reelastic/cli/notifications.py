"""`reelastic notifications`."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from reelastic.cli.installation import Data, open_context
from reelastic.db import outbox

app = typer.Typer(help="List undelivered notifications, and send them again.")

Pipelines = Annotated[
    list[str] | None, typer.Option(help="Only this pipeline's, by ID. May be repeated")
]


@app.command("list")
def list_undelivered(
    pipeline: Pipelines = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to show")] = 100,
    data: Data = None,
) -> None:
    """List the notifications that have not arrived, the newest first."""
    with open_context(data) as context, context.database.reading() as connection:
        messages = outbox.list_undelivered(connection, pipeline or None, limit + 1)
    for message in messages[:limit]:
        state = "given up" if message.due_at is None else f"next try {_time(message.due_at)}"
        print(f"{message.id}  {_time(message.created_at)}  {message.topic}")
        print(f"  {message.state} of job {message.job_id}")
        if message.last_error:
            print(f"  {message.attempts} failed, {state}: {message.last_error}")
        else:
            print(f"  waits for its turn, {state}")
    if len(messages) > limit:
        print("There are more; raise --limit.")
    if not messages:
        print("No undelivered notifications.")


@app.command()
def resend(
    message_ids: Annotated[list[str] | None, typer.Argument(help="IDs from the list")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that are undelivered")] = False,
    pipeline: Pipelines = None,
    data: Data = None,
) -> None:
    """Have the running service try these again now, under their old IDs."""
    if not (message_ids or everything or pipeline):
        sys.exit("Error: Give message IDs, --pipeline or --all.")
    with open_context(data) as context, context.database.writing() as connection:
        count = outbox.resend(connection, message_ids or None, pipeline or None)
    print(f"Queued {count} for delivery.")
    if count < len(set(message_ids or ())):
        sys.exit("Error: Some IDs are not among the undelivered notifications.")


def _time(millis: int) -> str:
    return f"{datetime.fromtimestamp(millis / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
