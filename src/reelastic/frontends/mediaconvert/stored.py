"""How jobs and settings are stored. Static keys and URLs' secrets are sealed."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

import msgspec

from reelastic.db.keys import AccessKey
from reelastic.db.tables import DamagedRecord, decoded
from reelastic.frontends.mediaconvert.model import Document
from reelastic.outbound import url_location
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord
from reelastic.spec.values import Value
from reelastic.storage.master_key import derive_key
from reelastic.storage.sealed_urls import SEALED, has_secret, seal_url, unseal_url

_SECRET = "staticKeyValue"
_MARK = f'"{_SECRET}"'.encode()
_URL_MARK = SEALED.encode()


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

    def sealed(name: str, value: str) -> str:
        if name == _SECRET:
            return b64encode(_cipher(settings).encrypt(value.encode(), None)).decode()
        return seal_url(settings, value)

    if any(mark in text for mark in (_MARK, b"?", b"@", b"#")):
        text = msgspec.json.encode(_mapped(document, sealed))
    return msgspec.Raw(text)


def holds_secrets(sealed: msgspec.Raw) -> bool:
    text = bytes(sealed)
    return _MARK in text or _URL_MARK in text


def unseal(settings: Settings, sealed: msgspec.Raw) -> Document:
    document: Document = msgspec.json.decode(sealed)
    if not holds_secrets(sealed):
        return document
    from cryptography.exceptions import InvalidTag

    def plain(name: str, value: str) -> str:
        if name == _SECRET:
            return str(_cipher(settings).decrypt(b64decode(value), None), "utf-8")
        return unseal_url(settings, value)

    try:
        opened: Document = _mapped(document, plain)
    except InvalidTag:
        raise DamagedRecord("A static key was sealed under another master key") from None
    return opened


def echo(settings: Settings, sealed: msgspec.Raw, key: AccessKey) -> msgspec.Raw | Document:
    """For a reply."""
    if key.is_limited:
        return shown_to(key, msgspec.json.decode(sealed))
    return unseal(settings, sealed) if holds_secrets(sealed) else sealed


def shown_to(key: AccessKey, document: Document) -> Document:
    """A limited key sees no secret, as templates and other keys' jobs bring it those of others."""
    shown: Document = _without_secrets(document) if key.is_limited else document
    return shown


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    if isinstance(value, dict):
        return {name: _without_secrets(item) for name, item in value.items() if name != _SECRET}
    if isinstance(value, str) and has_secret(value):
        return url_location(value).address
    return value


def _cipher(settings: Settings) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(derive_key(settings, "settings"))


def _mapped(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """`change` is given each text, after the name of its member."""
    if isinstance(value, list):
        return [_mapped(item, change, name) for item in value]
    if isinstance(value, dict):
        return {member: _mapped(item, change, member) for member, item in value.items()}
    return change(name, value) if isinstance(value, str) else value
