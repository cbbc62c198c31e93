"""What all readers share: plain text, and the error that names a line."""

import re
import unicodedata
from fractions import Fraction

MAX_SHOWN = 5000  # characters on screen at once; it bounds the work that overlaps can cause
FOREVER = Fraction(10**9)  # the end of a caption that nothing erases

_SPACES = re.compile("[ \t\r\x0b\x0c\x85\u2028\u2029]+")
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2060\ud800-\udfff\ufeff\ufffe\uffff]")


class Unreadable(Exception):
    """Its text is a sentence for the user."""

    @classmethod
    def at(cls, line: int, problem: str) -> "Unreadable":
        return cls(f"Line {line} {problem}.")


def plain(text: str) -> str:
    """Without control characters, blank lines or spare spaces, which would upset some formats."""
    text = _UNPRINTABLE.sub("", _SPACES.sub(" ", text))
    if len(text) <= MAX_SHOWN:  # a long run of accents takes quadratic time
        text = unicodedata.normalize("NFC", text)
    lines = (line.strip() for line in text.split("\n"))
    return "\n".join(filter(None, lines))
