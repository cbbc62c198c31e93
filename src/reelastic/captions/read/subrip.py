"""SRT and WebVTT, which differ little once styling is dropped.

ttconv and pycaption refuse, or silently skip, much that people save, and name no line.
"""

import html
import io
import re
from collections.abc import Iterator
from fractions import Fraction

from reelastic.captions.read.text import Unreadable, plain
from reelastic.spec.captions import Cue

_CLOCK = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[,.](\d{1,9})|:(\d{3}))?"
_TIMING = re.compile(rf"{_CLOCK}\s*(?:-{{1,3}}|[\u2013\u2014]) ?>\s*{_CLOCK}(?:\s.*)?")
_BROKEN_TIMING = re.compile(r"-?\d+:\d\S*\s*-->|\S*\s*-->\s*-?\d+:\d")
_TIMESTAMP = re.compile(r"\d+:\d+:\d+[,.]\d")
_WEBVTT = re.compile(r"\s*WEBVTT", re.IGNORECASE)
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")

_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_WEBVTT_TAG = re.compile(r"</?[A-Za-z0-9][^<>]*>")
# SRT cannot escape "<", so only the tags that players know are taken for markup.
_SRT_TAG = re.compile(
    r"</?(?:[biusvc]|font|span|em|strong|lang|ruby|rt|\d+:\d[\d:]*)(?:[ .][^<>]*)?>"
    r"|\{(?:\\[^{}]*|/?[biu]|[Yy]:[biu])\}",
    re.IGNORECASE,
)


def read(text: str) -> list[Cue]:
    webvtt = bool(_WEBVTT.match(text))
    cues: list[Cue] = []
    found = False
    for start, end, lines in _entries(text, webvtt):
        found = True
        marked = _BREAK.sub("\n", "\n".join(lines))
        bare = (_WEBVTT_TAG if webvtt else _SRT_TAG).sub("", marked)
        shown = plain(_ENTITY.sub(lambda entity: html.unescape(entity[0]), bare))
        if shown and end > start:
            cues.append(Cue(start, end, shown))
    if not found and not webvtt:
        raise Unreadable.at(1, "does not begin SRT, WebVTT, SCC or TTML captions; check the file")
    return cues


def _entries(text: str, webvtt: bool) -> Iterator[tuple[Fraction, Fraction, list[str]]]:
    """A cue runs from one timing line to the next, whatever blank lines lie between."""
    times: tuple[Fraction, Fraction] | None = None
    lines = [""]  # since the last timing line
    label = "0"
    for number, line in enumerate(map(str.strip, io.StringIO(text)), 1):
        timing = _TIMING.fullmatch(line)
        if timing is None:
            if line and _should_be_timing(line, lines, _following(label)):
                raise Unreadable.at(number, "should give times, as 00:00:01,000 --> 00:00:02,500")
            lines.append(line)
            continue
        label = _pop_label(lines, _following(label), webvtt)
        if times:
            yield *times, _without_notes(lines) if webvtt else lines
        times, lines = (_seconds(*timing.groups()[:5]), _seconds(*timing.groups()[5:])), []
        if times[1] < times[0]:
            raise Unreadable.at(number, "has a caption that ends before it starts")
    if times:
        if lines[-2:] == ["", _following(label)] and any(lines[:-2]):
            lines.pop()  # the number of a cue that was never written
        yield *times, _without_notes(lines) if webvtt else lines


def _following(label: str) -> str | None:
    return str(int(label) + 1) if _is_number(label) else None


def _is_number(line: str) -> bool:
    return line.isdecimal() and len(line) < 10


def _should_be_timing(line: str, before: list[str], next_label: str | None) -> bool:
    if _BROKEN_TIMING.match(line) or before[-2:] == ["", next_label]:
        return True
    labelled = bool(before) and _is_number(before[-1]) and before[-2:-1] == [""]
    return (labelled or before[-1:] == [""]) and bool(_TIMESTAMP.match(line))


def _pop_label(lines: list[str], expected: str | None, webvtt: bool) -> str:
    """Takes the next cue's number or identifier, if it has one, off the end of `lines`."""
    adjacent = bool(lines and lines[-1])
    while lines and not lines[-1]:
        lines.pop()
    if not lines:
        return ""
    alone = lines[-2:-1] == [""]
    if _is_number(lines[-1]):
        # A caption may itself be a number, or end with one.
        labels = lines[-1] == expected or (alone and (adjacent or any(lines[:-1])))
    else:
        labels = webvtt and adjacent and alone
    return lines.pop() if labels else ""


def _without_notes(lines: list[str]) -> list[str]:
    kept = []
    previous, in_note = "timing", False
    for line in lines:
        if not previous:
            in_note = bool(_NOT_A_CUE.match(line))
        if not in_note:
            kept.append(line)
        previous = line
    return kept


def _seconds(
    hours: str | None, minutes: str, seconds: str, decimals: str | None, millis: str | None
) -> Fraction:
    digits = decimals or millis or ""
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return Fraction(int(f"{whole}{digits}"), 10 ** len(digits))
