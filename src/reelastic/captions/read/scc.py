"""Scenarist files: CEA-608 byte pairs after timecodes."""

import io
import re
from collections.abc import Iterator
from fractions import Fraction

from ttconv.time_code import FPS_29_97, SmpteTimeCode

from reelastic.captions.read import cea608
from reelastic.captions.read.text import Unreadable
from reelastic.spec.captions import Cue

_LINE = re.compile(r"(\d\d?):([0-5]\d)[:;]([0-5]\d)([:;.,])([0-2]\d|30)(\s.*)?", re.ASCII)


def read(text: str) -> list[Cue]:
    return cea608.decode(_pairs(sorted(_lines(text), key=lambda line: line[0])))


def _lines(text: str) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(map(str.strip, io.StringIO(text)), 1):
        if not line or line.lower().startswith("scenarist_scc"):
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise Unreadable.at(number, "should start with a timecode, as 00:01:02;15")
        hours, minutes, seconds, separator, frames, words = match.groups("")
        timecode = SmpteTimeCode(
            int(hours), int(minutes), int(seconds), int(frames), FPS_29_97, separator != ":"
        )
        yield timecode.to_frames(), _words(words, number)


def _words(words: str, number: int) -> bytes:
    try:
        data = bytes.fromhex(words)
        if len(data) % 2 == 0:
            return data
    except ValueError:
        pass
    raise Unreadable.at(number, "should hold groups of four hexadecimal digits")


def _pairs(lines: list[tuple[int, bytes]]) -> Iterator[tuple[Fraction, int, int]]:
    """One pair goes out with each frame, so a long line holds up the next."""
    frame = 0
    for first, data in lines:
        frame = max(frame, first)
        for high, low in zip(data[::2], data[1::2], strict=True):
            yield Fraction(frame * FPS_29_97.denominator, FPS_29_97.numerator), high, low
            frame += 1
