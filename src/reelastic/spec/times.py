"""Times, frame rates, SMPTE timecodes, and IDs that sort by age."""

import random
import re
import string
import threading
import time
from fractions import Fraction

from reelastic.spec.values import Value

_NTSC = {"23.97": Fraction(24000, 1001), "29.97": Fraction(30000, 1001)}
_TIMECODE = re.compile(r"(\d\d?)[:;.]([0-5]\d)[:;.]([0-5]\d)([:;.,])(\d{2,3})", re.ASCII)

_DIGITS = string.digits + string.ascii_lowercase
_SUFFIX_LENGTH = 6
_SUFFIXES = len(_DIGITS) ** _SUFFIX_LENGTH

_lock = threading.Lock()
_last = 0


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


class Timecode(Value, frozen=True):
    """An SMPTE timecode, as a count of frames from 00:00:00:00."""

    frames: int
    rate: Fraction  # the real one, such as 30000/1001
    drop_frame: bool = False

    @classmethod
    def at(
        cls, hours: int, minutes: int, seconds: int, frame: int, rate: Fraction, drop_frame: bool
    ) -> "Timecode":
        minutes += 60 * hours
        dropped = _dropped_each_minute(rate, drop_frame) * (minutes - minutes // 10)
        return cls((60 * minutes + seconds) * nearest(rate) + frame - dropped, rate, drop_frame)

    @property
    def seconds(self) -> Fraction:
        """Real time since 00:00:00:00. At 29.97 without drop frame, 01:00:00:00 is 3603.6."""
        return self.frames / self.rate

    @property
    def label(self) -> tuple[int, int, int, int]:
        """Hours, minutes, seconds and frame."""
        base, dropped = nearest(self.rate), _dropped_each_minute(self.rate, self.drop_frame)
        tens, rest = divmod(self.frames, 600 * base - 9 * dropped)
        short_minutes = 9 * tens + max(rest - dropped, 0) // (60 * base - dropped)
        seconds, frame = divmod(self.frames + dropped * short_minutes, base)
        return seconds // 3600, seconds // 60 % 60, seconds % 60, frame

    def __str__(self) -> str:
        hours, minutes, seconds, frame = self.label
        return f"{hours:02}:{minutes:02}:{seconds:02}{';' if self.drop_frame else ':'}{frame:02}"


def _dropped_each_minute(rate: Fraction, drop_frame: bool) -> int:
    """Frame numbers that every minute but each tenth skips: two at 29.97, four at 59.94."""
    return nearest(rate) // 15 if drop_frame else 0


def parse_timecode(text: str, rate: Fraction) -> Timecode:
    """`HH:MM:SS:FF` at a video's rate. Raises ValueError.

    `;`, `.` or `,` before the frame means drop frame, which exists only at multiples of 29.97:
    the nearest of those then stands for `rate`.
    """
    match = _TIMECODE.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"{text!r} is not a timecode such as 01:00:00:00")
    hours, minutes, seconds, frame = map(int, match.group(1, 2, 3, 5))
    if drop_frame := match[4] != ":":
        rate = max(nearest(rate / 30), 1) * Fraction(30000, 1001)
    if frame >= nearest(rate):
        raise ValueError(f"{text!r} has a frame that {format_rate(rate)} frames a second lack")
    return Timecode.at(hours, minutes, seconds, frame, rate, drop_frame)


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
