"""SRT, WebVTT and DFXP files."""

import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from xml.sax.saxutils import escape, quoteattr

from reelastic.captions.text import breaks_at_bars, plain
from reelastic.spec.captions import Cue, TextStyle
from reelastic.spec.times import nearest

# An invisible word joiner keeps players from taking text for markup that has no escape: ASS's,
# which many honour in both formats, and in SRT a tag, an entity or a timing line.
_ASS_MARKUP = re.compile(r"\{(?=\*?\\|/?\w[:}])|\\(?=[Nnh])")
_SRT_MARKUP = re.compile(
    rf"{_ASS_MARKUP.pattern}|<(?=(?:[ /]*[A-Za-z!]|\d+:)[^<>]*>)|&(?=#?\w+;)|-(?=->| ?>\s*\d)"
)
_SRT_TOP = r"{\an8}"
_WORD_JOINER = "\u2060"

_DFXP = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling" \
xml:lang={language}{profile}>
  <head>
    <layout>
      <region xml:id="bottom" tts:origin="10% 10%" tts:extent="80% 80%"
              tts:displayAlign="after" tts:textAlign="center"/>
      <region xml:id="top" tts:origin="10% 10%" tts:extent="80% 80%"
              tts:displayAlign="before" tts:textAlign="center"/>
    </layout>
  </head>
  <body>
    <div>
{paragraphs}    </div>
  </body>
</tt>
"""
_IMSC = (
    '\n    xmlns:ttp="http://www.w3.org/ns/ttml#parameter"'
    ' ttp:profile="http://www.w3.org/ns/ttml/profile/imsc1/text"'
)


def clock(time: Fraction, separator: str = ".") -> str:
    seconds, millis = divmod(nearest(time * 1000), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{separator}{millis:03}"


def _guarded(markup: re.Pattern[str], text: str) -> str:
    return markup.sub(lambda sign: sign[0] + _WORD_JOINER, text)


def _marked_up(cue: Cue, escaped: Callable[[str], str], italics: str = "<i>{}</i>") -> str:
    return "".join(
        italics.format(escaped(text)) if italic else escaped(text) for text, italic in cue.spans()
    )


def srt(cues: Iterable[Cue]) -> str:
    return "".join(
        f"{number}\n{clock(cue.start, ',')} --> {clock(cue.end, ',')}\n{_srt_text(cue)}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def _srt_text(cue: Cue) -> str:
    text = _SRT_TOP * cue.top + _marked_up(cue, lambda text: _guarded(_SRT_MARKUP, text))
    return text.replace("|", f"|{_WORD_JOINER}") if breaks_at_bars(text) else text


def webvtt(cues: Iterable[Cue], origin: int | None = None) -> str:
    """In an HLS segment, `origin` is the media's timestamp at time zero, in 90 kHz ticks."""
    header = "" if origin is None else f"X-TIMESTAMP-MAP=MPEGTS:{origin},LOCAL:00:00:00.000\n"
    return f"WEBVTT\n{header}\n" + "".join(
        f"{clock(cue.start)} --> {clock(cue.end)}{' line:0' if cue.top else ''}\n"
        f"{_marked_up(cue, lambda text: _guarded(_ASS_MARKUP, escape(text)))}\n\n"
        for cue in cues
    )


def dfxp(
    cues: Iterable[Cue], language: str, style: TextStyle | None = None, imsc: bool = False
) -> str:
    attributes = "".join(f' tts:{name}="{value}"' for name, value in _ttml_style(style))
    span = f"<span{attributes}>{{}}</span>" if attributes else "{}"
    italics = '<span tts:fontStyle="italic">{}</span>'
    if style and style.italic is not None:
        italics = "{}"
    paragraphs = (
        f'      <p begin="{clock(cue.start)}" end="{clock(cue.end)}" '
        + ('region="top">' if cue.top else 'region="bottom">')
        + span.format(_marked_up(cue, escape, italics).replace("\n", "<br/>"))
        + "</p>\n"
        for cue in cues
    )
    return _DFXP.format(
        language=quoteattr(plain(language)),
        profile=_IMSC if imsc else "",
        paragraphs="".join(paragraphs),
    )


def _ttml_style(style: TextStyle | None) -> Iterator[tuple[str, str]]:
    if style is None:
        return
    for name, colour in (("color", style.colour), ("backgroundColor", style.background)):
        if colour:
            yield name, f"#{bytes(colour).hex()}"
    if style.size:
        yield "fontSize", f"{style.size}px"
    if style.italic:
        yield "fontStyle", "italic"
    if style.bold:
        yield "fontWeight", "bold"
    if style.underlined:
        yield "textDecoration", "underline"
