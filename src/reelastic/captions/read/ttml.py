"""TTML and its profiles: DFXP, SMPTE-TT and EBU-TT.

ttconv's document reader knows one namespace, passes over what it cannot parse and keeps no line
numbers, so only its time parser is used.
"""

import html
import re
from dataclasses import dataclass, field
from fractions import Fraction
from xml.parsers import expat
from xml.sax.saxutils import escape

from reelastic.captions.languages import standard_tag
from reelastic.captions.read.collector import REVERSED, TOO_LONG, Collector, Unreadable
from reelastic.captions.read.markup import read_plain
from reelastic.captions.read.ttml_head import PLACING, Attributes, Clock, Styles
from reelastic.captions.text import FOREVER, MAX_SHOWN, make_cue
from reelastic.captions.timeline import close_open_ends, stretches
from reelastic.spec.captions import Cue

_HIDDEN = {"head", "metadata", "desc", "title", "copyright", "set", "region", "animate", "rt", "rp"}
_RUBY_READING = {"text", "textContainer", "delimiter"}
_REVEALING = {("display", "auto"), ("visibility", "visible")}
_WHITE = re.compile("[ \t\n]+")
_MILLIS = re.compile(r""":\d\d[.,]\d{3}["']""")
_MAX_DEPTH = 100

_PARAGRAPH = re.compile(
    r"<!--.*?(?:-->|\Z)|(<(?:\w+:)?p[\s>].*?"
    r"(?:</(?:\w+:)?p\s*>|(?=<(?:\w+:)?p[\s>]|</?(?:\w+:)?(?:div|body)\b)|\Z))",
    re.DOTALL,
)
_HTML_HABITS = re.compile(r"&(?:#?\w{1,32};)?|<br>|<(?![!?/]|[A-Za-z][^<>]*>)|[\0-\b\v\f\x0e-\x1f]")
_CUT_OFF = {
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
}


@dataclass(slots=True)
class _Element:
    name: str
    start: Fraction
    end: Fraction
    language: str = ""
    preserve: bool = False
    italic: bool | None = None  # None leaves it to the region
    layout: Attributes = field(default_factory=dict)  # its region's style, and its own placing
    hidden: bool = False  # not content, or faulty
    invisible: bool = False  # content that is styled out of sight
    ruby: bool = False  # it holds a base and its reading
    sequential: bool = False
    reached: Fraction = Fraction(0)  # the latest end among its children so far


