"""The cues of SRT and WebVTT files, which differ little.

ttconv and pycaption refuse, or silently skip, much that people save, and name no line.
"""

import io
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from reelastic.captions.read.collector import Collector, Unreadable
from reelastic.captions.read.markup import WebVttHeader, read_tags, row_of, settings_say_top
from reelastic.captions.text import make_cue

# A writer that rounds each field by itself leaves 60 seconds, or 1000 milliseconds.
_CLOCK = r"(?:(\d{1,4}):([0-5]?\d|60)|(\d{1,3})):([0-5]?\d|60)(?:[,.](\d{1,9})|:(\d{3}|1000))?"
_ARROW = r"(?:-{1,3}|[\u2013\u2014]) ?>"
_TIMING = re.compile(rf"(?:\d+\s+)?{_CLOCK}\s*{_ARROW}\s*{_CLOCK}(\s.*)?")
_BROKEN_TIMING = re.compile(r"-?\d+:\d\S*\s*-->|\S*\s*-->\s*-?\d+:\d|.*\d:\d\d[,.]\d+\s*-->")
_TIMESTAMP = re.compile(r"\d+:\d+:\d+[,.]\d|\d\d:\d\d[,.]\d{3}|(?=.*:).*-->")
_WEBVTT = re.compile(r"\s*WEBVTT", re.IGNORECASE)
_LABEL = re.compile(r"#\d+|\d+[.)]")  # as people type a cue's number
_DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c"  # tools for Arabic put them on every line
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")


class _Entry(NamedTuple):
    line: int
    timing: re.Match[str] | None  # None where the line is faulty
    lines: list[str]


def read(text: str, found: Collector) -> None:
    header = WebVttHeader.read(text) if _WEBVTT.match(text) else None
    entries = list(_entries(text, webvtt=header is not None))
    if not entries and header is None:
        raise Unreadable.at(1, "does not begin SRT, WebVTT, SCC or TTML captions; check the file")
    millis = _counts_millis([entry.timing for entry in entries if entry.timing])
    seen = set()  # a cue stands in each segment of a stream that it spans
    for line, timing, lines in entries:
        if timing is None:
            found.fault(line, "should give times, as 00:00:01,000 --> 00:00:02,500")
            continue
        *fields, settings = timing.groups("")
        spans, top = read_tags(
            "\n".join(lines if header is None else _without_notes(lines)), header
        )
        start, end = _seconds(fields[:6], millis), _seconds(fields[6:], millis)
        cue = make_cue(start, end, spans, top or settings_say_top(settings, header))
        if header is None or cue not in seen:
            seen.add(cue)
            found.add(line, cue, row_of(settings))


def _entries(text: str, webvtt: bool) -> Iterator[_Entry]:
    """A cue runs from one timing line to the next, whatever blank lines lie between."""
    entry: _Entry | None = None
    lines = [""]  # since the last timing line
    label = "0"
    for number, line in enumerate(map(str.strip, io.StringIO(text)), 1):
        bare = line.strip(_DIRECTION_MARKS)
        timing = _TIMING.fullmatch(bare)
        line = bare if not bare or bare.isdecimal() else line
        if timing is None and not (line and _should_be_timing(line, lines, label, webvtt)):
            lines.append(line)
            continue
        label = _pop_label(lines, _following(label), webvtt)
        if entry:
            yield entry
        lines = []
        entry = _Entry(number, timing, lines)
    if entry:
        if lines[-2:] == ["", _following(label)] and any(lines[:-2]):
            lines.pop()  # the number of a cue that was never written
        yield entry


def _following(label: str) -> str | None:
    return str(int(label) + 1) if _is_number(label) else None


def _is_number(line: str) -> bool:
    return line.isdecimal() and len(line) < 10


def _should_be_timing(line: str, before: list[str], label: str, webvtt: bool) -> bool:
    """`before` are the lines since the last timing line, and `label` is that cue's."""
    if webvtt and _NOT_A_CUE.match(line):
        return False
    numbered = before[-2:-1] == [""] and _is_number(before[-1])
    if _BROKEN_TIMING.match(line) or (numbered and _is_number(label) and any(before[-3:-2])):
        return True
    if before[-2:] == ["", _following(label)]:
        return True
    named = numbered or (webvtt and before[-2:-1] == [""] and not _NOT_A_CUE.match(before[-1]))
    return (named or before[-1:] == [""]) and bool(_TIMESTAMP.match(line))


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
        follows_text = any(lines[:-1]) and (alone or (adjacent and expected is not None))
        labels = lines[-1] == expected or (alone and adjacent) or follows_text
    else:
        labels = adjacent and alone and (webvtt or bool(_LABEL.fullmatch(lines[-1])))
    return lines.pop() if labels else ""


def _without_notes(lines: list[str]) -> list[str]:
    kept = []
    previous, in_note = "timing", False
    for line in lines:
        if not previous or line == "WEBVTT":  # which begins a file that was joined on
            in_note = bool(_NOT_A_CUE.match(line))
        if not in_note:
            kept.append(line)
        previous = line
    return kept


def _counts_millis(timings: list[re.Match[str]]) -> bool:
    """Whether `01,1000` is 2 s, as in a file of milliseconds, or 1.1 s, as in one of decimals."""
    fractions = {digits for timing in timings for digits in timing.group(5, 11) if digits}
    return any(len(digits) == 3 for digits in fractions) or all(
        digits == "1000" for digits in fractions if len(digits) == 4
    )


def _seconds(fields: list[str], counts_millis: bool) -> Fraction:
    hours, minutes, bare_minutes, seconds, decimals, millis = fields
    whole = (int(hours or 0) * 60 + int(minutes or bare_minutes)) * 60 + int(seconds)
    overflows = counts_millis and len(decimals) == 4 and decimals[0] == "1"
    scale = 1000 if millis or overflows else 10 ** len(decimals)
    return Fraction(whole * scale + int(decimals or millis or 0), scale)
