"""The key that a new installation makes for itself."""

import tempfile
from pathlib import Path

from reelastic.db.installation import shared_value
from reelastic.db.keys import AccessKey, insert_key
from reelastic.service.context import Context
from reelastic.service.keys import configured_key, find_keys, new_key_id, new_secret
from reelastic.settings import credentials_file
from reelastic.spec.times import now_millis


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
