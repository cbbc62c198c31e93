"""A cue's text and italics, in the one form that every reader gives and every writer takes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby

from reelastic.spec.captions import Cue, Span

MAX_SHOWN = 5000  # characters on screen at once; it bounds the work that overlaps can cause
FOREVER = Fraction(10**9)  # the end of a caption that nothing erases

_OTHER_SPACES = re.compile("[\t\r\x0b\x0c\x85\u2028\u2029]")
_SPACES = re.compile("  +")
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2060\ud800-\udfff\ufeff\ufffe\uffff]")
_TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")  # speech recognisers print them
_ITALIC_WORDS = re.compile("i(?: *i)*")
# MicroDVD's line break, which converters leave in SRT: one or two bars with no space beside them,
# in a cue of one line. Single words around a bar, as in `yes|no`, and code are text.
_BARRED = re.compile(r"[^|\n=`]*[^\s|](?:\|[^\s|\u2060][^|\n=`]*(?<!\s)){1,2}")
_PHRASES = re.compile(r"\S \S|[.,!?…。、\uff01\uff1f]\|")


def breaks_at_bars(srt_text: str) -> bool:
    text = srt_text.strip()
    return "|" in text and bool(_BARRED.fullmatch(text) and _PHRASES.search(text))


def plain(text: str) -> str:
    """Without control characters, blank lines or spare spaces, which would upset some formats."""
    return _tidy(_printable(text))


def _printable(text: str) -> str:
    text = _UNPRINTABLE.sub("", _OTHER_SPACES.sub(" ", _TERMINAL_COLOURS.sub("", text)))
    # A long run of accents takes quadratic time.
    return unicodedata.normalize("NFC", text) if len(text) <= MAX_SHOWN else text


def _tidy(text: str) -> str:
    lines = (line.strip() for line in _SPACES.sub(" ", text).split("\n"))
    return "\n".join(filter(None, lines))


def make_cue(start: Fraction, end: Fraction, spans: Iterable[Span], top: bool = False) -> Cue:
    """With plain text, which may be empty."""
    clean = [
        (_printable("".join(text for text, _ in alike)), italic)
        for italic, alike in groupby(spans, key=lambda span: span[1])
    ]
    text = _tidy("".join(text for text, _ in clean))
    return Cue(start, end, text, italics_in(text, clean), top)


def italics_in(text: str, spans: Sequence[Span]) -> tuple[tuple[int, int], ...]:
    """For a text that differs from `spans` only in its white space.

    A space is italic only between italics, so that equal captions have equal slices.
    """
    if not any(italic for _, italic in spans):
        return ()
    marks = ("i" if italic else "-" for part, italic in spans for c in part if not c.isspace())
    mask = "".join(c if c == "\n" else " " if c.isspace() else next(marks) for c in text)
    return tuple(match.span() for match in _ITALIC_WORDS.finditer(mask))


def stacked(start: Fraction, end: Fraction, cues: Sequence[Cue]) -> Cue:
    """One cue with the lines of all. It is at the top only if they all are."""
    italics: list[tuple[int, int]] = []
    at = 0
    for cue in cues:
        italics += ((at + first, at + stop) for first, stop in cue.italics)
        at += len(cue.text) + 1
    text = "\n".join(cue.text for cue in cues)
    return Cue(start, end, text, tuple(italics), all(cue.top for cue in cues))
