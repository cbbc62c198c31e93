"""IDs and ARNs."""

import secrets
import string
from typing import Literal

from reelastic.settings import Settings

_ALPHABET = string.ascii_lowercase + string.digits
_SUFFIX_LENGTH = 6


def new_id(now_millis: int) -> str:
    number = secrets.randbelow(len(_ALPHABET) ** _SUFFIX_LENGTH)
    suffix = ""
    for _ in range(_SUFFIX_LENGTH):
        number, digit = divmod(number, len(_ALPHABET))
        suffix += _ALPHABET[digit]
    return f"{now_millis:013d}-{suffix}"


def arn(settings: Settings, kind: Literal["pipeline", "preset", "job"], id: str) -> str:
    return f"arn:aws:elastictranscoder:{settings.region}:{settings.account_id}:{kind}/{id}"