class _Reader:
    def __init__(self, document: str, first_line: int) -> None:
        self.cues: list[tuple[str, int, Cue]] = []  # with the language of their div, and their line
        self.faults: list[tuple[str, int, str]] = []
        self.clock = Clock({})
        self._document, self._first_line = document, first_line
        self._styles = Styles({})
        self._region: Attributes = {}  # the latest to be declared
        self._open = [_Element("", Fraction(0), FOREVER)]
        self._paragraph: _Element | None = None
        self._paragraph_line = 0
        self._parts: list[Cue] = []
        self._length = 0
        self._in_cdata = False
        # Prefixes are not resolved: the namespaces changed between drafts, and are often left out.
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._cdata
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity

    def read(self) -> str | None:
        """What is wrong at `line`, if the document is not valid XML."""
        try:
            self._parser.Parse(self._document, True)
        except expat.ExpatError as error:
            return expat.ErrorString(error.code)
        return None

    @property
    def line(self) -> int:
        return self._first_line + self._parser.CurrentLineNumber - 1

    def _entity(self, *details: object) -> None:
        raise Unreadable.at(self.line, "uses an XML entity; write its text in place")

    def _cdata(self) -> None:
        self._in_cdata = not self._in_cdata

    def _fault(self, problem: str) -> None:
        """Leaves out the innermost element, or the whole caption that it is part of."""
        element = self._paragraph or self._open[-1]
        if not element.hidden:
            self.faults.append((element.language, self.line, problem))
        element.hidden = self._open[-1].hidden = True

    def _start(self, name: str, prefixed: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        attributes = {key.rpartition(":")[2]: value.strip() for key, value in prefixed.items()}
        parent = self._open[-1]
        if len(self._open) > _MAX_DEPTH:
            raise Unreadable.at(self.line, f"nests elements more than {_MAX_DEPTH} deep")
        if not parent.name:
            self._read_root(name, attributes)
        element = _Element(name, parent.start, parent.end, parent.language, parent.preserve)
        self._open.append(element)
        element.hidden = parent.hidden or name in _HIDDEN
        if element.hidden:
            self._declare(name, attributes, parent)
            return
        if name == "div":
            element.language = attributes.get("lang", parent.language)
        if "backgroundImage" in attributes or name == "image":
            self._fault("has a caption that is a picture; only text can be used")
            return
        self._time(element, parent, attributes)
        self._style(element, parent, attributes)
        if "space" in attributes:
            element.preserve = attributes["space"] == "preserve"
        if name == "p" and self._paragraph is None:
            self._paragraph, self._paragraph_line = element, self.line
            self._parts, self._length = [], 0
        elif name == "br":
            self._add("\n")

    def _read_root(self, name: str, attributes: Attributes) -> None:
        if name != "tt":
            problem = "begins a document that is not TTML, whose root element is tt"
            raise Unreadable.at(self.line, problem)
        self._styles = Styles(attributes)
        try:
            self.clock = Clock(attributes, counts_millis=bool(_MILLIS.search(self._document)))
        except (ValueError, ZeroDivisionError):
            problem = "has a frame rate, tick rate or time base that is invalid"
            raise Unreadable.at(self.line, problem) from None

    def _declare(self, name: str, attributes: Attributes, parent: _Element) -> None:
        if name == "region":
            self._region = self._styles.specified(attributes)
            self._styles.regions[attributes.get("id", "")] = self._region
        elif name == "style" and parent.name == "region":
            self._region |= self._styles.specified(attributes) | self._region
        elif name == "style":
            self._styles.styles[attributes.get("id", "")] = attributes
        elif name == "set" and parent.invisible and _REVEALING & attributes.items():
            parent.invisible = False
            self._time(parent, parent, attributes)

    def _time(self, element: _Element, parent: _Element, attributes: Attributes) -> None:
        try:
            times = {
                name: self.clock.seconds(attributes[name])
                for name in ("begin", "end", "dur")
                if name in attributes
            }
        except ValueError:
            self._fault("has a time that is invalid; write it as 00:01:02.500")
            return
        if "end" in times and times["end"] < times.get("begin", 0):
            self._fault(REVERSED)
            return
        element.start = parent.reached if parent.sequential else parent.start
        base = 0 if self.clock.absolute else element.start
        if "begin" in times:
            element.start = base + times["begin"]
        if "end" in times:
            element.end = min(element.end, base + times["end"])
        if "dur" in times:
            element.end = min(element.end, element.start + times["dur"])
        element.sequential = attributes.get("timeContainer") == "seq"
        element.reached = element.start

    def _style(self, element: _Element, parent: _Element, attributes: Attributes) -> None:
        style = self._styles.specified(attributes)
        element.italic = True if element.name in ("i", "em") else parent.italic
        if "fontStyle" in style:
            element.italic = style["fontStyle"] != "normal"
        element.layout = self._styles.regions.get(attributes.get("region", "-"), parent.layout)
        if element.name != "tt":  # whose extent is the picture's
            element.layout = element.layout | {key: style[key] for key in PLACING if key in style}
        element.ruby = style.get("ruby") in ("container", "baseContainer")
        element.invisible = (
            (parent.invisible and style.get("visibility") != "visible")
            or style.get("ruby") in _RUBY_READING
            or style.get("display") == "none"
            or style.get("visibility") == "hidden"
        )

    def _end(self, name: str) -> None:
        element = self._open.pop()
        parent = self._open[-1]
        end = element.reached if element.end == parent.end else element.end
        parent.reached = max(parent.reached, end)
        if element is not self._paragraph:
            return
        self._paragraph = None
        if element.hidden:
            return
        shown = list(stretches(self._parts))
        if element.start == element.end:  # for the collector to report
            shown = [(element.start, element.end, self._parts)]
        for start, end, parts in shown:
            spans = [(part.text, bool(part.italics)) for part in parts]
            top = any(part.top for part in parts if part.text.strip())
            if (cue := make_cue(start, end, spans, top)).text:
                self.cues.append((element.language, self._paragraph_line, cue))

    def _text(self, text: str) -> None:
        element = self._open[-1]
        if self._paragraph is None or (element.ruby and text.isspace()):
            return
        text = text if element.preserve else _WHITE.sub(" ", text)
        if not self._in_cdata:
            self._add(text)
            return
        for piece, italic in read_plain(text).spans:  # Flash's players took HTML here
            self._add(piece, italic)

    def _add(self, text: str, italic: bool = False) -> None:
        element = self._open[-1]
        if not self._paragraph or self._paragraph.hidden or element.hidden or element.invisible:
            return
        self._length += len(text)
        if self._length > MAX_SHOWN:
            self._fault(TOO_LONG)
            return
        by_region = element.layout.get("fontStyle", "normal") != "normal"
        italic = italic or (by_region if element.italic is None else element.italic)
        italics = ((0, len(text)),) if italic else ()
        top = self._styles.is_top(element.layout)
        self._parts.append(Cue(element.start, element.end, text, italics, top))


def read(text: str, language: str, found: Collector) -> None:
    document = text.lstrip()  # nothing may stand before an XML declaration
    first_line = 1 + text.count("\n", 0, len(text) - len(document))
    reader = _Reader(document, first_line)
    if reader.read():
        reader = _Reader(_with_valid_paragraphs(document, first_line, found), first_line)
        if (problem := reader.read()) in _CUT_OFF:
            found.fault(reader.line, "ends the file before the document ends")
        elif problem:
            raise Unreadable.at(reader.line, f"is not valid XML: {problem}")
    found.counting = reader.clock.counting
    used = _languages_to_use({entry[0] for entry in (*reader.cues, *reader.faults)}, language)
    for tag, line, problem in reader.faults:
        if tag in used:
            found.fault(line, problem)
    lines = [line for tag, line, _ in reader.cues if tag in used]
    cues = close_open_ends([cue for tag, _, cue in reader.cues if tag in used])
    for line, cue in zip(lines, cues, strict=True):
        found.add(line, cue, row=0)  # paragraphs are laid out downwards


def _with_valid_paragraphs(document: str, line: int, found: Collector) -> str:
    """Mends each `p` that was typed as HTML, and blanks one that is still not XML."""
    counted = 0

    def checked(match: re.Match[str]) -> str:
        nonlocal line, counted
        if match[1] is None or not _xml_error(match[1]):
            return match[0]
        mended = _HTML_HABITS.sub(_as_xml, match[1])
        if not (problem := _xml_error(mended)):
            return mended
        line, counted = line + document.count("\n", counted, match.start()), match.start()
        found.fault(line, f"has a caption that is not valid XML: {problem}")
        return "\n" * match[1].count("\n")

    return _PARAGRAPH.sub(checked, document)


def _as_xml(match: re.Match[str]) -> str:
    if match[0] == "<br>":
        return "<br/>"
    text = html.unescape(match[0])
    return "" if text < " " else escape(text, {'"': "&quot;", "'": "&apos;"})


def _xml_error(fragment: str) -> str | None:
    try:
        expat.ParserCreate().Parse(f"<div>{fragment}</div>", True)
    except expat.ExpatError as error:
        return expat.ErrorString(error.code)
    return None


def _languages_to_use(found: set[str], wanted: str) -> set[str]:
    tags = {language: standard_tag(language) for language in found if language}
    wanted = standard_tag(wanted)
    matches = {language for language, tag in tags.items() if tag == wanted} or {
        language for language, tag in tags.items() if tag.split("-")[0] == wanted.split("-")[0]
    }
    if matches or "" in found:
        return matches | {""}
    if len(set(tags.values())) > 1:
        raise Unreadable(
            "It has captions in several languages, but none in this source's Language; "
            "set that to the xml:lang of one of its div elements."
        )
    return found  # templates often leave a wrong language on a file's only div
