"""Sign-ins to the console."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from reelastic.db.tables import sessions
from reelastic.spec.times import now_millis


class Session(NamedTuple):
    digest: bytes  # of its token
    key_id: str
    proof: bytes  # that it was opened with the secret that the key has now
    expires_at: int


def add_session(connection: Connection, session: Session) -> None:
    """Clears away those that have expired."""
    connection.execute(sessions.delete().where(sessions.c.expires_at <= now_millis()))
    connection.execute(sessions.insert(), session._asdict())


def find_session(connection: Connection, digest: bytes) -> Session | None:
    query = select(sessions).filter_by(digest=digest).where(sessions.c.expires_at > now_millis())
    row = connection.execute(query).first()
    return None if row is None else Session(*row)


def remove_session(connection: Connection, digest: bytes) -> None:
    connection.execute(sessions.delete().filter_by(digest=digest))
