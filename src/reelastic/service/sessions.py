"""Sessions: tokens that stand for an access key, in every process on the same database."""

import hmac
import secrets
from hashlib import sha256

from reelastic.db import sessions
from reelastic.db.keys import AccessKey
from reelastic.service.context import Context
from reelastic.service.keys import configured_key, find_keys
from reelastic.spec.times import now_millis

SESSION_SECONDS = 12 * 3600


def find_key(context: Context, key_id: str) -> AccessKey | None:
    configured = configured_key(context.settings)
    if configured and configured.id == key_id:
        return configured
    return find_keys(context, [key_id])[0]


def new_token() -> str:
    return secrets.token_urlsafe(32)


def open_session(context: Context, key: AccessKey) -> str:
    token, expires_at = new_token(), now_millis() + SESSION_SECONDS * 1000
    session = sessions.Session(_digest(token), key.id, _proof(key, token), expires_at)
    with context.database.writing() as connection:
        sessions.add_session(connection, session)
    return token


def session_key(context: Context, token: str) -> AccessKey | None:
    """None once the session has ended, or its key has been revoked or given another secret."""
    with context.database.reading() as connection:
        session = sessions.find_session(connection, _digest(token))
    if session is None or (key := find_key(context, session.key_id)) is None:
        return None
    return key if hmac.compare_digest(session.proof, _proof(key, token)) else None


def close_session(context: Context, token: str) -> None:
    with context.database.writing() as connection:
        sessions.remove_session(connection, _digest(token))


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


def _proof(key: AccessKey, token: str) -> bytes:
    return hmac.digest(token.encode(), key.secret.encode(), "sha256")
