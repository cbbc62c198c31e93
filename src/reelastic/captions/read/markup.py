"""Tells markup from text in SRT, WebVTT and ASS, and keeps its italics and top placement.

Converters leave each format's markup in the others, so SRT and WebVTT are read with ASS's too.
"""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from reelastic.captions.text import breaks_at_bars
from reelastic.spec.captions import Span

_FLAGS = re.IGNORECASE | re.ASCII
_TOKEN = re.compile(
    r"(?P<tag><(?P<lead> ?[/\\]? ?)(?P<name>[A-Za-z][A-Za-z0-9]*+)(?P<rest>[^<>]*+)>)"
    r"|\{\*?(?P<overrides>\\[^{}]*)\}"
    r"|\{(?P<off>/?)(?P<switch>[bius])\}|\{[Yy]:(?P<styles>[bius, ]+)\}"
    r"|(?P<path>(?<!\w)[A-Za-z]:\\(?!N[^a-z])[^\s<{]*)"
    # A small \n before a quote or a space is text about programming.
    r"|(?P<escape>\\[Nh]|\\n(?=[\w<{-]))"
    r"|<\d+:\d[\d:.,]*>|<!--[^<>]*-->|\{(?:=\d+)+\}|\{[CcFfPSs]:[^{} ][^{}]*\}"
)
# Netflix repeats the classes in an end tag, and people type its slash the wrong way.
_CLOSING_TAG = re.compile(r"< ?(?:/ ?|\\(?=[biu]>))([a-z][a-z0-9]*)(?:\.[\w.-]+)? ?>", _FLAGS)
# FFmpeg converts ASS without the override that says so, and leaves a drawing's commands.
_DRAWING = re.compile(r"\s*m(?: +-?[\d.]+){2} +[lb](?:\s+(?:[mnlbspc]|-?[\d.]+)){4,}+\s*")
_CLASSES = re.compile(r"(?:\.[\w-]*)*+ ?/?")
_ATTRIBUTE = re.compile(r"(?:\s+[\w:-]+\s*)?=")
_KNOWN_TAG = re.compile(r"[biusvcp]|br|font|span|div|em|strong|strike|su[bp]|lang|ruby|r[btp]")
_CSS_ITALICS = re.compile(r"font-style\s*:\s*(?:italic|oblique)", _FLAGS)
_ENTITY = re.compile(r"&#?\w{1,32};")
_LEFT_OVER = re.compile(r"\{\\(?:an?|[ibup])\d+[\\}]|\{\\pos\(|</(?:[ibu]|font)>|<br ?/?>", _FLAGS)

_ASS_TOKEN = re.compile(r"\\(?P<escape>[Nnh{}])|\{(?P<overrides>[^{}]*)\}")
_OVERRIDE = re.compile(
    r"\\(?:(?P<name>an|a|i|p) *(?P<number>\d{0,3})(?![a-z\d])"
    r"|(?:pos|move)\([^,()\\]*, *(?P<y>-?\d{1,6})|r(?P<style>[^\\]*))"
)
_TOP_ALIGNMENTS = {"an": (7, 8, 9), "a": (5, 6, 7)}  # ASS's numbers, and SSA's

_LINE_SETTING = re.compile(r"(?<!\S)line:(-?\d{1,9}(?:\.\d+)?)(%?)")
_REGION_SETTING = re.compile(r"(?<!\S)region:(\S+)")
_WEBVTT_LINES = 18  # about as many fit the picture
_CSS_RULE = re.compile(r"::cue(?:\(\w*\.?([\w-]*)\))?\s*\{([^{}]*)\}")
_REGION = re.compile(r"^REGION\b.*(?:\n.+)*", re.MULTILINE)


class Styled(NamedTuple):
    spans: list[Span]
    top: bool = False


class _Style(NamedTuple):
    italic: bool = False
    top: bool = False


