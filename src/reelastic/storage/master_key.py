"""The installation's one secret, and the keys derived from it."""

import contextlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path

from reelastic.settings import SettingError, Settings
from reelastic.storage.placing import sync_folder

_SHORTEST = 16


def derive_key(settings: Settings, purpose: str) -> bytes:
    """256 bits that are the same on every machine with this master key."""
    return hmac.digest(_master_key(settings).encode(), purpose.encode(), "sha256")


def master_key_fingerprint(settings: Settings) -> str:
    """Tells master keys apart, for the database to remember, and reveals nothing of them."""
    return derive_key(settings, "fingerprint").hex()


def master_key_path(settings: Settings) -> Path:
    return settings.data / "master.key"


def has_master_key(settings: Settings) -> bool:
    """If not, the first use makes one."""
    return bool(settings.master_key) or master_key_path(settings).exists()


def _master_key(settings: Settings) -> str:
    path = master_key_path(settings)
    if not has_master_key(settings):
        _create(path)
    key = (settings.master_key or path.read_text()).strip()
    if len(key) < _SHORTEST:
        origin = "REELASTIC_MASTER_KEY" if settings.master_key else path.name
        raise SettingError(
            f"{origin}: needs at least {_SHORTEST} characters; `openssl rand -hex 32` makes one"
        )
    return key


def _create(path: Path) -> None:
    """Of several processes that start together, one wins and all read its key."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # readable by its owner alone
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(draft.name)
    sync_folder(path.parent)
