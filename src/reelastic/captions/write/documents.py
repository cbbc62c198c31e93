"""SRT, WebVTT and DFXP files."""

import html
import re
from collections.abc import Iterable
from fractions import Fraction
from xml.sax.saxutils import escape, quoteattr

from reelastic.captions.read.text import plain
from reelastic.spec.captions import Cue
from reelastic.spec.times import nearest

# SRT has no escapes. An invisible word joiner keeps players from taking text for a tag, an
# entity, a style or a timing line.
_SRT_MARKUP = re.compile(r"<(?= */?\w)|&(?=#?\w+;)|\{(?=[\\/]|\w[:}])|\\(?=[Nnh])|-(?= ?>)")
_WORD_JOINER = "\u2060"

_DFXP = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling" xml:lang={}>
  <head>
    <layout>
      <region xml:id="bottom" tts:origin="10% 10%" tts:extent="80% 80%"
              tts:displayAlign="after" tts:textAlign="center"/>
    </layout>
  </head>
  <body region="bottom">
    <div>
{}    </div>
  </body>
</tt>
"""


def clock(time: Fraction, separator: str = ".") -> str:
    seconds, millis = divmod(nearest(time * 1000), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{millis:03}"


def srt(cues: Iterable[Cue]) -> str:
    return "".join(
        f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n"
        f"{_SRT_MARKUP.sub(lambda sign: sign[0] + _WORD_JOINER, cue.text)}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def webvtt(cues: Iterable[Cue], origin: int | None = None) -> str:
    """In an HLS segment, `origin` is the media's timestamp at time zero, in 90 kHz ticks."""
    header = "" if origin is None else f"X-TIMESTAMP-MAP=MPEGTS:{origin},LOCAL:00:00:00.000\n"
    return f"WEBVTT\n{header}\n" + "".join(
        f"{clock(cue.start)} --> {clock(cue.end)}\n{html.escape(cue.text, quote=False)}\n\n"
        for cue in cues
    )


def dfxp(cues: Iterable[Cue], language: str) -> str:
    paragraphs = (
        f'      <p begin="{clock(cue.start)}" end="{clock(cue.end)}">'
        + "<br/>".join(map(escape, cue.text.split("\n")))
        + "</p>\n"
        for cue in cues
    )
    return _DFXP.format(quoteattr(plain(language)), "".join(paragraphs))