class AssHeader(NamedTuple):
    styles: Mapping[str, _Style] = {}
    height: int = 288  # in the units of \pos
    soft_break: str = " "

    @classmethod
    def read(cls, text: str) -> "AssHeader":
        tops = _TOP_ALIGNMENTS["a" if "[v4 styles]" in text.lower() else "an"]
        styles, names, info = {}, [], {}
        for line in text.splitlines():
            key, _, value = (part.strip() for part in line.partition(":"))
            if key == "Format":
                names = [name.strip().lower() for name in value.split(",")]
            elif key == "Style":
                row = dict(zip(names, map(str.strip, value.split(",")), strict=False))
                top = row.get("alignment", "") in map(str, tops)
                styles[row.get("name", "").lstrip("*")] = _Style(row.get("italic", "0") != "0", top)
            else:
                info[key] = value
        height = re.fullmatch(r"[1-9][0-9]{0,5}", info.get("PlayResY", ""))
        soft_break = "\n" if info.get("WrapStyle") == "2" else " "
        return cls(styles, int(height[0]) if height else cls().height, soft_break)


class WebVttHeader(NamedTuple):
    italic_classes: frozenset[str] = frozenset()  # with "" if every cue is in italics
    top_regions: frozenset[str] = frozenset()

    @classmethod
    def read(cls, text: str) -> "WebVttHeader":
        header = text.partition("-->")[0]
        rules = (rule for rule in _CSS_RULE.finditer(header) if _CSS_ITALICS.search(rule[2]))
        classes = (rule[1] or "" for rule in rules if rule[1] != "")
        regions = (
            name[1]
            for block in _REGION.findall(header)
            if (name := re.search(r"\bid:(\S+)", block))
            and (anchor := re.search(r"viewportanchor:[\d.]+%,(\d{1,3})", block))
            and int(anchor[1]) < 50
        )
        return cls(frozenset(classes), frozenset(regions))


@dataclass
class _Pen:
    """Writes spans as the markup so far says."""

    header: AssHeader = field(default_factory=AssHeader)
    style: _Style = field(default_factory=_Style)
    spans: list[Span] = field(default_factory=list)
    italic_tags: set[str] = field(default_factory=set)  # those that are open
    aligned_top: bool | None = None
    positioned_top: bool | None = None
    drawing: bool = False
    in_reading: bool = False  # of ruby

    def write(self, text: str) -> None:
        if text and not (self.drawing or self.in_reading):
            self.spans.append((text, bool(self.italic_tags)))

    def set_italic(self, italic: bool) -> None:
        self.italic_tags = {"i"} if italic else set()

    def override(self, block: str) -> None:
        for tag in _OVERRIDE.finditer(block):
            name, number = tag["name"], int(tag["number"] or 0)
            if name == "i":
                self.set_italic(number > 0 if tag["number"] else self.style.italic)
            elif name == "p":
                self.drawing = number > 0
            elif name and self.aligned_top is None:  # the first counts
                self.aligned_top = number in _TOP_ALIGNMENTS[name]
            elif tag["y"] and self.positioned_top is None:
                self.positioned_top = 2 * int(tag["y"]) < self.header.height
            elif tag["style"] is not None:
                self.set_italic(self.header.styles.get(tag["style"].strip(), self.style).italic)

    def tag(self, name: str, closes: bool, italic: bool) -> None:
        if name in ("rt", "rp", "rtc"):
            self.in_reading = not closes
        elif name in ("ruby", "rb"):  # `rt` needs no end tag
            self.in_reading = False
        elif name in ("br", "p", "div"):
            self.write("\n")
        if closes:
            self.italic_tags.discard(name)
        elif italic:
            self.italic_tags.add(name)

    def finish(self) -> Styled:
        placings = (self.positioned_top, self.aligned_top, self.style.top)
        return Styled(self.spans, next(top for top in placings if top is not None))


