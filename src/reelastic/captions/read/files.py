"""Reads a caption file in whichever format its content shows."""

import heapq
import re
from collections.abc import Sequence
from fractions import Fraction

from reelastic.captions.read import scc, subrip, ttml
from reelastic.captions.read.text import MAX_SHOWN, Unreadable
from reelastic.spec.captions import Cue
from reelastic.spec.failures import Fault, JobError

_SCC = re.compile(r"\s*(Scenarist_SCC|\d\d(?:[:;.,]\d\d){3}[ \t]+[0-9a-f]{4}\b)", re.IGNORECASE)
_XML = re.compile(r"\s*<")


def read_captions(data: bytes, language: str, bucket: str, key: str) -> tuple[Cue, ...]:
    """The cues in order of their start. `language` chooses among those of a TTML file."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"Line {line} is in another encoding; save the file as UTF-8."
        raise JobError(Fault.CAPTIONS_NOT_UTF8, cause, bucket=bucket, key=key) from None
    if "\0" in text[:4]:  # UTF-16 with no byte order mark can be valid UTF-8
        raise JobError(Fault.CAPTIONS_NOT_UTF8, "Save the file as UTF-8.", bucket=bucket, key=key)
    try:
        cues = sorted(_parse(text, language), key=lambda cue: cue.start)
        _check_overlaps(cues)
    except Unreadable as error:
        raise JobError(Fault.CAPTIONS_UNREADABLE, str(error), bucket=bucket, key=key) from None
    return tuple(cues)


def _parse(text: str, language: str) -> list[Cue]:
    # Joining files leaves byte order marks in the middle, and DOS ends one with Ctrl-Z.
    text = re.sub("\r{1,2}\n|\r", "\n", text).replace("\ufeff", "").rstrip("\0\x1a")
    if not text.strip():
        raise Unreadable("The file is empty.")
    if _XML.match(text):
        return ttml.read(text, language)
    if _SCC.match(text):
        return scc.read(text)
    return subrip.read(text)


def _check_overlaps(cues: Sequence[Cue]) -> None:
    shown: list[tuple[Fraction, int]] = []
    characters = 0
    for cue in cues:
        while shown and shown[0][0] <= cue.start:
            characters -= heapq.heappop(shown)[1]
        heapq.heappush(shown, (cue.end, len(cue.text) + 1))
        characters += len(cue.text) + 1
        if characters > MAX_SHOWN + 1:
            raise Unreadable(
                f"More than {MAX_SHOWN} characters would be on screen at {float(cue.start):.3f} "
                "seconds; correct the times of the captions there."
            )
