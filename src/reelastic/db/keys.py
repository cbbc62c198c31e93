"""Access keys. Their secrets are stored sealed under the master key."""

import logging
import os
from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, select

from reelastic.db.database import upsert
from reelastic.db.tables import access_keys
from reelastic.settings import Settings
from reelastic.spec.scope import Scope
from reelastic.spec.times import now_millis
from reelastic.spec.values import Value
from reelastic.storage.master_key import derive_key

log = logging.getLogger(__name__)

_NONCE = 12
_PLAIN = [column for column in access_keys.c if column.name != "sealed_secret"]
_LIVE = select(access_keys).where(
    access_keys.c.id.in_(bindparam("ids", expanding=True)), access_keys.c.revoked_at.is_(None)
)


class AccessKey(Value, frozen=True):
    id: str
    secret: str
    name: str = ""
    actions: frozenset[str] | None = None  # None: all
    pipelines: frozenset[str] | None = None  # and queues; None: all
    created_at: int = 0
    revoked_at: int | None = None
    scope: Scope | None = None  # None: every file

    @property
    def is_limited(self) -> bool:
        return self.pipelines is not None or self.scope is not None

    @property
    def quota_owner(self) -> str | None:
        """A limited key has a quota of its own, so that it cannot use up the installation's."""
        return self.id if self.is_limited else None

    def __repr__(self) -> str:
        return f"AccessKey({self.id!r})"


class SecretCipher:
    """AES-GCM, bound to the key's ID so that one row's secret is of no use in another."""

    def __init__(self, settings: Settings) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # slow to load

        self._cipher = AESGCM(derive_key(settings, "access keys"))

    def seal(self, key_id: str, secret: str) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, secret.encode(), key_id.encode())

    def unseal(self, key_id: str, sealed: bytes) -> str | None:
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], key_id.encode()).decode()
        except (InvalidTag, ValueError):
            log.error("The stored secret of access key %s is damaged; make a new key", key_id)
            return None


def insert_key(connection: Connection, cipher: SecretCipher, key: AccessKey) -> None:
    """Leaves a key that is there already as it is."""
    row = {column.name: getattr(key, column.name) for column in _PLAIN}
    row["sealed_secret"] = cipher.seal(key.id, key.secret)
    connection.execute(upsert(connection, access_keys).values(row).on_conflict_do_nothing())


def find_keys(
    connection: Connection, cipher: SecretCipher, ids: Collection[str]
) -> dict[str, AccessKey]:
    """Those that exist and are not revoked."""
    found = {}
    for row in connection.execute(_LIVE, {"ids": list(ids)}):
        fields = row._asdict()
        if secret := cipher.unseal(row.id, fields.pop("sealed_secret")):
            found[row.id] = AccessKey(secret=secret, **fields)
    return found


def list_keys(connection: Connection) -> list[AccessKey]:
    """Without their secrets."""
    query = select(*_PLAIN).order_by(access_keys.c.created_at)
    return [AccessKey(secret="", **row._asdict()) for row in connection.execute(query)]


def revoke_key(connection: Connection, key_id: str) -> bool:
    """False if there is no such key."""
    revoked_at = func.coalesce(access_keys.c.revoked_at, now_millis())
    update = access_keys.update().where(access_keys.c.id == key_id).values(revoked_at=revoked_at)
    return connection.execute(update).rowcount == 1