def read_tags(text: str, webvtt: WebVttHeader | None = None) -> Styled:
    """The text of an SRT cue, or of a WebVTT cue if there is a header."""
    classes = webvtt.italic_classes if webvtt else frozenset()
    if webvtt is None and breaks_at_bars(text):
        text = text.replace("|", "\n")
    pen = _Pen(italic_tags={""} & set(classes))
    closed = {name.lower() for name in _CLOSING_TAG.findall(text)}
    written = at = 0
    while token := _TOKEN.search(text, at):
        if token["path"] or (token["tag"] and not _is_tag(token, closed, webvtt is not None)):
            at = token.end() if token["path"] else token.start() + 1
            continue
        pen.write(_unescaped(text[written : token.start()]))
        written = at = token.end()
        if token["tag"]:
            name, rest = token["name"].lower(), token["rest"]
            styled = _CSS_ITALICS.search(rest) or classes & set(rest.split(" ")[0].split(".")[1:])
            italic = (name in ("i", "em") or bool(styled)) and not rest.endswith("/")
            pen.tag(name, bool(token["lead"].strip()), italic)
        elif token["overrides"]:
            pen.override(token["overrides"])
        elif "i" in (token["switch"] or token["styles"] or ""):
            pen.set_italic(not token["off"])
        elif token["escape"]:
            pen.write(" " if token["escape"] == r"\h" else "\n")
    pen.write(_unescaped(text[written:]))
    if _DRAWING.fullmatch("".join(part for part, _ in pen.spans)):
        pen.spans.clear()
    return pen.finish()


def _is_tag(token: re.Match[str], closed: set[str], webvtt: bool) -> bool:
    """SRT cannot escape "<", and WebVTT's authors forget to: `a < b > c` and `<sighs>` are text."""
    name, rest = token["name"].lower(), token["rest"]
    if name in closed:
        return True
    if token["lead"]:
        return False
    if name in ("v", "lang") and not token.string[token.start() - 1 : token.start()].isalnum():
        return rest[:1] in ("", " ", ".")  # these take any words
    known = webvtt or _KNOWN_TAG.fullmatch(name)
    return bool(_ATTRIBUTE.match(rest) or (known and _CLASSES.fullmatch(rest)))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def read_plain(text: str) -> Styled:
    """Text that should have no markup, but has it for certain where it was copied from SRT."""
    is_marked_up = _LEFT_OVER.search(text) or _DRAWING.fullmatch(text)
    return read_tags(text) if is_marked_up else Styled([(text, False)])


def read_ass(text: str, style_name: str, header: AssHeader) -> Styled:
    """The text of an ASS event. Braces hide comments as well as overrides."""
    style = header.styles.get(style_name.lstrip("*")) or header.styles.get("Default", _Style())
    pen = _Pen(header, style)
    pen.set_italic(style.italic)
    escapes = {"N": "\n", "n": header.soft_break, "h": " "}
    at = 0
    for token in _ASS_TOKEN.finditer(text):
        pen.write(text[at : token.start()])
        at = token.end()
        if token["escape"]:
            pen.write(escapes.get(token["escape"], token["escape"]))
        else:
            pen.override(token["overrides"])
    pen.write(text[at:])
    return pen.finish()


def row_of(settings: str) -> float | None:
    """How far down the picture a WebVTT cue's `line` puts it, from 0 to 1."""
    line = _LINE_SETTING.search(settings)
    if not line or "vertical:" in settings:  # then lines count across the picture
        return None
    number = float(line[1])
    return number / 100 if line[2] else number / _WEBVTT_LINES + (number < 0)


def settings_say_top(settings: str, header: WebVttHeader | None) -> bool:
    """Whether a WebVTT cue's settings put it in the upper half of the picture."""
    if (row := row_of(settings)) is not None:
        return row < 1 / 2
    region = _REGION_SETTING.search(settings)
    return bool(region and header and region[1] in header.top_regions)
