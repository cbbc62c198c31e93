"""Brings a database's tables up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from reelastic.settings import SettingError, Settings

REVISION = "0002"


def is_current(connection: Connection) -> bool:
    return (
        inspect(connection).has_table("alembic_version")
        and connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION
    )


def migrate(connection: Connection, settings: Settings) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command, config, util

    options = config.Config(attributes={"connection": connection, "settings": settings})
    folder = Path(__file__).with_name("migrations")
    options.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        command.upgrade(options, "head")
    except util.CommandError as error:
        raise SettingError(
            f"The database belongs to a newer Reelastic or to another program: {error}."
        ) from None
