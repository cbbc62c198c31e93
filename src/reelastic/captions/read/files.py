"""Reads a caption file in whichever format its content shows."""

import re
from fractions import Fraction

from reelastic.captions.codes import SCC_RATE
from reelastic.captions.read import cea608, subrip, ttml
from reelastic.captions.read.collector import Collector, Parsed, Unreadable
from reelastic.spec.failures import Fault, JobError

_SCC = re.compile(r"\s*(Scenarist_SCC|\d\d(?:[:;.,]\d\d){3}[ \t]+[0-9a-f]{4}\b)", re.IGNORECASE)
_XML = re.compile(r"\s*<")


def read_captions(
    data: bytes, language: str, bucket: str, key: str, scc_rate: Fraction | None = None
) -> Parsed:
    """`language` chooses among those of a TTML file."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"Line {line} is in another encoding; save the file as UTF-8."
        raise JobError(Fault.CAPTIONS_NOT_UTF8, cause, bucket=bucket, key=key) from None
    if "\0" in text[:4]:  # UTF-16 with no byte order mark can be valid UTF-8
        raise JobError(Fault.CAPTIONS_NOT_UTF8, "Save the file as UTF-8.", bucket=bucket, key=key)
    found = Collector(repr(key))
    try:
        _parse(text, language, scc_rate or SCC_RATE, found)
        return found.finish()
    except Unreadable as error:
        raise JobError(Fault.CAPTIONS_UNREADABLE, str(error), bucket=bucket, key=key) from None


def _parse(text: str, language: str, scc_rate: Fraction, found: Collector) -> None:
    # Joining files leaves byte order marks in the middle, and DOS ends one with Ctrl-Z.
    text = re.sub("\r{1,2}\n|\r", "\n", text).replace("\ufeff", "").rstrip("\0\x1a")
    if not text.strip():
        raise Unreadable("The file is empty.")
    if _XML.match(text):
        ttml.read(text, language, found)
    elif _SCC.match(text):
        cea608.read_scc(text, found, scc_rate)
    else:
        subrip.read(text, found)
