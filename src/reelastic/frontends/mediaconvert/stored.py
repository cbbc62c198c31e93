"""How jobs and settings are stored. A static key is sealed under the master key."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

import msgspec

from reelastic.db.keys import AccessKey
from reelastic.db.tables import DamagedRecord, decoded
from reelastic.outbound import url_location
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.values import Value
from reelastic.storage.master_key import derive_key

Document = dict[str, Any]

_SECRET = "staticKeyValue"
_MARK = f'"{_SECRET}"'.encode()
_URL_WITH_SECRET = re.compile(r"https?://[^?@]*[?@]", re.IGNORECASE)


class Accepted(Value, frozen=True):
    """A job's request, with its template and presets merged in."""

    members: Document  # those that replies echo, but for the settings
    settings: msgspec.Raw  # sealed; large, and most replies pass them on unread
    groups: tuple[tuple[str, int], ...]  # each output group's type, and its number of outputs
    tags: dict[str, str] = {}


def accepted(job: JobRecord) -> Accepted:
    return decoded(job.request, Accepted)


def seal(settings: Settings, document: Document) -> msgspec.Raw:
    """As JSON. Equal settings give equal text."""
    text = msgspec.json.encode(document)
    if _MARK in text:
        cipher = _cipher(settings)
        sealed = _mapped(document, lambda key: b64encode(cipher.encrypt(key, None)))
        text = msgspec.json.encode(sealed)
    return msgspec.Raw(text)


def unseal(settings: Settings, sealed: msgspec.Raw) -> Document:
    text = bytes(sealed)
    document: Document = msgspec.json.decode(text)
    if _MARK not in text:
        return document
    from cryptography.exceptions import InvalidTag

    cipher = _cipher(settings)
    try:
        opened: Document = _mapped(document, lambda key: cipher.decrypt(b64decode(key), None))
    except InvalidTag:
        raise DamagedRecord("A static key was sealed under another master key") from None
    return opened


def echo(settings: Settings, sealed: msgspec.Raw, key: AccessKey) -> msgspec.Raw | Document:
    """For a reply."""
    if _is_limited(key):
        return shown_to(key, msgspec.json.decode(sealed))
    return unseal(settings, sealed) if _MARK in bytes(sealed) else sealed


def shown_to(key: AccessKey, document: Document) -> Document:
    """A limited key sees no secret, as templates and other keys' jobs bring it those of others."""
    shown: Document = _without_secrets(document) if _is_limited(key) else document
    return shown


def _is_limited(key: AccessKey) -> bool:
    return key.pipelines is not None or key.scope is not None


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    if isinstance(value, dict):
        return {name: _without_secrets(item) for name, item in value.items() if name != _SECRET}
    if isinstance(value, str) and _URL_WITH_SECRET.match(value):
        return url_location(value).address
    return value


def _cipher(settings: Settings) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(derive_key(settings, "settings"))


def _mapped(value: Any, change: Callable[[bytes], bytes]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: change(item.encode()).decode()
        if name == _SECRET and isinstance(item, str)
        else _mapped(item, change)
        for name, item in value.items()
    }
