"""TTML and its profiles: DFXP, SMPTE-TT and EBU-TT.

ttconv's document reader knows one namespace, passes over what it cannot parse and keeps no line
numbers, so only its time parser is used.
"""

import bisect
import re
from dataclasses import dataclass
from fractions import Fraction
from xml.parsers import expat

from reelastic.captions.languages import standard_tag
from reelastic.captions.read.text import FOREVER, MAX_SHOWN, Unreadable, plain
from reelastic.captions.read.ttml_times import Clock
from reelastic.captions.timeline import stretches
from reelastic.spec.captions import Cue

_HIDDEN = {"head", "metadata", "desc", "title", "copyright", "set", "region", "animate"}
_WHITE = re.compile("[ \t\n]+")
_MAX_DEPTH = 100


@dataclass(slots=True)
class _Element:
    name: str
    start: Fraction
    end: Fraction
    language: str = ""
    preserve: bool = False
    hidden: bool = False
    sequential: bool = False
    reached: Fraction = Fraction(0)  # the latest end among its children so far


class _Reader:
    def __init__(self, first_line: int) -> None:
        self.cues: list[tuple[str, Cue]] = []  # with the language of their div
        self._first_line = first_line
        self._clock = Clock({})
        self._open = [_Element("", Fraction(0), FOREVER)]
        self._paragraph: _Element | None = None
        self._parts: list[Cue] = []
        self._length = 0
        # Prefixes are not resolved: the namespaces changed between drafts, and are often left out.
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity

    def read(self, text: str) -> None:
        try:
            self._parser.Parse(text, True)
        except expat.ExpatError as error:
            raise self._error(f"is not valid XML: {expat.ErrorString(error.code)}") from None

    def _error(self, problem: str) -> Unreadable:
        return Unreadable.at(self._first_line + self._parser.CurrentLineNumber - 1, problem)

    def _entity(self, *details: object) -> None:
        raise self._error("uses an XML entity; write its text in place")

    def _start(self, name: str, prefixed: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        attributes = {key.rpartition(":")[2]: value.strip() for key, value in prefixed.items()}
        parent = self._open[-1]
        if len(self._open) > _MAX_DEPTH:
            raise self._error(f"nests elements more than {_MAX_DEPTH} deep")
        if not parent.name:
            self._read_root(name, attributes)
        element = _Element(name, parent.start, parent.end, parent.language, parent.preserve)
        self._open.append(element)
        element.hidden = parent.hidden or name in _HIDDEN
        if element.hidden:
            return
        if "backgroundImage" in attributes or name == "image":
            raise self._error("has a caption that is a picture; only text can be used")
        self._place(element, parent, attributes)
        if "space" in attributes:
            element.preserve = attributes["space"] == "preserve"
        if name == "div":
            element.language = attributes.get("lang", parent.language)
        elif name == "p" and self._paragraph is None:
            self._paragraph, self._parts, self._length = element, [], 0
        elif name == "br":
            self._add("\n")

    def _read_root(self, name: str, attributes: dict[str, str]) -> None:
        if name != "tt":
            raise self._error("begins a document that is not TTML, whose root element is tt")
        try:
            self._clock = Clock(attributes)
        except (ValueError, ZeroDivisionError):
            raise self._error("has a frame rate, tick rate or time base that is invalid") from None

    def _place(self, element: _Element, parent: _Element, attributes: dict[str, str]) -> None:
        try:
            times = {
                name: self._clock.seconds(attributes[name])
                for name in ("begin", "end", "dur")
                if name in attributes
            }
        except ValueError:
            raise self._error("has a time that is invalid; write it as 00:01:02.500") from None
        if "end" in times and times["end"] < times.get("begin", 0):
            raise self._error("has a caption that ends before it starts")
        element.start = parent.reached if parent.sequential else parent.start
        base = 0 if self._clock.absolute else element.start
        if "begin" in times:
            element.start = base + times["begin"]
        if "end" in times:
            element.end = min(element.end, base + times["end"])
        if "dur" in times:
            element.end = min(element.end, element.start + times["dur"])
        element.sequential = attributes.get("timeContainer") == "seq"
        element.reached = element.start

    def _end(self, name: str) -> None:
        element = self._open.pop()
        if element.hidden:
            return
        parent = self._open[-1]
        end = element.reached if element.end == parent.end else element.end
        parent.reached = max(parent.reached, end)
        if element is self._paragraph:
            self._paragraph = None
            for start, end, parts in stretches(self._parts):
                if text := plain("".join(part.text for part in parts)):
                    self.cues.append((element.language, Cue(start, end, text)))

    def _text(self, text: str) -> None:
        if not self._open[-1].hidden:
            self._add(text if self._open[-1].preserve else _WHITE.sub(" ", text))

    def _add(self, text: str) -> None:
        if self._paragraph is None:
            return
        self._length += len(text)
        if self._length > MAX_SHOWN:
            raise self._error(f"has a caption of more than {MAX_SHOWN} characters")
        start, end = self._open[-1].start, self._open[-1].end
        if self._parts and (self._parts[-1].start, self._parts[-1].end) == (start, end):
            text = self._parts.pop().text + text
        self._parts.append(Cue(start, end, text))


def read(text: str, language: str) -> list[Cue]:
    document = text.lstrip()  # nothing may stand before an XML declaration
    reader = _Reader(first_line=1 + text.count("\n", 0, len(text) - len(document)))
    reader.read(document)
    used = _languages_to_use({found for found, _ in reader.cues}, language)
    return _close_open_ends([cue for found, cue in reader.cues if found in used])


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


def _close_open_ends(cues: list[Cue]) -> list[Cue]:
    """A caption with no end gives way to the next one."""
    starts = [*sorted(cue.start for cue in cues), FOREVER]
    return [
        Cue(cue.start, starts[bisect.bisect_right(starts, cue.start)], cue.text)
        if cue.end == FOREVER
        else cue
        for cue in cues
    ]
