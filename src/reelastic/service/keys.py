"""Making, finding and revoking access keys."""

import base64
import fnmatch
import re
import secrets
import time
from collections.abc import Collection, Sequence

from reelastic.db import keys, pipelines
from reelastic.db.keys import AccessKey
from reelastic.refusals import Refusal, invalid
from reelastic.service.context import Context
from reelastic.service.rights import ACTIONS, FAR_REACHING
from reelastic.settings import SettingError, Settings
from reelastic.spec.times import now_millis

TRUSTED_SECONDS = 0.5  # how long a server goes on using a key without looking it up again

_KEY_ID = re.compile(r"[A-Z2-7]{20}")


def new_key_id() -> str:
    return "RLST" + base64.b32encode(secrets.token_bytes(10)).decode()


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
    with context.database.reading() as connection:
        found = keys.find_keys(connection, set(filter(_KEY_ID.fullmatch, ids)))
    return [found.get(key_id) for key_id in ids]


def create_key(
    context: Context,
    name: str = "",
    actions: Collection[str] = (),
    pipeline_ids: Collection[str] = (),
) -> AccessKey:
    """No actions or no pipelines means all, but far-reaching actions must then be named."""
    if not name.isprintable():
        raise invalid("A key's name must be printable text.")
    key = AccessKey(
        new_key_id(),
        new_secret(),
        name,
        _granted(actions, limited=bool(pipeline_ids)),
        frozenset(pipeline_ids) or None,
        now_millis(),
    )
    with context.database.writing() as connection:
        for pipeline_id in pipeline_ids:
            if pipelines.find_pipeline(connection, pipeline_id) is None:
                raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=pipeline_id)
        keys.insert_key(connection, key)
    return key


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


def _granted(patterns: Collection[str], limited: bool) -> frozenset[str] | None:
    implied = ACTIONS - FAR_REACHING if limited else ACTIONS
    if not patterns:
        return implied if limited else None
    granted: set[str] = set()
    for pattern in (each.removeprefix("elastictranscoder:") for each in patterns):
        matches = [pattern] if pattern in ACTIONS else fnmatch.filter(implied, pattern)
        if not matches:
            raise invalid(f"'{pattern}' is no action. Choose from {', '.join(sorted(ACTIONS))}.")
        granted.update(matches)
    return frozenset(granted)
