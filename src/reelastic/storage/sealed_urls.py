"""URLs as the database holds them: with their password and query sealed under the master key.

The sealed form is itself a URL, of the same host and path, so it can be named without opening it.
"""

import contextlib
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from reelastic.outbound import public_url
from reelastic.settings import Settings
from reelastic.spec.drm import KeyServer
from reelastic.spec.job import JobSpec
from reelastic.spec.locations import Location
from reelastic.spec.values import mapped
from reelastic.storage.master_key import derive_key

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

SEALED = "#sealed-"
# With a fragment too, so that no URL that a caller gives passes for a sealed one.
_WITH_SECRET = re.compile(r"https?://[^?@#]*[?@#]", re.IGNORECASE)


def has_secret(text: str) -> bool:
    return bool(_WITH_SECRET.match(text))


def seal_url(settings: Settings, text: str) -> str:
    """Equal URLs stay equal. Any other text is returned as it is."""
    if not has_secret(text):
        return text
    public = public_url(text)
    sealed = _cipher(settings).encrypt(text.encode(), [public.encode()])
    return public + SEALED + urlsafe_b64encode(sealed).decode()


def unseal_url(settings: Settings, text: str) -> str:
    """A job that is never stored has its URLs as they were given."""
    public, found, sealed = text.partition(SEALED)
    if found:
        from cryptography.exceptions import InvalidTag

        with contextlib.suppress(InvalidTag, ValueError):
            return _cipher(settings).decrypt(urlsafe_b64decode(sealed), [public.encode()]).decode()
    return text


def with_sealed_urls(settings: Settings, spec: JobSpec) -> JobSpec:
    def sealed(part: Any) -> Any:
        return replace(part, url=seal_url(settings, part.url)) if part.url else part

    for kind in (Location, KeyServer):
        spec = mapped(spec, kind, sealed)
    return spec


def _cipher(settings: Settings) -> "AESSIV":
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV  # slow to load

    return AESSIV(derive_key(settings, "urls"))
