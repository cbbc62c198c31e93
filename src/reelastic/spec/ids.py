"""IDs that sort by age."""

import random
import string
import threading

_DIGITS = string.digits + string.ascii_lowercase
_SUFFIX_LENGTH = 6
_SUFFIXES = len(_DIGITS) ** _SUFFIX_LENGTH

_lock = threading.Lock()
_last = 0


def new_id(now_millis: int) -> str:
    """Sorts after every ID that this process made before, since lists go in the order of IDs."""
    global _last
    with _lock:
        _last = max(_last + 1, now_millis * _SUFFIXES + random.randrange(_SUFFIXES))
        millis, number = divmod(_last, _SUFFIXES)
    suffix = ""
    for _ in range(_SUFFIX_LENGTH):
        number, digit = divmod(number, len(_DIGITS))
        suffix = _DIGITS[digit] + suffix
    return f"{millis:013d}-{suffix}"
