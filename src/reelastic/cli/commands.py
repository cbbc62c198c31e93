"""The commands. Only the module of the one that is run gets imported."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from reelastic.frontends.elastictranscoder.errors import error_message, error_number
from reelastic.refusals import ApiError
from reelastic.settings import SettingError
from reelastic.spec.failures import JobError

# Name: (where its function or Typer group is, under reelastic.cli; its line in --help).
COMMANDS = {
    "serve": ("serve:serve", "Run the API, the console and the workers."),
    "worker": ("worker:worker", "Run jobs on one more machine."),
    "watch": ("watch:watch", "Start a job for each file that arrives in a folder."),
    "transcode": ("transcode:transcode", "Transcode files here and now, with no server."),
    "probe": ("probe:probe", "Show what a job would find in a file."),
    "sample": ("sample:sample", "Write a short video to try things with."),
    "presets": ("presets:presets", "List the system presets, or show one."),
    "errors": ("errors:errors", "Explain an error: its cause, its remedy and whether to retry."),
    "keys": ("keys:app", "Create, list and revoke access keys."),
    "link": ("links:app", "Make signed, expiring links to read or upload files."),
    "kms": ("kms:app", "Wrap and unwrap the data keys that jobs carry."),
    "notifications": ("notifications:app", "List undelivered notifications, and send them again."),
    "import": ("importing:import_files", "Load saved pipelines, presets, templates and queues."),
    "backup": ("backup:backup", "Copy the SQLite database and the master key to one file."),
    "restore": ("backup:restore", "Put a backup in the place of the SQLite database."),
    "sdk": ("sdk:app", "Give today's boto3 and AWS CLI Elastic Transcoder back."),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("reelastic"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Self-hosted video transcoding, with the APIs of Elastic Transcoder and MediaConvert."""


def _listed_only() -> None:
    """Holds the place of a command that is not being run."""


def _build(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    chosen = next((word for word in arguments if not word.startswith("-")), None)
    for name, (location, summary) in COMMANDS.items():
        module, attribute = location.split(":")
        command = (
            getattr(import_module(f"reelastic.cli.{module}"), attribute)
            if name == chosen
            else _listed_only
        )
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary, no_args_is_help=True)
        else:
            app.command(name, short_help=summary)(command)
    return app


def run(arguments: list[str]) -> None:
    try:
        _build(arguments)(arguments, prog_name="reelastic")
    except (SettingError, ApiError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
    except UnicodeEncodeError as error:
        sys.exit(f"Error: {error.object!r} is not valid UTF-8.")
    except JobError as error:
        sys.exit(f"Error {error_number(error.failure)}: {error_message(error.failure)}")
