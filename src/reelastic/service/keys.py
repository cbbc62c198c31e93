"""Finding and revoking access keys, and making an installation's first."""

import base64
import re
import secrets
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from reelastic.db import keys
from reelastic.db.installation import shared_value
from reelastic.db.keys import AccessKey, insert_key
from reelastic.refusals import Refusal, invalid
from reelastic.service.context import Context
from reelastic.settings import KEY_ID_PREFIX, SettingError, Settings, credentials_file
from reelastic.spec.times import now_millis

TRUSTED_SECONDS = 0.5  # how long a server goes on using a key without looking it up again

_KEY_ID = re.compile(r"[A-Z2-7]{20}")


def new_key_id() -> str:
    return KEY_ID_PREFIX + base64.b32encode(secrets.token_bytes(10)).decode()


def new_secret() -> str:
    return secrets.token_hex(20)


def configured_key(settings: Settings) -> AccessKey | None:
    """The key that the settings give. It has every right and is not stored."""
    if settings.access_key_id and settings.secret_access_key:
        return AccessKey(settings.access_key_id, settings.secret_access_key, "settings")
    if settings.access_key_id or settings.secret_access_key:
        raise SettingError(
            "Set both REELASTIC_ACCESS_KEY_ID and REELASTIC_SECRET_ACCESS_KEY, or neither."
        )
    return None


def find_keys(context: Context, ids: Sequence[str]) -> list[AccessKey | None]:
    """The stored key for each ID; None where it is unknown or revoked."""
    cipher = context.secret_cipher
    with context.database.reading() as connection:
        found = keys.find_keys(connection, cipher, set(filter(_KEY_ID.fullmatch, ids)))
    return [found.get(key_id) for key_id in ids]


def list_keys(context: Context) -> list[AccessKey]:
    with context.database.reading() as connection:
        return keys.list_keys(connection)


def revoke_key(context: Context, key_id: str) -> None:
    """Once this returns, no server takes the key."""
    if key_id == context.settings.access_key_id:
        raise invalid("This key comes from REELASTIC_ACCESS_KEY_ID. Change that, and restart.")
    with context.database.writing() as connection:
        if not keys.revoke_key(connection, key_id):
            raise context.refusal(Refusal.NOT_FOUND, resource="access key", id=key_id)
    time.sleep(TRUSTED_SECONDS)


def ensure_first_key(context: Context) -> Path | None:
    """The AWS credentials file that holds the key.

    None if the settings give a key instead, or if this one has been revoked.
    """
    settings = context.settings
    if configured_key(settings):
        return None
    key_id = shared_value(context.database, "first_key", new_key_id)
    made = AccessKey(key_id, new_secret(), "first", created_at=now_millis())
    cipher = context.secret_cipher
    with context.database.writing() as connection:
        insert_key(connection, cipher, made)
    [key] = find_keys(context, [key_id])
    if key is None:
        return None

    path = credentials_file(settings)
    if path.exists() and key.secret in path.read_text():
        return path
    settings.data.mkdir(parents=True, exist_ok=True)
    # A temporary file is private from its first moment, and no reader sees half of it.
    with tempfile.NamedTemporaryFile("w", dir=settings.data, delete=False) as file:
        file.write(
            "[default]\n"
            f"aws_access_key_id = {key.id}\n"
            f"aws_secret_access_key = {key.secret}\n"
            f"region = {settings.region}\n"
        )
    Path(file.name).replace(path)
    return path
