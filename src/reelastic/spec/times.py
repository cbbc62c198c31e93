"""Times and frame rates as the API writes them."""

import time
from fractions import Fraction

_NTSC = {"23.97": Fraction(24000, 1001), "29.97": Fraction(30000, 1001)}


def now_millis() -> int:
    return time.time_ns() // 1_000_000


def parse_time(text: str) -> Fraction:
    """Seconds in `[+-][[HH:]mm:]ss[.SSS]`."""
    seconds = Fraction(0)
    for part in text.lstrip("+-").split(":"):
        seconds = seconds * 60 + Fraction(part)
    return -seconds if text.startswith("-") else seconds


def parse_rate(text: str) -> Fraction:
    return _NTSC.get(text) or Fraction(text)


def format_rate(rate: Fraction) -> str:
    """Two decimals, cut rather than rounded, since the API calls 23.976 `23.97`."""
    return f"{int(rate * 100) / 100:.2f}".rstrip("0").rstrip(".")


def nearest(value: Fraction) -> int:
    """Rounds halves up, as FFmpeg does; `round` takes them to the even side."""
    return (2 * value + 1) // 2
